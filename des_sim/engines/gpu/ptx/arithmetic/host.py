"""Single instructions of the host, for one value or for all lanes, each with a twin in Python.

The twins are needed because Python's integers never wrap, and because its floats raise where
IEEE 754 gives an infinity or a NaN.
"""

import functools
import math
import struct
from collections.abc import Callable
from fractions import Fraction
from typing import Any, TypeVar, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

from des_sim.engines.gpu.ptx.arithmetic.lanes import BOOL, FLOAT, INT, Lanes, element_of, has_lanes
from des_sim.events.jit import F

T = TypeVar("T")
Emit = Callable[..., Any]  # Takes a builder and the arguments.

_EITHER = types.Any  # Integers or floats, as given.
_I32, _I64, _F32, _F64 = ir.IntType(32), ir.IntType(64), ir.FloatType(), ir.DoubleType()


def _compiled_as(result: Any, parameters: tuple[Any, ...], emit: Emit) -> Callable[[F], F]:
    def register(twin: F) -> F:
        @functools.wraps(twin)
        def function(*arguments: Any) -> Any:
            if not any(isinstance(each, np.ndarray) for each in arguments):
                return twin(*arguments)
            columns = (each.tolist() for each in np.broadcast_arrays(*arguments))
            return np.array(list(map(twin, *columns)))

        @functools.wraps(twin)  # numba reads its parameters.
        def typer(*given: Any) -> Any:
            pairs = zip(given, parameters, strict=True)
            either = element_of(*(kind for kind, wanted in pairs if wanted is _EITHER))
            kinds = [either if kind is _EITHER else kind for kind in (result, *parameters)]
            returned, *taken = map(Lanes, kinds) if has_lanes(*given) else kinds
            return returned(*taken)

        type_callable(function)(lambda _: typer)
        lower_builtin(function, types.VarArg(types.Any))(lambda _, b, __, args: emit(b, *args))
        return cast("F", function)

    return register


def _like(value: Any, element: Any) -> Any:
    """Return `element`, or a vector of it if `value` is one."""
    is_vector = isinstance(value.type, ir.VectorType)
    return ir.VectorType(element, value.type.count) if is_vector else element


def _intrinsic(name: str, *constants: Any) -> Emit:
    """For one of LLVM's whose result has the type of its first argument."""

    def emit(builder: Any, *arguments: Any) -> Any:
        first, arguments = arguments[0].type, (*arguments, *constants)
        count = f"v{first.count}" if isinstance(first, ir.VectorType) else ""
        full_name = f"llvm.{name}.{count}{getattr(first, 'element', first).intrinsic_name}"
        kind = ir.FunctionType(first, [each.type for each in arguments])
        function = cgutils.get_or_insert_function(builder.module, kind, full_name)
        return builder.call(function, arguments)

    return emit


def _casts(*steps: tuple[str, Any]) -> Emit:
    def emit(builder: Any, value: Any) -> Any:
        for method, element in steps:
            value = getattr(builder, method)(value, _like(value, element))
        return value

    return emit


@_compiled_as(_EITHER, (BOOL, _EITHER, _EITHER), ir.IRBuilder.select)
def where(condition: bool, if_so: T, otherwise: T) -> T:
    return if_so if condition else otherwise


@_compiled_as(INT, (INT,), _casts())
def wrapped(value: int) -> int:
    """Return the low 64 bits as a signed number. An enum or a literal becomes a plain one."""
    return (int(value) + 2**63) % 2**64 - 2**63


@_compiled_as(INT, (INT, INT), _intrinsic("smin"))
def least(a: int, b: int) -> int:
    return min(a, b)


@_compiled_as(INT, (INT, INT), _intrinsic("smax"))
def greatest(a: int, b: int) -> int:
    return max(a, b)


@_compiled_as(INT, (INT,), _intrinsic("ctpop"))
def count_ones(value: int) -> int:
    return (int(value) % 2**64).bit_count()


@_compiled_as(INT, (INT,), _intrinsic("ctlz", cgutils.false_bit))
def leading_zeros(value: int) -> int:
    return 64 - (int(value) % 2**64).bit_length()


@_compiled_as(INT, (INT,), _intrinsic("bitreverse"))
def reversed_bits(value: int) -> int:
    return wrapped(int(f"{int(value) % 2**64:064b}"[::-1], 2))


@_compiled_as(INT, (INT, INT), ir.IRBuilder.lshr)
def shifted_down(value: int, count: int) -> int:
    """Shift zeros in, by less than 64."""
    return wrapped(int(value) % 2**64 >> int(count))


def _high_product(builder: Any, a: Any, b: Any) -> Any:
    wide = _like(a, ir.IntType(128))
    product = builder.mul(builder.zext(a, wide), builder.zext(b, wide))
    return builder.trunc(builder.lshr(product, wide(64)), a.type)


@_compiled_as(INT, (INT, INT), _high_product)
def unsigned_high_product(a: int, b: int) -> int:
    return wrapped((int(a) % 2**64) * (int(b) % 2**64) >> 64)


@_compiled_as(INT, (INT, INT), ir.IRBuilder.udiv)
def unsigned_quotient(a: int, b: int) -> int:
    return wrapped((int(a) % 2**64) // (int(b) % 2**64))


@_compiled_as(FLOAT, (INT,), _casts(("sitofp", _F64)))
def as_float(value: int) -> float:
    return float(value)


@_compiled_as(INT, (FLOAT,), _casts(("fptosi", _I64)))
def as_integer(value: float) -> int:
    """The value must fit."""
    return int(value)


@_compiled_as(FLOAT, (INT,), _casts(("bitcast", _F64)))
def f64_value(bits: int) -> float:
    return float(struct.unpack("<d", struct.pack("<q", wrapped(bits)))[0])


@_compiled_as(INT, (FLOAT,), _casts(("bitcast", _I64)))
def f64_bits(value: float) -> int:
    return int(struct.unpack("<q", struct.pack("<d", value))[0])


_single = _casts(("trunc", _I32), ("bitcast", _F32))
_single_bits = _casts(("bitcast", _I32), ("zext", _I64))


@_compiled_as(FLOAT, (INT,), _casts(("trunc", _I32), ("bitcast", _F32), ("fpext", _F64)))
def f32_value(bits: int) -> float:
    return float(struct.unpack("<f", struct.pack("<I", int(bits) % 2**32))[0])


@_compiled_as(INT, (FLOAT,), _casts(("fptrunc", _F32), ("bitcast", _I32), ("zext", _I64)))
def f32_bits(value: float) -> int:
    """Round to nearest."""
    with np.errstate(all="ignore"):
        return int(np.float32(value).view(np.uint32))


@_compiled_as(FLOAT, (FLOAT, FLOAT, FLOAT), _intrinsic("fma"))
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


def _f32_fused(builder: Any, *arguments: Any) -> Any:
    result = _intrinsic("fma")(builder, *(_single(builder, each) for each in arguments))
    is_nan = builder.fcmp_unordered("uno", result, result)
    canonical = builder.bitcast(_like(result, _I32)(0x7FFFFFFF), result.type)
    return _single_bits(builder, builder.select(is_nan, canonical, result))


@_compiled_as(INT, (INT, INT, INT), _f32_fused)
def f32_fused(a_bits: int, b_bits: int, c_bits: int) -> int:
    """Return the bits of a * b + c, rounded once, or of the canonical NaN."""
    product, addend = f32_value(a_bits) * f32_value(b_bits), f32_value(c_bits)
    total = product + addend
    lost = math.fsum((product, addend, -total)) if math.isfinite(total) else 0
    if lost and f64_bits(total) % 2 == 0:  # An odd float64 is never a tie between two float32s.
        total = math.nextafter(total, math.copysign(math.inf, lost))
    return 0x7FFFFFFF if math.isnan(total) else f32_bits(total)


@_compiled_as(FLOAT, (FLOAT, FLOAT), ir.IRBuilder.fdiv)
def quotient(a: float, b: float) -> float:
    with np.errstate(all="ignore"):
        return float(np.float64(a) / b)


def _function(name: str, twin: Callable[[float], Any]) -> Callable[[float], float]:
    @_compiled_as(FLOAT, (FLOAT,), _intrinsic(name))
    def function(value: float) -> float:
        with np.errstate(all="ignore"):
            return float(twin(value))

    return function


magnitude = _function("fabs", abs)
root = _function("sqrt", np.sqrt)
nearest_whole = _function("rint", np.rint)
floor = _function("floor", np.floor)
ceiling = _function("ceil", np.ceil)
truncated = _function("trunc", np.trunc)
sine = _function("sin", np.sin)
cosine = _function("cos", np.cos)
log2 = _function("log2", np.log2)
exp2 = _function("exp2", np.exp2)
tanh = _function("tanh", np.tanh)
