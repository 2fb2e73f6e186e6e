"""How a vector core works: double-buffered loads and stores, and arithmetic in fp32 between."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from des_sim.engines.ascend.lowering.kernel import do, too_small
from des_sim.engines.ascend.lowering.ring import Ring
from des_sim.engines.ascend.lowering.tensors import FP32
from des_sim.engines.ascend.operands import ElementType, Layout, Pipe, Space, Tensor, Tile
from des_sim.engines.ascend.program import Program
from des_sim.engines.ascend.spec import BLOCK_BYTES, AscendSpec
from des_sim.mapping.arithmetic import rounded_up

BUFFERS = 2
GRAIN = BLOCK_BYTES  # So many elements of any type are whole blocks.
_MOST_COLUMN_ROWS = 256
_COLUMNS_SHARE = 8  # They take no more than this fraction of UB.


class UbPlan(NamedTuple):
    """UB as slots of `elements` each, and columns of a value for each of up to `rows` rows."""

    elements: int
    rows: int
    inputs: tuple[int, ...]  # The addresses of each input's slots, in turn.
    outputs: tuple[int, ...]
    work: tuple[int, ...]
    columns: tuple[int, ...]
    unit: int  # Rows start a multiple of so many elements apart, so on a block in every type.

    def pitch(self, columns: int) -> int:
        return rounded_up(columns, self.unit)


def plan_ub(
    spec: AscendSpec,
    inputs: Sequence[ElementType],
    output: ElementType,
    work: int,
    columns: int = 0,
) -> UbPlan:
    """Each of `inputs` is the widest type that its slots take."""
    column_blocks = spec.ub_bytes // (_COLUMNS_SHARE * max(columns, 1) * BLOCK_BYTES)
    rows = min(max(column_blocks, 1) * BLOCK_BYTES // FP32.itemsize, _MOST_COLUMN_ROWS)
    groups = [[*inputs] * BUFFERS, [output] * BUFFERS, [FP32] * work]
    address = columns * rows * FP32.itemsize
    element_bytes = sum(each.itemsize for group in groups for each in group)
    elements = (spec.ub_bytes - address) // element_bytes // GRAIN * GRAIN
    if elements <= 0:
        raise too_small("ub")
    column_addresses, addresses = tuple(range(0, address, rows * FP32.itemsize)), []
    for group in groups:
        starts = []
        for dtype in group:
            starts.append(address)
            address += elements * dtype.itemsize
        addresses.append(tuple(starts))
    unit = BLOCK_BYTES // min(each.itemsize for each in (*inputs, output))
    return UbPlan(elements, rows, addresses[0], addresses[1], addresses[2], column_addresses, unit)


class VectorCore:
    def __init__(self, plan: UbPlan) -> None:
        self.plan = plan
        self._inputs = Ring(Pipe.MTE2, Pipe.V, BUFFERS)
        self._outputs = Ring(Pipe.V, Pipe.MTE3, BUFFERS)

    def work(self, number: int, rows: int, columns: int) -> Tile:
        return self._tile(FP32, self.plan.work[number], rows, columns)

    def column(self, number: int, rows: int) -> Tile:
        return Tile(Space.UB, FP32, self.plan.columns[number], rows, 1, rows, 1, Layout.DN)

    def load(self, *pairs: tuple[Tile, Tensor]) -> Program:
        """Bring each tensor into a work tile, through the next slots."""
        ring, addresses = self._inputs, self.plan.inputs
        yield from ring.claim()
        slots = addresses[ring.turn * len(addresses) // BUFFERS :]
        staged = [self._like(tensor, slot) for (_, tensor), slot in zip(pairs, slots, strict=False)]
        for tile, (_, tensor) in zip(staged, pairs, strict=True):
            yield do("TLOAD", tile, tensor)
        yield ring.publish[ring.turn]
        yield ring.take[ring.turn]
        for tile, (work, _) in zip(staged, pairs, strict=True):
            yield do("TCVT", work, tile)
        yield ring.free[ring.turn]

    def store(self, tensor: Tensor, work: Tile) -> Program:
        ring = self._outputs
        yield from ring.claim()
        staged = self._like(tensor, self.plan.outputs[ring.turn])
        yield do("TCVT", staged, work)
        yield ring.publish[ring.turn]
        yield ring.take[ring.turn]
        yield do("TSTORE", tensor, staged)
        yield ring.free[ring.turn]

    def close(self) -> Program:
        yield from self._inputs.close()
        yield from self._outputs.close()

    def _like(self, tensor: Tensor, address: int) -> Tile:
        return self._tile(tensor.dtype, address, math.prod(tensor.shape[:-1]), tensor.shape[-1])

    def _tile(self, dtype: ElementType, address: int, rows: int, columns: int) -> Tile:
        return Tile(Space.UB, dtype, address, rows, self.plan.pitch(columns), rows, columns)
