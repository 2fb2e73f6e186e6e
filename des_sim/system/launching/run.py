"""Hands launches to the engine that their source is for, and imports no other."""

from collections.abc import Callable, Iterator

from des_sim.engines.base import RunOptions
from des_sim.inputs.errors import InputError, quoted
from des_sim.results.result import Step
from des_sim.system.architecture import Architecture
from des_sim.system.launching.buffers import Arrays
from des_sim.system.runner import RunProgress
from des_sim.workload.launches import ASCEND_SUFFIXES, Launches


def run_launches(
    arch: Architecture,
    launches: Launches,
    options: RunOptions,
    progress: RunProgress | None,
    warn: Callable[[str], None],
    buffers: Arrays,
) -> Iterator[Step]:
    """`buffers` gets arrays that hold the buffers' contents from then on."""
    if launches.functions is not None or launches.source.suffix.lower() in ASCEND_SUFFIXES:
        from des_sim.system.launching.ascend import run_on_ascend

        return run_on_ascend(arch, launches, options, progress, warn, buffers)
    if launches.is_for_gpu:
        from des_sim.system.launching.gpu import run_on_gpu

        return run_on_gpu(arch, launches, options, progress, warn, buffers)
    raise InputError(
        f"no engine runs {quoted(launches.source.name)}",
        field="source",
        fix="Give a .cu or .ptx file for a GPU, or a .cpp or .py file for an Ascend NPU",
        location=launches.location_of("source"),
    )
