"""Which element of a matrix each lane holds for mma, after the PTX manual.

In every layout an element's place is a sum of two parts: one depends only on the lane, and the
other only on its number among the lane's elements. B is described as its transpose, which makes it
look like A, but its places count along its own rows, as do those of the others.
"""

import enum
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from des_sim.engines.gpu.ptx.arithmetic.floats import Format
from des_sim.engines.gpu.spec import WARP_LANES
from des_sim.events.jit import record

N = 8  # In every shape.
TILE_ROWS, ROW_LANES = 8, 4  # A register holds a tile, and four neighbouring lanes a row of that.
QUAD_PAIRS = 4  # For m8n8k4 with f16, each works out a product of its own.
MAX_ELEMENTS = 128


class Coding(enum.IntEnum):
    FLOAT = 0
    SIGNED = 1
    UNSIGNED = 2


class Element(NamedTuple):
    bits: int
    coding: Coding
    format: Format = Format.F64

    @property
    def per_register(self) -> int:
        return max(32 // self.bits, 1)


ELEMENTS = {
    "f16": Element(16, Coding.FLOAT, Format.F16),
    "bf16": Element(16, Coding.FLOAT, Format.BF16),
    "tf32": Element(32, Coding.FLOAT, Format.TF32),
    "f32": Element(32, Coding.FLOAT, Format.F32),
    "f64": Element(64, Coding.FLOAT, Format.F64),
    "e4m3": Element(8, Coding.FLOAT, Format.E4M3),
    "e5m2": Element(8, Coding.FLOAT, Format.E5M2),
    **{f"s{bits}": Element(bits, Coding.SIGNED) for bits in (4, 8, 32)},
    **{f"u{bits}": Element(bits, Coding.UNSIGNED) for bits in (4, 8)},
    "b1": Element(1, Coding.UNSIGNED),
}


class Shape(NamedTuple):
    m: int
    k: int

    @property
    def name(self) -> str:
        return f"m{self.m}n{N}k{self.k}"


class Family(NamedTuple):
    """Types that can be multiplied with each other."""

    factors: tuple[str, ...]
    sums: tuple[str, ...]
    shapes: tuple[Shape, ...]


VOLTA_SHAPE = Shape(8, 4)
FAMILIES = (
    Family(("f16",), ("f16", "f32"), (VOLTA_SHAPE, Shape(16, 8), Shape(16, 16))),
    Family(("bf16",), ("f32",), (Shape(16, 8), Shape(16, 16))),
    Family(("tf32",), ("f32",), (Shape(16, 4), Shape(16, 8))),
    Family(("f64",), ("f64",), (Shape(8, 4), Shape(16, 4), Shape(16, 8), Shape(16, 16))),
    Family(("e4m3", "e5m2"), ("f16", "f32"), (Shape(16, 16), Shape(16, 32))),
    Family(("s8", "u8"), ("s32",), (Shape(8, 16), Shape(16, 16), Shape(16, 32))),
    Family(("s4", "u4"), ("s32",), (Shape(8, 32), Shape(16, 32), Shape(16, 64))),
    Family(("b1",), ("s32",), (Shape(8, 128), Shape(16, 128), Shape(16, 256))),
)
FAMILY_OF = {name: family for family in FAMILIES for name in family.factors}


class Order(enum.Enum):
    FACTOR = enum.auto()  # Tiles down the rows first, and then along k.
    SUM = enum.auto()
    # The quad pairs' four matrices lie below each other.
    VOLTA_ALONG = enum.auto()  # A lane has a row.
    VOLTA_ACROSS = enum.auto()  # It has half a column.
    VOLTA_F32_SUM = enum.auto()


class Fragment(NamedTuple):
    type: str
    order: Order
    rows: int
    columns: int
    is_b: bool = False

    @property
    def elements(self) -> int:
        return self.rows * self.columns // WARP_LANES

    @property
    def registers(self) -> int:
        return self.elements // ELEMENTS[self.type].per_register


def factor(type_name: str, rows: int, k: int, *, is_b: bool) -> Fragment:
    return Fragment(type_name, Order.FACTOR, rows, k, is_b)


def accumulator(type_name: str, rows: int) -> Fragment:
    return Fragment(type_name, Order.SUM, rows, N)


def volta_factor(*, is_along_k: bool, is_b: bool) -> Fragment:
    order = Order.VOLTA_ALONG if is_along_k else Order.VOLTA_ACROSS
    return Fragment("f16", order, QUAD_PAIRS * TILE_ROWS, VOLTA_SHAPE.k, is_b)


def volta_accumulator(type_name: str) -> Fragment:
    order = Order.VOLTA_ALONG if type_name == "f16" else Order.VOLTA_F32_SUM
    return Fragment(type_name, order, QUAD_PAIRS * TILE_ROWS, N)


def _tiled(fragment: Fragment, lane: int, element: int) -> tuple[int, int]:
    run = 2 if fragment.order is Order.SUM else ELEMENTS[fragment.type].per_register
    across, down = divmod(element // run, fragment.rows // TILE_ROWS)
    row, quarter = divmod(lane, ROW_LANES)
    return down * TILE_ROWS + row, (across * ROW_LANES + quarter) * run + element % run


def _volta_first_row(lane: int) -> int:
    return lane // 4 % QUAD_PAIRS * TILE_ROWS + lane // 16 * 4


_ROW_AND_COLUMN: dict[Order, Callable[[Fragment, int, int], tuple[int, int]]] = {
    Order.FACTOR: _tiled,
    Order.SUM: _tiled,
    Order.VOLTA_ALONG: lambda _, lane, i: (_volta_first_row(lane) + lane % 4, i),
    Order.VOLTA_ACROSS: lambda _, lane, i: (_volta_first_row(lane) + i, lane % 4),
    Order.VOLTA_F32_SUM: lambda _, lane, i: (
        _volta_first_row(lane) + (lane & 1) + (i & 2),
        (i & 4) + (lane & 2) + (i & 1),
    ),
}

LAYOUT = record(
    **dict.fromkeys(("bits", "coding", "format", "per_register", "registers"), "i8"),
    rows="i8",
    columns="i8",
    lane_places=("i2", WARP_LANES),
    element_places=("i2", MAX_ELEMENTS),
)


def _layout(fragment: Fragment) -> tuple[object, ...]:
    def place(lane: int, element: int) -> int:
        row, column = _ROW_AND_COLUMN[fragment.order](fragment, lane, element)
        if fragment.is_b:
            return (row // N * fragment.columns + column) * N + row % N
        return row * fragment.columns + column

    element = ELEMENTS[fragment.type]
    return (
        *(*element, element.per_register, fragment.registers, fragment.rows, fragment.columns),
        [place(lane, 0) for lane in range(WARP_LANES)],
        [place(0, i) for i in range(fragment.elements)] + [0] * (MAX_ELEMENTS - fragment.elements),
    )


def _all_fragments() -> list[Fragment]:
    found = [volta_factor(is_along_k=x, is_b=y) for x in (True, False) for y in (True, False)]
    found += [volta_accumulator(name) for name in FAMILY_OF["f16"].sums]
    for family in FAMILIES:
        for m, k in family.shapes:
            found += [factor(name, m, k, is_b=False) for name in family.factors]
            found += [factor(name, N, k, is_b=True) for name in family.factors]
            found += [accumulator(name, m) for name in family.sums]
    return list(dict.fromkeys(found))


LAYOUT_INDEX = {fragment: index for index, fragment in enumerate(_all_fragments())}
LAYOUTS = np.array([_layout(fragment) for fragment in LAYOUT_INDEX], LAYOUT)
