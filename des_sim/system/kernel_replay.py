"""Replays a GPU trace: a step for each kernel, as soon as it has finished."""

from collections.abc import Callable, Iterator

from des_sim.engines.base import RunOptions
from des_sim.engines.gpu.spec import GpuSpec
from des_sim.engines.gpu.streams.source import OpenKernel
from des_sim.inputs.errors import InputError, Location, quoted
from des_sim.results.result import Step
from des_sim.system.architecture import Architecture
from des_sim.system.gpu_kernels import open_gpu
from des_sim.system.runner import RunProgress
from des_sim.workload.traces import HostCopy, KernelTrace


def replay_kernels(
    arch: Architecture,
    trace: KernelTrace,
    open_kernel: OpenKernel,
    options: RunOptions,
    progress: RunProgress | None,
    warn: Callable[[str], None],
) -> Iterator[Step]:
    if not arch.engine_of_kind(GpuSpec):
        raise InputError(
            f"this is a GPU trace, and {quoted(arch.name)} has no GPU",
            fix="Run it on qv100, or on a gpgpusim.config",
            location=Location(str(trace.path)),
        )
    count = sum(not isinstance(command, HostCopy) for command in trace.commands)
    with open_gpu(arch, "the trace", count, options, progress, warn) as gpu:
        for command in trace.commands:
            if isinstance(command, HostCopy):
                gpu.replay.copy(command)
                continue
            with open_kernel(command, gpu.replay.encoder) as kernel:
                step = gpu.measure(kernel)
            yield step
