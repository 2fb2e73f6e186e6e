"""`des-sim compare`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from des_sim.cli.options import (
    PATH,
    assign_option,
    exact_option,
    jobs_option,
    json_option,
    load_arch,
    sample_option,
    set_option,
)
from des_sim.cli.workload_options import Choices, model_options

if TYPE_CHECKING:
    from des_sim.formats.workloads import AnyWorkload
    from des_sim.system.architecture import Architecture
    from des_sim.tools.compare.jobs import Effort
    from des_sim.tools.compare.views import Views


@click.command(short_help="Compare the simulator with measurements from a real chip.")
@click.argument("arch_source", metavar="ARCH")
@click.argument("measurements", type=PATH)
@click.argument("workload_source", metavar="[WORKLOAD]", required=False)
@set_option
@json_option
@click.option(
    "--out",
    metavar="DIR",
    type=PATH,
    help="Write comparison.html, comparison.json and any assignment.csv in this folder.",
)
@assign_option
@sample_option
@exact_option
@jobs_option
@model_options
def compare(
    *,
    arch_source: str,
    measurements: Path,
    workload_source: str | None,
    settings: tuple[str, ...],
    as_json: bool,
    out: Path | None,
    assignment: Path | None,
    sample: int | None,
    exact: bool,
    jobs: int | None,
    choices: Choices,
) -> None:
    """Simulate on ARCH what MEASUREMENTS measured, and print the errors.

    MEASUREMENTS is a table of shapes and their times, or the output of `ncu --csv`. Such an export
    is compared with the layers of WORKLOAD. Without one, its kernels are listed.
    """
    from des_sim import api
    from des_sim.cli.output import announce_compiling, emit, warn
    from des_sim.formats import result_files, whole_files
    from des_sim.report import progress
    from des_sim.tools.compare import views
    from des_sim.tools.compare.jobs import Effort

    arch = load_arch(arch_source, settings)
    if assignment and workload_source is None:
        raise click.BadParameter("it needs an export and a WORKLOAD", param_hint="--assign")
    if workload_source is None and any(choices.values()):
        raise click.UsageError("--batch, --dtype and their like need a WORKLOAD.")
    if out:
        whole_files.check(out, views.NAMES)

    announce_compiling()
    with progress.progress_bar() as draw:
        effort = Effort(exact=exact, processes=jobs, progress=draw)
        if workload_source is None:
            result = _alone(arch, measurements, sample, effort)
        elif sample:
            raise click.BadParameter("it is for a table of shapes", param_hint="--sample")
        else:
            workload = api.load_workload(workload_source, **choices)
            result = _with_workload(arch, measurements, workload, assignment, effort)
    warn(result.warnings)
    try:
        if out:
            result.write(out, assignment)
    finally:
        emit(result_files.to_json(result.data()) if as_json else result.text())


def _alone(arch: "Architecture", path: Path, sample: int | None, effort: "Effort") -> "Views":
    from des_sim.formats.measured.files import read_measurements
    from des_sim.results.profile import Profile
    from des_sim.system.profiled.assignment import gpu_of
    from des_sim.tools.compare import views
    from des_sim.tools.compare.shapes import compare_table, sample_of

    measurements = read_measurements(path)
    if not isinstance(measurements, Profile):
        return views.of_shapes(compare_table(arch, sample_of(measurements, sample), effort))
    if sample:
        raise click.BadParameter("it is for a table of shapes", param_hint="--sample")
    return views.of_kernels(measurements, gpu_of(arch)[1])


def _with_workload(
    arch: "Architecture",
    export: Path,
    workload: "AnyWorkload",
    corrections: Path | None,
    effort: "Effort",
) -> "Views":
    from des_sim.formats.measured.files import read_assignment
    from des_sim.tools.compare import views
    from des_sim.tools.compare.layers import compare_layers

    assignment = read_assignment(arch, workload, export, corrections)
    return views.of_layers(compare_layers(arch, assignment, effort))
