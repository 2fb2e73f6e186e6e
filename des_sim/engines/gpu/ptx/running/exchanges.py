"""Shuffles, votes, matches and reductions. Lanes may come to one from different places."""

from des_sim.engines.gpu.ptx.ops import ALL_LANES
from des_sim.engines.gpu.ptx.running.kinds import NEGATED, SIGNED, Combine, Exchange, Shuffle
from des_sim.engines.gpu.ptx.running.numbers import extended
from des_sim.engines.gpu.ptx.running.state import op_at
from des_sim.engines.gpu.spec import WARP_LANES
from des_sim.engines.gpu.streams.lanes import first_lane
from des_sim.events.jit import Record, inline, jit
from des_sim.events.span import INT, items

_LANE_BITS = WARP_LANES - 1


@inline
def source_of(warp: Record, op: Record, index: int, lane: int) -> int:
    return int(items(warp["registers"], INT)[int(op["sources"][index]) + lane])


@inline
def value_of(warp: Record, op: Record, index: int, lane: int) -> int:
    value = extended(source_of(warp, op, index, lane), op["dtype"], op["flags"] & SIGNED != 0)
    return value ^ 1 if op["flags"] & NEGATED else value


@jit
def ready_lanes(launch: Record, warp: Record, op: Record, mask: int) -> int:
    """Return those that have all their partners, of `mask` and of the lanes that were waiting."""
    arrived, ready = mask, 0
    for lane in range(WARP_LANES):
        if warp["meeting"] >> lane & 1 and _can_meet(launch, warp, op, first_lane(mask), lane):
            arrived |= 1 << lane
    for lane in range(WARP_LANES):
        if arrived >> lane & 1:
            partners = source_of(warp, op_at(launch, warp["pcs"][lane]), 0, lane)
            ready |= int(partners & warp["live"] & ~arrived == 0) << lane
    return ready


@inline
def _can_meet(launch: Record, warp: Record, op: Record, lane: int, waiter: int) -> bool:
    other = op_at(launch, warp["pcs"][waiter])
    if other["kind"] != op["kind"] or other["variant"] != op["variant"]:
        return False
    if op["kind"] == Exchange.BARRIER_REDUCE:
        return bool(warp["pcs"][waiter] == warp["pc"])
    is_same_barrier = (source_of(warp, other, 1, waiter) ^ source_of(warp, op, 1, lane)) & 0xFF == 0
    return bool(op["kind"] < Exchange.BARRIER or is_same_barrier)


@jit
def exchange(launch: Record, warp: Record, op: Record, ready: int) -> None:
    """A lane that takes no part offers what its register happens to hold."""
    registers, values = items(warp["registers"], INT), launch["values"]
    for lane in range(WARP_LANES):
        own = op_at(launch, warp["pcs"][lane] if ready >> lane & 1 else warp["pc"])
        values[lane] = value_of(warp, own, 1, lane)
    known_partners = result = flag = 0
    for lane in range(WARP_LANES):
        if not ready >> lane & 1:
            continue
        own = op_at(launch, warp["pcs"][lane])
        partners = (source_of(warp, own, 0, lane) & ALL_LANES or ready) & ready | 1 << lane
        if op["kind"] == Exchange.SHUFFLE:
            source, flag = _shuffled_lane(warp, own, lane)
            result = values[source]
        elif partners != known_partners or op["variant"] == Combine.MATCH_ANY:
            known_partners = partners
            result, flag = _combined(launch, op["variant"], partners, lane)
        if op["kind"] == Exchange.COMBINE and op["variant"] == Combine.ELECT:
            flag = int(lane == result)
        registers[int(own["results"][0]) + lane] = result
        registers[int(own["results"][1]) + lane] = flag


@inline
def _shuffled_lane(warp: Record, op: Record, lane: int) -> tuple[int, int]:
    """Return the lane to read, and whether it is the one that was asked for."""
    given, limits = source_of(warp, op, 2, lane) & _LANE_BITS, source_of(warp, op, 3, lane)
    segment_bits = limits >> 8 & _LANE_BITS
    bound = lane & segment_bits | limits & _LANE_BITS & ~segment_bits
    if op["variant"] == Shuffle.UP:
        return (lane - given, 1) if lane - given >= bound else (lane, 0)
    source = lane + given if op["variant"] == Shuffle.DOWN else lane ^ given
    if op["variant"] == Shuffle.INDEX:
        source = lane & segment_bits | given & ~segment_bits
    return (source, 1) if source <= bound else (lane, 0)


@jit
def _combined(launch: Record, how: int, partners: int, lane: int) -> tuple[int, int]:
    values = launch["values"]
    if how == Combine.ELECT:
        return first_lane(partners), 0
    true = equal = 0
    total = int(values[lane])
    for other in range(WARP_LANES):
        if partners >> other & 1:
            true |= (values[other] & 1) << other
            equal |= int(values[other] == values[lane]) << other
            if how >= Combine.ADD and other != lane:
                total = _reduced(how, total, values[other])
    if how <= Combine.UNIFORM:
        all_true = true == partners
        holds = all_true if how == Combine.ALL else true != 0
        return int(equal == partners if how == Combine.UNIFORM else holds), 0
    if how == Combine.MATCH_ALL:
        return (partners, 1) if equal == partners else (0, 0)
    return (true if how == Combine.BALLOT else equal if how == Combine.MATCH_ANY else total), 0


@inline
def _reduced(how: int, left: int, right: int) -> int:
    if how == Combine.ADD:
        return left + right
    if how <= Combine.MAX:
        return min(left, right) if how == Combine.MIN else max(left, right)
    return (
        left & right if how == Combine.AND else left | right if how == Combine.OR else left ^ right
    )
