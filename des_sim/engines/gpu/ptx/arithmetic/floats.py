"""Floating-point formats as bits, and rounding into them. A float64 holds any of their values."""

import enum
import math

import numpy as np

from des_sim.engines.gpu.ptx.arithmetic.host import (
    f32_bits,
    f32_value,
    f64_bits,
    f64_value,
    greatest,
    least,
    magnitude,
    where,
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
SIGN_POSITION = np.array([15, 15, 31, 63, 18, 7, 7])
BIAS = (1 << SIGN_POSITION - FRACTION_BITS - 1) - 1
# The bits of the largest number. The next code is infinity, or NaN where there is none.
LARGEST = (2 * BIAS + 1 << FRACTION_BITS) - 1
LARGEST[Format.E4M3] = 0x7E

TF32_UNUSED_BITS = 13
F64_FRACTION_BITS, F64_BIAS = 52, 1023
F64_SIGN, F64_ONE_BINADE = -(1 << 63), 1 << F64_FRACTION_BITS


@inline
def flushed(bits: int, form: int) -> int:
    """Replace a subnormal number by the zero of its sign."""
    sign = wrapped(1 << int(SIGN_POSITION[form]))
    exponent = wrapped(sign - (1 << int(FRACTION_BITS[form])))
    return where(bits & exponent == 0, bits & sign, bits)


@jit
def _widen(bits: int, form: int) -> float:
    if form == Format.F32:
        return f32_value(bits)
    if form == Format.F64:
        return f64_value(bits)
    if form == Format.TF32:
        bits = bits >> TF32_UNUSED_BITS
    places, sign = int(FRACTION_BITS[form]), int(SIGN_POSITION[form])
    code = bits & (1 << sign) - 1
    offset = F64_BIAS - int(BIAS[form]) << F64_FRACTION_BITS
    wide = (code << F64_FRACTION_BITS - places) + offset
    subnormal = f64_value(wide + F64_ONE_BINADE) - f64_value(offset + F64_ONE_BINADE)
    size = where(code >> places == 0, subnormal, f64_value(wide))
    special = where(code & (1 << places) - 1 == 0, math.inf, math.nan)
    size = where(code > int(LARGEST[form]), special, size)
    return f64_value(f64_bits(size) | wrapped(bits >> sign << 63))


@jit
def _narrow(value: float, form: int, rounding: int) -> int:
    if form == Format.F64:
        return f64_bits(value)
    places, sign = int(FRACTION_BITS[form]), int(SIGN_POSITION[form])
    if form == Format.F32 and rounding == Rounding.NEAREST:
        return where(value != value, (1 << sign) - 1, f32_bits(value))
    bits, is_negative = f64_bits(magnitude(value)), f64_bits(value) < 0
    stored = greatest(bits >> F64_FRACTION_BITS, 1)
    size = bits - (stored - 1 << F64_FRACTION_BITS)
    exponent = stored - (F64_BIAS - int(BIAS[form]))
    lost_bits = least(greatest(1 - exponent, 0) + (F64_FRACTION_BITS - places), 62)
    almost_one, largest = (1 << lost_bits) - 1, int(LARGEST[form])
    if rounding == Rounding.NEAREST:
        push = (almost_one >> 1) + (size >> lost_bits & 1)
    elif rounding == Rounding.AWAY:
        push = (almost_one >> 1) + 1
    else:
        is_outwards = where(is_negative, rounding == Rounding.DOWN, rounding == Rounding.UP)
        push = where(is_outwards, almost_one, 0)
    code = (greatest(exponent - 1, 0) << places) + (size + push >> lost_bits)  # It may carry.
    stays_finite = (push == 0) & (magnitude(value) < math.inf)
    code = least(code, where(stays_finite, largest, largest + 1))
    code = where(value != value, (1 << sign) - 1, code | where(is_negative, 1 << sign, 0))
    return code << TF32_UNUSED_BITS if form == Format.TF32 else code


# These pass plain integers on, since numba compiles a function anew for each enum and literal.


@inline
def widen(bits: int, form: int) -> float:
    """Return the value of the low bits."""
    return _widen(wrapped(bits), wrapped(form))


@inline
def narrow(value: float, form: int, rounding: int) -> int:
    """Return the bits. A NaN becomes the canonical one, except in an F64."""
    return _narrow(value, wrapped(form), wrapped(rounding))


@inline
def add(a_bits: int, b_bits: int, form: int, flush: bool) -> int:
    """Add to nearest. Rounding twice is harmless: a float64 has over twice the others' bits."""
    a, b, form = wrapped(a_bits), wrapped(b_bits), wrapped(form)
    if flush:
        a, b = flushed(a, form), flushed(b, form)
    bits = narrow(widen(a, form) + widen(b, form), form, Rounding.NEAREST)
    return flushed(bits, form) if flush else bits
