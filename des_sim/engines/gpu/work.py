"""How much effort a kernel takes to simulate, for deciding whether to sample it."""

import numpy as np

from des_sim.engines.gpu.isa import Action, Route
from des_sim.engines.gpu.kernel import GpuKernel
from des_sim.engines.gpu.sampling import Grid
from des_sim.engines.gpu.scale_model import ScaleModel
from des_sim.engines.gpu.spec import GpuSpec
from des_sim.events.jit import Ints

# What a cache line costs the simulator, in warp instructions: through L2, and on to DRAM.
_WORK_PER_LINE = 8
_WORK_PER_DRAM_LINE = 24


def grid_of(gpu: GpuSpec, model: ScaleModel, dram_bytes: int) -> Grid:
    """`dram_bytes` is the least that the kernel moves to and from DRAM."""
    kernel = model.kernel
    lines = _lines_of_instructions(gpu, kernel)
    outside, inside = kernel.per_block(lines)
    all_lines = kernel.blocks * (outside + kernel.iterations * inside)
    dram_share = min(dram_bytes / gpu.l2.line_bytes / max(all_lines, 1), 1)
    line_work = round(_WORK_PER_LINE + dram_share * _WORK_PER_DRAM_LINE)
    block_work, iteration_work = kernel.per_block(1 + line_work * lines)
    return Grid(
        blocks=model.blocks,
        iterations=kernel.iterations,
        wave_blocks=model.wave_blocks,
        blocks_per_core=kernel.footprint.blocks_per_sm(gpu),
        block_work=block_work,
        iteration_work=iteration_work,
        filling_blocks=2 * gpu.l2.size_bytes * model.blocks // dram_bytes,
    )


def _lines_of_instructions(gpu: GpuSpec, kernel: GpuKernel) -> Ints:
    code, accesses = kernel.code, kernel.accesses
    views = kernel.views[accesses["view"]]
    rows = np.minimum(accesses["rows"], views["row"]["size"])
    row_bytes = np.minimum(accesses["columns"], views["column"]["size"]) * views["element_bytes"]
    lines_of_access = rows * -(-row_bytes // gpu.l2.line_bytes)
    is_global = np.isin(code["action"], (Action.LOAD, Action.STORE, Action.COPY))
    lines = np.zeros(len(code), np.int64)
    lines[is_global] = lines_of_access[code["operand"][is_global]]
    lines[code["route"] == Route.BULK] //= kernel.footprint.warps  # One warp does it for all.
    return lines
