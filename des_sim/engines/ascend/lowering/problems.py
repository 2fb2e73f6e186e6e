"""A GEMM or a convolution as planes of matrix products, and the ways to cut them into steps."""

import abc
from collections.abc import Iterator
from typing import NamedTuple

from des_sim.engines.ascend.lowering.cube_core import Step, block_elements, nz_bytes
from des_sim.engines.ascend.lowering.patches import (
    Boxes,
    image_tensor,
    patch_of,
    patch_pixels,
    pixel_boxes,
)
from des_sim.engines.ascend.lowering.tensors import matrix, part_of, shifted, transposed
from des_sim.engines.ascend.operands import ElementType, Tensor
from des_sim.engines.ascend.spec import FRACTAL_SIDE
from des_sim.mapping.arithmetic import balanced
from des_sim.mapping.buffers import Buffers
from des_sim.workload.ops import Conv, Gemm


class Cut(NamedTuple):
    """Of m into the rows of tiles, and of k into steps."""

    rows: Boxes
    depths: Boxes
    a_bytes: int  # That a step takes of L1.


class Problem(abc.ABC):
    planes: int
    m: int
    n: int
    k: int
    is_row_major_b = True  # So that a narrow tile of it is short runs of bytes.

    def __init__(self, op: Gemm | Conv, dtype: ElementType, buffers: Buffers) -> None:
        self.dtype, self.buffers = dtype, buffers
        self.has_bias, self.activation = op.bias, op.activation

    @abc.abstractmethod
    def cuts(self, m: int, k: int) -> Iterator[Cut]:
        """Return those of tiles up to m x k, the best first. Later ones need less of L1."""

    @abc.abstractmethod
    def step(self, cut: Cut, plane: int, block: int, columns: range, trip: int) -> Step: ...

    @abc.abstractmethod
    def output(self, plane: int) -> Tensor: ...

    def bias(self, plane: int) -> Tensor:
        return matrix(self.dtype, self.buffers.bias.address, 1, self.n)


class GemmProblem(Problem):
    def __init__(self, op: Gemm, dtype: ElementType, buffers: Buffers) -> None:
        super().__init__(op, dtype, buffers)
        self.planes = op.batch if op.batched_b or op.trans_a else 1
        self.m, self.n, self.k = op.m * op.batch // self.planes, op.n, op.k
        self.is_row_major_b = not op.trans_b
        self._a = self._stored(buffers.inputs[0].address, self.m, self.k, op.trans_a)
        self._b = self._stored(buffers.weights.address, self.k, self.n, op.trans_b)
        self._b_plane_elements = self.k * self.n * op.batched_b

    def _stored(self, address: int, rows: int, columns: int, is_transposed: bool) -> Tensor:
        if is_transposed:
            return transposed(matrix(self.dtype, address, columns, rows))
        return matrix(self.dtype, address, rows, columns)

    def cuts(self, m: int, k: int) -> Iterator[Cut]:
        m, k = min(m, self.m), min(k, self.k)
        yield Cut(Boxes((self.m,), (m,)), Boxes((self.k,), (k,)), nz_bytes(self.dtype, m, k))

    def step(self, cut: Cut, plane: int, block: int, columns: range, trip: int) -> Step:
        (rows,), (depths,) = cut.rows.box(block), cut.depths.box(trip)
        a, b = part_of(self._a, rows, depths), part_of(self._b, depths, columns)
        if not plane:
            return Step(a, b)
        return Step(shifted(a, plane * self.m * self.k), shifted(b, plane * self._b_plane_elements))

    def output(self, plane: int) -> Tensor:
        first = matrix(self.dtype, self.buffers.output.address, self.m, self.n)
        return shifted(first, plane * self.m * self.n)


def merged_groups(op: Conv) -> int:
    """Narrow groups are multiplied together, by weights that are zero off their diagonal."""
    most = FRACTAL_SIDE * op.groups // min(op.channels, op.filters)
    return max(count for count in range(1, max(most, 1) + 1) if op.groups % count == 0)


class ConvProblem(Problem):
    """A plane is some merged groups. Its weights lie as height x width x channels x filters."""

    def __init__(self, op: Conv, dtype: ElementType, buffers: Buffers) -> None:
        super().__init__(op, dtype, buffers)
        self._op, self.planes = op, op.groups // merged_groups(op)
        self._channels = op.channels // self.planes
        self.m, self.n, self.k = (
            op.output_pixels,
            op.filters // self.planes,
            op.taps * self._channels,
        )
        self._image = image_tensor(op, dtype, buffers.inputs[0].address)
        tap = self._channels * self.n
        shape, strides = (*op.kernel, self._channels, self.n), (op.kernel[1] * tap, tap, self.n, 1)
        self._weights = Tensor(dtype, buffers.weights.address, shape, strides)

    def cuts(self, m: int, k: int) -> Iterator[Cut]:
        """A step has all the taps of some channels if it can, so that a patch is loaded once."""
        op, unit = self._op, block_elements(self.dtype)
        pixels, most_taps = pixel_boxes(op, m), max(k // min(unit, self._channels), 1)
        for most in dict.fromkeys((most_taps, min(most_taps, op.kernel[1]), 1)):
            taps = Boxes.of_runs(op.kernel, most)
            room = k // taps.size
            channels = balanced(self._channels, room // unit * unit or room, unit)
            channels = self._channels if room >= self._channels else channels
            depths = Boxes((*op.kernel, self._channels), (*taps.sizes, channels))
            yield Cut(
                pixels, depths, nz_bytes(self.dtype, patch_pixels(op, pixels, taps), channels)
            )

    def step(self, cut: Cut, plane: int, block: int, columns: range, trip: int) -> Step:
        *taps, channels = cut.depths.box(trip)
        image = shifted(self._image, plane * self._channels)
        patch, window = patch_of(self._op, image, cut.rows.box(block), taps, channels)
        weights = shifted(self._weights, plane * self.k * self.n)
        return Step(patch, part_of(weights, *taps, channels, columns), window)

    def output(self, plane: int) -> Tensor:
        whole = matrix(self.dtype, self.buffers.output.address, self.m, self._op.filters)
        return part_of(whole, range(self.m), range(plane * self.n, (plane + 1) * self.n))

    def bias(self, plane: int) -> Tensor:
        return shifted(super().bias(plane), plane * self.n)
