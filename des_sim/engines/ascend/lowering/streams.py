"""Layers that go once through their tensors, in step."""

from collections.abc import Sequence

from des_sim.engines.ascend.lowering.functions import activate
from des_sim.engines.ascend.lowering.kernel import LayerKernel, do
from des_sim.engines.ascend.lowering.tensors import matrix, shifted
from des_sim.engines.ascend.lowering.vector_core import BUFFERS, GRAIN, VectorCore, plan_ub
from des_sim.engines.ascend.operands import ElementType, Tensor
from des_sim.engines.ascend.program import Cores, Place, Program
from des_sim.engines.ascend.spec import AscendSpec
from des_sim.mapping.arithmetic import ceil_div, piece, rounded_up
from des_sim.mapping.buffers import Buffer, Buffers
from des_sim.workload.ops import Elementwise, Stream

_LEAST_ELEMENTS = 1024  # Fewer are not worth another core.


class StreamKernel(LayerKernel):
    """Each item has the same share of every tensor, however large that is."""

    name, cores = "elementwise", Cores.VECTOR

    def __init__(
        self, spec: AscendSpec, op: Elementwise | Stream, dtype: ElementType, buffers: Buffers
    ) -> None:
        self._op, self._dtype, self._output = op, dtype, buffers.output
        self._sources = [each for each in buffers.read if each.size_bytes]
        self._plan = plan_ub(spec, [dtype] * len(self._sources), dtype, work=2)
        longest = max(each.size_bytes for each in (*self._sources, self._output)) // dtype.itemsize
        items = rounded_up(ceil_div(longest, self._plan.elements), spec.vector_cores)
        wanted = max(rounded_up(ceil_div(longest, items), GRAIN), _LEAST_ELEMENTS)
        self.items = ceil_div(longest, min(wanted, self._plan.elements))
        self.mapping = {"elements_per_tile": min(wanted, self._plan.elements), "stages": BUFFERS}

    def program(self, place: Place, items: Sequence[int], trips: Sequence[int]) -> Program:
        core, op = VectorCore(self._plan), self._op
        for item in items:
            shares = [self._share(each, item) for each in self._sources]
            pairs = [(core.work(n, *each.shape), each) for n, each in enumerate(shares)]
            if pairs := [(tile, each) for tile, each in pairs if each.shape[1]]:
                yield from core.load(*pairs)
            result = self._share(self._output, item)
            if result.shape[1]:
                x, y = core.work(0, *result.shape), core.work(1, *result.shape)
                if op.arithmetic:
                    yield do(f"T{op.arithmetic.name}", x, x, y)
                yield from activate(op.activation, x, y)
                yield from core.store(result, x)
        yield from core.close()

    def _share(self, buffer: Buffer, item: int) -> Tensor:
        length = buffer.size_bytes // self._dtype.itemsize
        own = piece(item, rounded_up(ceil_div(length, self.items), GRAIN), length)
        return shifted(matrix(self._dtype, buffer.address, 1, len(own)), own.start)
