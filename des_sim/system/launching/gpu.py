"""Launches on a GPU."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

import attrs

from des_sim.engines.base import RunOptions
from des_sim.engines.gpu.ptx.binding.binder import Binder
from des_sim.engines.gpu.ptx.line_costs import line_costs
from des_sim.engines.gpu.spec import GpuSpec
from des_sim.inputs.errors import InputError, quoted
from des_sim.results.code_profile import LineCost
from des_sim.results.result import Step
from des_sim.system.architecture import Architecture
from des_sim.system.gpu_kernels import open_gpu
from des_sim.system.launching.buffers import Arrays, fill_buffers
from des_sim.system.runner import RunProgress
from des_sim.toolchain.cache import open_cache
from des_sim.workload.launches import Launches


def run_on_gpu(
    arch: Architecture,
    launches: Launches,
    options: RunOptions,
    progress: RunProgress | None,
    warn: Callable[[str], None],
    buffers: Arrays,
) -> Iterator[Step]:
    spec, count = _gpu_of(arch, launches), len(launches.launches)
    with contextlib.ExitStack() as stack:
        gpu = stack.enter_context(open_gpu(arch, "the PTX", count, options, progress, warn))
        binder = Binder(launches, spec, stack.enter_context(open_cache("cuda")), warn)
        stack.callback(binder.memory.close)
        bound = [*map(binder.bind, range(count))]
        fill_buffers(binder.memory, launches, buffers)
        for index, each in enumerate(bound):
            kernel = each.kernel.launch(
                each.shape,
                each.parameters,
                binder.memory,
                gpu.replay.encoder,
                instruction_limit=launches.instruction_limit,
                races=launches.races,
            )
            if index not in launches.reported:
                gpu.run_unseen(kernel)
                continue
            step = gpu.measure(kernel)
            mapping = {"block": list(each.shape.block), "registers_from": each.registers_from}
            lines = (_portable(cost, launches) for cost in line_costs(kernel, step.breakdown))
            yield attrs.evolve(step, mapping={**step.mapping, **mapping}, lines=tuple(lines))


def _portable(cost: LineCost, launches: Launches) -> LineCost:
    """Where compiled PTX is cached, or our runtime's installed, is no part of a result."""
    file = Path(cost.file)
    is_ours = file.suffix == ".ptx" and file != launches.source
    return cost._replace(file=file.name) if is_ours else cost


def _gpu_of(arch: Architecture, launches: Launches) -> GpuSpec:
    if found := arch.engine_of_kind(GpuSpec):
        return found[1]
    cause = f"these kernels are for a GPU, and {quoted(arch.name)} has none"
    fix = "Run them on a100, h100 or qv100, or on a gpgpusim.config"
    raise InputError(cause, fix=fix, location=launches.location_of("source"))
