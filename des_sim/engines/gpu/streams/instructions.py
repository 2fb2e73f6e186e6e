"""Turns an opcode and the registers that it names into a decoded instruction."""

from des_sim.engines.gpu.isa import (
    GENERAL_REGISTERS,
    INSTRUCTION,
    MAX_WAITS,
    PREDICATES,
    STORES_REGISTER,
    UNIFORM_REGISTERS,
    ZERO_REGISTER,
    Action,
    Route,
)
from des_sim.engines.gpu.streams.decode import SOURCE_WIDTHS
from des_sim.events.jit import Record, inline, jit, record

MAX_OPERANDS = 16
# Registers are entries of the scoreboard. The results come first.
OPERANDS = record(results="i8", count="i8", registers=("i8", MAX_OPERANDS))

# A generic access is decoded once for each memory, and its address picks one.
GLOBAL_VARIANT, SHARED_VARIANT, LOCAL_VARIANT = range(3)
VARIANTS = 3

_WIDEST_CHECKED = 4  # Of a wider operand, only so many registers are waited for.


@jit
def assemble(instruction: Record, opcode: Record, operands: Record, variant: int) -> None:
    instruction["action"] = Action.SHARED if variant == SHARED_VARIANT else opcode["action"]
    instruction["route"] = Route.LOCAL if variant == LOCAL_VARIANT else opcode["route"]
    instruction["pipe"] = opcode["pipe"]
    instruction["latency_cycles"] = opcode["latency_cycles"]
    instruction["interval"] = opcode["interval"]
    instruction["result"] = ZERO_REGISTER
    instruction["result_count"] = instruction["wait_count"] = instruction["operand"] = 0
    results = operands["results"]
    if results == 0 and opcode["first_source_is_result"] and operands["count"] > 2:
        results = 1
    # The first registers go in ahead of the rest, in case there are too many to wait for.
    for index in range(operands["count"]):
        _wait_for(instruction, operands["registers"][index], 1)
    _wait_for(instruction, opcode["implied_wait"], 1)
    for index in range(results):
        _add_result(instruction, operands["registers"][index], opcode["result_width"])
    place = 0
    for index in range(results, operands["count"]):
        register = operands["registers"][index]
        if register < UNIFORM_REGISTERS:
            _wait_for(instruction, register, opcode["source_widths"][place])
            place = min(place + 1, SOURCE_WIDTHS - 1)
    writes = instruction["action"] == Action.STORE or instruction["action"] == Action.ATOMIC
    if writes and instruction["result_count"] == 0:
        instruction["result"] = STORES_REGISTER
        instruction["result_count"] = 1


def decoded_row(
    opcode: Record, opcode_index: int, variant: int, results: range, waits: list[int]
) -> tuple[object, ...]:
    """Return the INSTRUCTION for entries of the scoreboard that need no widening."""
    action = Action.SHARED if variant == SHARED_VARIANT else opcode["action"]
    if not results and action in (Action.STORE, Action.ATOMIC):
        results = range(STORES_REGISTER, STORES_REGISTER + 1)
    fields = {
        "action": action,
        "route": Route.LOCAL if variant == LOCAL_VARIANT else opcode["route"],
        **{name: opcode[name] for name in ("pipe", "latency_cycles", "interval")},
        "opcode": opcode_index,
        "result": results[0] if results else ZERO_REGISTER,
        "result_count": len(results),
        "operand": max([results.stop, *(entry + 1 for entry in waits)]),
        "wait_count": len(waits),
        "waits": waits + [ZERO_REGISTER] * (MAX_WAITS - len(waits)),
    }
    return tuple(fields.get(name, 0) for name in INSTRUCTION.names or ())


@inline
def _span(register: int, width: int) -> int:
    """Return how many registers an operand covers, without leaving its register file."""
    if register < GENERAL_REGISTERS:
        return int(register != ZERO_REGISTER)
    if register >= PREDICATES:
        return 1
    return min(
        width, (UNIFORM_REGISTERS if register < UNIFORM_REGISTERS else PREDICATES) - register
    )


@inline
def _add_result(instruction: Record, register: int, width: int) -> None:
    """An instruction has one range of results, and a register counts above a predicate."""
    count = _span(register, width)
    if count and (instruction["result_count"] == 0 or register < instruction["result"]):
        instruction["result"] = register
        instruction["result_count"] = count
    _wait_for(instruction, register, width)


@jit
def _wait_for(instruction: Record, first: int, width: int) -> None:
    count = _span(first, width)
    instruction["operand"] = max(instruction["operand"], first + count)
    for register in range(first, first + count, -(-max(count, 1) // _WIDEST_CHECKED)):
        index = 0
        while index < instruction["wait_count"] and instruction["waits"][index] != register:
            index += 1
        if index == instruction["wait_count"] and index < MAX_WAITS:
            instruction["waits"][index] = register
            instruction["wait_count"] += 1
