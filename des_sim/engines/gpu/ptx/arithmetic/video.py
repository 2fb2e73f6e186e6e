"""Instructions on the bytes or halves of a word, for one lane."""

from des_sim.engines.gpu.ptx.arithmetic.comparisons import holds
from des_sim.engines.gpu.ptx.arithmetic.host import shifted_down, wrapped
from des_sim.engines.gpu.ptx.arithmetic.integers import (
    WORD,
    extended,
    limited_count,
    low_ones,
    saturated,
)
from des_sim.engines.gpu.ptx.arithmetic.kinds import Flag, Video
from des_sim.events.jit import Record, inline


@inline
def dot(op: Record, a: int, b: int, c: int) -> int:
    a_type, b_type = int(op["source_dtype"]), int(op["immediate"])
    if op["flags"] & Flag.HIGH:
        b >>= 16
    for index in range(32 // abs(a_type)):
        c += extended(a >> abs(a_type) * index, a_type) * extended(b >> 8 * index, b_type)
    return c


@inline
def _primary(operation: int, a: int, b: int, flags: int) -> int:
    if operation == Video.ADD:
        return a + b
    if operation == Video.SUB:
        return a - b
    if operation == Video.AVRG:
        return a + b + int(a + b >= 0) >> 1
    if operation == Video.ABSDIFF:
        return abs(a - b)
    if operation == Video.MIN:
        return min(a, b)
    if operation == Video.MAX:
        return max(a, b)
    if operation == Video.SHL:
        return extended(a << limited_count(b, flags), -34)  # The width of the intermediate result.
    if operation == Video.SHR:
        return a >> limited_count(b, flags)
    return int(holds(operation, a, b))


@inline
def video(op: Record, a: int, b: int, c: int) -> int:
    dtype, a_type, b_type = int(op["dtype"]), int(op["source_dtype"]), int(op["immediate"])
    flags, width = int(op["flags"]), abs(a_type)
    merged, total, value = 0, c, 0
    for start in range(0, 32, width):
        x, y = extended(a >> start, a_type), extended(b >> start, b_type)
        value = _primary(int(op["variant"]), x, y, flags)
        if flags & Flag.SATURATE:
            value = saturated(value, width if dtype > 0 else -width)
        if flags & Flag.RELU:
            value = max(value, 0)
        merged |= (value & low_ones(width)) << start
        total += value
    if flags & Flag.THEN_MIN:
        return min(value, extended(c, dtype))
    if flags & Flag.THEN_MAX:
        return max(value, extended(c, dtype))
    return total if flags & Flag.THEN_ADD else merged


@inline
def video_multiply_add(op: Record, a: int, b: int, c: int) -> int:
    dtype, flags, shift = int(op["dtype"]), int(op["flags"]), int(op["variant"])
    product = extended(a, int(op["source_dtype"])) * extended(b, int(op["immediate"]))
    total = wrapped(product + extended(c, dtype) + int(flags & Flag.PLUS_ONE != 0))
    total = total >> shift if dtype < 0 else shifted_down(total, shift)
    if not flags & Flag.SATURATE:
        return total
    return WORD if dtype > 0 and total < 0 else saturated(total, dtype)
