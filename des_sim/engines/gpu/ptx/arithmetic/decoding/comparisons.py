"""Instructions whose result depends on a comparison."""

from des_sim.engines.gpu.ptx.arithmetic.decoding.floating import one_bits
from des_sim.engines.gpu.ptx.arithmetic.decoding.forms import (
    BITS,
    FLOATS,
    HALVES,
    SCALARS,
    WORDS,
    Decoder,
    Operands,
    arithmetic,
    format_of,
    integer_dtype,
    is_pair,
    operands,
    places,
    predicate,
    take_flush,
)
from des_sim.engines.gpu.ptx.arithmetic.kinds import Flag, Kind, Relation
from des_sim.engines.gpu.ptx.ops import ZERO, Decoding, Op
from des_sim.engines.gpu.ptx.syntax import TYPE_BITS

_LESS, _EQUAL, _GREATER, _UNORDERED = Relation
_EQUALITIES = {"eq": _EQUAL, "ne": _LESS | _GREATER}
_ORDERS = {"lt": _LESS, "le": _LESS | _EQUAL, "gt": _GREATER, "ge": _GREATER | _EQUAL}
RELATIONS = _EQUALITIES | _ORDERS
_INTEGER_RELATIONS = {
    "b": _EQUALITIES,
    "s": RELATIONS,
    "u": RELATIONS | dict(zip(("lo", "ls", "hi", "hs"), _ORDERS.values(), strict=True)),
}
_FLOAT_RELATIONS = {
    **RELATIONS,
    **{f"{name}u": relations | _UNORDERED for name, relations in RELATIONS.items()},
    "num": _LESS | _EQUAL | _GREATER,
    "nan": _UNORDERED,
}
# A function of these columns is its own table of outcomes.
_TRUTH, _OTHER = 0b1100, 0b1010


def _comparison(decoding: Decoding, where: Operands, dtype: int, name: str, **fields: int) -> Op:
    fields = {"immediate": _TRUTH, **fields}
    if name not in FLOATS:
        return arithmetic(Kind.COMPARE, where, dtype, source_dtype=integer_dtype(name), **fields)
    flags = take_flush(decoding, name) | (Flag.PAIR if is_pair(name) else 0)
    form = format_of(name)
    return arithmetic(Kind.COMPARE_FLOATS, where, dtype, source_dtype=form, flags=flags, **fields)


def _set(decoding: Decoding) -> Op:
    is_setp = decoding.opcode == "setp"
    result_type = "pred" if is_setp else decoding.take_type((*WORDS, "u16", "s16", "f32", *HALVES))
    name = decoding.take_type((*SCALARS, *HALVES))
    relations = decoding.choose(_FLOAT_RELATIONS if name in FLOATS else _INTEGER_RELATIONS[name[0]])
    then = decoding.take("and", "or", "xor")
    result, a, b, *last = decoding.operands(4 if then else 3)
    other, is_negated = predicate(decoding, last[0]) if then else (ZERO, False)
    column = _OTHER ^ 0b1111 * is_negated
    outcomes = {"and": _TRUTH & column, "or": _TRUTH | column, "xor": _TRUTH ^ column, None: _TRUTH}
    counts = (1,) if not is_setp else (2,) if is_pair(name) else (1, 2)
    results = tuple(map(decoding.result, decoding.items(result, *counts)))
    if result_type in FLOATS:
        true = one_bits(format_of(result_type))
    else:
        true = 0xFFFF if is_pair(name) else -1
    sources = (*places(decoding, (a, b), (name, name)), other, decoding.slots.of(true), ZERO)
    where, dtype = Operands(results, sources), integer_dtype(result_type)
    return _comparison(decoding, where, dtype, name, variant=relations, immediate=outcomes[then])


def _select_by_sign(decoding: Decoding) -> Op:
    name, sign_type = decoding.take_type(SCALARS), decoding.take_type(("s32", "f32"))
    results, (a, b, c) = operands(decoding, name, name, sign_type)
    where = Operands(results, (c, ZERO, ZERO, a, b))
    return _comparison(decoding, where, integer_dtype(name), sign_type, variant=RELATIONS["ge"])


def _is_zero(decoding: Decoding) -> Op:
    name = decoding.take_type(BITS)
    results, (a,) = operands(decoding, name)
    where = Operands(results, (a, ZERO, ZERO, decoding.slots.of(1), ZERO))
    return _comparison(decoding, where, TYPE_BITS[name], name, variant=_EQUAL)


DECODERS: dict[str, Decoder] = {
    "set": _set,
    "setp": _set,
    "slct": _select_by_sign,
    "cnot": _is_zero,
}
