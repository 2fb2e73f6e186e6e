"""How a cube core multiplies: through L1, then L0A and L0B, into L0C, each a ring of buffers."""

import collections
import functools
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from des_sim.engines.ascend.lowering.kernel import do
from des_sim.engines.ascend.lowering.ring import Ring
from des_sim.engines.ascend.lowering.tensors import sums_type
from des_sim.engines.ascend.operands import ElementType, Layout, Pipe, Space, Tensor, Tile, Window
from des_sim.engines.ascend.program import Instruction, Program
from des_sim.engines.ascend.spec import BLOCK_BYTES, FRACTAL_SIDE, AscendSpec
from des_sim.mapping.arithmetic import balanced, rounded_up

_SUM_BYTES = 4


class CubeTiles(NamedTuple):
    """The most that a step multiplies, and how the buffers are divided for it."""

    dtype: ElementType
    m: int
    n: int
    k: int
    stages: int  # Of L1.
    a_bytes: int  # In each of them.
    b_bytes: int
    l0_k: int
    l0_buffers: int
    sums_bytes: int
    l0c_buffers: int


def block_elements(dtype: ElementType) -> int:
    return BLOCK_BYTES // dtype.itemsize


def nz_bytes(dtype: ElementType, rows: int, columns: int) -> int:
    return rounded_up(rows, FRACTAL_SIDE) * rounded_up(columns * dtype.itemsize, BLOCK_BYTES)


def deepest_l0(spec: AscendSpec, dtype: ElementType, m: int, n: int, buffers: int = 2) -> int:
    """Return the most of k that L0A and L0B hold, in whole blocks."""
    rows, columns = rounded_up(m, FRACTAL_SIDE), rounded_up(n, FRACTAL_SIDE)
    line_bytes = min(spec.l0a_bytes // rows, spec.l0b_bytes // columns) // buffers
    return line_bytes // BLOCK_BYTES * block_elements(dtype)


def fit_tiles(
    spec: AscendSpec,
    dtype: ElementType,
    shape: tuple[int, int, int],
    stages: int,
    a_bytes: int | None = None,
) -> CubeTiles | str:
    """Return the tiles, or the key of a buffer that is too small for them."""
    m, n, k = shape
    sums_bytes = rounded_up(m, FRACTAL_SIDE) * rounded_up(n, FRACTAL_SIDE) * _SUM_BYTES
    a_bytes, b_bytes = a_bytes or nz_bytes(dtype, m, k), nz_bytes(dtype, n, k)
    l0_buffers = 2 if deepest_l0(spec, dtype, m, n) else 1
    deepest = deepest_l0(spec, dtype, m, n, l0_buffers)
    if sums_bytes > spec.l0c_bytes:
        return "l0c"
    if not deepest:
        return "l0a" if nz_bytes(dtype, m, 1) > spec.l0a_bytes else "l0b"
    if stages * (a_bytes + b_bytes) > spec.l1_bytes:
        return "l1"
    l0_k, l0c_buffers = balanced(k, deepest, block_elements(dtype)), spec.l0c_bytes // sums_bytes
    return CubeTiles(
        dtype, m, n, k, stages, a_bytes, b_bytes, l0_k, l0_buffers, sums_bytes, min(l0c_buffers, 2)
    )


class Step(NamedTuple):
    """Adds a x b to the sums. With a window, `a` is a patch of an image."""

    a: Tensor
    b: Tensor
    window: Window | None = None
    result: Tensor | None = None  # Given on the step that completes the sums.
    then: Sequence[Instruction] = ()  # After the result's store.


@functools.lru_cache(maxsize=4096)
def _tile(
    space: Space, dtype: ElementType, address: int, rows: int, columns: int, is_b: bool
) -> Tile:
    return Tile(
        space, dtype, address, rows, columns, rows, columns, Layout.ZN if is_b else Layout.NZ
    )


class CubeCore:
    def __init__(self, tiles: CubeTiles, *, keeps_operands: bool = False) -> None:
        """With `keeps_operands`, what a stage holds from its last turn is not loaded again."""
        self._tiles, self._keeps_operands = tiles, keeps_operands
        self._held: dict[int, Tensor] = {}  # By address in L1.
        self._l1 = Ring(Pipe.MTE2, Pipe.MTE1, tiles.stages)
        self._l0 = Ring(Pipe.MTE1, Pipe.M, tiles.l0_buffers)
        self._l0c = Ring(Pipe.M, Pipe.FIX, tiles.l0c_buffers)
        self._l0_bytes = [nz_bytes(tiles.dtype, side, tiles.l0_k) for side in (tiles.m, tiles.n)]
        self._sums: Tile | None = None

    def run(self, steps: Iterable[Step]) -> Program:
        """Loads are issued as many steps ahead as L1 has spare stages."""
        loaded: collections.deque[tuple[Step, Tile, Tile, int]] = collections.deque()
        for step in steps:
            yield from self._l1.claim()
            a, b = self._staged(step)
            for tile, tensor in ((a, step.a), (b, step.b)):
                # A window may lie wholly in the padding, and then has no rows.
                if tile.rows and self._held.get(tile.address) != tensor:
                    yield do("TLOAD", tile, tensor)
                    if self._keeps_operands:
                        self._held[tile.address] = tensor
            yield self._l1.publish[self._l1.turn]
            loaded.append((step, a, b, self._l1.turn))
            if len(loaded) == self._tiles.stages:
                yield from self._multiply(*loaded.popleft())
        for each in loaded:
            yield from self._multiply(*each)

    def close(self) -> Program:
        for ring in (self._l1, self._l0, self._l0c):
            yield from ring.close()

    def _staged(self, step: Step) -> tuple[Tile, Tile]:
        tiles, a, b = self._tiles, step.a.shape, step.b.shape
        address = self._l1.turn * (tiles.a_bytes + tiles.b_bytes)
        return (
            _tile(Space.L1, tiles.dtype, address, math.prod(a[:-1]), a[-1], False),
            _tile(Space.L1, tiles.dtype, address + tiles.a_bytes, math.prod(b[:-1]), b[-1], True),
        )

    def _multiply(self, step: Step, a: Tile, b: Tile, stage: int) -> Program:
        l0, dtype, l0_k = self._l0, self._tiles.dtype, self._tiles.l0_k
        m, n, k = step.window.output_pixels if step.window else a.rows, b.columns, b.rows
        yield self._l1.take[stage]
        for first in range(0, k, l0_k):
            yield from l0.claim()
            turn, depth = l0.turn, min(l0_k, k - first)
            left = _tile(Space.L0A, dtype, turn * self._l0_bytes[0], m, depth, False)
            right = _tile(Space.L0B, dtype, turn * self._l0_bytes[1], depth, n, True)
            if step.window:
                yield do("TIMG2COL", left, a, step.window, first)
            else:
                yield do("TEXTRACT", left, a, 0, first)
            yield do("TEXTRACT", right, b, first, 0)
            if first + depth == k:
                yield self._l1.free[stage]
            yield l0.publish[turn]
            yield l0.take[turn]
            if self._sums:
                yield do("TMATMUL_ACC", self._sums, left, right)
            else:
                yield from self._l0c.claim()
                self._sums = self._accumulator(m, n)
                yield do("TMATMUL", self._sums, left, right)
            yield l0.free[turn]
        if step.result:
            yield from self._store(step.result)
            yield from step.then

    def _accumulator(self, m: int, n: int) -> Tile:
        tiles = self._tiles
        address = self._l0c.turn * tiles.sums_bytes
        return _tile(Space.L0C, sums_type(tiles.dtype), address, m, n, False)

    def _store(self, result: Tensor) -> Program:
        ring, sums, self._sums = self._l0c, self._sums, None
        yield ring.publish[ring.turn]
        yield ring.take[ring.turn]
        yield do("TSTORE", result, sums)
        yield ring.free[ring.turn]
