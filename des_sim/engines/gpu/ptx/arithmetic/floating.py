"""Instructions on floats, for all lanes at once: widen to float64, compute, and round back.

A quotient or a root of narrower floats is never so near a boundary that rounding it twice matters.
A sum can be, so what it loses is kept in its last bit.
"""

import math

from des_sim.engines.gpu.ptx.arithmetic import host
from des_sim.engines.gpu.ptx.arithmetic.floats import (
    F64_SIGN,
    LARGEST,
    SIGN_POSITION,
    TF32_UNUSED_BITS,
    Format,
    Rounding,
    flushed,
    narrow,
    widen,
)
from des_sim.engines.gpu.ptx.arithmetic.host import (
    as_float,
    f64_bits,
    f64_value,
    magnitude,
    quotient,
    where,
    wrapped,
)
from des_sim.engines.gpu.ptx.arithmetic.integers import WORD, extended, highest, shifted_right
from des_sim.engines.gpu.ptx.arithmetic.kinds import U64, Flag, Function, Kind
from des_sim.engines.gpu.ptx.arithmetic.lanes import load, store
from des_sim.events.jit import Ints, Record, inline

_HIGH_WORD_NAN = 0x7FFFFFFF << 32


@inline
def source_value(op: Record, bits: int) -> float:
    form = int(op["source_dtype"])
    if op["flags"] & Flag.FLUSH_SOURCES:
        bits = flushed(bits, form)
    return widen(bits & ~WORD if op["flags"] & Flag.HIGH else bits, form)


@inline
def sum_error(a: float, b: float) -> float:
    """Return what a + b loses to rounding (Knuth's two-sum)."""
    total = a + b
    b_part = total - a
    return (a - (total - b_part)) + (b - b_part)


@inline
def directed(nearest: float, error: float, rounding: int) -> float:
    """Round nearest + error to a float64. Only the sign of the error counts."""
    bits = f64_bits(nearest)
    is_outwards = where(bits < 0, rounding == Rounding.DOWN, rounding == Rounding.UP)
    excess = where(bits < 0, 0.0 - error, error)
    step = where(is_outwards, where(excess > 0, 1, 0), where(excess < 0, -1, 0))
    return f64_value(bits + step)


@inline
def _sum(a: float, b: float, form: int, rounding: int) -> float:
    """Return a float64 that rounds into the format as the exact sum does."""
    total = (a * -1.0 - b) * -1.0 if rounding == Rounding.DOWN else a + b  # For a zero's sign.
    if form == Format.F64 and rounding == Rounding.NEAREST:
        return total
    error = sum_error(a, b)
    total = directed(total, error, rounding if form == Format.F64 else wrapped(Rounding.ZERO))
    if form == Format.F64:
        return total
    return f64_value(f64_bits(total) | where(magnitude(error) > 0, 1, 0))


@inline
def _extreme(a: float, b: float, flags: int) -> float:
    if flags & Flag.GREATEST:
        best = where(a == b, f64_value(f64_bits(a) & f64_bits(b)), where(a > b, a, b))
    else:
        best = where(a == b, f64_value(f64_bits(a) | f64_bits(b)), where(a < b, a, b))
    return where(a != a if flags & Flag.KEEP_NAN else b != b, a, best)


@inline
def _extreme_of_three(a: float, b: float, c: float, flags: int) -> float:
    sign = (f64_bits(a) ^ f64_bits(b)) & (F64_SIGN if flags & Flag.XOR_SIGN else 0)
    if flags & Flag.MAGNITUDES:
        a, b, c = magnitude(a), magnitude(b), magnitude(c)
    return f64_value(f64_bits(_extreme(_extreme(a, b, flags), c, flags)) | sign)


@inline
def _function(function: int, a: float) -> float:
    if function == Function.EX2:
        return host.exp2(a)
    if function == Function.LG2:
        return host.log2(a)
    if function == Function.SIN:
        return host.sine(a)
    if function == Function.COS:
        return host.cosine(a)
    if function == Function.TANH:
        return host.tanh(a)
    return quotient(1.0, host.root(a))


@inline
def _whole(value: float, rounding: int) -> float:
    if rounding == Rounding.NEAREST:
        return host.nearest_whole(value)
    if rounding == Rounding.ZERO:
        return host.truncated(value)
    return host.floor(value) if rounding == Rounding.DOWN else host.ceiling(value)


@inline
def _integer(whole: float, dtype: int, form: int) -> int:
    """Saturate. A NaN gives 0, but the top bit alone where either type has 64 bits."""
    limit = float(highest(dtype)) + 1 if dtype != U64 else 2.0**64
    lowest = -limit if dtype < 0 else 0.0
    inside = where(whole > lowest, where(whole < limit, whole, 0.0), lowest)
    result = host.as_integer(where(inside >= 2.0**63, inside - 2.0**64, inside))
    result = where(whole >= limit, -1 if dtype == U64 else highest(dtype), result)
    is_wide = form == Format.F64 or abs(dtype) == 64
    for_nan = extended(wrapped(1 << abs(dtype) - 1), dtype) if is_wide else 0
    return where(whole != whole, for_nan, result)


@inline
def _result_bits(op: Record, value: float) -> int:
    form, flags = int(op["dtype"]), int(op["flags"])
    if flags & Flag.SATURATE:
        value = where(value > 0, where(value < 1, value, 1.0), 0.0)
    if flags & Flag.RELU:
        value = where(value <= 0, 0.0, value)
    if flags & Flag.FINITE:
        unused_bits = TF32_UNUSED_BITS if form == Format.TF32 else 0
        largest = widen(int(LARGEST[form]) << unused_bits, form)
        value = where(value > largest, largest, where(value < -largest, -largest, value))
    bits = narrow(value, form, int(op["rounding"]))
    if flags & Flag.HIGH:
        bits = where(value != value, _HIGH_WORD_NAN, bits + (1 << 31) & ~WORD)
    return flushed(bits, form) if flags & Flag.FLUSH_RESULT else bits


@inline
def _element(op: Record, a_bits: int, b_bits: int, c_bits: int) -> int:
    kind, dtype, source = op["kind"], int(op["dtype"]), int(op["source_dtype"])
    flags, rounding = int(op["flags"]), int(op["rounding"])
    if kind == Kind.FROM_INTEGER:
        high = as_float(shifted_right(a_bits, a_bits & 0 | 32, source)) * 2.0**32
        low = as_float(extended(a_bits, source) & WORD)
        return _result_bits(op, _sum(high, low, dtype, rounding))
    value = a = source_value(op, a_bits)
    if kind == Kind.FUSED:
        b, c = source_value(op, b_bits), source_value(op, c_bits)
        value = host.fused(a, b, c) if dtype == Format.F64 else _sum(a * b, c, dtype, rounding)
    elif kind == Kind.DIVIDE:
        b = source_value(op, b_bits)
        if flags & Flag.APPROXIMATE:  # It multiplies by 1 / b, which it flushes to zero.
            b = where(magnitude(b) > 2.0**126, b * math.inf, b)
        value = quotient(a, b)
    elif kind == Kind.FLOAT_EXTREME:
        value = _extreme_of_three(a, source_value(op, b_bits), source_value(op, c_bits), flags)
    elif kind == Kind.ROOT:
        value = host.root(a)
    elif kind == Kind.FUNCTION:
        value = _function(int(op["variant"]), a)
    elif kind != Kind.CONVERT:
        value = _whole(a, rounding)
        if kind == Kind.TO_INTEGER:
            return _integer(value, dtype, source)
    return _result_bits(op, value)


@inline
def compute(op: Record, registers: Ints, mask: int) -> None:
    sources = op["sources"]
    result = load(registers, sources[0]) & 0
    for index in range(2 if op["flags"] & Flag.PAIR else 1):
        start = index * op["immediate"]
        bits = _element(
            op,
            load(registers, sources[3 * index]) >> start,
            load(registers, sources[3 * index + 1]) >> start,
            load(registers, sources[3 * index + 2]) >> start,
        )
        result = result | (bits << SIGN_POSITION[op["dtype"]] + 1 if index else bits)
    store(registers, op["results"][0], result, mask)
