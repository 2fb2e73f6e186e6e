"""Float64 arithmetic that rounds up, down or towards zero, for one lane.

The host gives the nearest result. The sign of its error is then found on copies of the operands
that are scaled to about 1, where nothing can overflow or underflow.
"""

import math

from des_sim.engines.gpu.ptx.arithmetic.floating import directed, sum_error
from des_sim.engines.gpu.ptx.arithmetic.floats import Rounding
from des_sim.engines.gpu.ptx.arithmetic.host import fused, quotient, root
from des_sim.engines.gpu.ptx.arithmetic.kinds import Kind
from des_sim.events.jit import inline

_FAR_APART = 200  # Binades, beyond which only the sign of the smaller term counts.


@inline
def _fused_error(a: float, b: float, c: float, nearest: float) -> float:
    """The error of the scaled sum is that of Boldo and Muller's ErrFma."""
    (a, a_exponent), (b, b_exponent), (c, c_exponent) = math.frexp(a), math.frexp(b), math.frexp(c)
    gap = c_exponent - a_exponent - b_exponent if c != 0 else 0
    scale = a_exponent + b_exponent + max(gap - _FAR_APART, 0)
    c = math.ldexp(c, max(min(gap, _FAR_APART), -_FAR_APART))
    total, product = fused(a, b, c), a * b
    product_error = fused(a, b, -product)
    rest = c + product_error
    error = ((product + rest) - total) + sum_error(product, rest) + sum_error(c, product_error)
    return (total - math.ldexp(nearest, -scale)) + error


@inline
def _quotient_error(a: float, b: float, nearest: float) -> float:
    (a, a_exponent), (b, b_exponent) = math.frexp(a), math.frexp(b)
    return fused(-math.ldexp(nearest, b_exponent - a_exponent), b, a) * b


@inline
def _root_error(a: float, nearest: float) -> float:
    nearest, exponent = math.frexp(nearest)
    return fused(-nearest, nearest, math.ldexp(a, -2 * exponent))


@inline
def directed_f64(kind: int, a: float, b: float, c: float, rounding: int) -> float:
    is_ordinary = a != 0 and math.isfinite(a) and math.isfinite(b) and math.isfinite(c)
    if kind == Kind.FUSED:
        # Where the sum is exactly zero, its sign depends on the rounding.
        nearest = -fused(-a, b, -c) if rounding == Rounding.DOWN else fused(a, b, c)
        error = _fused_error(a, b, c, nearest) if is_ordinary and b != 0 else 0.0
    elif kind == Kind.DIVIDE:
        nearest = quotient(a, b)
        error = _quotient_error(a, b, nearest) if is_ordinary and b != 0 else 0.0
    else:
        nearest = root(a)
        error = _root_error(a, nearest) if is_ordinary else 0.0
    return directed(nearest, error, rounding)
