"""Executes one op for a warp's active lanes, and moves them on."""

from des_sim.engines.gpu.ptx.arithmetic import execute as arithmetic
from des_sim.engines.gpu.ptx.matrix import execute as matrix
from des_sim.engines.gpu.ptx.ops import ALL_LANES, ZERO, Unit
from des_sim.engines.gpu.ptx.running import barriers
from des_sim.engines.gpu.ptx.running.accesses import access
from des_sim.engines.gpu.ptx.running.divergence import (
    branch,
    choose_lanes,
    go_on_after_poll,
    go_to,
    place_lanes,
)
from des_sim.engines.gpu.ptx.running.exchanges import exchange, ready_lanes, source_of
from des_sim.engines.gpu.ptx.running.journal import note_writes
from des_sim.engines.gpu.ptx.running.kinds import POLLS, Access, Control, Exchange, Space
from des_sim.engines.gpu.ptx.running.numbers import extended
from des_sim.engines.gpu.ptx.running.recording import issue
from des_sim.engines.gpu.ptx.running.state import Status, encoder_of, note_incident, op_at
from des_sim.engines.gpu.spec import WARP_LANES
from des_sim.events.jit import Record, inline, jit
from des_sim.events.span import INT, items

_RUNNING = int(Status.RUNNING)
CYCLES_PER_INSTRUCTION = 4  # As %clock counts them, since values come before timing.


@inline
def step(launch: Record, block: Record, warp: Record) -> int:
    """Return the Status."""
    op = op_at(launch, warp["pc"])
    block["work"] += op["work"]
    mask = encoder_of(launch)["lanes"]["mask"] = _guarded_lanes(warp, op)
    if op["unit"] == Unit.ARITHMETIC:
        arithmetic.execute(op, items(warp["registers"], INT), mask)
    elif op["unit"] == Unit.MEMORY:
        return _step_access(launch, block, warp, op, mask)
    elif op["unit"] == Unit.CONTROL:
        return _step_control(launch, block, warp, op, mask)
    elif op["unit"] == Unit.WARP and mask:
        return _step_exchange(launch, block, warp, op, mask)
    elif mask == ALL_LANES:
        matrix.execute(op, items(warp["registers"], INT))
    elif mask:
        return _part_of_a_warp(launch, warp, mask)
    issue(launch, block, warp, op)
    go_to(warp, warp["pc"] + 1)
    return _RUNNING


@inline
def _guarded_lanes(warp: Record, op: Record) -> int:
    if op["guard"] == ZERO:
        return int(warp["active"])
    registers, true = items(warp["registers"], INT), 0
    for lane in range(WARP_LANES):
        true |= (registers[op["guard"] + lane] & 1) << lane
    return int(warp["active"] & (true if op["guard_value"] else ~true))


@inline
def _part_of_a_warp(launch: Record, warp: Record, mask: int) -> int:
    note_incident(launch, warp, ALL_LANES & ~mask)
    return Status.PART_OF_A_WARP.value


@inline
def _step_access(launch: Record, block: Record, warp: Record, op: Record, mask: int) -> int:
    if Access.LOAD_MATRICES <= op["kind"] <= Access.STORE_MATRICES and 0 < mask < ALL_LANES:
        return _part_of_a_warp(launch, warp, mask)
    status = access(launch, block, warp, op, mask)
    if status != _RUNNING:
        return status
    issue(launch, block, warp, op)
    if launch["journal"]["size_bytes"]:
        note_writes(launch, block, warp, op, mask)
    if Access.STORE <= op["kind"] <= Access.ATOMIC and op["variant"] != Space.LOCAL:
        barriers.note_write(warp, op, mask)
    if op["flags"] & POLLS and mask:
        go_on_after_poll(launch, warp, op, mask)
    else:
        go_to(warp, warp["pc"] + 1)
    return _RUNNING


@jit
def _step_control(launch: Record, block: Record, warp: Record, op: Record, mask: int) -> int:
    kind, status = op["kind"], _RUNNING
    encoder_of(launch)["operand"] = op["immediate"]
    encoder_of(launch)["lanes"]["width_bytes"] = 0
    issue(launch, block, warp, op)
    if kind == Control.BRANCH or not mask:
        branch(warp, mask, op["immediate"])
        return status
    if kind == Control.BRANCH_INDEXED:
        return _branch_indexed(launch, warp, op, mask)
    if kind == Control.EXIT:
        return _exit(launch, block, warp, mask)
    if kind > Control.PRINT or (kind == Control.PRINT and not launch["is_silent"]):
        note_incident(launch, warp, mask)
        status = Status.TRAPPED.value if kind == Control.TRAP else Status.ASSERTION_FAILED.value
        status = Status.PRINTING.value if kind == Control.PRINT else status
    elif op["result_count"]:
        clock = warp["issued"] * CYCLES_PER_INSTRUCTION
        value = clock if kind == Control.CLOCK else mask if kind == Control.ACTIVE_MASK else 0
        for lane in range(WARP_LANES):
            if mask >> lane & 1:
                items(warp["registers"], INT)[int(op["results"][0]) + lane] = value
    go_to(warp, warp["pc"] + 1)
    return status


@inline
def _branch_indexed(launch: Record, warp: Record, op: Record, mask: int) -> int:
    place_lanes(warp, warp["active"], warp["pc"] + 1)
    for lane in range(WARP_LANES):
        if mask >> lane & 1:
            index = extended(source_of(warp, op, 0, lane), 32, False)
            if index >= op["variant"]:
                note_incident(launch, warp, 1 << lane)
                launch["incident"]["address"] = index
                return Status.BAD_TARGET.value
            warp["pcs"][lane] = items(launch["targets"], INT)[op["immediate"] + index]
    choose_lanes(warp)
    return _RUNNING


@inline
def _exit(launch: Record, block: Record, warp: Record, mask: int) -> int:
    """Lanes that were waiting for others look again, since those may be the ones that left."""
    place_lanes(warp, warp["active"], warp["pc"] + 1)
    warp["live"] &= ~mask
    warp["meeting"] = 0
    launch["progress"] += 1
    choose_lanes(warp)
    return barriers.note_exits(launch, block, warp, mask)


@jit
def _step_exchange(launch: Record, block: Record, warp: Record, op: Record, mask: int) -> int:
    status, is_whole = _RUNNING, mask == warp["live"]
    place_lanes(warp, warp["active"], warp["pc"])
    ready = mask if is_whole else ready_lanes(launch, warp, op, mask)
    if ready:
        if op["kind"] >= Exchange.BARRIER:
            status = barriers.arrive(launch, block, warp, op)
        elif op["kind"] != Exchange.SYNC:
            exchange(launch, warp, op, ready)
        encoder_of(launch)["lanes"]["mask"] = ready
        encoder_of(launch)["lanes"]["width_bytes"] = 0
        issue(launch, block, warp, op)
    if is_whole:
        warp["pc"] += 1
        return status
    for lane in range(WARP_LANES):
        warp["pcs"][lane] += (ready | warp["active"] & ~mask) >> lane & 1
    warp["meeting"] = (warp["meeting"] | mask) & ~ready
    choose_lanes(warp)
    return status
