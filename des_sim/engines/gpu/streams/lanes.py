"""From the addresses of a warp's lanes to the cache lines that it asks for."""

from des_sim.engines.gpu.line_requests import add_bytes
from des_sim.engines.gpu.spec import WARP_LANES
from des_sim.engines.gpu.streams.words import WINDOW_BYTES
from des_sim.events.jit import Record, inline, jit

_LOCAL_WORD_BYTES = 4
_WIDEST_LOCAL_BYTES = 16


@inline
def count_lanes(mask: int) -> int:
    pairs = mask - (mask >> 1 & 0x55555555)
    nibbles = (pairs & 0x33333333) + (pairs >> 2 & 0x33333333)
    return (nibbles + (nibbles >> 4) & 0x0F0F0F0F) * 0x01010101 >> 24 & 0xFF


@inline
def first_lane(mask: int) -> int:
    return count_lanes((mask & -mask) - 1)


@inline
def first_address(lanes: Record) -> int:
    """Return that of the first active lane, or -1."""
    for lane in range(WARP_LANES):
        if lanes["mask"] >> lane & 1:
            return int(lanes["addresses"][lane])
    return -1


@jit
def add_global(lines: Record, lanes: Record, mask: int, writing: bool) -> int:
    """Add the lanes in `mask` as new requests. Of those that write to one address only the first
    is taken, and the mask of the others is returned.
    """
    first, width_bytes = lines["count"], lanes["width_bytes"]
    start = end = highest = repeats = 0
    for lane in range(WARP_LANES):
        address = lanes["addresses"][lane]
        if not mask >> lane & 1:
            continue
        if writing and address < highest and _repeats(lanes, mask, lane):
            repeats |= 1 << lane
            continue
        if address != end:
            add_bytes(lines, first, start, end, writing)
            start = address
        end = address + width_bytes
        highest = max(highest, end)
    add_bytes(lines, first, start, end, writing)
    return repeats


@inline
def _repeats(lanes: Record, mask: int, lane: int) -> bool:
    for earlier in range(lane):
        if mask >> earlier & 1 and lanes["addresses"][earlier] == lanes["addresses"][lane]:
            return True
    return False


@jit
def add_local(lines: Record, lanes: Record, writing: bool) -> None:
    """Local memory is interleaved: the lanes' copies of one word lie side by side."""
    width_bytes = min(lanes["width_bytes"], _WIDEST_LOCAL_BYTES)
    piece_bytes = min(width_bytes, _LOCAL_WORD_BYTES)
    for piece in range(0, width_bytes, _LOCAL_WORD_BYTES):
        for lane in range(WARP_LANES):
            if lanes["mask"] >> lane & 1:
                offset = lanes["addresses"][lane] + piece & WINDOW_BYTES - 1
                within = min(offset % _LOCAL_WORD_BYTES, _LOCAL_WORD_BYTES - piece_bytes)
                word = offset // _LOCAL_WORD_BYTES * WARP_LANES + lane
                address = word * _LOCAL_WORD_BYTES + within
                add_bytes(lines, 0, address, address + piece_bytes, writing)
