"""The steps of fused attention, whose scores never leave the output buffer.

A block of rows meets the keys that it sees a tile at a time. The arrays make a tile's scores, the
vector unit their softmax, and the arrays then add its product with the values to the block's sums.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from des_sim.engines.systolic.attention_tiling import SCORE_TILES, SOFTMAX_OPERATIONS, best_tiling
from des_sim.engines.systolic.folds import INPUT, MAPPINGS, OUTPUT, WEIGHT
from des_sim.engines.systolic.problem import Problem
from des_sim.engines.systolic.product import Product
from des_sim.engines.systolic.steps import (
    Holding,
    Step,
    Tile,
    Totals,
    Transfer,
    repeated,
    words_of,
)
from des_sim.engines.systolic.tiling import Supply
from des_sim.mapping.arithmetic import balanced, ceil_div
from des_sim.mapping.attention_shape import AttentionShape
from des_sim.workload.model_ops import Attention

SCORES, VALUES = range(2)  # The two products.
_BLOCKS_COUNTED = 2**20  # Of more, an even spread gives the mean.


class _Visit(NamedTuple):
    groups: range
    rows: range
    keys: range
    new_keys: range  # Those that are not in the buffer yet.
    starts_block: bool
    ends_block: bool


class AttentionPlan:
    """The loops are over groups, blocks of rows, tiles of keys, and the two products.

    Under a mask, blocks see different numbers of keys. The third loop has the trips of their mean,
    and in a sample that leaves out some blocks or keys, every block sees that mean.
    """

    uneven_loops: tuple[int, ...] = ()

    def __init__(self, problem: Problem, op: Attention, supply: Supply) -> None:
        self.problem, self.shape = problem, AttentionShape(op)
        shape, size = self.shape, op.head_size
        self.tiling = tiling = best_tiling(problem, shape, supply)
        self.products = [
            (Product(groups=shape.groups, images=shape.rows, channels=k, n=n), k)
            for n, k in ((shape.keys, size), (size, shape.keys))
        ]
        seen, blocks = shape.keys_by_block(tiling.rows, _BLOCKS_COUNTED), self._blocks
        self._mean_keys = round(seen.mean())
        key_trips = ceil_div(self._mean_keys, tiling.keys)
        self.counts = ceil_div(shape.groups, tiling.groups), blocks, key_trips, 2
        fetched = shape.keys if tiling.keeps_keys else int(seen.sum()) * blocks // len(seen)
        loaded_words = op.output_elements, 2 * shape.groups * fetched * size
        self.totals = Totals(loaded_words, op.macs)
        self.traffic_bytes = (sum(loaded_words) + op.output_elements) * problem.word_bytes
        # Tiles too large for the buffer pass through it, but each must have some of its room.
        room_bytes = problem.capacities_bytes[OUTPUT]
        sum_bytes = tiling.groups * tiling.rows * problem.sum_bytes
        score_bytes, block_bytes = SCORE_TILES * tiling.keys * sum_bytes, size * sum_bytes
        self._score_bytes = min(score_bytes, max(room_bytes - block_bytes, room_bytes // 2))
        self._block_bytes = min(block_bytes, room_bytes - self._score_bytes)
        self.mapping: dict[str, object] = {
            "dataflow": problem.spec.dataflow.value,
            "tile": [tiling.rows, tiling.keys, size],
            "groups_at_once": tiling.groups,
            "keeps_keys": tiling.keeps_keys,
        }

    @property
    def _blocks(self) -> int:
        return ceil_div(self.shape.rows, self.tiling.rows)

    @property
    def holdings(self) -> tuple[Holding, Holding, Holding]:
        problem, tiling, op = self.problem, self.tiling, self.shape.op
        head_bytes = tiling.groups * op.head_size * problem.word_bytes
        held = tiling.rows, 2 * (self.shape.keys if tiling.keeps_keys else tiling.keys)
        queries, keys = (
            Holding(words * problem.word_bytes, count * head_bytes, is_there)
            for words, count, is_there in zip(
                problem.operand_words, held, problem.starts_whole, strict=True
            )
        )
        return queries, keys, Holding(queries.operand_bytes, self._score_bytes + self._block_bytes)

    def steps(self, trips: Sequence[Sequence[int]]) -> Iterator[Step]:
        """The next tile's scores come before this one's values, so that they hide its softmax."""
        waiting = None
        for visit in self._visits(trips):
            yield self._scores(visit)
            if waiting:
                yield waiting
            waiting = self._values(visit)
        assert waiting
        waiting.is_last, waiting.control_cycles = True, 0
        yield waiting

    def _visits(self, trips: Sequence[Sequence[int]]) -> Iterator[_Visit]:
        shape, tiling = self.shape, self.tiling
        is_cut = (len(trips[1]), len(trips[2])) != self.counts[1:3]
        held = 0  # The buffer has the keys before this one.
        for number, block in itertools.product(*trips[:2]):
            groups = range(shape.groups)[number * tiling.groups :][: tiling.groups]
            rows = range(shape.rows)[block * tiling.rows :][: tiling.rows]
            seen = range(self._mean_keys) if is_cut else shape.keys_of(rows)
            held *= tiling.keeps_keys and block > 0
            size = self._even_size(len(seen))
            for trip in trips[2] if is_cut else range(ceil_div(len(seen), size)):
                keys = seen[trip * size :][:size]
                new_keys, held = range(max(keys.start, held), keys.stop), max(held, keys.stop)
                yield _Visit(groups, rows, keys, new_keys, trip == 0, keys.stop == seen.stop)

    def _even_size(self, keys: int) -> int:
        """Return the size of a block's tiles. A short one would not hide the last softmax."""
        spec, most = self.problem.spec, self.tiling.keys
        return balanced(keys, most, math.lcm(spec.rows, spec.columns))

    def _scores(self, visit: _Visit) -> Step:
        queries = self._rows(INPUT, visit) if visit.starts_block else None
        step = self._step(SCORES, visit, queries)
        step.empties = visit.ends_block, not self.tiling.keeps_keys
        scores = len(visit.groups) * len(visit.rows) * len(visit.keys)
        step.vector_operations, step.hands_back = SOFTMAX_OPERATIONS * scores, True
        step.output_key, step.output_bytes = "scores", self._score_bytes
        return step

    def _values(self, visit: _Visit) -> Step:
        """The sums are rescaled for the next tile's maximum, or after the last one divided."""
        step = self._step(VALUES, visit, None)
        ends_groups = visit.ends_block and visit.rows.stop == self.shape.rows
        step.empties = False, ends_groups or not self.tiling.keeps_keys
        step.vector_operations = len(visit.groups) * len(visit.rows) * self.shape.op.head_size
        step.takes_back, step.control_cycles = True, self.tiling.pause_cycles
        step.output_key, step.output_bytes = (visit.groups, visit.rows), self._block_bytes
        if visit.ends_block:
            step.store, step.frees_output = self._rows(OUTPUT, visit), True
        return step

    def _step(self, product: int, visit: _Visit, queries: Transfer | None) -> Step:
        size, (groups, rows, keys, *_) = self.shape.op.head_size, visit
        n, k = (keys, range(size)) if product == SCORES else (range(size), keys)
        origin, extent = (rows.start, n.start, k.start), (len(rows), len(n), len(k))
        length = extent[MAPPINGS[self.problem.spec.dataflow].streamed]
        weights = self._transfer(WEIGHT, groups, visit.new_keys, self.shape.keys, product)
        return Step(
            loads=(queries, weights),
            room_bytes=(queries.size_bytes if queries else 0, weights.size_bytes if weights else 0),
            empties=(False, False),
            tile=Tile(groups, origin, extent, True, True, length, product),
            unmasked_macs=len(groups) * self.shape.pairs(rows, keys) * size,
        )

    def _rows(self, buffer: int, visit: _Visit) -> Transfer | None:
        return self._transfer(buffer, visit.groups, visit.rows, self.shape.rows)

    def _transfer(
        self, buffer: int, groups: range, lines: range, group_lines: int, tensor: int = 0
    ) -> Transfer | None:
        """A tensor is groups x lines x head size, and the values follow the keys."""
        size = self.shape.op.head_size
        first = (tensor * self.shape.groups + groups.start) * group_lines
        words = range((first + lines.start) * size, (first + lines.stop) * size)
        transfer = words_of(self.problem, buffer, words)
        group_bytes = group_lines * size * self.problem.word_bytes
        return repeated(transfer, len(groups), group_bytes) if transfer else None
