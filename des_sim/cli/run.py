"""`des-sim run`."""

import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from des_sim.cli import options
from des_sim.cli.recordings import Recordings, recording_options
from des_sim.cli.workload_options import Choices, workload_options

if TYPE_CHECKING:
    from des_sim.results.result import Result


@click.command(short_help="Simulate a workload on an architecture.")
@click.argument("arch_source", metavar="ARCH")
@click.argument("workload_source", metavar="WORKLOAD")
@options.set_option
@options.json_option
@click.option(
    "--out",
    metavar="DIR",
    type=options.PATH,
    help="Write result.json, steps.csv and report.html in this folder.",
)
@options.exact_option
@click.option(
    "--verify", is_flag=True, help="Move real values through a systolic array, and check them."
)
@click.option(
    "--measured",
    metavar="EXPORT",
    type=options.PATH,
    help="Take the GPU layers' figures from this output of ncu --csv, and simulate the rest.",
)
@options.assign_option
@options.jobs_option
@workload_options
@recording_options
@options.jam_option
def run(
    *,
    arch_source: str,
    workload_source: str,
    settings: tuple[str, ...],
    as_json: bool,
    out: Path | None,
    exact: bool,
    verify: bool,
    measured: Path | None,
    assignment: Path | None,
    jobs: int | None,
    choices: Choices,
    jams: tuple[str, ...],
    **recording_flags: Any,
) -> None:
    """Simulate WORKLOAD on ARCH, and print where the time went.

    Each is a file or the name of a preset; `des-sim list` names the presets.
    """
    from des_sim import api
    from des_sim.cli.output import announce_compiling
    from des_sim.engines.base import RunOptions
    from des_sim.events.faults import MachineFault
    from des_sim.report import folder, progress
    from des_sim.results.result import IncompleteRun

    recordings = Recordings(**recording_flags)
    recordings.check_flags(out, measured=bool(measured))
    if assignment and not measured:
        raise click.BadParameter("it needs --measured", param_hint="--assign")
    paths = {name: path for name, path in (("measured", measured), ("assign", assignment)) if path}
    arch = options.load_arch(arch_source, settings)
    workload = api.load_workload(workload_source, **choices)
    cores = recordings.cores(arch)
    if out:
        folder.check(out)

    announce_compiling()
    run_options, script = RunOptions(exact=exact, verify=verify), None
    if jams or recordings.wanted:
        from des_sim.tools.watch import jam, player

        script = jam.jammed(player.Script(arch, workload, run_options), jams)
        run_options = script.options
    if out:
        from des_sim.system.metering import metered

        run_options = metered(run_options)
    recordings.check(script, out)
    try:
        with progress.progress_bar() as draw:
            result = api.simulate_with(arch, workload, run_options, jobs, draw, paths)
    except (IncompleteRun, MachineFault) as error:
        if isinstance(error, IncompleteRun):
            _deliver(error.result, out, cores, recordings, as_json=as_json)
        recordings.write(script, out)
        raise
    _deliver(result, out, cores, recordings, as_json=as_json)
    recordings.write(script, out)


def _deliver(
    result: "Result",
    out: Path | None,
    cores: frozenset[int] | None,
    recordings: Recordings,
    *,
    as_json: bool,
) -> None:
    from des_sim.cli.output import emit, warn
    from des_sim.formats import msprof, result_files
    from des_sim.report import folder, table

    warn(result.warnings)
    warn(msprof.idle_cores_warnings(result.steps, cores))
    # The run may have been long, so a failure of one output must not lose the other.
    try:
        if out:
            timeline, log = recordings.timeline, bool(recordings.logged)
            old = folder.left_over(result, out, timeline=timeline, log=log)
            folder.write(result, out, cores)
            warn(f"{out / name} is left from another run" for name in old)
    finally:
        if as_json:
            emit(result_files.to_json(result.to_dict()))
        else:
            on_terminal = bool(sys.stdout and sys.stdout.isatty())
            width = shutil.get_terminal_size().columns
            emit(table.render(result, width, abridge_names=on_terminal))
