"""A kernel and all that it calls as one flow of basic blocks, and what that costs a machine."""

from typing import NamedTuple

import attrs

from des_sim.engines.gpu.ptx.syntax import Statement, Variable

# The opcode of a branch that guards have replaced. It does nothing, but a debugger can stop at it.
REMOVED_BRANCH = "(bra)"


class BasicBlock(NamedTuple):
    """Only its last statement can be a bra, a brx.idx, an exit or a trap.

    Unless that is one without a guard, lanes may go on into the next block.
    """

    label: str
    statements: tuple[Statement, ...]
    successors: tuple[int, ...]


class Parameter(NamedTuple):
    variable: Variable
    offset_bytes: int


@attrs.frozen(kw_only=True, eq=False)
class Program:
    """No Symbol is left: each has become its address within its own space, which for global and
    const is the generic one. No call or ret is left either, and the only param space is the
    kernel's. The runtime's functions have become `vprintf result, format, arguments` and
    `assertfail message, file, line`.

    Diverged lanes take turns by the lowest address, so the blocks are in an order that makes them
    meet again as early as they can: a function before its callers, a loop in one piece, and
    otherwise each block after all that lead to it.
    """

    name: str
    blocks: tuple[BasicBlock, ...]
    entry: int
    parameters: tuple[Parameter, ...]
    static_shared_bytes: int  # Dynamic shared memory begins here.
    local_bytes: int  # For each thread, with its stack.
    shared_variables: tuple[Parameter, ...] = ()


class MachineInstruction(NamedTuple):
    """Registers are entries of the scoreboard, from GENERAL_REGISTERS on."""

    opcode: str  # As in a trace.
    results: range = range(0)
    waits: tuple[int, ...] = ()  # For its sources. It waits for its results too.


class Assembled(NamedTuple):
    """A statement, and what a warp issues for it, which may be nothing.

    An access to memory among those gets the statement's addresses, and a barrier its operands.
    """

    statement: Statement
    machine: tuple[MachineInstruction, ...] = ()
    # If it issues one access for its neighbours too: the aligned bytes that this covers per lane.
    merged_bytes: int = 0


class Assembly(NamedTuple):
    # For each of the program's: its statements, in the order in which they are to be executed.
    blocks: tuple[tuple[Assembled, ...], ...]
    registers_per_thread: int  # An estimate.
