"""Appends an op's machine instructions to its warp's stream."""

from des_sim.engines.gpu.ptx.running.state import ISSUED, encoder_of
from des_sim.engines.gpu.sm.state import PC_STEP_BYTES
from des_sim.engines.gpu.streams import pool
from des_sim.engines.gpu.streams.encoder import append
from des_sim.engines.gpu.streams.lanes import count_lanes
from des_sim.events.jit import Record, inline, jit
from des_sim.events.span import items


@inline
def issue(launch: Record, block: Record, warp: Record, op: Record) -> None:
    """The encoder has the lanes, and any addresses or operand."""
    warp["issued"] += op["issued_count"]
    if op["issued_count"] and launch["is_recorded"]:
        _record(launch, block, warp, op)


@jit
def _record(launch: Record, block: Record, warp: Record, op: Record) -> None:
    encoder = encoder_of(launch)
    streams, mask = pool.block_at(encoder["pool"], block["handle"]), encoder["lanes"]["mask"]
    for index in range(op["first_issued"], op["first_issued"] + op["issued_count"]):
        issued = items(launch["issued"], ISSUED)[index]
        conflicts = encoder["counts"]["shared_bank_conflicts"]
        encoder["pc"], encoder["lanes"]["mask"] = index * PC_STEP_BYTES, mask
        encoder["lines"]["count"] = 0
        stream = streams["warps"][warp["number"]]
        append(encoder, streams, stream, issued["instruction"], issued["opcode"])
        issued["executions"] += 1
        issued["bank_conflicts"] += encoder["counts"]["shared_bank_conflicts"] - conflicts
        if encoder["lines"]["count"]:
            _count_sectors(encoder, issued)


@inline
def _count_sectors(encoder: Record, issued: Record) -> None:
    lines, lanes, sectors = encoder["lines"], encoder["lanes"], 0
    for index in range(lines["count"]):
        sectors += count_lanes(int(lines["requests"][index]["sectors"]))
    needed = -(-count_lanes(lanes["mask"]) * lanes["width_bytes"] >> lines["sector_shift"])
    issued["sectors"] += sectors
    issued["excess_sectors"] += max(sectors - needed, 0)
