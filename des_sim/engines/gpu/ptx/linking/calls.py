"""Turns calls and returns into branches.

A caller leaves the number of its call in a register of the callee, which branches on that to
return. Before a call that may come back into the caller, its live registers go on the stack.
"""

import collections
from collections.abc import Mapping, Sequence

from des_sim.engines.gpu.ptx import dataflow
from des_sim.engines.gpu.ptx.linking.call_graph import CallGraph
from des_sim.engines.gpu.ptx.linking.layout import FRAME_ALIGN_BYTES
from des_sim.engines.gpu.ptx.linking.scope import STACK_POINTER
from des_sim.engines.gpu.ptx.linking.writer import Writer
from des_sim.engines.gpu.ptx.program import BasicBlock
from des_sim.engines.gpu.ptx.syntax import (
    TYPE_BITS,
    Address,
    Function,
    Group,
    Integer,
    Label,
    Register,
    Statement,
    Symbol,
)

Piece = tuple[str, list[Statement]]


def lower_calls(graph: CallGraph, bodies: Mapping[Function, Sequence[BasicBlock]]) -> list[Piece]:
    """Return the whole program, with each function before its callers."""
    sites: dict[str, list[Label]] = collections.defaultdict(list)
    entries = {function.name: Label(blocks[0].label) for function, blocks in bodies.items()}
    pieces = {
        function: _pieces(_with_branches(function, bodies[function], graph, entries, sites))
        for function in reversed(graph.functions)
    }
    for function, own in pieces.items():
        operands = _caller_of(function.name), Group(tuple(sites[function.name]))
        for _, statements in own:
            if statements and statements[-1].opcode == "ret":
                # No call of it is left if all were in code that nothing leads to.
                origin = statements[-1].origin
                back = Statement("brx", ("idx", "ret"), operands, origin)
                statements[-1] = back if sites[function.name] else Statement("exit", (), (), origin)
    return [piece for own in pieces.values() for piece in own]


def _caller_of(name: str) -> Register:
    return Register(f"{name}::caller", "u32")


def _with_branches(
    function: Function,
    blocks: Sequence[BasicBlock],
    graph: CallGraph,
    entries: Mapping[str, Label],
    sites: Mapping[str, list[Label]],
) -> list[Statement | Label]:
    cycle = {each.name for each in graph.cycles.get(function, ())}
    live = _live_after_calls(blocks) if cycle else {}
    writer = Writer(f"{function.name}::call", next(s for b in blocks for s in b.statements))
    for block in blocks:
        writer.body.append(Label(block.label))
        for statement in block.statements:
            if statement.opcode != "call":
                writer.body.append(statement)
                continue
            (callee,), writer.model = statement.operands, statement
            assert isinstance(callee, Symbol)
            saved = [_caller_of(function.name), *live[statement]] if callee.name in cycle else []
            _push(writer, saved)
            writer.add("mov.u32", _caller_of(callee.name), Integer(len(sites[callee.name])))
            writer.add("bra.call", entries[callee.name])
            sites[callee.name].append(writer.new_label())
            writer.body.append(sites[callee.name][-1])
            _pop(writer, saved)
    return writer.body


def _pieces(body: Sequence[Statement | Label]) -> list[Piece]:
    pieces: list[Piece] = []
    for each in body:
        if isinstance(each, Label):
            pieces.append((each.name, []))
        else:
            pieces[-1][1].append(each)
    return pieces


def _live_after_calls(blocks: Sequence[BasicBlock]) -> dict[Statement, list[Register]]:
    """The registers that all functions share are not a caller's to keep."""
    found = {}
    for block, live in zip(blocks, dataflow.live_out(blocks), strict=True):
        for statement in reversed(block.statements):
            if statement.opcode == "call":
                own = (each for each in live if not each.name.startswith("::"))
                found[statement] = sorted(own, key=lambda register: register.name)
            dataflow.step_back(live, statement)
    return found


def _slots(registers: Sequence[Register]) -> tuple[list[tuple[Register, str, Address]], int]:
    """Return each with its type and place above the stack pointer, and the bytes that they take."""
    slots, end = [], 0
    for register in registers:
        size_bytes = 8 if TYPE_BITS[register.type] > 32 else 4
        end += -end % size_bytes
        slots.append((register, f"b{8 * size_bytes}", Address(STACK_POINTER, end)))
        end += size_bytes
    return slots, end + -end % FRAME_ALIGN_BYTES


def _push(writer: Writer, registers: Sequence[Register]) -> None:
    slots, size_bytes = _slots(registers)
    for register, type_name, address in slots:
        word = writer.new_register("b32") if register.type == "pred" else register
        if register.type == "pred":
            writer.add("selp.b32", word, Integer(1), Integer(0), register)
        writer.add(f"st.local.{type_name}", address, word)
    if slots:
        writer.add("add.u64", STACK_POINTER, STACK_POINTER, Integer(size_bytes))


def _pop(writer: Writer, registers: Sequence[Register]) -> None:
    slots, size_bytes = _slots(registers)
    if slots:
        writer.add("add.u64", STACK_POINTER, STACK_POINTER, Integer(-size_bytes))
    for register, type_name, address in slots:
        word = writer.new_register("b32") if register.type == "pred" else register
        writer.add(f"ld.local.{type_name}", word, address)
        if register.type == "pred":
            writer.add("setp.ne.b32", register, word, Integer(0))
