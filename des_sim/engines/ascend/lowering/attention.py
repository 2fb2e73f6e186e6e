"""Fused attention. The cube makes scores and weighs values, and the vector cores do the softmax.

They pass tiles through scratch memory, which stays in L2. The cube works one step ahead.
"""

import itertools
import math
import statistics
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from des_sim.engines.ascend.lowering.cube_core import (
    CubeCore,
    CubeTiles,
    Step,
    block_elements,
    fit_tiles,
)
from des_sim.engines.ascend.lowering.functions import RUNNING_COLUMNS, Running, exponentiate
from des_sim.engines.ascend.lowering.kernel import LayerKernel, do, too_small
from des_sim.engines.ascend.lowering.ring import await_signal, signal
from des_sim.engines.ascend.lowering.tensors import (
    FP32,
    matrix,
    part_of,
    shifted,
    sums_type,
    transposed,
)
from des_sim.engines.ascend.lowering.vector_core import GRAIN, VectorCore, plan_ub
from des_sim.engines.ascend.operands import ElementType, Pipe, Rounding, Tensor, Tile
from des_sim.engines.ascend.program import CoreKind, Cores, Place, Program
from des_sim.engines.ascend.spec import FRACTAL_SIDE, VECTOR_CORES_PER_CORE, AscendSpec
from des_sim.mapping.arithmetic import balanced, ceil_div, piece, rounded_up
from des_sim.mapping.attention_shape import AttentionShape
from des_sim.mapping.buffers import Buffers
from des_sim.workload.model_ops import Attention

_SCORES, _WEIGHTS, _WEIGHED = range(3)  # Tiles in scratch memory, and their cross-core flags.
_MOST_ROWS, _MOST_KEYS, _MOST_SIDE = 128, 1024, 256
_MASKED = 1e30  # Times how far a key lies outside what its row sees, comes off its score.
_SCRATCH_ALIGNMENT = 256
_SURVEYED_ITEMS = 64  # For their mean length, since masks make them differ.


class _Step(NamedTuple):
    number: int  # Among the core's.
    group: int
    rows: range
    keys: range
    is_first: bool  # Of these rows.
    is_last: bool


class AttentionKernel(LayerKernel):
    """An item is a block of rows. If causal it is two, from either end, so that all are as long."""

    name, cores = "attention", Cores.MIXED
    settling_trips = 4

    def __init__(
        self, spec: AscendSpec, op: Attention, dtype: ElementType, buffers: Buffers
    ) -> None:
        self._op, self._dtype, self._buffers = op, dtype, buffers
        self._shape = shape = AttentionShape(op)
        self._ub = ub = plan_ub(spec, [FP32], dtype, work=3, columns=RUNNING_COLUMNS + 1)
        half = min(
            ub.elements // ub.pitch(op.head_size), ub.rows, _MOST_ROWS // VECTOR_CORES_PER_CORE
        )
        if not half:
            raise too_small("ub")
        spread = rounded_up(ceil_div(shape.rows * shape.groups, spec.cores), FRACTAL_SIDE)
        most = min(VECTOR_CORES_PER_CORE * half, spread)
        rows = balanced(shape.rows, most // FRACTAL_SIDE * FRACTAL_SIDE or most, FRACTAL_SIDE)
        self._tiles = _cube_tiles(spec, dtype, min(rows, shape.rows))
        self._rows = self._tiles.m
        room = ub.elements // ceil_div(self._rows, VECTOR_CORES_PER_CORE) // ub.unit * ub.unit
        self._keys = min(1 << room.bit_length() - 1, _MOST_KEYS, rounded_up(shape.keys, GRAIN))
        self._blocks = ceil_div(shape.rows, self._rows)
        self._pairs = op.causal and not op.window and shape.groups * self._blocks >= 2 * spec.cores
        self._group_items = ceil_div(self._blocks, 1 + self._pairs)
        self.items = shape.groups * self._group_items
        surveyed = range(0, self._group_items, ceil_div(self._group_items, _SURVEYED_ITEMS))
        totals = [sum(map(len, self._key_starts(each).values())) for each in surveyed]
        self.trips = round(statistics.mean(totals))
        elements = self._rows * max(self._keys, op.head_size)
        self._slot_bytes = rounded_up(elements * FP32.itemsize, _SCRATCH_ALIGNMENT)
        self.scratch_bytes = spec.cores * 2 * 3 * self._slot_bytes
        self.reuse_bytes = op.kv_elements // shape.groups * dtype.itemsize
        self.mapping = {
            "tile": [self._rows, self._keys, op.head_size],
            "stages": self._tiles.stages,
        }

    def program(self, place: Place, items: Sequence[int], trips: Sequence[int]) -> Program:
        steps = itertools.pairwise(itertools.chain([None], self._steps(items, trips), [None]))
        if place.kind is CoreKind.CUBE:
            return self._cube_program(place, steps)
        return self._vector_program(place, steps)

    def _key_starts(self, item: int) -> dict[range, range]:
        """Return the first key of each step, for each block of rows. Long items come first."""
        last = self._blocks - 1 - item % self._group_items
        numbers = (last, self._blocks - 1 - last) if self._pairs else (last,)
        blocks = [piece(number, self._rows, self._shape.rows) for number in numbers]
        return {rows: self._shape.keys_of(rows)[:: self._keys] for rows in blocks}

    def _steps(self, items: Sequence[int], trips: Sequence[int]) -> Iterator[_Step]:
        numbers, dropped = itertools.count(), self.trips - len(trips)
        for item in items:
            starts_by_rows = self._key_starts(item)
            total = sum(map(len, starts_by_rows.values()))
            # A sample drops each item's share of the trips, from its first keys on.
            to_drop = (dropped * total + self.trips // 2) // self.trips
            for rows, all_starts in starts_by_rows.items():
                starts = all_starts[min(to_drop, len(all_starts) - 1) :]
                to_drop -= len(all_starts) - len(starts)
                for start in starts:
                    keys = range(start, min(start + self._keys, all_starts.stop))
                    ends = start == starts[0], start == starts[-1]
                    yield _Step(next(numbers), item // self._group_items, rows, keys, *ends)

    def _rows_of(self, address: int, step: _Step) -> Tensor:
        shape, size = self._shape, self._op.head_size
        first = matrix(self._dtype, address, len(step.rows), size)
        return shifted(first, (step.group * shape.rows + step.rows.start) * size)

    def _keys_of(self, step: _Step, *, values: bool) -> Tensor:
        """All the keys lie first and then all the values: as weights, or after the queries."""
        op, buffers = self._op, self._buffers
        after_queries = buffers.inputs[0].address + buffers.output.size_bytes
        address = buffers.weights.address if op.cached else after_queries
        first = matrix(self._dtype, address, len(step.keys), op.head_size)
        offset = (step.group * self._shape.keys + step.keys.start) * op.head_size
        return shifted(first, offset + values * op.kv_elements // 2)

    def _scratch(self, place: Place, step: _Step, which: int) -> Tensor:
        slot = (place.block * 2 + step.number % 2) * 3 + which
        dtype = self._dtype if which == _WEIGHTS else sums_type(self._dtype)
        columns = self._op.head_size if which == _WEIGHED else len(step.keys)
        address = self._buffers.scratch_address + slot * self._slot_bytes
        return matrix(dtype, address, len(step.rows), columns)

    def _cube_program(
        self, place: Place, steps: Iterator[tuple[_Step | None, _Step | None]]
    ) -> Program:
        core = CubeCore(self._tiles)
        for before, step in steps:
            if step:
                queries = self._rows_of(self._buffers.inputs[0].address, step)
                keys = transposed(self._keys_of(step, values=False))
                yield from core.run(
                    self._product(queries, keys, self._scratch(place, step, _SCORES))
                )
                yield signal(Pipe.FIX, _SCORES)
            if before:
                weights, result = (self._scratch(place, before, n) for n in (_WEIGHTS, _WEIGHED))
                yield await_signal(_WEIGHTS)
                yield from core.run(
                    self._product(weights, self._keys_of(before, values=True), result)
                )
                yield signal(Pipe.FIX, _WEIGHED)
        yield from core.close()

    def _product(self, a: Tensor, b: Tensor, result: Tensor) -> Iterator[Step]:
        (m, k), n, tiles = a.shape, b.shape[1], self._tiles
        for column in range(ceil_div(n, tiles.n)):
            columns = piece(column, tiles.n, n)
            for trip in range(ceil_div(k, tiles.k)):
                depths = piece(trip, tiles.k, k)
                done = part_of(result, range(m), columns) if depths.stop == k else None
                yield Step(part_of(a, range(m), depths), part_of(b, depths, columns), result=done)

    def _vector_program(
        self, place: Place, steps: Iterator[tuple[_Step | None, _Step | None]]
    ) -> Program:
        core = VectorCore(self._ub)
        for before, step in steps:
            if step:
                yield await_signal(_SCORES)
                if own := _own_rows(place, step):
                    yield from self._softmax(core, place, step, own)
                yield signal(Pipe.MTE3, _WEIGHTS)
            if before:
                yield await_signal(_WEIGHED)
                if own := _own_rows(place, before):
                    yield from self._accumulate(core, place, before, own)
        yield from core.close()

    def _softmax(self, core: VectorCore, place: Place, step: _Step, own: range) -> Program:
        box, x = (own, range(len(step.keys))), core.work(0, len(own), len(step.keys))
        yield from core.load((x, part_of(self._scratch(place, step, _SCORES), *box)))
        yield do("TMULS", x, x, 1 / math.sqrt(self._op.head_size))
        yield from self._mask(core, x, step.rows[own.start : own.stop], step.keys)
        before = None if step.is_first else Running.of(core, step.number - 1, len(own))
        yield from exponentiate(x, Running.of(core, step.number, len(own)), before)
        yield from core.store(part_of(self._scratch(place, step, _WEIGHTS), *box), x)

    def _mask(self, core: VectorCore, x: Tile, rows: range, keys: range) -> Program:
        op, shape = self._op, self._shape
        first, last = shape.keys_of(rows[:1]), shape.keys_of(rows[-1:])
        most = min(op.window or op.keys, op.keys)
        # A row sees a key if it lies from 1 to `most` before the row's end.
        sides = [(-1.0, -1.0)] * (keys.stop > first.stop) + [(1.0, most)] * (
            keys.start < last.start
        )
        if not sides:
            return
        ends, margins = core.column(RUNNING_COLUMNS, len(rows)), core.work(1, len(rows), len(keys))
        heads = op.heads // op.groups
        yield do("TCI", ends, rows.start % heads + 0.5)
        yield do("TMULS", ends, ends, 1 / heads)
        yield do("TCVT", ends, ends, Rounding.FLOOR)
        yield do("TADDS", ends, ends, float(first.stop - keys.start))
        yield do("TMINS", ends, ends, float(shape.keys - keys.start))
        for sign, offset in sides:
            counting = core.work(1, 1, len(keys))
            yield do("TCI", counting, 0.0)
            yield do("TCOLEXPAND", margins, counting)
            yield do("TROWEXPANDSUB", margins, margins, ends)
            yield do("TADDS", margins, margins, sign * offset)
            yield do("TMINS" if sign > 0 else "TMAXS", margins, margins, 0.0)
            yield do("TAXPY", x, margins, sign * _MASKED)

    def _accumulate(self, core: VectorCore, place: Place, step: _Step, own: range) -> Program:
        box, running = (own, range(self._op.head_size)), Running.of(core, step.number, len(own))
        part, sums = (core.work(each, len(own), self._op.head_size) for each in (0, 2))
        weighed = part_of(self._scratch(place, step, _WEIGHED), *box)
        yield from core.load((sums if step.is_first else part, weighed))
        if not step.is_first:
            yield do("TROWEXPANDMUL", sums, sums, running.shrink)
            yield do("TADD", sums, sums, part)
        if step.is_last:
            yield do("TROWEXPANDDIV", sums, sums, running.total)
            result = part_of(self._rows_of(self._buffers.output.address, step), *box)
            yield from core.store(result, sums)


def _own_rows(place: Place, step: _Step) -> range:
    return piece(place.sub_block, ceil_div(len(step.rows), place.sub_blocks), len(step.rows))


def _cube_tiles(spec: AscendSpec, dtype: ElementType, rows: int) -> CubeTiles:
    """Halve the longest side until they fit, with two accumulators if they can."""
    shape, least = (
        [rows, _MOST_SIDE, _MOST_SIDE],
        [FRACTAL_SIDE, FRACTAL_SIDE, block_elements(dtype)],
    )
    while True:
        tiles = fit_tiles(spec, dtype, (shape[0], shape[1], shape[2]), 2)
        if isinstance(tiles, CubeTiles) and tiles.l0c_buffers > 1:
            return tiles
        axes = [n for n in ((1, 0) if tiles != "l1" else (2, 1, 0)) if shape[n] > least[n]]
        if not axes:
            if isinstance(tiles, str):
                raise too_small(tiles)
            return tiles
        longest = max(axes, key=shape.__getitem__)
        shape[longest] = rounded_up(shape[longest] // 2, least[longest])
