"""Softmax and the norms. A row too long for UB is read twice: to measure it, and to scale it."""

from collections.abc import Sequence

from des_sim.engines.ascend.lowering.functions import RUNNING_COLUMNS, Running, exponentiate
from des_sim.engines.ascend.lowering.kernel import LayerKernel, do
from des_sim.engines.ascend.lowering.tensors import matrix, part_of
from des_sim.engines.ascend.lowering.vector_core import BUFFERS, GRAIN, VectorCore, plan_ub
from des_sim.engines.ascend.operands import ElementType, Tile
from des_sim.engines.ascend.program import Cores, Place, Program
from des_sim.engines.ascend.spec import AscendSpec
from des_sim.mapping.arithmetic import balanced, ceil_div, piece
from des_sim.mapping.buffers import Buffers
from des_sim.workload.model_ops import Norm, Normalize

EPSILON = 1e-5


class NormalizeKernel(LayerKernel):
    cores = Cores.VECTOR

    def __init__(
        self, spec: AscendSpec, op: Normalize, dtype: ElementType, buffers: Buffers
    ) -> None:
        self.name, self._op = op.norm.value, op
        self._input = matrix(dtype, buffers.inputs[0].address, op.rows, op.width)
        self._output = self._input._replace(address=buffers.output.address)
        self._vectors = op.weight_elements // op.width  # A scale, and a shift.
        self._weights = matrix(dtype, buffers.weights.address, self._vectors, op.width)
        work = 1 if op.norm is Norm.SOFTMAX else 2 + self._vectors
        self._plan = plan = plan_ub(spec, [dtype], dtype, work, RUNNING_COLUMNS)
        self._width = balanced(op.width, plan.elements, GRAIN)
        most_rows = min(plan.elements // plan.pitch(self._width), plan.rows)
        self._rows = balanced(ceil_div(op.rows, spec.vector_cores), most_rows)
        self.items, self.trips = ceil_div(op.rows, self._rows), ceil_div(op.width, self._width)
        self.mapping = {
            "rows_per_tile": self._rows,
            "passes": min(self.trips, 2),
            "stages": BUFFERS,
        }

    def program(self, place: Place, items: Sequence[int], trips: Sequence[int]) -> Program:
        core, op = VectorCore(self._plan), self._op
        parts = [piece(trip, self._width, op.width) for trip in trips]
        rereads = self.trips > 1
        if not rereads:
            yield from self._load_weights(core, parts[0])
        for item in items:
            rows = piece(item, self._rows, op.rows)
            for number, columns in enumerate(parts):
                x = core.work(0, len(rows), len(columns))
                yield from core.load((x, part_of(self._input, rows, columns)))
                yield from self._measure(core, x, number)
            first, second, spare = Running.of(core, len(parts) - 1, len(rows))
            if op.norm is not Norm.SOFTMAX:
                yield from self._moments(first, second, spare)
            for columns in parts:
                x = core.work(0, len(rows), len(columns))
                if rereads:
                    yield from self._load_weights(core, columns)
                    yield from core.load((x, part_of(self._input, rows, columns)))
                yield from self._scale(core, x, first, second)
                yield from core.store(part_of(self._output, rows, columns), x)
        yield from core.close()

    def _load_weights(self, core: VectorCore, columns: range) -> Program:
        for number in range(self._vectors):
            vector = part_of(self._weights, range(number, number + 1), columns)
            yield from core.load((core.work(2 + number, 1, len(columns)), vector))

    def _measure(self, core: VectorCore, x: Tile, number: int) -> Program:
        """A norm keeps each row's sum, and that of its squares."""
        now = Running.of(core, number, x.rows)
        before = Running.of(core, number - 1, x.rows) if number else None
        if self._op.norm is Norm.SOFTMAX:
            yield from exponentiate(x, now, before)
            return
        squares = core.work(1, x.rows, x.valid_columns)
        yield do("TMUL", squares, x, x)
        for which, source in [(1, squares), (0, x)][: self._vectors]:
            yield do("TROWSUM", now[which], source)
            if before:
                yield do("TADD", now[which], now[which], before[which])

    def _moments(self, sums: Tile, squares: Tile, spare: Tile) -> Program:
        """Leave the mean, and the reciprocal of the deviation."""
        yield do("TMULS", squares, squares, 1 / self._op.width)
        if self._op.norm is Norm.LAYER:
            yield do("TMULS", sums, sums, 1 / self._op.width)
            yield do("TMUL", spare, sums, sums)
            yield do("TSUB", squares, squares, spare)
        yield do("TADDS", squares, squares, EPSILON)
        yield do("TRSQRT", squares, squares)

    def _scale(self, core: VectorCore, x: Tile, first: Tile, second: Tile) -> Program:
        if self._op.norm is Norm.SOFTMAX:
            if self.trips > 1:
                yield do("TROWEXPANDSUB", x, x, first)
                yield do("TEXP", x, x)
            yield do("TROWEXPANDDIV", x, x, second)
            return
        if self._op.norm is Norm.LAYER:
            yield do("TROWEXPANDSUB", x, x, first)
        yield do("TROWEXPANDMUL", x, x, second)
        for number, name in enumerate(("TCOLEXPANDMUL", "TCOLEXPANDADD")[: self._vectors]):
            yield do(name, x, x, core.work(2 + number, 1, x.valid_columns))
