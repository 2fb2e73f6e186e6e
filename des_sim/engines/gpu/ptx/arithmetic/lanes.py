"""A value for each lane of a warp, which jitted code keeps in the host's vector registers.

In Python it is a NumPy array. It takes the operators below (but not in place), and the functions of
host.py, with a scalar standing for the same value in every lane. So code without branches on values
serves for one lane or for all, and is annotated as for one.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.extending import lower_builtin, lower_cast, models, register_model, type_callable

from des_sim.engines.gpu.spec import WARP_LANES
from des_sim.events.jit import Ints

INT, FLOAT, BOOL = types.int64, types.float64, types.boolean
_SCALARS = (types.Integer, types.Float, types.Boolean)
_ELEMENTS = {INT: ir.IntType(64), FLOAT: ir.DoubleType(), BOOL: ir.IntType(1)}


class Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, element: Any) -> None:
        super().__init__(f"Lanes({element})")
        self.element = element

    def can_convert_from(self, _: Any, other: Any) -> Any:
        return Conversion.safe if isinstance(other, _SCALARS) else None


class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(_ELEMENTS[lanes.element], WARP_LANES))


def element_of(*kinds: Any) -> Any:
    """Return the type that the values have in common, be they scalars or lanes."""
    scalars = [getattr(kind, "element", kind) for kind in kinds]
    if all(isinstance(kind, types.Boolean) for kind in scalars):
        return BOOL
    return FLOAT if any(isinstance(kind, types.Float) for kind in scalars) else INT


def has_lanes(*kinds: Any) -> bool:
    return any(isinstance(kind, Lanes) for kind in kinds)


def _spread(context: Any, builder: Any, scalar: Any, lanes: Lanes, value: Any) -> Any:
    value = context.cast(builder, value, scalar, lanes.element)
    empty, index = context.get_value_type(lanes)(ir.Undefined), ir.IntType(32)
    first = builder.insert_element(empty, value, index(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(index, WARP_LANES)(None))


register_model(Lanes)(_Model)
for _scalar in _SCALARS:
    lower_cast(_scalar, Lanes)(_spread)

# The builder's method for integers, and for floats.
_OPERATORS = {
    operator.add: ("add", "fadd"),
    operator.sub: ("sub", "fsub"),
    operator.mul: ("mul", "fmul"),
    operator.and_: ("and_", None),
    operator.or_: ("or_", None),
    operator.xor: ("xor", None),
    operator.lshift: ("shl", None),  # By less than 64, as is the next.
    operator.rshift: ("ashr", None),
}
_COMPARISONS = {
    operator.eq: "==",
    operator.ne: "!=",
    operator.lt: "<",
    operator.le: "<=",
    operator.gt: ">",
    operator.ge: ">=",
}


def _define(function: Any) -> None:
    symbol = _COMPARISONS.get(function)

    def typer(a: Any, b: Any) -> Any:
        if not has_lanes(a, b):
            return None
        both = Lanes(element_of(a, b))
        return (Lanes(BOOL) if symbol else both)(both, both)

    def lower(_: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        is_float = signature.args[0].element == FLOAT
        if not symbol:
            return getattr(builder, str(_OPERATORS[function][is_float]))(*arguments)
        if not is_float:
            return builder.icmp_signed(symbol, *arguments)
        compare = builder.fcmp_unordered if symbol == "!=" else builder.fcmp_ordered
        return compare(symbol, *arguments)

    type_callable(function)(lambda _: typer)
    lower_builtin(function, Lanes, Lanes)(lower)


for _function in (*_OPERATORS, *_COMPARISONS):
    _define(_function)


def load(registers: Ints, place: int) -> int:
    lanes: Any = registers[place : place + WARP_LANES].copy()
    return lanes  # type: ignore[no-any-return]


def store(registers: Ints, place: int, value: int, mask: int) -> None:
    is_active = mask >> np.arange(WARP_LANES) & 1 == 1
    np.copyto(registers[place : place + WARP_LANES], value, where=is_active)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    if context.enable_boundscheck:
        last = builder.add(arguments[1], cgutils.intp_t(WARP_LANES - 1))
        cgutils.do_boundscheck(context, builder, last, array.nitems)
    first = builder.gep(array.data, [arguments[1]])
    return builder.bitcast(first, context.get_value_type(Lanes(INT)).as_pointer())


def _lower_load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.load(_address(context, builder, signature, arguments), align=8)


def _lower_store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    address, (value, mask) = _address(context, builder, signature, arguments), arguments[2:]
    bits = builder.trunc(mask, ir.IntType(WARP_LANES))
    is_active = builder.bitcast(bits, context.get_value_type(Lanes(BOOL)))
    with builder.if_else(builder.icmp_signed("==", bits, bits.type(-1))) as (whole, part):
        with whole:
            builder.store(value, address, align=8)
        with part:
            merged = builder.select(is_active, value, builder.load(address, align=8))
            builder.store(merged, address, align=8)
    return context.get_dummy_value()


type_callable(load)(lambda _: lambda array, place: Lanes(INT)(array, INT))
type_callable(store)(
    lambda _: lambda array, place, value, mask: types.none(array, INT, Lanes(INT), INT)
)
lower_builtin(load, types.Array, INT)(_lower_load)
lower_builtin(store, types.Array, INT, Lanes, INT)(_lower_store)
