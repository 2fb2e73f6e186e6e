"""Launches on an Ascend NPU."""

import contextlib
import functools
from collections.abc import Callable, Iterator

import attrs
import threadpoolctl

from des_sim.engines.ascend import sources
from des_sim.engines.ascend.launch import Launch
from des_sim.engines.ascend.machine import AscendMachine
from des_sim.engines.ascend.program import TileKernel
from des_sim.engines.ascend.spec import AscendSpec
from des_sim.engines.ascend.views.code_tally import CodeTally
from des_sim.engines.base import RunOptions
from des_sim.inputs.errors import InputError, quoted
from des_sim.memory.global_memory import GlobalMemory
from des_sim.results.result import Step
from des_sim.system.architecture import Architecture
from des_sim.system.kernel_steps import KernelSteps
from des_sim.system.launching.buffers import Arrays, fill_buffers
from des_sim.system.runner import RunProgress
from des_sim.workload.launches import Launches


def run_on_ascend(
    arch: Architecture,
    launches: Launches,
    options: RunOptions,
    progress: RunProgress | None,
    warn: Callable[[str], None],
    buffers: Arrays,
) -> Iterator[Step]:
    engine, spec = _ascend_of(arch, launches)
    with contextlib.ExitStack() as stack:
        # A tile's product is so small that BLAS's threads, on a busy host, slow it a hundredfold.
        stack.enter_context(threadpoolctl.threadpool_limits(1, "blas"))
        memory = GlobalMemory({name: each.size_bytes for name, each in launches.buffers.items()})
        stack.callback(memory.close)
        fill_buffers(memory, launches, buffers)
        kernels = _bound(
            stack.enter_context(sources.open_kernels(spec, launches, memory)), launches
        )
        machine = AscendMachine(spec, arch.dram, options.schedule)
        stack.callback(machine.close)
        steps = KernelSteps(
            engine=engine,
            clock_hz=spec.clock_hz,
            events=machine.kernel,
            count=len(kernels),
            options=options,
            progress=progress,
        )
        for index, kernel in enumerate(kernels):
            blocks = launches.launches[index].blocks
            tally = CodeTally() if options.profile_code and index in launches.reported else None
            launch = Launch(spec, kernel, blocks, memory, tally, races=launches.races)
            report = functools.partial(steps.report, kernel.name)
            run = functools.partial(machine.run, launch, progress=report)
            if index not in launches.reported:
                steps.run_unseen(kernel.name, run)
                continue
            step = steps.measure(kernel.name, run)
            for warning in launch.warnings():
                warn(warning)
            yield attrs.evolve(step, code=tally.profile(spec.clock_hz)) if tally else step


def _ascend_of(arch: Architecture, launches: Launches) -> tuple[str, AscendSpec]:
    if found := arch.engine_of_kind(AscendSpec):
        return found
    cause = f"these kernels are for an Ascend NPU, and {quoted(arch.name)} has none"
    fix = "Run them on ascend910b or ascend950"
    raise InputError(cause, fix=fix, location=launches.location_of("source"))


def _bound(kernels: sources.Kernels, launches: Launches) -> list[TileKernel]:
    bound = []
    for index, launch in enumerate(launches.launches):
        with launches.blaming(index):
            bound.append(kernels.bind(launch))
    return bound
