"""Floating-point formats as bits, and rounding into them. A float64 holds any of their values."""

import enum
import math

import numpy as np

from des_sim.engines.gpu.ptx.arithmetic.host import (
    bit_length,
    f32_value,
    f64_bits,
    f64_value,
    wrapped,
)
from des_sim.events.jit import inline, jit


class Format(enum.IntEnum):
    F16 = 0
    BF16 = 1
    F32 = 2
    F64 = 3
    TF32 = 4  # Lies in its register as an F32 does. The low 13 bits are ignored.
    E4M3 = 5  # Has no infinity, and overflows to NaN.
    E5M2 = 6


class Rounding(enum.IntEnum):
    NEAREST = 0  # Ties go to even.
    ZERO = 1
    DOWN = 2
    UP = 3
    AWAY = 4  # To nearest, and ties away from zero.


# For each Format.
FRACTION_BITS = np.array([10, 7, 23, 52, 10, 3, 2])
EXPONENT_BITS = np.array([5, 8, 8, 11, 8, 4, 5])

TF32_UNUSED_BITS = 13
F64_FRACTION_BITS, F64_BIAS = 52, 1023
F64_QUIET = 1 << F64_FRACTION_BITS - 1
_GUARD_BITS = 3  # Below a float64's last place, so that one unit there is never a tie.


@inline
def fraction_bits(form: int) -> int:
    return int(FRACTION_BITS[wrapped(form)])


@inline
def sign_position(form: int) -> int:
    return fraction_bits(form) + int(EXPONENT_BITS[wrapped(form)])


@inline
def bias(form: int) -> int:
    return (1 << int(EXPONENT_BITS[wrapped(form)]) - 1) - 1


@inline
def largest_finite(form: int) -> int:
    """Return its bits. The next code is infinity, or NaN where there is none."""
    ones = wrapped((1 << sign_position(form)) - 1)
    return ones - 1 if form == Format.E4M3 else ones - (1 << fraction_bits(form))


@inline
def power_of_two(exponent: int) -> float:
    """For a normal float64 only."""
    return f64_value(exponent + F64_BIAS << F64_FRACTION_BITS)


@inline
def flushed(bits: int, form: int) -> int:
    """Replace a subnormal number by the zero of its sign."""
    bits, sign = wrapped(bits), wrapped(1 << sign_position(form))
    return bits & sign if (bits & wrapped(sign - 1)) >> fraction_bits(form) == 0 else bits


@jit
def _widen(bits: int, form: int) -> float:
    if form == Format.F64:
        return f64_value(bits)
    if form == Format.F32:
        return f32_value(bits)
    if form == Format.TF32:
        return f32_value(bits >> TF32_UNUSED_BITS << TF32_UNUSED_BITS)
    if form == Format.BF16:
        return f32_value((bits & 0xFFFF) << 16)
    places, sign = fraction_bits(form), sign_position(form)
    code = bits & (1 << sign) - 1
    if code > largest_finite(form):
        size = math.nan if code & (1 << places) - 1 else math.inf
    else:
        exponent = max(code >> places, 1)
        size = (code - (exponent - 1 << places)) * power_of_two(exponent - bias(form) - places)
    return -size if bits >> sign & 1 else size


@inline
def rounded_shift(size: int, count: int, is_negative: bool, rounding: int) -> int:
    """Return size / 2**count as a whole number. `size` is below 2**61 and `count` positive."""
    count = min(count, 62)
    almost_one = (1 << count) - 1
    if rounding == Rounding.NEAREST:
        size += (almost_one >> 1) + (size >> count & 1)
    elif rounding == Rounding.AWAY:
        size += (almost_one >> 1) + 1
    elif rounding == (Rounding.DOWN if is_negative else Rounding.UP):
        size += almost_one
    return size >> count


@inline
def _finite_code(value: float, tail: float, scale: int, form: int, rounding: int) -> int:
    """Return the bits without the sign, for a value other than zero."""
    bits = f64_bits(abs(value))
    stored = max(bits >> F64_FRACTION_BITS, 1)
    size = bits - (stored - 1 << F64_FRACTION_BITS) << _GUARD_BITS
    if tail != 0:
        size += 1 if (tail > 0) == (value > 0) else -1
    unit = stored - F64_BIAS - F64_FRACTION_BITS - _GUARD_BITS + scale  # Of size, as an exponent.
    exponent = max(unit + bit_length(size) - 1, 1 - bias(form))
    largest, places = largest_finite(form), fraction_bits(form)
    if exponent + bias(form) <= largest >> places:
        whole = rounded_shift(size, exponent - places - unit, value < 0, rounding)
        code = (exponent + bias(form) - 1 << places) + whole  # A carry raises the exponent.
        if code <= largest:
            return code
    inwards = Rounding.UP if value < 0 else Rounding.DOWN
    return largest if rounding == Rounding.ZERO or rounding == inwards else largest + 1


@jit
def narrow_exact(value: float, tail: float, scale: int, form: int, rounding: int) -> int:
    """Return the bits of (value + tail) * 2**scale, of which `value` is the nearest float64.

    Only the sign of `tail` counts. A NaN becomes the canonical one, except in an F64.
    """
    sign = sign_position(form)
    if math.isnan(value):
        bits = f64_bits(value) | F64_QUIET if form == Format.F64 else (1 << sign) - 1
    else:
        bits = wrapped((f64_bits(value) >> 63 & 1) << sign)
        if math.isinf(value):
            bits |= largest_finite(form) + 1
        elif value != 0:
            bits |= _finite_code(value, tail, scale, form, rounding)
    return bits << TF32_UNUSED_BITS if form == Format.TF32 else bits


# These pass plain integers on, since numba compiles a function anew for each enum and literal.


@inline
def widen(bits: int, form: int) -> float:
    """Return the value of the low bits."""
    return _widen(wrapped(bits), wrapped(form))


@inline
def narrow(value: float, form: int, rounding: int) -> int:
    return narrow_exact(value, 0.0, wrapped(0), wrapped(form), wrapped(rounding))


@inline
def add(a_bits: int, b_bits: int, form: int, flush: bool) -> int:
    """Add to nearest. Rounding twice is harmless: a float64 has over twice the others' bits."""
    if flush:
        a_bits, b_bits = flushed(a_bits, form), flushed(b_bits, form)
    bits = narrow(widen(a_bits, form) + widen(b_bits, form), form, Rounding.NEAREST)
    return flushed(bits, form) if flush else bits
