"""The kernel that goes through three tensors of any sizes in step: copies, gathers, broadcasts."""

from des_sim.engines.gpu.access import Access, Index
from des_sim.engines.gpu.assembler import Assembler
from des_sim.engines.gpu.kernel import GpuKernel
from des_sim.engines.gpu.lowering.buffers import MAX_VECTOR_BYTES, flat_view
from des_sim.engines.gpu.lowering.elementwise import Loads, block_warps, emit_loads, work_on
from des_sim.engines.gpu.lowering.scalar_math import packed
from des_sim.engines.gpu.spec import WARP_LANES, GpuSpec
from des_sim.mapping.arithmetic import ceil_div
from des_sim.mapping.buffers import Buffer, Buffers
from des_sim.workload.layers import DType
from des_sim.workload.ops import Stream

_WARPS = 4
_MOST_VECTORS = 2
_SETUP_INSTRUCTIONS = 24  # Finding an element's place takes divisions.


def stream_kernel(gpu: GpuSpec, op: Stream, dtype: DType, buffers: Buffers) -> GpuKernel:
    size, warps = dtype.size_bytes, block_warps(gpu, _WARPS)
    vector, longest = MAX_VECTOR_BYTES // size, max(_lengths(op))
    vectors = max(min(longest // (gpu.sms * gpu.threads_per_sm * vector), _MOST_VECTORS), 1)
    blocks = ceil_div(longest, vectors * warps * WARP_LANES * vector)

    def access(buffer: Buffer, number: int) -> Access:
        """A shorter tensor takes fewer lanes of each warp."""
        lanes = ceil_div(buffer.size_bytes // size, blocks * vectors * warps * vector)
        share = lanes * vector
        first = Index(number * warps * share, share, per_block={0: vectors * warps * share})
        return Access(view=flat_view(buffer, size), column=first, columns=share, vector=vector)

    asm, sources = Assembler(gpu), [part for part in buffers.read if part.size_bytes]
    loads = Loads(sources, access, vectors, vector, size, _SETUP_INSTRUCTIONS)
    address, values = emit_loads(asm, loads)
    for number, operands in enumerate(values):
        stored = [packed(operand, size) for operand in operands]
        if op.arithmetic:
            asm.emit(*work_on(gpu, op, operands, size))
        asm.emit(asm.store(access(buffers.output, number), address, *stored))
    return asm.finish("stream", grid=(blocks,), warps=warps)


def _lengths(op: Stream) -> tuple[int, int, int]:
    return op.input_elements, op.weight_elements, op.output_elements
