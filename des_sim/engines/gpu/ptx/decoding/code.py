"""Lays an assembled program out as one array of ops."""

from collections.abc import Callable, Iterable

import attrs
import numpy as np

from des_sim.engines.gpu.ptx.arithmetic import decode as arithmetic
from des_sim.engines.gpu.ptx.dataflow import found_in
from des_sim.engines.gpu.ptx.decoding import accesses, advice, control, exchanges
from des_sim.engines.gpu.ptx.decoding.work import fill_in_work
from des_sim.engines.gpu.ptx.matrix import decode as matrix
from des_sim.engines.gpu.ptx.ops import OP, Decoding, Op, Slots, Unit, op_row
from des_sim.engines.gpu.ptx.program import Assembled, Assembly, MachineInstruction, Program
from des_sim.engines.gpu.ptx.running import specials
from des_sim.engines.gpu.ptx.running.kinds import Control, Exchange
from des_sim.engines.gpu.ptx.syntax import Not, Special, Statement
from des_sim.events.jit import Ints, Records
from des_sim.inputs.errors import InputError

_DECODERS: dict[str, Callable[[Decoding], Op]] = {
    **dict.fromkeys(arithmetic.OPCODES, arithmetic.decode),
    **dict.fromkeys(matrix.OPCODES, matrix.decode),
    **accesses.DECODERS,
    **exchanges.DECODERS,
    **control.DECODERS,
}
OPCODES = tuple(_DECODERS)
_NEED_THE_WHOLE_WARP = (*matrix.OPCODES, "ldmatrix", "stmatrix")
_WATCHED_BARRIERS = 63  # Each has a bit.


@attrs.frozen(kw_only=True, eq=False)
class Code:
    ops: Records
    statements: tuple[Statement, ...]  # Of each op. A few have two.
    machine: tuple[MachineInstruction, ...]  # Each op has a range of these.
    targets: Ints
    entry_pc: int
    slots: Slots

    @property
    def pcs_of_machine(self) -> Ints:
        """The op that issues each machine instruction."""
        return np.repeat(np.arange(len(self.ops)), self.ops["issued_count"])


def lay_out(program: Program, assembly: Assembly) -> Code:
    slots, starts = Slots(), [0]
    listing: list[tuple[Op, Assembled]] = []
    for block in assembly.blocks:
        for assembled in block:
            *preparing, own = _ops_of(assembled.statement, slots)
            listing += [(op, Assembled(assembled.statement)) for op in preparing]
            listing.append((own, assembled))
        starts.append(len(listing))
    ops = np.array([op_row(op) for op, _ in listing], OP)
    statements = tuple(assembled.statement for _, assembled in listing)
    ops["issued_count"] = [len(assembled.machine) for _, assembled in listing]
    ops["merged_bytes"] = [assembled.merged_bytes for _, assembled in listing]
    ops["first_issued"] = np.cumsum(ops["issued_count"]) - ops["issued_count"]
    _fill_in_guards(ops, statements, slots)
    _mark_barriers(ops, program, starts)
    fill_in_work(ops)
    pcs = {block.label: start for block, start in zip(program.blocks, starts, strict=False)}
    return Code(
        ops=ops,
        statements=statements,
        machine=tuple(each for _, assembled in listing for each in assembled.machine),
        targets=_fill_in_targets(ops, statements, pcs),
        entry_pc=starts[program.entry],
        slots=slots,
    )


def _ops_of(statement: Statement, slots: Slots) -> list[Op]:
    try:
        return _decoded(statement, slots)
    except InputError as error:
        error.fix = error.fix or advice.fix_for(statement)
        raise


def _decoded(statement: Statement, slots: Slots) -> list[Op]:
    decode = _DECODERS.get(statement.opcode)
    if decode is None:
        raise statement.refusal("is not a supported instruction")
    decoding, ops = Decoding(statement, slots), []
    for special in found_in(statement.operands, Special):
        if special.name in specials.TIMERS:
            ops.append(Op(Unit.CONTROL, Control.CLOCK, (slots.of(special),)))
        elif not specials.is_supported(special.name):
            raise statement.refusal(f"reads {special.name}, which is not supported")
    if statement.opcode in _NEED_THE_WHOLE_WARP:
        ops.append(exchanges.whole_warp(decoding))
    ops.append((control.about_copies if control.is_about_copies(statement) else decode)(decoding))
    decoding.finish()
    return ops


def _fill_in_guards(ops: Records, statements: Iterable[Statement], slots: Slots) -> None:
    places, values = ops["guard"], ops["guard_value"]
    for pc, guard in enumerate(statement.guard for statement in statements):
        if guard is not None:
            places[pc] = slots.of(guard.predicate if isinstance(guard, Not) else guard)
            values[pc] = not isinstance(guard, Not)


def _fill_in_targets(ops: Records, statements: Iterable[Statement], pcs: dict[str, int]) -> Ints:
    """Return those of the indexed branches."""
    table: list[int] = []
    for pc, statement in enumerate(statements):
        if statement.opcode not in ("bra", "brx") or ops["kind"][pc] == Control.CLOCK:
            continue
        targets = [pcs[label] for label in control.targets_of(statement)]
        if statement.opcode == "bra":
            (ops["immediate"][pc],) = targets
        else:
            ops["immediate"][pc], ops["variant"][pc] = len(table), len(targets)
            table += targets
    return np.array(table, np.int64)


def _mark_barriers(ops: Records, program: Program, starts: list[int]) -> None:
    """What a barrier leads to is found without going round a loop, or into a call."""
    found = np.flatnonzero((ops["unit"] == Unit.WARP) & (ops["kind"] >= Exchange.BARRIER))
    watched = found[:_WATCHED_BARRIERS]
    own = np.zeros(len(ops), np.int64)
    own[watched] = ops["immediate"][watched] = 1 << np.arange(len(watched))
    reaching = [0] * len(program.blocks)
    for index, block in enumerate(program.blocks if len(watched) else ()):
        span = slice(starts[index], starts[index + 1])
        ops["after_barriers"][span] = np.bitwise_or.accumulate(own[span]) | reaching[index]
        is_call = any(each.mnemonic == "bra.call" for each in block.statements[-1:])
        for successor in [index + 1] if is_call else block.successors:
            reaching[successor] |= reaching[index] | int(own[span].sum())
