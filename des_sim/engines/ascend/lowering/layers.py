"""Which kernels run each kind of layer."""

from collections.abc import Mapping
from typing import NamedTuple

from des_sim.engines.ascend.lowering.attention import AttentionKernel
from des_sim.engines.ascend.lowering.kernel import LayerKernel
from des_sim.engines.ascend.lowering.normalize import NormalizeKernel
from des_sim.engines.ascend.lowering.pooling import PoolKernel
from des_sim.engines.ascend.lowering.problems import ConvProblem, GemmProblem, merged_groups
from des_sim.engines.ascend.lowering.product import ProductKernel, SplitSumKernel
from des_sim.engines.ascend.lowering.streams import StreamKernel
from des_sim.engines.ascend.lowering.tensors import ELEMENT_OF
from des_sim.engines.ascend.lowering.tiling import choose_tiling
from des_sim.engines.ascend.spec import AscendSpec
from des_sim.mapping.buffers import Buffer, Buffers, place_buffers
from des_sim.memory.global_memory import GAP_BYTES
from des_sim.workload.layers import DType, TilingChoice
from des_sim.workload.model_ops import Attention, Normalize
from des_sim.workload.ops import Conv, Elementwise, EngineOp, Pool, Stream, op_name

FIRST_ADDRESS = GAP_BYTES  # Where a GlobalMemory's first buffer lies, so it can hold the values.


class LoweredLayer(NamedTuple):
    kernels: tuple[LayerKernel, ...]
    buffers: Buffers

    @property
    def scratch(self) -> Buffer:
        return Buffer(self.buffers.scratch_address, self.kernels[0].scratch_bytes)

    @property
    def mapping(self) -> Mapping[str, object]:
        main = self.kernels[0]
        return {"kernel": main.name, **main.mapping, "cores": main.cores.value, "tiles": main.items}


def lower(spec: AscendSpec, op: EngineOp, dtype: DType, choice: TilingChoice) -> LoweredLayer:
    """Return the layer's kernels, or raise InputError if these cores cannot run it."""
    weight_elements = op.weight_elements * (merged_groups(op) if isinstance(op, Conv) else 1)
    buffers = place_buffers(op, dtype, FIRST_ADDRESS, weight_elements)
    element = ELEMENT_OF[dtype]
    kernels: list[LayerKernel]
    if isinstance(op, Elementwise | Stream):
        kernels = [StreamKernel(spec, op, element, buffers)]
    elif isinstance(op, Normalize):
        kernels = [NormalizeKernel(spec, op, element, buffers)]
    elif isinstance(op, Attention):
        kernels = [AttentionKernel(spec, op, element, buffers)]
    elif isinstance(op, Pool):
        kernels = [PoolKernel(spec, op, element, buffers)]
    else:
        problem = (
            ConvProblem(op, element, buffers)
            if isinstance(op, Conv)
            else GemmProblem(op, element, buffers)
        )
        tiling = choose_tiling(spec, problem, choice)
        kernels = [ProductKernel(spec, op_name(op), problem, tiling)]
        if tiling.split_k > 1:
            kernels.append(SplitSumKernel(spec, problem, tiling.split_k))
    return LoweredLayer(tuple(kernels), buffers)
