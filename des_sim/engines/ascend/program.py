"""What a front end gives the engine: for each core, a stream of instructions."""

import enum
from collections.abc import Generator
from typing import Any, NamedTuple, Protocol, TypeAlias

from des_sim.engines.ascend.operands import QuickEnum

RAISE_LIMIT = "If it is not in an endless loop, raise `{}`"


class Limits(NamedTuple):
    """When a loop counts as endless."""

    time_s: float  # For compiled code between two instructions.
    instructions: int  # Of one core, in one block.


class Origin(NamedTuple):
    """Where an instruction stands in its source."""

    file: str
    line: int
    callers: tuple["Origin", ...] = ()  # The innermost first.

    def __str__(self) -> str:
        callers = "".join(f", from {each.file}:{each.line}" for each in self.callers)
        return f"{self.file}:{self.line}{callers}"


class Instruction(NamedTuple):
    """`name` is PTO's, such as TADD or set_flag, and `operands` are in its order.

    An operand is a Tile, a Tensor, a Pipe, a Rounding or a Python number. An operand that is only
    scratch space may be left out.
    """

    name: str
    operands: tuple[Any, ...]
    origin: Origin


# The scalar unit asks for an instruction once it is past the one before. It answers GetValue with
# the value, and all others with None.
Program: TypeAlias = Generator[Instruction, Any, None]


class CoreKind(QuickEnum):
    CUBE = "cube"
    VECTOR = "vector"


class Cores(enum.Enum):
    """What one block of a kernel runs on."""

    CUBE = "cube"
    VECTOR = "vector"  # One of them.
    MIXED = "mixed"  # A cube core and its vector cores.


class Place(NamedTuple):
    """What a program can ask about where it runs."""

    kind: CoreKind
    block: int
    blocks: int
    sub_block: int = 0  # Among the vector cores of a mixed kernel's block.
    sub_blocks: int = 1


class TileKernel(Protocol):
    """A kernel with its arguments bound."""

    @property
    def name(self) -> str: ...

    @property
    def cores(self) -> Cores: ...

    def program(self, place: Place) -> Program:
        """Programs run interleaved. One may raise MachineFault or InputError."""
