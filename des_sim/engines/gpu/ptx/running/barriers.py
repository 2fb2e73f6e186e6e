"""A block's barriers. Whole warps arrive, and threads that have exited are not waited for."""

from des_sim.engines.gpu.ptx.running.exchanges import source_of, value_of
from des_sim.engines.gpu.ptx.running.kinds import Combine, Exchange
from des_sim.engines.gpu.ptx.running.numbers import extended
from des_sim.engines.gpu.ptx.running.state import (
    BARRIERS,
    NONE,
    Status,
    encoder_of,
    note_incident,
    op_at,
)
from des_sim.engines.gpu.spec import WARP_LANES
from des_sim.engines.gpu.streams.lanes import first_lane
from des_sim.engines.gpu.streams.words import barrier_operand
from des_sim.events.jit import Record, inline, jit
from des_sim.events.span import INT, items

_RUNNING = int(Status.RUNNING)


@jit
def arrive(launch: Record, block: Record, warp: Record, op: Record) -> int:
    """Return the Status. All the warp's live lanes are here."""
    lane = first_lane(warp["active"])
    number = extended(source_of(warp, op, 1, lane), 32, False)
    threads = extended(source_of(warp, op, 2, lane), 32, False)
    if number >= BARRIERS or threads % WARP_LANES or threads > launch["warps"] * WARP_LANES:
        note_incident(launch, warp, 1 << lane)
        launch["incident"]["address"], launch["incident"]["width_bytes"] = number, threads
        return Status.BAD_BARRIER.value
    barrier = block["barriers"][number]
    barrier["warps"] += 1
    barrier["awaited"] = threads // WARP_LANES
    encoder_of(launch)["operand"] = barrier_operand(number, barrier["awaited"])
    launch["progress"] += 1
    if warp["pc"] < launch["entry_pc"]:  # A thread may return between two calls of a function.
        warp["passed_barriers"] |= op["immediate"]
    for each in range(WARP_LANES):
        warp["bypassed"][each] = 0
        if op["kind"] == Exchange.BARRIER_REDUCE and warp["live"] >> each & 1:
            barrier["threads"] += 1
            barrier["true_threads"] += value_of(warp, op, 3, each)
    if op["kind"] != Exchange.BARRIER_ARRIVE:
        warp["barrier"], warp["barrier_pc"] = number, warp["pc"]
    return open_if_complete(launch, block, number)


@jit
def open_if_complete(launch: Record, block: Record, number: int) -> int:
    barrier, status = block["barriers"][number], _RUNNING
    if not barrier["warps"] or barrier["warps"] < (barrier["awaited"] or block["live_warps"]):
        return status
    for index in range(launch["warps"]):
        warp = block["warps"][index]
        if warp["barrier"] == number:
            warp["barrier"], op = NONE, op_at(launch, warp["barrier_pc"])
            if op["kind"] == Exchange.BARRIER_REDUCE:
                _hand_out(barrier, warp, op)
            if op["immediate"] & block["bypassed"] and not barrier["awaited"]:
                status, incident = Status.SKIPPED_BARRIER.value, launch["incident"]
                incident["pc"], incident["warp"] = warp["barrier_pc"], block["bypasser"] >> 5
                incident["lanes"] = 1 << (block["bypasser"] & WARP_LANES - 1)
    barrier["warps"] = barrier["threads"] = barrier["true_threads"] = block["bypassed"] = 0
    return status


@inline
def _hand_out(barrier: Record, warp: Record, op: Record) -> None:
    result = barrier["true_threads"]
    if op["variant"] != Combine.ADD:
        result = int(result == barrier["threads"] if op["variant"] == Combine.ALL else result > 0)
    for lane in range(WARP_LANES):
        items(warp["registers"], INT)[int(op["results"][0]) + lane] = result


@inline
def note_write(warp: Record, op: Record, mask: int) -> None:
    """A thread may return before a barrier, but not go round it and on with the work."""
    bypassed = op["after_barriers"] & ~warp["passed_barriers"]
    if bypassed:
        for lane in range(WARP_LANES):
            warp["bypassed"][lane] |= bypassed if mask >> lane & 1 else 0


@jit
def note_exits(launch: Record, block: Record, warp: Record, mask: int) -> int:
    for lane in range(WARP_LANES):
        if mask >> lane & 1 and warp["bypassed"][lane] & ~block["bypassed"]:
            block["bypassed"] |= warp["bypassed"][lane]
            block["bypasser"] = warp["number"] * WARP_LANES + lane
    status = _RUNNING
    if not warp["live"]:
        block["live_warps"] -= 1
        for number in range(BARRIERS):
            if block["barriers"][number]["warps"]:
                status = max(status, open_if_complete(launch, block, number))
    return status
