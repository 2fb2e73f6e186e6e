"""Which registers a statement reads and writes, and where their values are still needed."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from des_sim.engines.gpu.ptx.program import BasicBlock
from des_sim.engines.gpu.ptx.syntax import Address, Group, Not, Operand, Register, Statement

T = TypeVar("T")

# The flag that add.cc writes and addc reads.
CARRY = Register("%cc", "pred")

_READING_CARRY = frozenset(("addc", "subc", "madc"))
_BARRIERS = frozenset(("bar", "barrier"))
# Those whose first operand can be a register, and is not a result.
_WITHOUT_RESULT = frozenset(("brx", "nanosleep", "stackrestore", "assertfail"))


def has_result(statement: Statement) -> bool:
    """Return whether the first operand is written."""
    if not statement.operands or statement.opcode in _WITHOUT_RESULT:
        return False
    if statement.opcode in _BARRIERS:
        return "red" in statement.modifiers
    return not isinstance(statement.operands[0], Address)


def reads(statement: Statement) -> tuple[Register, ...]:
    """Return its sources in order, and then its guard. One may come twice."""
    found = found_in((*statement.operands[has_result(statement) :], statement.guard), Register)
    return (*found, CARRY) if statement.opcode in _READING_CARRY else tuple(found)


def writes(statement: Statement) -> tuple[Register, ...]:
    found = found_in(statement.operands[: has_result(statement)], Register)
    return (*found, CARRY) if "cc" in statement.modifiers else tuple(found)


def found_in(operands: Iterable[Operand | None], kind: type[T]) -> list[T]:
    """Return the operands of one kind, those within others too."""
    found = []
    for operand in operands:
        if isinstance(operand, kind):
            found.append(operand)
        elif isinstance(operand, Group):
            found += found_in(operand.items, kind)
        elif isinstance(operand, Not | Address):
            found += found_in(
                [operand.predicate if isinstance(operand, Not) else operand.base], kind
            )
    return found


def step_back(live: set[Register], statement: Statement) -> None:
    """Turn what is live after a statement into what is live before it."""
    if statement.guard is None:  # Otherwise some lanes keep the old value.
        live.difference_update(writes(statement))
    live.update(reads(statement))


def live_out(blocks: Sequence[BasicBlock]) -> list[set[Register]]:
    """Return, for each block, the registers that may yet be read when it ends."""
    predecessors: list[list[int]] = [[] for _ in blocks]
    for index, block in enumerate(blocks):
        for successor in block.successors:
            predecessors[successor].append(index)
    overwritten = [
        {register for each in block.statements if each.guard is None for register in writes(each)}
        for block in blocks
    ]
    after: list[set[Register]] = [set() for _ in blocks]
    # What has turned out to be live at a block's start, and its predecessors do not know yet.
    news = {index: _read_first(block) for index, block in enumerate(blocks)}
    while news:
        index, needed = news.popitem()
        for predecessor in predecessors[index]:
            added = needed - after[predecessor]
            after[predecessor] |= added
            if passed_on := added - overwritten[predecessor]:
                news.setdefault(predecessor, set()).update(passed_on)
    return after


def _read_first(block: BasicBlock) -> set[Register]:
    live: set[Register] = set()
    for statement in reversed(block.statements):
        step_back(live, statement)
    return live
