"""The instructions that go lane by lane."""

import math

from des_sim.engines.gpu.ptx.arithmetic import host
from des_sim.engines.gpu.ptx.arithmetic.doubles import directed_f64
from des_sim.engines.gpu.ptx.arithmetic.floats import flushed, widen
from des_sim.engines.gpu.ptx.arithmetic.host import f64_bits, f64_value, wrapped
from des_sim.engines.gpu.ptx.arithmetic.integers import (
    WORD,
    extended,
    limited_count,
    low_ones,
    ordered,
    saturated,
)
from des_sim.engines.gpu.ptx.arithmetic.kinds import S32, Class, Flag, Kind
from des_sim.engines.gpu.ptx.arithmetic.video import dot, video, video_multiply_add
from des_sim.engines.gpu.spec import WARP_LANES
from des_sim.events.jit import Ints, Record, inline


@inline
def _divided(a: int, b: int, dtype: int, wants_remainder: bool) -> int:
    if b == 0:
        return -1  # The manual leaves this open.
    if dtype > 0:
        whole = host.unsigned_quotient(a, b)
    else:
        whole = host.unsigned_quotient(abs(a), abs(b)) * (-1 if a ^ b < 0 else 1)
    return a - whole * b if wants_remainder else whole


@inline
def _high_product(a: int, b: int, dtype: int) -> int:
    if abs(dtype) < 64:
        return a * b >> abs(dtype)
    high = host.unsigned_high_product(a, b)
    return high if dtype > 0 else high - (b if a < 0 else 0) - (a if b < 0 else 0)


@inline
def _long_add(op: Record, a: int, b: int, c: int, carry: int) -> tuple[int, int]:
    """Return the sum and its carry."""
    dtype, width = int(op["dtype"]), abs(int(op["dtype"]))
    a = ~a if op["flags"] & Flag.INVERT else a
    total = (_high_product(a, b, dtype) if op["flags"] & Flag.HIGH else a * b) + c + carry
    total_order, c_order = ordered(total, width), ordered(c, width)
    return total, int(total_order < c_order or (total_order == c_order and carry == 1))


@inline
def _top_bit(a: int, dtype: int, flags: int) -> int:
    position = 63 - host.leading_zeros(~a if dtype < 0 and a < 0 else a)
    return abs(dtype) - 1 - position if flags & Flag.FROM_TOP and position >= 0 else position


@inline
def _nth_one(bits: int, position: int, offset: int) -> int:
    left = max(abs(offset), 1)
    while 0 <= position < 32:
        left -= bits >> position & 1
        if left == 0:
            return position
        if offset == 0:
            break
        position += 1 if offset > 0 else -1
    return -1


@inline
def _class(bits: int, form: int) -> int:
    value = widen(bits, form)
    if not math.isfinite(value):
        return wrapped(Class.NAN if math.isnan(value) else Class.INFINITE)
    return wrapped(Class.SUBNORMAL if value != 0 and flushed(bits, form) != bits else Class.NORMAL)


@inline
def _on_bits(op: Record, a: int, b: int, c: int, d: int) -> int:
    kind, dtype, flags = op["kind"], int(op["source_dtype"]), int(op["flags"])
    if kind == Kind.COUNT_ONES:
        return host.count_ones(a)
    if kind == Kind.LEADING_ZEROS:
        return host.leading_zeros(a) - (64 - dtype)
    if kind == Kind.FIND_TOP:
        return _top_bit(a, dtype, flags)
    if kind == Kind.FIND_NTH:
        return _nth_one(a, b, extended(c, S32))
    if kind == Kind.REVERSE:
        return host.reversed_bits(a) >> 64 - dtype
    if kind == Kind.INSERT:
        start = c & 0xFF
        return b ^ (a << start ^ b) & low_ones(d & 0xFF) << start if start < dtype else b
    if kind == Kind.EXTEND:
        count = limited_count(b, flags)
        return extended(a, count if dtype > 0 else -count) if count else 0
    return low_ones(limited_count(b, flags)) << limited_count(a, flags)


@inline
def _value(op: Record, a: int, b: int, c: int, d: int) -> int:
    kind, source = op["kind"], int(op["source_dtype"])
    if kind == Kind.DOT:
        return dot(op, a, b, c)
    if kind == Kind.VIDEO:
        return video(op, a, b, c)
    if kind == Kind.VIDEO_MULTIPLY_ADD:
        return video_multiply_add(op, a, b, c)
    if kind == Kind.CLASSIFY:
        return int(_class(a, source) & op["variant"] != 0)
    if kind == Kind.DIRECTED_F64:
        x, y, z = f64_value(a), f64_value(b), f64_value(c)
        return f64_bits(directed_f64(int(op["variant"]), x, y, z, int(op["rounding"])))
    a, b = extended(a, source), extended(b, source)
    if kind <= Kind.REMAINDER:
        return _divided(a, b, source, kind == Kind.REMAINDER)
    if kind == Kind.DISTANCE:
        return c + (b - a if ordered(a, source) < ordered(b, source) else a - b)
    if kind == Kind.PACK_SATURATED:
        element = int(op["immediate"])
        width = abs(element)
        upper, lower = saturated(a, element), saturated(b, element)
        return ((c & WORD) << width | extended(upper, width)) << width | extended(lower, width)
    return _on_bits(op, a, b, c, d)


@inline
def lane_by_lane(op: Record, registers: Ints, mask: int) -> None:
    sources, results, dtype = op["sources"], op["results"], int(op["dtype"])
    for lane in range(WARP_LANES):
        if mask >> lane & 1:
            a, b = int(registers[sources[0] + lane]), int(registers[sources[1] + lane])
            c, d = int(registers[sources[2] + lane]), int(registers[sources[3] + lane])
            if op["kind"] == Kind.LONG_ADD:
                value, carry = _long_add(op, extended(a, dtype), extended(b, dtype), c, d & 1)
                registers[results[1] + lane] = carry
            else:
                value = _value(op, a, b, c, d)
            registers[results[0] + lane] = extended(value, dtype)
