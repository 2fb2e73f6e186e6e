"""The elementwise kernel: a thread loads a few 16-byte vectors, works on them and stores them."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from des_sim.engines.gpu.access import Access, Index
from des_sim.engines.gpu.assembler import Assembler
from des_sim.engines.gpu.instruction import Instruction
from des_sim.engines.gpu.kernel import GpuKernel
from des_sim.engines.gpu.lowering import scalar_math
from des_sim.engines.gpu.lowering.buffers import MAX_VECTOR_BYTES, flat_view
from des_sim.engines.gpu.lowering.scalar_math import each, packed, unpack
from des_sim.engines.gpu.spec import WARP_LANES, GpuSpec
from des_sim.mapping.arithmetic import ceil_div
from des_sim.mapping.buffers import Buffer, Buffers
from des_sim.workload.layers import DType
from des_sim.workload.ops import Arithmetic, Elementwise, Stream

_WARPS = 4
_MOST_VALUES_PER_THREAD = 32
_SETUP_INSTRUCTIONS = 12


class Loads(NamedTuple):
    """A thread loads `vectors` vectors of `vector` elements from each source."""

    sources: Sequence[Buffer]
    access: Callable[[Buffer, int], Access]  # By the vector's number.
    vectors: int
    vector: int
    element_bytes: int
    setup_instructions: int


def block_warps(gpu: GpuSpec, wanted: int) -> int:
    return min(wanted, gpu.threads_per_sm // WARP_LANES)


def elementwise_kernel(gpu: GpuSpec, op: Elementwise, dtype: DType, buffers: Buffers) -> GpuKernel:
    size, warps = dtype.size_bytes, block_warps(gpu, _WARPS)
    vector = MAX_VECTOR_BYTES // size
    warp_elements = WARP_LANES * vector
    # A thread takes several vectors only if there are enough to fill every SM's threads.
    rounds = op.output_elements // (gpu.sms * gpu.threads_per_sm * vector)
    vectors = max(min(rounds, 4, _MOST_VALUES_PER_THREAD // vector), 1)
    block_elements = vectors * warps * warp_elements

    def access(buffer: Buffer, number: int) -> Access:
        first = Index(number * warps * warp_elements, warp_elements, per_block={0: block_elements})
        return Access(
            view=flat_view(buffer, size), column=first, columns=warp_elements, vector=vector
        )

    asm = Assembler(gpu)
    loads = Loads(buffers.inputs, access, vectors, vector, size, _SETUP_INSTRUCTIONS)
    address, values = emit_loads(asm, loads)
    for number, operands in enumerate(values):
        asm.emit(*work_on(gpu, op, operands, size))
        asm.emit(asm.store(access(buffers.output, number), address, packed(operands[0], size)))
    return asm.finish(
        "elementwise", grid=(ceil_div(op.output_elements, block_elements),), warps=warps
    )


def emit_loads(asm: Assembler, loads: Loads) -> tuple[range, list[list[range]]]:
    """Return the registers of the output's address, and those of each vector of each source."""
    addresses = asm.registers(4)
    values = [[asm.registers(loads.vector) for _ in loads.sources] for _ in range(loads.vectors)]
    asm.emit(*scalar_math.index_arithmetic(addresses, loads.setup_instructions))
    for number, operands in enumerate(values):
        for buffer, operand in zip(loads.sources, operands, strict=True):
            stored = packed(operand, loads.element_bytes)
            asm.emit(asm.load(loads.access(buffer, number), stored, addresses[:2]))
    return addresses[2:], values


def work_on(
    gpu: GpuSpec, op: Elementwise | Stream, operands: list[range], element_bytes: int
) -> Iterator[Instruction]:
    """The result is left packed in the first operand."""
    for operand in operands:
        yield from unpack(packed(operand, element_bytes), operand, element_bytes)
    yield from combine(op.arithmetic, operands)
    yield from scalar_math.activate(op.activation, operands[0])
    yield from scalar_math.pack(gpu, operands[0], element_bytes)


def combine(arithmetic: Arithmetic | None, operands: list[range]) -> list[Instruction]:
    if arithmetic is None:
        return []
    left, right = operands
    if arithmetic is Arithmetic.DIV:
        return each("MUFU.RCP", right) + each("FMUL", left, right)
    return each("FMUL" if arithmetic is Arithmetic.MUL else "FADD", left, right)
