"""Turns short branches into guards, as ptxas does, so that what lies around them is one block.

The loads of several `if`s in a row can then be in flight together.
"""

import collections
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import attrs

from des_sim.engines.gpu.ptx import dataflow
from des_sim.engines.gpu.ptx.assembling import arithmetic, liveness
from des_sim.engines.gpu.ptx.assembling.flow import Flow
from des_sim.engines.gpu.ptx.assembling.recipes import stages_of
from des_sim.engines.gpu.ptx.assembling.selection import select
from des_sim.engines.gpu.ptx.linking.blocks import connected
from des_sim.engines.gpu.ptx.program import REMOVED_BRANCH, BasicBlock, Program
from des_sim.engines.gpu.ptx.syntax import Label, Not, Register, Statement

_MOST_PREDICATED = 7  # Instructions on one side of a branch.
# These do the same for each lane, whichever others run beside it.
_GUARDABLE = arithmetic.OPCODES | {"ld", "ldu", "st", "atom", "red", "cp"}


class _Fork(NamedTuple):
    """The blocks of its two sides come right after the one that branches."""

    skipped: range  # By the lanes that take the branch.
    taken: range
    join: int
    is_closed: bool  # The join comes next, and nothing else leads to it.


def predicate(program: Program, sm_version: int) -> Program:
    """Return a program that gives the same values."""
    blocks = program.blocks
    ways_in = collections.Counter([program.entry, *(n for each in blocks for n in each.successors)])
    forks = {n: fork for n in range(len(blocks)) if (fork := _fork_at(blocks, n, ways_in))}
    lengths = _lengths(program, sm_version) if forks else []
    short = {
        head: fork
        for head, fork in forks.items()
        if all(sum(lengths[n] for n in side) <= _MOST_PREDICATED for side in fork[:2])
    }
    if not short:
        return program
    pieces = list(_pieces(blocks, short))
    entry = [label for label, _ in pieces].index(blocks[program.entry].label)
    return attrs.evolve(program, blocks=tuple(connected(pieces)), entry=entry)


def _fork_at(blocks: Sequence[BasicBlock], head: int, ways_in: dict[int, int]) -> _Fork | None:
    block = blocks[head]
    if len(block.successors) != 2 or not _is_branch(block.statements[-1]):
        return None
    (condition,), target = dataflow.reads(block.statements[-1]), block.successors[0]
    skipped, join = _side(blocks, head + 1, ways_in, condition)
    taken, other_join = range(skipped.stop, skipped.stop), target
    if target == skipped.stop and join != target:
        taken, other_join = _side(blocks, target, ways_in, condition)
    # A branch to an exit is an exit with a guard already.
    if join != other_join or [each.opcode for each in blocks[join].statements] == ["exit"]:
        return None
    return _Fork(skipped, taken, join, is_closed=join == taken.stop and ways_in[join] == 2)


def _side(
    blocks: Sequence[BasicBlock], first: int, ways_in: dict[int, int], condition: Register
) -> tuple[range, int]:
    """Return the blocks in a row from there that can take a guard, and where they lead."""
    stop = following = first
    while following == stop and ways_in[stop] == 1 and _can_guard(blocks[stop], condition):
        stop, following = stop + 1, blocks[stop].successors[0]
    return range(first, stop), following


def _can_guard(block: BasicBlock, condition: Register) -> bool:
    return len(block.successors) == 1 and all(
        (each.opcode in _GUARDABLE or _is_branch(each))
        and each.guard is None
        and condition not in dataflow.writes(each)
        for each in block.statements
    )


def _is_branch(statement: Statement) -> bool:
    return statement.opcode == "bra" and "call" not in statement.modifiers


def _lengths(program: Program, sm_version: int) -> list[int]:
    """Return how many instructions each block issues, besides a branch that ends it."""
    code = select(program, Flow(program), sm_version)
    liveness.remove_dead_steps(code)
    return [
        sum(len(stage) for s in steps if s.recipe != "BRA" for stage in stages_of(s.recipe))
        for steps in code
    ]


def _pieces(
    blocks: Sequence[BasicBlock], forks: dict[int, _Fork]
) -> Iterator[tuple[str, list[Statement]]]:
    index = 0
    while index < len(blocks):
        label, statements = blocks[index].label, []
        while (fork := forks.get(index)) and fork.is_closed:
            statements += _flattened(blocks, index, fork)
            index = fork.join
        if fork:
            origin = blocks[index].statements[-1].origin
            jump = Statement("bra", (), (Label(blocks[fork.join].label),), origin)
            yield label, [*statements, *_flattened(blocks, index, fork), jump]
        else:
            yield label, [*statements, *blocks[index].statements]
        index = fork.taken.stop if fork else index + 1


def _flattened(blocks: Sequence[BasicBlock], head: int, fork: _Fork) -> list[Statement]:
    *before, branch = blocks[head].statements
    assert branch.guard
    opposite = branch.guard.predicate if isinstance(branch.guard, Not) else Not(branch.guard)
    guarded = [
        attrs.evolve(_without_branch(statement), guard=guard)
        for side, guard in ((fork.skipped, opposite), (fork.taken, branch.guard))
        for index in side
        for statement in blocks[index].statements
    ]
    return [*before, _without_branch(branch), *guarded]


def _without_branch(statement: Statement) -> Statement:
    if _is_branch(statement):
        return Statement(REMOVED_BRANCH, (), (), statement.origin)
    return statement
