"""Which lanes of a warp run. Each has its own pc, and those with the lowest go first."""

from des_sim.engines.gpu.ptx.running.state import NO_PC, REMEMBERED_POLLS, encoder_of
from des_sim.engines.gpu.spec import WARP_LANES
from des_sim.events.jit import Record, inline, jit
from des_sim.events.span import INT, items

# A loop that reads the same for so long is more likely a finite one, and then gives way less often.
_EAGER_POLLS, _PATIENT_POLLS = 16, 256
_HASH_BITS = (1 << 52) - 1


@inline
def place_lanes(warp: Record, mask: int, pc: int) -> None:
    for lane in range(WARP_LANES):
        if mask >> lane & 1:
            warp["pcs"][lane] = pc


@jit
def choose_lanes(warp: Record) -> None:
    """Call it once every lane has been placed."""
    able = warp["live"] & ~warp["meeting"] & ~warp["deferred"]
    lowest, next_lowest, active = NO_PC, NO_PC, 0
    for lane in range(WARP_LANES):
        if able >> lane & 1:
            pc = warp["pcs"][lane]
            if pc < lowest:
                lowest, next_lowest, active = pc, lowest, 0
            elif pc > lowest:
                next_lowest = min(next_lowest, pc)
            active |= int(pc == lowest) << lane
    warp["pc"], warp["rejoin_pc"], warp["active"] = lowest, next_lowest, active


@inline
def go_to(warp: Record, pc: int) -> None:
    """Move all the active lanes."""
    warp["pc"] = pc
    if pc >= warp["rejoin_pc"]:
        place_lanes(warp, warp["active"], pc)
        choose_lanes(warp)


@inline
def branch(warp: Record, taken: int, target: int) -> None:
    if taken in (0, warp["active"]):
        go_to(warp, target if taken else warp["pc"] + 1)
    else:
        place_lanes(warp, warp["active"], warp["pc"] + 1)
        place_lanes(warp, taken, target)
        choose_lanes(warp)


@jit
def go_on_after_poll(launch: Record, warp: Record, op: Record, mask: int) -> None:
    """Lanes that see just what they saw last time are spinning, and let others run."""
    registers, addresses = items(warp["registers"], INT), encoder_of(launch)["lanes"]["addresses"]
    seen = mask ^ warp["pc"] << 32
    for lane in range(WARP_LANES):
        if mask >> lane & 1:
            seen = _mixed(seen, addresses[lane])
            for element in range(op["result_count"]):
                seen = _mixed(seen, registers[int(op["results"][element]) + lane])
    place = warp["pc"] % REMEMBERED_POLLS
    is_new, warp["polls"][place] = seen != warp["polls"][place], seen
    launch["progress"] += is_new
    repeats = warp["repeated_polls"] = 0 if is_new else warp["repeated_polls"] + 1
    if is_new or (repeats > _EAGER_POLLS and repeats % _PATIENT_POLLS):
        go_to(warp, warp["pc"] + 1)
    else:
        place_lanes(warp, warp["active"], warp["pc"] + 1)
        warp["deferred"] |= warp["active"]
        choose_lanes(warp)


@inline
def _mixed(seen: int, value: int) -> int:
    return int((seen ^ seen >> 29) * 1021 + ((value ^ value >> 40) & _HASH_BITS) & _HASH_BITS)
