"""How the lanes hold a wmma fragment on sm_80: as the fragments of the mma that it turns into.

The manual leaves this open. These are the layouts in the machine code that ptxas makes.
"""

from typing import NamedTuple

from des_sim.engines.gpu.ptx.matrix.fragments import ELEMENTS, ROW_LANES, TILE_ROWS, N

_F16_FACTOR_REGISTERS = 8  # Whatever the shape. Those that are not needed repeat the others.
MMA_ROWS = 16


class WmmaShape(NamedTuple):
    m: int
    n: int
    k: int

    @property
    def name(self) -> str:
        return f"m{self.m}n{self.n}k{self.k}"

    @property
    def is_transposed(self) -> bool:
        """An mma has at least as many rows as columns, so a wide product is turned over."""
        return self.n > self.m


_K16 = (WmmaShape(16, 16, 16), WmmaShape(32, 8, 16), WmmaShape(8, 32, 16))
_TF32, _F64 = WmmaShape(16, 16, 8), WmmaShape(8, 8, 4)
_FOUR_BITS, _ONE_BIT = WmmaShape(8, 8, 32), WmmaShape(8, 8, 128)
FACTOR_SHAPES = {
    **dict.fromkeys(("f16", "bf16", "s8", "u8"), _K16),
    **dict.fromkeys(("s4", "u4"), (_FOUR_BITS,)),
    "b1": (_ONE_BIT,),
    "tf32": (_TF32,),
    "f64": (_F64,),
}
SUM_SHAPES = {
    "f16": _K16,
    "f32": (*_K16, _TF32),
    "s32": (*_K16, _FOUR_BITS, _ONE_BIT),
    "f64": (_F64,),
}


class Tile(NamedTuple):
    row: int
    column: int


class Tiling(NamedTuple):
    """A matrix, or its transpose, cut into tiles. Lane 4r + q has the qth run of a tile's row r."""

    type: str
    rows: int
    columns: int
    is_transposed: bool
    run: int
    band_rows: int  # Tiles go down a band first, then along it, and then to the next band.
    is_factor: bool

    @property
    def bits(self) -> int:
        return ELEMENTS[self.type].bits

    @property
    def tiles(self) -> list[Tile]:
        return [
            Tile(row, column)
            for band in range(0, self.rows, self.band_rows)
            for column in range(0, self.columns, ROW_LANES * self.run)
            for row in range(band, band + self.band_rows, TILE_ROWS)
        ]

    @property
    def tile_registers(self) -> int:
        return self.run // ELEMENTS[self.type].per_register

    @property
    def distinct_registers(self) -> int:
        return len(self.tiles) * self.tile_registers

    @property
    def registers(self) -> int:
        is_padded = self.is_factor and self.type == "f16"
        return _F16_FACTOR_REGISTERS if is_padded else self.distinct_registers


def tiling(matrix: str, shape: WmmaShape, type_name: str) -> Tiling:
    """`matrix` is a, b, c or d."""
    if matrix in "cd":
        rows, columns = max(shape.m, shape.n), min(shape.m, shape.n)
        band_rows = min(rows, MMA_ROWS)
        return Tiling(type_name, rows, columns, shape.is_transposed, 2, band_rows, is_factor=False)
    rows = shape.m if matrix == "a" else shape.n
    is_left = (matrix == "a") != shape.is_transposed
    band_rows = min(rows, MMA_ROWS) if is_left else N
    run = ELEMENTS[type_name].per_register
    return Tiling(type_name, rows, shape.k, matrix == "b", run, band_rows, is_factor=True)
