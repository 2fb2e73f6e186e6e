"""The choice of a product's tiles. Rough estimates rank them; no estimate is ever reported."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from des_sim.engines.ascend.lowering.cube_core import (
    CubeTiles,
    block_elements,
    deepest_l0,
    fit_tiles,
    nz_bytes,
)
from des_sim.engines.ascend.lowering.kernel import too_small
from des_sim.engines.ascend.lowering.problems import Cut, Problem
from des_sim.engines.ascend.lowering.ring import MOST_BUFFERS
from des_sim.engines.ascend.spec import BLOCK_BYTES, FRACTAL_SIDE, AscendSpec
from des_sim.inputs.errors import InputError
from des_sim.mapping.arithmetic import balanced, ceil_div, rounded_up
from des_sim.workload.layers import TilingChoice

_SIDES = tuple(FRACTAL_SIDE << power for power in range(7))
_SPLITS = 1, 2, 4, 8, 16
_MOST_L0_STEPS = 8  # To one step of L1.
_BAND_TILES = 8
_BURST_BYTES = 64
_OVERLAP = 6  # A norm that is nearly a maximum. Loads vary, so some slack is worth having.
_L0_STEP_INSTRUCTIONS = 7


class Tiling(NamedTuple):
    cut: Cut
    tiles: CubeTiles
    split_k: int

    @property
    def band(self) -> int:
        """Tiles go down a band this tall before across it, so that a wave shares its loads."""
        return balanced(self.cut.rows.total, _BAND_TILES)

    @property
    def keeps_operands(self) -> bool:
        """Whether all of k is in L1 at once, with each step always in the same stages."""
        return self.tiles.stages % self.cut.depths.total == 0


def choose_tiling(spec: AscendSpec, problem: Problem, choice: TilingChoice) -> Tiling:
    if (choice.stages or 1) > MOST_BUFFERS:
        cause = f"an Ascend core has flags for {MOST_BUFFERS} stages, and not {choice.stages}"
        raise InputError(cause, field="stages", fix="Use fewer")
    for stages in [choice.stages] if choice.stages else [2, 1]:
        tried = list(_fitted(spec, problem, choice, stages))
        if fitting := [(cut, tiles) for cut, tiles in tried if isinstance(tiles, CubeTiles)]:
            break
    else:
        raise _misfit(str(tried[0][1]), choice)
    tilings = [
        Tiling(cut, tiles, split_k)
        for cut, tiles in fitting
        for split_k in ([choice.split_k] if choice.split_k else _SPLITS)
        if split_k <= cut.depths.total
    ]
    if not tilings:
        most = max(cut.depths.total for cut, _ in fitting)
        cause = f"{choice.split_k} parts are more than the {most} tiles along k"
        raise InputError(cause, field="split_k", fix=f"Use at most {most}")
    return min(tilings, key=lambda each: _rough_cycles(spec, problem, each))


def _misfit(key: str, choice: TilingChoice) -> InputError:
    if not choice.tile:
        return too_small(key)
    cause = f"a tile of {'x'.join(map(str, choice.tile))} does not fit {key.upper()}"
    return InputError(cause, field="tile", fix="Use a smaller tile, or fewer stages")


def _fitted(
    spec: AscendSpec, problem: Problem, choice: TilingChoice, stages: int
) -> Iterator[tuple[Cut, CubeTiles | str]]:
    for m, n, k in [choice.tile] if choice.tile else _shapes(spec, problem, choice):
        for cut in problem.cuts(m, k):
            shape = cut.rows.size, min(n, problem.n), cut.depths.size
            tiles = fit_tiles(spec, problem.dtype, shape, stages, cut.a_bytes)
            yield cut, tiles
            if isinstance(tiles, CubeTiles):
                break


def _shapes(
    spec: AscendSpec, problem: Problem, choice: TilingChoice
) -> Iterator[tuple[int, int, int]]:
    """The smallest comes first."""
    unit = block_elements(problem.dtype)
    sides = (
        dict.fromkeys(balanced(length, side, FRACTAL_SIDE) for side in _SIDES)
        for length in (problem.m, problem.n)
    )
    for m, n in itertools.product(*sides):
        deepest = _MOST_L0_STEPS * deepest_l0(spec, problem.dtype, m, n)
        deepest = min(deepest, rounded_up(problem.k, unit) // (choice.split_k or 1))
        depths = [unit << power for power in range((deepest // unit).bit_length() + 1)]
        yield from ((m, n, k) for k in depths if k <= max(2 * deepest - 1, unit))


def _rough_cycles(spec: AscendSpec, problem: Problem, tiling: Tiling) -> float:
    cut, tiles, split_k = tiling
    items = problem.planes * cut.rows.total * ceil_div(problem.n, tiles.n) * split_k
    waves, busy_cores = ceil_div(items, spec.cores), min(items, spec.cores)
    trips = cut.depths.total / split_k
    loads_bytes = _loads_bytes(spec, problem, tiling, waves)
    stored_bytes = tiles.m * tiles.n * problem.dtype.itemsize / trips
    load = max(
        sum(map(spec.paths.gm_to_l1.cycles, loads_bytes)),
        (sum(loads_bytes) + stored_bytes) * busy_cores / spec.l2.bytes_per_cycle,
    )
    multiply = _multiply_cycles(spec, tiles) * problem.k / (cut.depths.total * tiles.k)
    store = spec.paths.l0c_to_gm.cycles(tiles.sums_bytes)
    step, first = load + multiply, 0.0
    if tiles.stages > 1:
        step, first = (load**_OVERLAP + multiply**_OVERLAP) ** (1 / _OVERLAP), min(load, multiply)
    item = max(trips * step, store) if tiles.l0c_buffers > 1 else trips * step + store
    cycles = first + waves * item + store * (tiles.l0c_buffers > 1)
    if split_k == 1:
        return cycles
    sums_bytes = 2 * items * tiles.sums_bytes
    summing = split_k * spec.paths.gm_to_ub.least_cycles + sums_bytes / spec.l2.bytes_per_cycle
    return cycles + spec.launch_cycles + summing + 4 * spec.paths.ub_to_gm.least_cycles


def _loads_bytes(spec: AscendSpec, problem: Problem, tiling: Tiling, waves: int) -> list[int]:
    """Of a usual step. A core's next tile may have the same rows, or the same columns."""
    tiles, b_bytes = tiling.tiles, tiling.tiles.b_bytes
    if problem.is_row_major_b and tiles.n < problem.n:
        b_bytes = max(b_bytes, tiles.k * _BURST_BYTES)
    if tiling.keeps_operands and waves > 2 * tiles.stages and problem.planes == 1:
        across = ceil_div(problem.n, tiles.n)
        if across == 1:
            return [tiles.a_bytes]
        if spec.cores % tiling.band == 0 and tiling.band * across >= 4 * spec.cores:
            return [b_bytes]
    return [tiles.a_bytes, b_bytes]


def _multiply_cycles(spec: AscendSpec, tiles: CubeTiles) -> int:
    """Of one step, on the slowest of the cube, MTE1 and the scalar unit."""
    a_bytes, b_bytes = (nz_bytes(tiles.dtype, side, tiles.k) for side in (tiles.m, tiles.n))
    blocks = a_bytes // (FRACTAL_SIDE * BLOCK_BYTES) * ceil_div(tiles.n, FRACTAL_SIDE)
    cube, l0_steps = spec.cube, ceil_div(tiles.k, tiles.l0_k)
    each = cube.fp32_cycles_per_block if tiles.dtype.itemsize == 4 else cube.cycles_per_block
    moving = spec.paths.l1_to_l0a.cycles(a_bytes) + spec.paths.l1_to_l0b.cycles(b_bytes)
    issuing = l0_steps * _L0_STEP_INSTRUCTIONS * spec.scalar.issue_cycles
    multiplying = blocks * each + l0_steps * cube.latency_cycles
    return max(multiplying, moving, issuing) if tiles.l0_buffers > 1 else multiplying + moving
