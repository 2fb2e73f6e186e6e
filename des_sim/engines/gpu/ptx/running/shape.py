"""The threads of a launch."""

import math
from typing import NamedTuple

from des_sim.engines.gpu.spec import WARP_LANES


class Shape(NamedTuple):
    grid: tuple[int, int, int]
    block: tuple[int, int, int]
    shared_bytes: int = 0  # Dynamic.

    @property
    def blocks(self) -> int:
        return math.prod(self.grid)

    @property
    def threads(self) -> int:
        """Of a block, as are the warps."""
        return math.prod(self.block)

    @property
    def warps(self) -> int:
        return -(-self.threads // WARP_LANES)


def coordinates(number: int, sides: tuple[int, int, int]) -> tuple[int, int, int]:
    return number % sides[0], number // sides[0] % sides[1], number // (sides[0] * sides[1])
