"""Runs a block. Its warps take turns, each until it waits or exits, or for a long while."""

from des_sim.engines.gpu.ptx.running.divergence import choose_lanes, place_lanes
from des_sim.engines.gpu.ptx.running.state import (
    BARRIERS,
    BLOCK,
    NO_PC,
    NONE,
    REMEMBERED_POLLS,
    Status,
    encoder_of,
    note_incident,
)
from des_sim.engines.gpu.ptx.running.stepping import step
from des_sim.engines.gpu.spec import WARP_LANES
from des_sim.engines.gpu.streams import pool
from des_sim.events.jit import Record, Records, inline, jit
from des_sim.events.span import INT, items

_RUNNING = int(Status.RUNNING)
_TURN_OPS = 1 << 14


@jit
def advance(launches: Records, number: int, budget: int) -> int:
    """Go on with the launch's block, or first start one there if `number` is not NONE."""
    launch = launches[0]
    block = items(launch["block"], BLOCK)[0]
    launch["budget"] = launch["executed"] + budget
    if number != NONE:
        _start(launch, block, number)
    while block["live_warps"]:
        status = _take_turn(launch, block, block["warps"][block["turn"]])
        if status != _RUNNING:
            return status
        block["turn"], block["turn_ops"] = (block["turn"] + 1) % launch["warps"], 0
        if block["turn"] == 0:
            if launch["progress"] == block["round_progress"]:
                return _why_stuck(launch, block)
            block["round_progress"] = launch["progress"]
    return Status.ENDED.value


@inline
def _take_turn(launch: Record, block: Record, warp: Record) -> int:
    while warp["active"] and warp["barrier"] == NONE:
        if warp["executed"] >= launch["instruction_limit"]:
            note_incident(launch, warp, warp["active"])
            return Status.PAST_LIMIT.value
        if block["work"] >= launch["work_limit"]:
            note_incident(launch, warp, warp["active"])
            return Status.PAST_WORK_LIMIT.value
        if block["turn_ops"] == _TURN_OPS:
            launch["progress"] += 1
            break
        if launch["executed"] >= launch["budget"] or not _has_room(launch):
            return Status.PAUSED.value
        launch["executed"] += 1
        warp["executed"] += 1
        block["turn_ops"] += 1
        status = step(launch, block, warp)
        if status != _RUNNING:
            return status
    if warp["deferred"]:
        place_lanes(warp, warp["active"], warp["pc"])
        warp["deferred"] = 0
        choose_lanes(warp)
    return _RUNNING


@inline
def _has_room(launch: Record) -> bool:
    """What one op issues fits in a page."""
    return not launch["is_recorded"] or pool.has_room(encoder_of(launch)["pool"])


@inline
def _why_stuck(launch: Record, block: Record) -> int:
    for index in range(launch["warps"]):
        warp = block["warps"][index]
        if warp["active"] and warp["barrier"] == NONE:
            note_incident(launch, warp, warp["active"])
            return Status.STALLED.value
    return Status.DEADLOCK.value


@jit
def _start(launch: Record, block: Record, number: int) -> None:
    block["number"], block["live_warps"] = number, launch["warps"]
    block["turn"] = block["turn_ops"] = block["bypassed"] = block["work"] = 0
    block["round_progress"] = launch["progress"]
    if launch["is_recorded"]:
        block["handle"] = pool.new_block(encoder_of(launch)["pool"])
    for index in range(BARRIERS):
        barrier = block["barriers"][index]
        barrier["warps"] = barrier["threads"] = barrier["true_threads"] = 0
    for index in range(launch["warps"]):
        _start_warp(launch, block["warps"][index], number)


@inline
def _start_warp(launch: Record, warp: Record, block_number: int) -> None:
    lanes = min(launch["threads"] - warp["number"] * WARP_LANES, WARP_LANES)
    warp["active"] = warp["live"] = (1 << lanes) - 1
    warp["pc"], warp["rejoin_pc"], warp["barrier"] = launch["entry_pc"], NO_PC, NONE
    warp["meeting"] = warp["deferred"] = warp["passed_barriers"] = 0
    warp["executed"] = warp["issued"] = warp["repeated_polls"] = 0
    for lane in range(WARP_LANES):
        warp["bypassed"][lane] = 0
    for place in range(REMEMBERED_POLLS):
        warp["polls"][place] = NONE
    _fill(warp, launch["sm_id_place"], block_number % launch["sms"])
    for axis in range(3):
        _fill(warp, launch["block_id_places"][axis], block_number % launch["grid"][axis])
        block_number //= launch["grid"][axis]


@inline
def _fill(warp: Record, place: int, value: int) -> None:
    for lane in range(WARP_LANES):
        items(warp["registers"], INT)[place + lane] = value
