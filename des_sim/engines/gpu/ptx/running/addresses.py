"""Finds each lane's address in the host's memory, or the fault that it is."""

from des_sim.engines.gpu.ptx.running.kinds import (
    LOCAL_BASE,
    SHARED_BASE,
    WINDOW_STEP,
    WINDOWS,
    Space,
)
from des_sim.engines.gpu.ptx.running.state import REGION, Status, encoder_of, note_incident
from des_sim.engines.gpu.spec import WARP_LANES
from des_sim.events.jit import Record, inline, jit
from des_sim.events.span import INT, items

_OFFSET_BITS = (1 << 32) - 1
_RUNNING = int(Status.RUNNING)


@inline
def window_of(space: int) -> int:
    """Return the generic address of a space's address 0."""
    return WINDOWS + (space - Space.SHARED.value) * WINDOW_STEP if space >= Space.SHARED else 0


@inline
def space_of(address: int) -> int:
    window = (address - WINDOWS) // WINDOW_STEP + Space.SHARED.value
    return window if Space.SHARED <= window <= Space.PARAM else Space.GLOBAL.value


@inline
def describe_access(launch: Record, space: int, width_bytes: int, is_write: bool) -> None:
    incident = launch["incident"]
    incident["space"], incident["width_bytes"], incident["is_write"] = space, width_bytes, is_write
    encoder_of(launch)["lanes"]["width_bytes"] = width_bytes


@inline
def work_out_addresses(launch: Record, warp: Record, base: int, offset: int, narrow: bool) -> None:
    """Make the generic addresses of the access described, from the operand `base`."""
    registers, lanes = items(warp["registers"], INT), encoder_of(launch)["lanes"]
    space = launch["incident"]["space"]
    window = window_of(space)
    bits = _OFFSET_BITS if narrow or space >= Space.SHARED else -1
    for lane in range(WARP_LANES):
        lanes["addresses"][lane] = (registers[base + lane] + offset & bits) + window


@jit
def locate(launch: Record, block: Record, warp: Record, mask: int, size_bytes: int) -> int:
    """Fill in `hosts` for so many bytes at those addresses, and return the Status."""
    lanes, region = encoder_of(launch)["lanes"], launch["region"]
    misaligning = launch["incident"]["width_bytes"] - 1
    start, last, host, stride = 0, -1, 0, 0
    for lane in range(WARP_LANES):
        if mask >> lane & 1:
            address = lanes["addresses"][lane]
            if not start <= address <= last:
                _find_region(launch, block, warp, address)
                start, host, stride = region["start"], region["host"], region["lane_stride_bytes"]
                last = start + region["size_bytes"] - size_bytes
                if not start <= address <= last:
                    return _fault(launch, warp, lane, Status.OUT_OF_BOUNDS.value)
            if address & misaligning:
                return _fault(launch, warp, lane, Status.MISALIGNED.value)
            launch["hosts"][lane] = host + (address - start) + lane * stride
    return _RUNNING


@inline
def _fault(launch: Record, warp: Record, lane: int, status: int) -> int:
    note_incident(launch, warp, 1 << lane)
    launch["incident"]["address"] = encoder_of(launch)["lanes"]["addresses"][lane]
    return status


@jit
def _find_region(launch: Record, block: Record, warp: Record, address: int) -> None:
    """Take the only one that could hold the address."""
    space, region = space_of(address), launch["region"]
    if launch["incident"]["space"] not in (Space.GENERIC.value, space):
        _set(region, 0, -1, 0, 0)
    elif space == Space.SHARED:
        _set(region, SHARED_BASE, block["shared"]["length"], block["shared"]["address"], 0)
    elif space == Space.LOCAL:
        each_bytes = warp["local"]["length"] // WARP_LANES
        _set(region, LOCAL_BASE, each_bytes, warp["local"]["address"], each_bytes)
    else:
        regions = items(launch["regions"], REGION)
        low, high = 0, len(regions)
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if regions[middle]["start"] <= address else (low, middle)
        _set(region, regions[low]["start"], regions[low]["size_bytes"], regions[low]["host"], 0)


@inline
def _set(region: Record, start: int, size_bytes: int, host: int, lane_stride_bytes: int) -> None:
    region["start"], region["size_bytes"] = start, size_bytes
    region["host"], region["lane_stride_bytes"] = host, lane_stride_bytes
