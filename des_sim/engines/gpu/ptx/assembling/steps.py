"""A program as ptxas sees it: steps that make values from other values."""

from collections.abc import Iterable
from typing import NamedTuple

import attrs

from des_sim.engines.gpu.ptx.syntax import Register, Statement


@attrs.define(eq=False)
class Place:
    """What holds a value in the machine. Coalescing makes one place of several."""

    words: int  # Of the register file, so none for a predicate.
    is_variable: bool = False  # It is written at several points.


@attrs.define(eq=False)
class Value:
    """A constant is in no place. A view, such as a negated value or a pair, is in its parts'."""

    places: tuple[Place, ...] = ()
    block: int | None = None  # Where it is made. None for a constant.
    number: int | None = None  # The bits of a constant, if they are in the code.
    varies: bool = False  # It holds only until a variable is written again.
    # How it was made, for the sake of a step that can do that work as part of its own.
    form: str = ""
    operands: "tuple[Value, ...]" = ()
    base: "Value | None" = None  # What it differs from by a constant.
    uses: int = 0


@attrs.define(eq=False)
class Step:
    """Work that ptxas adds, or moves out of a loop, has no statement of its own."""

    statement: Statement | None
    recipe: str = ""
    results: tuple[Place, ...] = ()
    sources: tuple[Place, ...] = ()
    is_pure: bool = True  # It can go if nothing needs its results.
    is_copy: bool = False
    merged_bytes: int = 0
    reads: tuple[Register, ...] = ()  # Those of its statement, whatever it issues.
    writes: tuple[Register, ...] = ()

    def remove(self) -> None:
        """The statement is still executed for its values."""
        self.recipe, self.results, self.sources, self.is_copy = "", (), (), False


Code = list[list[Step]]  # By block.


class Choice(NamedTuple):
    """What to issue for a statement."""

    recipe: str
    operands: tuple[Value, ...]
    form: str = ""


def places_of(values: Iterable[Value]) -> tuple[Place, ...]:
    return tuple(dict.fromkeys([place for value in values for place in value.places]))
