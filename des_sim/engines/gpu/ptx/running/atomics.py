"""Atomic updates, and mbarriers, which are words of memory too. Lanes go in order."""

from des_sim.engines.gpu.ptx.arithmetic import floats
from des_sim.engines.gpu.ptx.running.addresses import space_of
from des_sim.engines.gpu.ptx.running.host_memory import peek, poke
from des_sim.engines.gpu.ptx.running.kinds import PAIRED, SIGNED, Space, Update
from des_sim.engines.gpu.ptx.running.numbers import extended, is_less
from des_sim.engines.gpu.ptx.running.state import encoder_of
from des_sim.engines.gpu.spec import WARP_LANES
from des_sim.events.jit import Record, inline, jit
from des_sim.events.span import INT, items

# An mbarrier has the arrivals that are pending, those that a phase expects, and its phase.
MBARRIER_COUNT_BITS = 20
_COUNT_MASK = (1 << MBARRIER_COUNT_BITS) - 1
_PHASE_SHIFT = 2 * MBARRIER_COUNT_BITS


@jit
def update_lanes(launch: Record, warp: Record, op: Record, mask: int) -> None:
    registers, size_bytes, update = items(warp["registers"], INT), op["dtype"], op["rounding"]
    for lane in range(WARP_LANES):
        if not mask >> lane & 1:
            continue
        is_global = space_of(encoder_of(launch)["lanes"]["addresses"][lane]) == Space.GLOBAL
        for element in range(op["result_count"]):
            host = launch["hosts"][lane] + element * size_bytes
            old = result = peek(host, size_bytes)
            given = registers[int(op["sources"][1 + element]) + lane]
            if update >= Update.TEST_PHASE:
                phase = given >> _PHASE_SHIFT if update == Update.TEST_PHASE else given
                new, result = old, (old >> _PHASE_SHIFT ^ phase) & 1
            elif update >= Update.INIT:
                new = _mbarrier_after(update, old, given & _COUNT_MASK)
            elif update == Update.ADD_FLOATS:
                new = _sum(op, old, extended(given, 8 * size_bytes, False), is_global)
            else:
                new = _updated(op, old, given, registers[int(op["sources"][2]) + lane])
            poke(host, size_bytes, new)
            registers[int(op["results"][element]) + lane] = result


@inline
def redone(op: Record, old: int, given: int, is_global: bool) -> int:
    """Return what an update with one operand leaves in memory."""
    if op["rounding"] == Update.ADD_FLOATS:
        return _sum(op, old, extended(given, 8 * op["dtype"], False), is_global)
    return _updated(op, old, given, 0)


@inline
def _updated(op: Record, old: int, given: int, second: int) -> int:
    update, bits = op["rounding"], 8 * op["dtype"]
    given = extended(given, bits, False)
    if update == Update.ADD:
        return old + given
    if update == Update.INCREMENT:
        return 0 if old >= given else old + 1
    if update == Update.DECREMENT:
        return given if old == 0 or old > given else old - 1
    if update <= Update.MAX:
        is_smaller = is_less(given, old, bits, op["flags"] & SIGNED != 0)
        return given if is_smaller == (update == Update.MIN) else old
    if update <= Update.OR:
        return old & given if update == Update.AND else old | given
    if update <= Update.EXCHANGE:
        return old ^ given if update == Update.XOR else given
    return second if old == given else old


@inline
def _sum(op: Record, old: int, given: int, is_global: bool) -> int:
    """Only global memory's fp32 adder flushes subnormals."""
    kind = op["source_dtype"]
    if op["flags"] & PAIRED:
        low = floats.add(old & 0xFFFF, given & 0xFFFF, kind, False)
        return low | floats.add(old >> 16, given >> 16, kind, False) << 16
    return floats.add(old, given, kind, is_global and kind == floats.Format.F32)


@inline
def _mbarrier_after(update: int, old: int, count: int) -> int:
    if update == Update.INIT:
        return count << MBARRIER_COUNT_BITS | count
    pending, expected = (old & _COUNT_MASK) - count, old >> MBARRIER_COUNT_BITS & _COUNT_MASK
    phase = old >> _PHASE_SHIFT & 1
    if update == Update.ARRIVE_AND_DROP:
        expected = max(expected - count, 0)
    if pending <= 0:
        pending, phase = expected, 1 - phase
    return phase << _PHASE_SHIFT | expected << MBARRIER_COUNT_BITS | pending
