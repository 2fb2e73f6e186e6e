"""The element types of a layer's tensors, and views of them in global memory."""

import ml_dtypes
import numpy as np

from des_sim.engines.ascend.operands import ElementType, Tensor
from des_sim.workload.layers import DType

FP32: ElementType = np.dtype(np.float32)
ELEMENT_OF: dict[DType, ElementType] = {
    DType.FP16: np.dtype(np.float16),
    DType.BF16: np.dtype(ml_dtypes.bfloat16),
    DType.FP32: FP32,
    DType.TF32: FP32,
    DType.FP8: np.dtype(ml_dtypes.float8_e4m3fn),
    DType.INT8: np.dtype(np.int8),
}


def sums_type(dtype: ElementType) -> ElementType:
    return np.dtype(np.int32) if dtype.kind == "i" else FP32


def matrix(dtype: ElementType, address: int, rows: int, columns: int) -> Tensor:
    return Tensor(dtype, address, (rows, columns), (columns, 1))


def transposed(tensor: Tensor) -> Tensor:
    return tensor._replace(shape=tensor.shape[::-1], strides=tensor.strides[::-1])


def shifted(tensor: Tensor, elements: int) -> Tensor:
    return tensor._replace(address=tensor.address + elements * tensor.dtype.itemsize)


def part_of(tensor: Tensor, *ranges: range) -> Tensor:
    dtype, address, _, strides = tensor
    offset = sum(each.start * stride for each, stride in zip(ranges, strides, strict=True))
    steps = tuple(each.step * stride for each, stride in zip(ranges, strides, strict=True))
    return Tensor(dtype, address + offset * dtype.itemsize, tuple(map(len, ranges)), steps)
