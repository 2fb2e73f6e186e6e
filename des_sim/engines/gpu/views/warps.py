"""A warp's next instruction, and what it waits for, read from the SM's state."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from des_sim.engines.gpu import isa
from des_sim.engines.gpu.isa import Pipe
from des_sim.engines.gpu.kernel import GpuKernel
from des_sim.engines.gpu.sm.component import Launch, Sms
from des_sim.engines.gpu.sm.scoreboard import instruction_at, register_index, word_of
from des_sim.engines.gpu.sm.state import CAUSE_BITS, CAUSE_MASK, PC_STEP_BYTES, Cause
from des_sim.engines.gpu.streams import words
from des_sim.events.clock import NEVER
from des_sim.events.jit import Record
from des_sim.events.kernel import Wait
from des_sim.events.span import INT, items

_AWAITED = {
    Cause.TENSOR: "a tensor core's result",
    Cause.SHARED_MEMORY: "shared memory",
    Cause.GLOBAL_MEMORY: "a load",
    Cause.BARRIER: "a barrier",
}
_REGISTER_FILES = (
    (isa.UNIFORM_PREDICATES, "UP"),
    (isa.PREDICATES, "P"),
    (isa.UNIFORM_REGISTERS, "UR"),
    (isa.GENERAL_REGISTERS, "R"),
)


class Warp(NamedTuple):
    slot: int
    block: int
    sub_core: int
    pc: int
    opcode: str
    instruction: str  # With its operands, where they are known.
    waits_for: str  # Empty if it could issue.
    registers: list[str]  # Those that hold it up.
    ready_cycle: int  # NEVER until that is known.


def live_slots(sm: Record) -> list[int]:
    return sorted(int(s) for core in sm["sub_cores"] for s in core["warps"][: core["warp_count"]])


def read_warp(sm: Record, launch: Launch, slot: int, cycle: int) -> Warp:
    """`cycle` is the next that the SM will run."""
    warp = sm["warps"][slot]
    index = int(warp["pc"])
    if isinstance(launch, GpuKernel):
        pc, opcode = index * PC_STEP_BYTES, launch.opcodes[index]
    else:
        pc = words.pc_of(word_of(sm, warp))
        opcode = launch.encoder.opcodes()[instruction_at(sm, index)["opcode"]]
    waits_for, ready_cycle = _obstacle(sm, warp, cycle)
    return Warp(
        slot=slot,
        block=int(sm["blocks"][warp["block_slot"]]["number"]),
        sub_core=int(warp["sub_core"]),
        pc=pc,
        opcode=opcode,
        instruction=assembly(launch, index, opcode),
        waits_for=waits_for,
        registers=register_names(late_entries(sm, slot, cycle)),
        ready_cycle=ready_cycle,
    )


def assembly(launch: Launch, index: int, opcode: str) -> str:
    if not (isinstance(launch, GpuKernel) and launch.listing):
        return opcode
    written = launch.listing[index]
    operands = [
        f"R{registers[0]}" + f"..R{registers[-1]}" * (len(registers) > 1)
        for registers in (written.result, *written.sources)
        if registers
    ]
    return f"{opcode} {', '.join(operands)}".rstrip()


def register_names(entries: Iterable[int]) -> list[str]:
    """Of the scoreboard's entries, name those that are a program's registers."""
    return [
        next(f"{prefix}{entry - first}" for first, prefix in _REGISTER_FILES if entry >= first)
        for entry in entries
        if entry >= isa.GENERAL_REGISTERS
    ]


def waits_of(sms: Sms) -> Iterator[Wait]:
    for number, sm in enumerate(sms.state):
        name = sms.endpoints.name_of(number)
        for slot in live_slots(sm):
            warp = read_warp(sm, sms.launches[-1][1], slot, sms.cycle)
            where = f"{warp.opcode} at pc {warp.pc:#x}"
            yield Wait(name, "", f"{name} warp {slot} waits for {warp.waits_for} ({where})")


def _obstacle(sm: Record, warp: Record, cycle: int) -> tuple[str, int]:
    operands_cycle = int(warp["wait"]) >> CAUSE_BITS
    pipe_cycle = int(sm["sub_cores"][warp["sub_core"]]["pipe_ready_cycle"][warp["pipe"]])
    ready_cycle = max(operands_cycle, pipe_cycle, cycle)
    if operands_cycle >= NEVER:
        return "a barrier" if warp["own_wait"] == warp["wait"] else "a load", NEVER
    if operands_cycle > cycle:
        return _AWAITED.get(Cause(warp["wait"] & CAUSE_MASK), "an earlier result"), ready_cycle
    if pipe_cycle >= NEVER:
        return "room in the load/store queue", NEVER
    return f"the {Pipe(warp['pipe']).name.lower()} pipe" * (pipe_cycle > cycle), ready_cycle


def late_entries(sm: Record, slot: int, cycle: int) -> list[int]:
    instruction = instruction_at(sm, sm["warps"][slot]["pc"])
    waits = items(sm["register_waits"], INT)
    entries = map(int, instruction["waits"][: instruction["wait_count"]])
    return [e for e in entries if waits[register_index(sm, slot, e)] >> CAUSE_BITS > cycle]
