"""The patch of an image that some windows cover. Images lie as height x width x channels."""

import math
from typing import NamedTuple

from des_sim.engines.ascend.lowering.tensors import part_of
from des_sim.engines.ascend.operands import ElementType, Slide, Tensor, Window
from des_sim.mapping.arithmetic import balanced, ceil_div, piece
from des_sim.workload.ops import Windowed


class Boxes(NamedTuple):
    """Cuts an array of `lengths` into boxes of `sizes`, numbered with the last axis fastest."""

    lengths: tuple[int, ...]
    sizes: tuple[int, ...]

    @classmethod
    def of_runs(cls, lengths: tuple[int, ...], most: int) -> "Boxes":
        """Return boxes of up to `most` elements, which follow each other in row-major order."""
        sizes: list[int] = []
        for length in reversed(lengths):
            sizes.insert(0, balanced(length, max(most, 1)))
            most //= length
        return cls(lengths, tuple(sizes))

    @property
    def total(self) -> int:
        return math.prod(map(ceil_div, self.lengths, self.sizes))

    @property
    def size(self) -> int:
        return math.prod(self.sizes)

    def box(self, number: int) -> list[range]:
        ranges = []
        for length, size in zip(reversed(self.lengths), reversed(self.sizes), strict=True):
            number, own = divmod(number, ceil_div(length, size))
            ranges.append(piece(own, size, length))
        return ranges[::-1]

    def run(self, number: int) -> range:
        """Return a box of `of_runs` as places in the flattened array."""
        first, box = 0, self.box(number)
        for length, own in zip(self.lengths, box, strict=True):
            first = first * length + own.start
        return range(first, first + math.prod(map(len, box)))


def pixel_boxes(op: Windowed, most: int) -> Boxes:
    return Boxes.of_runs((op.batch, *op.output_size), most)


def image_tensor(op: Windowed, dtype: ElementType, address: int) -> Tensor:
    channels, height, width = op.input
    strides = height * width * channels, width * channels, channels, 1
    return Tensor(dtype, address, (op.batch, height, width, channels), strides)


def patch_pixels(op: Windowed, pixels: Boxes, taps: Boxes) -> int:
    """Return the most that any patch has."""
    total = pixels.sizes[0]
    for axis, (outputs, count) in enumerate(zip(pixels.sizes[1:], taps.sizes, strict=True)):
        step = _step(op, axis, outputs, count)
        reach = (outputs - 1) * op.stride[axis] + (count - 1) * op.dilation[axis]
        total *= min(reach // step + 1, ceil_div(op.input[1 + axis], step))
    return total


def patch_of(
    op: Windowed, image: Tensor, pixels: list[range], taps: list[range], channels: range
) -> tuple[Tensor, Window]:
    images, *outputs = pixels
    (rows, down), (columns, across) = (_axis(op, n, outputs[n], taps[n]) for n in (0, 1))
    return part_of(image, images, rows, columns, channels), Window(len(images), down, across)


def _step(op: Windowed, axis: int, outputs: int, taps: int) -> int:
    """Only pixels so far apart are ever used, and those between are not loaded."""
    return math.gcd(op.stride[axis] * (outputs > 1), op.dilation[axis] * (taps > 1)) or 1


def _axis(op: Windowed, axis: int, outputs: range, taps: range) -> tuple[range, Slide]:
    stride, dilation = op.stride[axis], op.dilation[axis]
    step = _step(op, axis, len(outputs), len(taps))
    first, last = (outputs[n] * stride + taps[n] * dilation - op.padding[axis] for n in (0, -1))
    padding = max(ceil_div(-first, step), 0)
    inside = range(first + padding * step, min(last + 1, op.input[1 + axis]), step)
    steps = max(stride // step, 1), max(dilation // step, 1)
    return inside, Slide(len(inside), len(outputs), len(taps), *steps, padding)
