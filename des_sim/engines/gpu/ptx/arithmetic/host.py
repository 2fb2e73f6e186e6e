"""Single instructions of the host, each with a twin in Python that gives the same value.

Python's integers never wrap, and its floats raise where IEEE 754 gives an infinity or a NaN.
"""

import functools
import math
import struct
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

from des_sim.events.jit import F

INT, FLOAT = types.int64, types.float64
_I32, _I64, _F32, _F64 = ir.IntType(32), ir.IntType(64), ir.FloatType(), ir.DoubleType()


def compiled_as(signature: Any, emit: Callable[..., Any]) -> Callable[[F], F]:
    """In jitted code, a call becomes what `emit(builder, *arguments)` builds."""

    def register(twin: F) -> F:
        typer = functools.wraps(twin)(lambda *_: signature)  # numba reads its parameters.
        type_callable(twin)(lambda _: typer)
        lower_builtin(twin, *signature.args)(lambda _, builder, __, args: emit(builder, *args))
        return twin

    return register


def call(builder: Any, name: str, *arguments: Any) -> Any:
    """Call an intrinsic of LLVM's whose result has the type of its first argument."""
    kind = ir.FunctionType(arguments[0].type, [each.type for each in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


@compiled_as(INT(INT), lambda _, value: value)
def wrapped(value: int) -> int:
    """Return the low 64 bits as a signed number. An enum or a literal becomes a plain one."""
    return (int(value) + 2**63) % 2**64 - 2**63


@compiled_as(INT(INT), lambda b, value: call(b, "llvm.ctpop.i64", value))
def count_ones(value: int) -> int:
    return (int(value) % 2**64).bit_count()


def _bit_length(builder: Any, value: Any) -> Any:
    return builder.sub(_I64(64), call(builder, "llvm.ctlz.i64", value, cgutils.false_bit))


@compiled_as(INT(INT), _bit_length)
def bit_length(value: int) -> int:
    """A negative number has 64."""
    return (int(value) % 2**64).bit_length()


@compiled_as(INT(INT, INT), lambda b, value, count: b.lshr(value, count))
def shifted_down(value: int, count: int) -> int:
    """Shift zeros in, by less than 64."""
    return wrapped(int(value) % 2**64 >> int(count))


def _high_product(builder: Any, a: Any, b: Any) -> Any:
    wide = ir.IntType(128)
    product = builder.mul(builder.zext(a, wide), builder.zext(b, wide))
    return builder.trunc(builder.lshr(product, wide(64)), _I64)


@compiled_as(INT(INT, INT), _high_product)
def unsigned_high_product(a: int, b: int) -> int:
    return wrapped((int(a) % 2**64) * (int(b) % 2**64) >> 64)


@compiled_as(INT(INT, INT), lambda builder, a, b: builder.udiv(a, b))
def unsigned_quotient(a: int, b: int) -> int:
    return wrapped((int(a) % 2**64) // (int(b) % 2**64))


@compiled_as(FLOAT(INT), lambda b, bits: b.bitcast(bits, _F64))
def f64_value(bits: int) -> float:
    value: float = struct.unpack("<d", struct.pack("<q", wrapped(bits)))[0]
    return value


@compiled_as(INT(FLOAT), lambda b, value: b.bitcast(value, _I64))
def f64_bits(value: float) -> int:
    bits: int = struct.unpack("<q", struct.pack("<d", value))[0]
    return bits


@compiled_as(FLOAT(INT), lambda b, bits: b.fpext(b.bitcast(b.trunc(bits, _I32), _F32), _F64))
def f32_value(bits: int) -> float:
    value: float = struct.unpack("<f", struct.pack("<I", int(bits) % 2**32))[0]
    return value


@compiled_as(FLOAT(FLOAT, FLOAT), lambda builder, a, b: builder.fdiv(a, b))
def quotient(a: float, b: float) -> float:
    with np.errstate(all="ignore"):
        return float(np.float64(a) / b)


@compiled_as(FLOAT(FLOAT), lambda b, value: call(b, "llvm.sqrt.f64", value))
def root(value: float) -> float:
    with np.errstate(all="ignore"):
        return float(np.sqrt(value))


@compiled_as(FLOAT(FLOAT, FLOAT, FLOAT), lambda b, *abc: call(b, "llvm.fma.f64", *abc))
def fused(a: float, b: float, c: float) -> float:
    """Return a * b + c, rounded once."""
    if not (math.isfinite(a) and math.isfinite(b)) or a == 0 or b == 0:
        return a * b + c
    if not math.isfinite(c):
        return c + c
    exact = Fraction(a) * Fraction(b) + Fraction(c)
    try:
        return float(exact)
    except OverflowError:
        return math.inf if exact > 0 else -math.inf
