"""Where a layer's tensors lie in memory, and what a cache holds of them as it begins."""

from typing import NamedTuple

import attrs

from des_sim.mapping.arithmetic import rounded_up
from des_sim.workload.layers import DType, Start
from des_sim.workload.ops import Conv, Elementwise, Gemm, Op, Windowed

_ALIGNMENT_BYTES = 256  # As cudaMalloc gives.


class Buffer(NamedTuple):
    address: int
    size_bytes: int

    @property
    def next_address(self) -> int:
        return self.address + rounded_up(self.size_bytes, _ALIGNMENT_BYTES)


@attrs.frozen(kw_only=True)
class Buffers:
    """Packed one after another. What a layer lacks has size 0."""

    inputs: tuple[Buffer, ...]
    weights: Buffer
    bias: Buffer
    output: Buffer

    @property
    def read(self) -> tuple[Buffer, ...]:
        return *self.inputs, self.weights, self.bias

    @property
    def size_bytes(self) -> int:
        return sum(part.size_bytes for part in (*self.read, self.output))

    @property
    def scratch_address(self) -> int:
        return self.output.next_address


def place_buffers(
    op: Op, dtype: DType, address: int = 0, weight_elements: int | None = None
) -> Buffers:
    """`weight_elements` is for an engine that stores more than the layer's own."""
    operands = op.operands if isinstance(op, Elementwise) else 1
    sizes = [op.input_elements // operands] * operands
    placed: list[Buffer] = []
    for elements in (
        *sizes,
        weight_elements or op.weight_elements,
        bias_elements(op),
        op.output_elements,
    ):
        placed.append(
            Buffer(placed[-1].next_address if placed else address, elements * dtype.size_bytes)
        )
    *inputs, weights, bias, output = placed
    return Buffers(inputs=tuple(inputs), weights=weights, bias=bias, output=output)


def bias_elements(op: Op) -> int:
    if isinstance(op, Conv) and op.bias:
        return op.filters
    return op.n if isinstance(op, Gemm) and op.bias else 0


def resident_ranges(start: Start, buffers: Buffers, capacity_bytes: int) -> list[Buffer]:
    """Return the ranges that are present, the least recently used first."""
    if start is Start.COLD:
        return []
    if start is Start.CHAINED:
        share_bytes = capacity_bytes // len(buffers.inputs)
        return [Buffer(part.address, min(part.size_bytes, share_bytes)) for part in buffers.inputs]
    # A loop over more than L2 holds evicts each line before it comes round to it again.
    return [*buffers.read, buffers.output] if buffers.size_bytes <= capacity_bytes else []


def needed_bytes(op: Op, dtype: DType, buffers: Buffers) -> int:
    """Return the least that the layer must read."""
    skipped = op.input_elements - op.touched_elements if isinstance(op, Windowed) else 0
    return sum(part.size_bytes for part in buffers.read) - skipped * dtype.size_bytes
