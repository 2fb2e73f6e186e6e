"""A product's kernels. The cube sums each tile, and the vector cores add bias and activation."""

from collections.abc import Iterator, Sequence

from des_sim.engines.ascend.lowering.cube_core import CubeCore, Step
from des_sim.engines.ascend.lowering.functions import activate
from des_sim.engines.ascend.lowering.kernel import LayerKernel, do
from des_sim.engines.ascend.lowering.patches import Boxes
from des_sim.engines.ascend.lowering.problems import Problem
from des_sim.engines.ascend.lowering.ring import await_signal, signal
from des_sim.engines.ascend.lowering.tensors import matrix, part_of, shifted, sums_type
from des_sim.engines.ascend.lowering.tiling import Tiling
from des_sim.engines.ascend.lowering.vector_core import GRAIN, UbPlan, VectorCore, plan_ub
from des_sim.engines.ascend.operands import Pipe, Tensor, Tile
from des_sim.engines.ascend.program import CoreKind, Cores, Place, Program
from des_sim.engines.ascend.spec import AscendSpec
from des_sim.mapping.arithmetic import balanced, ceil_div, piece

_STORED, _FINISHED = range(2)  # Cross-core flags.
_MOST_AHEAD = 8  # Tiles that the cube may have stored and the vector cores not finished.


class ProductKernel(LayerKernel):
    """An item is a tile of the output, or one part of its sum."""

    def __init__(self, spec: AscendSpec, name: str, problem: Problem, tiling: Tiling) -> None:
        self.name, self._problem = name, problem
        self._cut, self._tiles, self._split_k = cut, tiles, split_k = tiling
        self._down, self._across = cut.rows.total, ceil_div(problem.n, tiles.n)
        self._band, self._keeps_operands = tiling.band, tiling.keeps_operands
        self.items = problem.planes * split_k * self._down * self._across
        self.trips = ceil_div(cut.depths.total, split_k)
        finishes = split_k == 1 and (problem.has_bias or problem.activation)
        self.cores = Cores.MIXED if finishes else Cores.CUBE
        self._ub = plan_ub(spec, [problem.dtype] * 2, problem.dtype, work=2) if finishes else None
        if split_k > 1:
            self.scratch_bytes = _parts(problem, split_k * problem.planes).address
            self.scratch_bytes -= problem.buffers.scratch_address
        band_rows = self._band * tiles.m
        elements = (band_rows + problem.n) * problem.k + band_rows * problem.n
        self.reuse_bytes = elements * problem.dtype.itemsize * (self._down > self._band)
        self.mapping = {
            "tile": [tiles.m, tiles.n, tiles.k],
            "stages": tiles.stages,
            "split_k": split_k,
            "l0_k": tiles.l0_k,
        }

    def program(self, place: Place, items: Sequence[int], trips: Sequence[int]) -> Program:
        if place.kind is CoreKind.VECTOR:
            yield from self._finish_tiles(place, items)
            return
        core = CubeCore(self._tiles, keeps_operands=self._keeps_operands)
        yield from core.run(self._steps(items, trips))
        yield from core.close()

    def _tile_of(self, item: int) -> tuple[int, int, range]:
        """Return its plane and part as one number, its block of rows, and its columns."""
        outer, tile = divmod(item, self._down * self._across)
        band, within = divmod(tile, self._band * self._across)
        blocks = piece(band, self._band, self._down)
        column, row = divmod(within, len(blocks))
        return outer, blocks[row], piece(column, self._tiles.n, self._problem.n)

    def _steps(self, items: Sequence[int], trips: Sequence[int]) -> Iterator[Step]:
        problem, cut, split_k = self._problem, self._cut, self._split_k
        for number, item in enumerate(items):
            outer, block, columns = self._tile_of(item)
            plane, part = divmod(outer, split_k)
            start, stop = (cut.depths.total * each // split_k for each in (part, part + 1))
            # Parts may differ by a step, and the shorter ones skip the first trip.
            own = [each for trip in trips if (each := stop - self.trips + trip) >= start]
            for trip in own[:-1]:
                yield problem.step(cut, plane, block, columns, trip)
            whole = problem.output(plane) if split_k == 1 else _parts(problem, outer)
            then = [signal(Pipe.FIX, _STORED)] if self._ub else []
            if self._ub and number >= _MOST_AHEAD:
                then.append(await_signal(_FINISHED))
            last = problem.step(cut, plane, block, columns, own[-1])
            yield last._replace(result=part_of(whole, cut.rows.run(block), columns), then=then)

    def _finish_tiles(self, place: Place, items: Sequence[int]) -> Program:
        """Each vector core reads back its share of a tile's rows, and stores them again."""
        assert self._ub
        core, problem = VectorCore(self._ub), self._problem
        for number, item in enumerate(items):
            plane, block, columns = self._tile_of(item)
            rows = self._cut.rows.run(block)
            share = ceil_div(len(rows), place.sub_blocks)
            rows = rows[place.sub_block * share :][:share]
            yield await_signal(_STORED)
            chunks = _chunks(self._ub, len(rows), len(columns)) if rows else None
            for chunk in range(chunks.total if chunks else 0):
                assert chunks
                down, across = chunks.box(chunk)
                box = rows[down.start : down.stop], columns[across.start : across.stop]
                x = core.work(0, len(down), len(across))
                yield from _finish(
                    core, problem, plane, *box, (x, part_of(problem.output(plane), *box))
                )
            if number + _MOST_AHEAD < len(items):
                yield signal(Pipe.MTE3, _FINISHED)
        yield from core.close()


class SplitSumKernel(LayerKernel):
    """Adds up the parts that a split product has left in scratch memory."""

    name, cores = "split_k_sum", Cores.VECTOR

    def __init__(self, spec: AscendSpec, problem: Problem, split_k: int) -> None:
        self._problem, self.trips, self.mapping = problem, split_k, {}
        self._plan = plan_ub(spec, [sums_type(problem.dtype)], problem.dtype, work=2)
        most_rows = ceil_div(problem.planes * problem.m, spec.vector_cores)
        sizes = _chunks(self._plan, min(most_rows, problem.m), problem.n).sizes
        self._boxes = Boxes((problem.planes, problem.m, problem.n), (1, *sizes))
        self.items = self._boxes.total

    def program(self, place: Place, items: Sequence[int], trips: Sequence[int]) -> Program:
        core, problem = VectorCore(self._plan), self._problem
        for item in items:
            (plane,), rows, columns = self._boxes.box(item)
            x, y = (core.work(each, len(rows), len(columns)) for each in (0, 1))
            for trip in trips:
                part = part_of(_parts(problem, plane * self.trips + trip), rows, columns)
                yield from core.load((y if trip else x, part))
                if trip:
                    yield do("TADD", x, x, y)
            yield from _finish(core, problem, plane, rows, columns)
        yield from core.close()


def _parts(problem: Problem, number: int) -> Tensor:
    first = matrix(sums_type(problem.dtype), problem.buffers.scratch_address, problem.m, problem.n)
    return shifted(first, number * problem.m * problem.n)


def _chunks(plan: UbPlan, rows: int, columns: int) -> Boxes:
    width = balanced(columns, plan.elements, GRAIN)
    height = balanced(rows, plan.elements // plan.pitch(min(width, columns)))
    return Boxes((rows, columns), (height, width))


def _finish(
    core: VectorCore,
    problem: Problem,
    plane: int,
    rows: range,
    columns: range,
    *loads: tuple[Tile, Tensor],
) -> Program:
    """After any `loads`, the sums are in the first work tile."""
    x, spare = (core.work(each, len(rows), len(columns)) for each in (0, 1))
    bias = core.work(1, 1, len(columns))
    if problem.has_bias:
        loads = *loads, (bias, part_of(problem.bias(plane), range(1), columns))
    if loads:
        yield from core.load(*loads)
    if problem.has_bias:
        yield do("TCOLEXPANDADD", x, x, bias)
    yield from activate(problem.activation, x, spare)
    yield from core.store(part_of(problem.output(plane), rows, columns), x)
