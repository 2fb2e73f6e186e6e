"""What each step of a block has to stay behind, so that every value stays the same."""

import collections
import functools
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from des_sim.engines.gpu.ptx.assembling import accesses, arithmetic
from des_sim.engines.gpu.ptx.assembling.steps import Step
from des_sim.engines.gpu.ptx.program import REMOVED_BRANCH
from des_sim.engines.gpu.ptx.syntax import Special, Statement

_WRITABLE = ("global", "shared", "local")
_UNORDERED = "unordered"  # Read by what may pass any store, but nothing that synchronises.
_LANES = "lanes"  # Read by what needs the whole warp, and written where some lanes may wait.
_ORDERING = {"volatile", "relaxed", "acquire", "release", "acq_rel", "mmio", "cv"}
_TIMERS = ("%clock", "%globaltimer", "%pm")
_JUMPS = ("bra", "brx", "exit", "trap")


class Effects(NamedTuple):
    """Spaces of memory, which count as one register each."""

    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()


_FENCES = Effects(writes=(*_WRITABLE, _UNORDERED))
_SYNCHRONISES = Effects(writes=(*_FENCES.writes, _LANES))


@functools.lru_cache(maxsize=4096)
def effects_of(opcode: str, modifiers: tuple[str, ...]) -> Effects:
    """Whatever is not known to be harmless keeps its place among all that has effects."""
    if opcode in arithmetic.OPCODES or opcode == REMOVED_BRANCH:
        return Effects()
    if opcode in ("mma", "movmatrix"):
        return Effects(reads=(_LANES,))
    if opcode == "bar" and "warp" not in modifiers:  # Every lane must reach this very statement.
        return _FENCES
    space = accesses.space_of(modifiers)
    spaces = (space,) if space else _WRITABLE
    if _ORDERING.isdisjoint(modifiers):
        if opcode in ("ld", "ldu", "ldmatrix"):
            if space in ("param", "const"):
                return Effects()
            # A kernel must not write what it reads with .nc
            return Effects(reads=(_UNORDERED,) if "nc" in modifiers else spaces)
        if opcode in ("st", "stmatrix"):
            return Effects(writes=spaces)
        if opcode == "cp":
            return Effects(("global",), ("shared",)) if "global" in modifiers else _FENCES
    return _SYNCHRONISES


def is_timer(operand: object) -> bool:
    return isinstance(operand, Special) and operand.name.startswith(_TIMERS)


def is_jump(statement: Statement | None) -> bool:
    return statement is not None and statement.opcode in _JUMPS


class _Accesses:
    """The last step to write each thing, and those that have read it since."""

    def __init__(self) -> None:
        self._writer: dict[Hashable, int] = {}
        self._readers: dict[Hashable, list[int]] = collections.defaultdict(list)

    def add(
        self, index: int, reads: Iterable[Hashable], writes: Iterable[Hashable], earlier: set[int]
    ) -> None:
        for thing in reads:
            earlier.add(self._writer.get(thing, index))
            self._readers[thing].append(index)
        for thing in writes:
            earlier.add(self._writer.get(thing, index))
            earlier.update(self._readers.pop(thing, ()))
            self._writer[thing] = index


def predecessors(steps: list[Step]) -> list[set[int]]:
    """Return the earlier steps that each has to follow."""
    seen, found = _Accesses(), []
    wall = None  # The last step that nothing may cross.
    for index, step in enumerate(steps):
        earlier: set[int] = set() if wall is None else {wall}
        seen.add(index, step.reads + step.sources, step.writes + step.results, earlier)
        if statement := step.statement:
            seen.add(index, *effects_of(statement.opcode, statement.modifiers), earlier)
            if is_jump(statement) or any(map(is_timer, statement.operands)):
                earlier.update(range(wall or 0, index))
                wall = index
        earlier.discard(index)
        found.append(earlier)
    return found
