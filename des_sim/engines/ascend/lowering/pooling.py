"""Pooling on the vector cores: a patch is loaded once, and each tap is a strided view of it."""

import itertools
import math
from collections.abc import Iterator, Sequence

from des_sim.engines.ascend.lowering.kernel import LayerKernel, do
from des_sim.engines.ascend.lowering.patches import (
    Boxes,
    image_tensor,
    patch_of,
    patch_pixels,
    pixel_boxes,
)
from des_sim.engines.ascend.lowering.tensors import FP32, matrix, part_of
from des_sim.engines.ascend.lowering.vector_core import BUFFERS, VectorCore, plan_ub
from des_sim.engines.ascend.operands import ElementType, Slide, Tile, Window
from des_sim.engines.ascend.program import Cores, Place, Program
from des_sim.engines.ascend.spec import AscendSpec
from des_sim.mapping.arithmetic import balanced, ceil_div, piece
from des_sim.mapping.buffers import Buffers
from des_sim.workload.ops import Pool, Reduction


class PoolKernel(LayerKernel):
    name, cores = "pool", Cores.VECTOR

    def __init__(self, spec: AscendSpec, op: Pool, dtype: ElementType, buffers: Buffers) -> None:
        self._op, self._plan = op, plan_ub(spec, [dtype], dtype, work=2)
        self._image = image_tensor(op, dtype, buffers.inputs[0].address)
        self._output = matrix(dtype, buffers.output.address, op.output_pixels, op.channels)
        self._averages = op.reduction is Reduction.AVERAGE
        plan, per_repeat = self._plan, spec.vector.repeat_bytes // FP32.itemsize
        self._channels = balanced(
            op.channels, min(plan.pitch(per_repeat), plan.elements), plan.unit
        )
        self._channel_blocks = ceil_div(op.channels, self._channels)
        room = plan.elements // plan.pitch(self._channels)
        most = min(ceil_div(op.output_pixels * self._channel_blocks, spec.vector_cores), room)
        self._taps, self._pixels = Boxes.of_runs(op.kernel, room), pixel_boxes(op, most)
        while patch_pixels(op, self._pixels, self._taps) > room:
            self._pixels = pixel_boxes(op, self._pixels.size * 3 // 4)
        self.items, self.trips = self._pixels.total * self._channel_blocks, self._taps.total
        self.mapping = {
            "pixels_per_tile": self._pixels.size,
            "channels_per_tile": self._channels,
            "stages": BUFFERS,
        }

    def program(self, place: Place, items: Sequence[int], trips: Sequence[int]) -> Program:
        core, op = VectorCore(self._plan), self._op
        for item in items:
            block, channel_block = divmod(item, self._channel_blocks)
            channels = piece(channel_block, self._channels, op.channels)
            result = part_of(self._output, self._pixels.run(block), channels)
            sums = core.work(1, *result.shape)
            yield do("TEXPANDS", sums, 0.0 if self._averages else -math.inf)
            for trip in trips:
                boxes = self._pixels.box(block), self._taps.box(trip)
                tensor, window = patch_of(op, self._image, *boxes, channels)
                if window.input_pixels:
                    patch = core.work(0, window.input_pixels, len(channels))
                    yield from core.load((patch, tensor))
                    yield from self._reduce(sums, patch, window)
            if self._averages:
                yield do("TMULS", sums, sums, 1 / op.taps)
            yield from core.store(result, sums)
        yield from core.close()

    def _reduce(self, sums: Tile, patch: Tile, window: Window) -> Program:
        name, (images, down, across) = "TADD" if self._averages else "TMAX", window
        if window.output_pixels == 1:
            yield do("TCOLSUM" if self._averages else "TCOLMAX", _rows(patch, 0, 1), patch)
            yield do(name, sums, sums, _rows(patch, 0, 1))
            return
        taps = itertools.product(range(images), _taps_inside(down), _taps_inside(across))
        for image, (rows, first_y), (columns, x) in taps:
            for row, y in zip(rows, itertools.count(first_y, down.stride)):
                start = (image * down.outputs + row) * across.outputs + columns.start
                source = (image * down.length + y) * across.length + x
                part = _rows(sums, start, len(columns))
                yield do(name, part, part, _rows(patch, source, len(columns), across.stride))


def _taps_inside(slide: Slide) -> Iterator[tuple[range, int]]:
    """For each tap, the outputs for which it is no padding, and its place for the first of them."""
    for tap in range(slide.taps):
        place = tap * slide.dilation - slide.padding
        first = max(ceil_div(-place, slide.stride), 0)
        if outputs := range(
            first, min(ceil_div(slide.length - place, slide.stride), slide.outputs)
        ):
            yield outputs, place + first * slide.stride


def _rows(tile: Tile, first: int, count: int, step: int = 1) -> Tile:
    address = tile.address + first * tile.columns * tile.dtype.itemsize
    return tile._replace(address=address, rows=count, valid_rows=count, columns=tile.columns * step)
