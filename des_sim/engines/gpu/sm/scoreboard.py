"""When each register of each warp is ready, and so when a warp's next instruction is."""

from des_sim.engines.gpu.isa import (
    COPY_GROUPS,
    COPY_REGISTERS,
    GENERAL_REGISTERS,
    INSTRUCTION,
    Action,
)
from des_sim.engines.gpu.sm.state import CAUSE_BITS, PENDING_LOAD, UNKNOWN_WAIT
from des_sim.engines.gpu.streams import words
from des_sim.events.jit import Record, inline, jit
from des_sim.events.prefetch import prefetch
from des_sim.events.span import INT, items


@inline
def instruction_at(sm: Record, pc: int) -> Record:
    return items(sm["launch"]["code"], INSTRUCTION)[pc]


@inline
def is_streamed(sm: Record) -> bool:
    return bool(sm["launch"]["words"]["length"] != 0)


@inline
def word_of(sm: Record, warp: Record) -> int:
    """Return the stream's word at the cursor of a warp, or of a queued access."""
    return int(items(sm["launch"]["words"], INT)[warp["cursor"]])


@inline
def copy_register(group: int) -> int:
    return COPY_REGISTERS + (group & COPY_GROUPS - 1)


@inline
def pending_load(sm: Record, slot: int, register: int) -> Record:
    return items(sm["pending_loads"], PENDING_LOAD)[register_index(sm, slot, register)]


@inline
def register_index(sm: Record, slot: int, register: int) -> int:
    return int(slot * sm["launch"]["warp_registers"] + int(register))


@inline
def look_ahead(sm: Record, slot: int, instruction: Record) -> None:
    """Work out what the warp's next instruction waits for."""
    warp, register_waits = sm["warps"][slot], items(sm["register_waits"], INT)
    wait = warp["own_wait"]
    for index in range(instruction["wait_count"]):
        wait = max(wait, register_waits[register_index(sm, slot, instruction["waits"][index])])
    if Action.COMMIT <= instruction["action"] <= Action.AWAIT:
        wait = max(wait, _wait_for_copies(sm, slot, instruction))
    warp["wait"] = wait
    warp["pipe"] = instruction["pipe"]


@inline
def expect_instruction(sm: Record, slot: int, pc: int) -> None:
    """Let the host start fetching the entries that an instruction further on will use."""
    instruction = instruction_at(sm, min(pc, sm["launch"]["code"]["length"] - 1))
    register_waits = items(sm["register_waits"], INT)
    result = register_index(sm, slot, instruction["result"])
    prefetch(register_waits, register_index(sm, slot, instruction["waits"][0]))
    prefetch(register_waits, register_index(sm, slot, instruction["waits"][1]))
    prefetch(register_waits, result)
    if instruction["action"] > Action.SHARED:
        prefetch(items(sm["pending_loads"], PENDING_LOAD), result)


@jit
def _wait_for_copies(sm: Record, slot: int, instruction: Record) -> int:
    """Return when all closed groups but the newest few have landed.

    A commit opens a group, for which the oldest must give up its register.
    """
    warp, wait = sm["warps"][slot], 0
    closed, left_open = warp["copy_groups"], int(instruction["operand"])
    if is_streamed(sm):
        left_open = words.operand_of(word_of(sm, warp))
    if instruction["action"] == Action.COMMIT:
        left_open = COPY_GROUPS - 2
    for group in range(max(closed - COPY_GROUPS + 1, 0), closed - left_open):
        index = register_index(sm, slot, copy_register(group))
        wait = max(wait, items(sm["register_waits"], INT)[index])
    return wait


@inline
def set_results(sm: Record, slot: int, first: int, count: int, wait: int) -> None:
    register_waits, index = items(sm["register_waits"], INT), register_index(sm, slot, first)
    for offset in range(count):
        register_waits[index + offset] = wait


@inline
def last_result_cycle(sm: Record, slot: int) -> int:
    """Return when the last of a warp's results whose time is known is written."""
    register_waits, latest = items(sm["register_waits"], INT), 0
    for register in range(GENERAL_REGISTERS, sm["launch"]["warp_registers"]):
        wait = register_waits[register_index(sm, slot, register)]
        latest = max(latest, wait if wait != UNKNOWN_WAIT else 0)
    return int(latest >> CAUSE_BITS)


@jit
def reconsider(sm: Record, slot: int) -> None:
    """Something that the warp may have been waiting for now has a time."""
    warp = sm["warps"][slot]
    if not warp["exited"]:
        look_ahead(sm, slot, instruction_at(sm, warp["pc"]))
        core = sm["sub_cores"][warp["sub_core"]]
        core["wake_cycle"] = min(core["wake_cycle"], warp["wait"] >> CAUSE_BITS)
