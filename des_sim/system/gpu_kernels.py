"""A GPU that runs streamed kernels in turn, whether a trace or PTX gives their instructions."""

import collections
import contextlib
from collections.abc import Callable, Iterator

from des_sim.engines.base import RunOptions
from des_sim.engines.gpu.replay import Replay
from des_sim.engines.gpu.spec import GpuSpec
from des_sim.engines.gpu.streams.source import StreamedKernel
from des_sim.inputs.errors import InputError, shortened
from des_sim.results.measurement import Measurement
from des_sim.results.result import Step
from des_sim.system.architecture import Architecture
from des_sim.system.blame import blame_engine
from des_sim.system.kernel_steps import KernelSteps
from des_sim.system.runner import RunProgress

_MOST_NAMED_OPCODES = 10


class GpuKernels:
    def __init__(self, replay: Replay, steps: KernelSteps, warn: Callable[[str], None]) -> None:
        self.replay, self._steps, self._warn = replay, steps, warn
        self.sm_versions: set[int] = set()

    def measure(self, kernel: StreamedKernel) -> Step:
        return self._steps.measure(kernel.name, lambda: self._run(kernel))

    def run_unseen(self, kernel: StreamedKernel) -> None:
        self._steps.run_unseen(kernel.name, lambda: self._run(kernel))

    def _run(self, kernel: StreamedKernel) -> Measurement:
        measurement = self.replay.run(
            kernel, lambda: self._steps.report(kernel.name, kernel.source.share_read)
        )
        for warning in kernel.source.warnings():
            self._warn(warning)
        self.sm_versions.add(kernel.sm_version or 0)
        return measurement


@contextlib.contextmanager
def open_gpu(
    arch: Architecture,
    code: str,
    count: int,
    options: RunOptions,
    progress: RunProgress | None,
    warn: Callable[[str], None],
) -> Iterator[GpuKernels]:
    """For `count` kernels, on an architecture that has a GPU. Warnings call their source `code`."""
    found = arch.engine_of_kind(GpuSpec)
    assert found
    engine, gpu = found
    replay = Replay(gpu, arch.dram, options.schedule)
    steps = KernelSteps(
        engine=engine,
        clock_hz=gpu.clock_hz,
        events=replay.machine.kernel,
        count=count,
        options=options,
        progress=progress,
    )
    kernels = GpuKernels(replay, steps, warn)
    try:
        yield kernels
    except InputError as error:
        raise blame_engine(error, arch, engine) from None
    finally:
        for warning in _warnings(kernels, gpu, code):
            warn(warning)
        replay.close()


def _warnings(kernels: GpuKernels, gpu: GpuSpec, code: str) -> Iterator[str]:
    newer = [each for each in sorted(kernels.sm_versions) if each > (gpu.sm_version or each)]
    if newer:
        versions = ", ".join(f"sm_{version}" for version in newer)
        yield (
            f"{code} is for {versions}, newer than the architecture's sm_{gpu.sm_version}; "
            "its instructions ran on the units that this GPU has"
        )
    if unknown := +kernels.replay.encoder.unknown_opcodes():
        yield f"{_listed(unknown)} ran as integer arithmetic"
    if forced := kernels.replay.forced_barriers:
        yield (
            f"{forced:,} time(s), all warps of a block waited at barriers that {code} does not "
            "let complete, and were let go"
        )


def _listed(unknown: collections.Counter[str]) -> str:
    named = [f"{shortened(name)} x {n:,}" for name, n in unknown.most_common(_MOST_NAMED_OPCODES)]
    others = ", and others" if len(unknown) > len(named) else ""
    return f"{unknown.total():,} instruction(s) with an unknown opcode ({', '.join(named)}{others})"
