"""The Python interface: load an architecture and a workload, then simulate."""

import numbers
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from des_sim.engines.base import RunOptions
from des_sim.formats.arch_yaml import read_arch, write_arch
from des_sim.formats.document import Source, open_document
from des_sim.formats.overrides import from_dict
from des_sim.formats.presets import Role
from des_sim.formats.workload_choices import with_choices
from des_sim.formats.workloads import AnyWorkload, read_workload, write_workload
from des_sim.inputs.errors import InputError
from des_sim.results.result import IncompleteRun, Result, Step
from des_sim.system.architecture import Architecture
from des_sim.system.energy import EnergyMeter
from des_sim.system.models import model_figures
from des_sim.system.runner import RunProgress, run_workload
from des_sim.system.steps import with_prediction
from des_sim.workload.launches import Launches
from des_sim.workload.layers import Workload
from des_sim.workload.loops import LoopWorkload
from des_sim.workload.traces import KernelTrace, RequestTrace


def load_arch(source: Source, overrides: Mapping[str, object] | None = None) -> Architecture:
    """Load an architecture from a path, a preset's name, or a dict with a file's content.

    `overrides` maps dotted keys to values as a file would have them, such as
    `{"engines.gpu.sms": 40, "engines.gpu.clock": "1.4 GHz"}`. Raises InputError.
    """
    return read_arch(open_document(source, Role.ARCH), from_dict(overrides or {}))


def load_workload(
    source: Source,
    *,
    batch: int | None = None,
    dtype: str | None = None,
    dims: Mapping[str, int] | None = None,
    prompt_tokens: int | None = None,
    new_tokens: int | None = None,
    kernel_name: str | Sequence[str] = (),
    launch_count: int | None = None,
    constants: Mapping[str, int | float | str] | None = None,
) -> AnyWorkload:
    """Load a workload from a path, a preset's name, or a dict with a file's content.

    `batch` and `dtype` apply to layers and models, `dims` names the dynamic dimensions of an ONNX
    model, and the tokens are those of a config.json. Of a GPU trace, only the kernels whose names
    match a pattern in `kernel_name` will run, and only the first `launch_count` of those.
    `constants` has the sizes of a loop nest in C. Raises InputError.
    """
    choices = {
        "batch": batch,
        "dtype": dtype,
        "dims": dims or None,
        "prompt_tokens": prompt_tokens,
        "new_tokens": new_tokens,
        "kernel_name": kernel_name or None,
        "launch_count": launch_count,
        "constants": constants or None,
    }
    return read_workload(with_choices(open_document(source, Role.WORKLOAD), choices))


def simulate(
    arch: Architecture,
    workload: AnyWorkload,
    *,
    exact: bool = False,
    verify: bool = False,
    measured: str | os.PathLike[str] | None = None,
    assign: str | os.PathLike[str] | None = None,
    jobs: int | None = 1,
    progress: RunProgress | None = None,
) -> Result:
    """Run a workload on an architecture.

    `exact` turns off the sampling of very large layers. `verify` moves real values through a
    systolic array and checks them. `jobs` is the number of processes, or
    None for as many as will help; it never changes the result. `progress` is called now and
    then with the share done, from 0 to 1, and the name of a running layer. `measured` is the
    path of an export of Nsight Compute, whose figures stand in for the layers on the GPU, and
    `assign` that of a file that corrects which of its kernels ran each.

    Raises InputError, before anything is simulated, if a layer cannot run on its engine, and
    MachineFault if the simulated machine cannot go on. A trace is read as it runs: if it proves
    to be broken after some kernels have finished, the InputError is an IncompleteRun.
    """
    if not (isinstance(arch, Architecture) and isinstance(workload, AnyWorkload)):
        raise TypeError("call it as simulate(load_arch(...), load_workload(...))")
    check_jobs(jobs)
    if assign is not None and measured is None:
        raise InputError(
            "corrects an export, and there is none", field="assign", fix="Give measured"
        )
    options = RunOptions(exact=bool(exact), verify=bool(verify))
    files = {"measured": measured, "assign": assign}
    paths = {name: Path(path) for name, path in files.items() if path is not None}
    return simulate_with(arch, workload, options, jobs, progress, paths)


def check_jobs(jobs: int | None) -> None:
    if jobs is not None and not (isinstance(jobs, int | numbers.Integral) and jobs >= 1):
        raise InputError(f"{jobs!r} is no number of processes", field="jobs", fix="Use 1 or more")


def simulate_with(
    arch: Architecture,
    workload: AnyWorkload,
    options: RunOptions,
    jobs: int | None = 1,
    progress: RunProgress | None = None,
    paths: Mapping[str, Path] | None = None,
) -> Result:
    """`simulate`, with the options that are internal, such as the schedule."""
    steps: list[Step] = []
    warnings = list(arch.warnings)
    buffers: dict[str, Any] = {}
    known = _measured_steps(arch, workload, paths, warnings.append) if paths else {}
    named = {name: str(path) for name, path in (paths or {}).items()}

    def result(*, complete: bool) -> Result:
        layers = workload if complete and isinstance(workload, Workload) else None
        return Result(
            arch=arch.name,
            workload=workload.name,
            steps=tuple(steps),
            complete=complete,
            warnings=tuple(warnings),
            buffers=buffers if complete else {},
            model=model_figures(layers, steps) if layers else None,
            inputs={
                "arch": write_arch(arch),
                "workload": write_workload(workload),
                "options": {"exact": options.exact, "verify": options.verify, **named},
            },
        )

    meter = EnergyMeter(arch)
    options.follower.begin(lambda: result(complete=False))
    try:
        for step in _run(arch, workload, options, jobs, progress, warnings.append, known, buffers):
            layer = workload.layers[len(steps)] if isinstance(workload, Workload) else None
            steps.append(with_prediction(meter.with_energy(step, layer), arch.time_model))
    except InputError as error:
        if not steps:
            raise
        raise IncompleteRun.after(error, result(complete=False)) from None
    if options.verify and not any("verified_outputs" in step.counters for step in steps):
        warnings.append(f"nothing was verified: {_why_unverified(workload)}")
    return result(complete=True)


def _why_unverified(workload: AnyWorkload) -> str:
    if isinstance(workload, Launches):
        return "only you know what a kernel should compute. Check the buffers that --out writes"
    return "only conv, gemm and attention layers on a systolic array carry values"


def _measured_steps(
    arch: Architecture,
    workload: AnyWorkload,
    paths: Mapping[str, Path],
    warn: Callable[[str], None],
) -> Mapping[int, Step]:
    from des_sim.formats.measured.files import read_assignment
    from des_sim.system.profiled.steps import measured_steps

    return measured_steps(
        read_assignment(arch, workload, paths["measured"], paths.get("assign")), warn
    )


def _run(
    arch: Architecture,
    workload: AnyWorkload,
    options: RunOptions,
    jobs: int | None,
    progress: RunProgress | None,
    warn: Callable[[str], None],
    known: Mapping[int, Step],
    buffers: dict[str, Any],
) -> Iterable[Step]:
    """What runs a trace or a launch is jitted, so it is imported only when needed."""
    if isinstance(workload, Launches):
        from des_sim.system.launching.run import run_launches

        return run_launches(arch, workload, options, progress, warn, buffers)
    if isinstance(workload, KernelTrace):
        from des_sim.formats.accelsim.kernel_files import KernelFiles
        from des_sim.system.kernel_replay import replay_kernels

        return replay_kernels(arch, workload, KernelFiles(), options, progress, warn)
    if isinstance(workload, RequestTrace):
        from des_sim.formats.dramsim3.requests import RequestReader
        from des_sim.system.request_replay import replay_requests

        return replay_requests(arch, workload, RequestReader, options, progress, warn)
    if isinstance(workload, LoopWorkload):
        from des_sim.formats.loops.constants import check_complete
        from des_sim.system.loop_run import run_loop

        check_complete(workload.kernel, workload.constants, workload.given)
        return run_loop(arch, workload, options, progress, warn)
    return run_workload(arch, workload, options, jobs, progress, warn, known)
