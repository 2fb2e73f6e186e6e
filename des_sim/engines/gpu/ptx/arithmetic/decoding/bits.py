"""Logic, shifts, bit fields and moves."""

from des_sim.engines.gpu.ptx.arithmetic.decoding.forms import (
    BITS,
    COUNT_MODES,
    INTEGERS,
    LONG_INTEGERS,
    SCALARS,
    WORDS,
    Decoder,
    Operands,
    arithmetic,
    integer_dtype,
    operands,
    places,
    plain,
    predicate,
    take_flags,
)
from des_sim.engines.gpu.ptx.arithmetic.kinds import U32, Flag, Kind
from des_sim.engines.gpu.ptx.ops import Decoding, Op
from des_sim.engines.gpu.ptx.syntax import TYPE_BITS, Group

# A function of these columns is its own table for lop3.
A, B, C = 0xF0, 0xCC, 0xAA
_LONG_BITS = ("b32", "b64")
_MOVED = (*SCALARS, "pred", "b8", "u8", "s8", "f16", "f16x2")
# The selectors for each value of c's two low bits, from 3 down to 0.
_PERMUTATIONS = {
    "f4e": 0x6543_5432_4321_3210,
    "b4e": 0x0123_7012_6701_5670,
    "rc8": 0x3333_2222_1111_0000,
    "ecl": 0x3333_3222_3211_3210,
    "ecr": 0x3210_2210_1110_0000,
    "rc16": 0x3232_1010_3232_1010,
}


def _logic(decoding: Decoding) -> Op:
    name = decoding.take_type((*BITS, "pred"))
    result, *given = decoding.operands(2 if decoding.opcode in ("not", "mov") else 3)
    sources, columns = [], [A, B]
    for index, operand in enumerate(given):
        place, is_negated = (
            predicate(decoding, operand) if name == "pred" else (decoding.source(operand, name), 0)
        )
        sources.append(place)
        columns[index] ^= 0xFF * is_negated
    a, b = columns
    table = {"and": a & b, "or": a | b, "xor": a ^ b, "not": a ^ 0xFF, "mov": a}[decoding.opcode]
    where = Operands((decoding.result(result),), tuple(sources))
    return arithmetic(Kind.LOGIC, where, TYPE_BITS[name], immediate=table)


def _lop3(decoding: Decoding) -> Op:
    name, then = decoding.take_type(("b32",)), decoding.take("or", "and")
    result, a, b, c, table, *last = decoding.operands(6 if then else 5)
    if not 0 <= decoding.number(table) <= 0xFF:
        raise decoding.statement.refusal("needs a table from 0 to 255")
    results = tuple(map(decoding.result, decoding.items(result, 2 if then else 1)))
    sources, is_negated = places(decoding, (a, b, c), [name] * 3), False
    if then:
        place, is_negated = predicate(decoding, last[0])
        sources += (place,)
    return arithmetic(
        Kind.LOGIC,
        Operands(results, sources),
        U32,
        immediate=decoding.number(table),
        variant=is_negated,
        flags=Flag.THEN_MAX if then == "or" else 0,
    )


def _move(decoding: Decoding) -> Op:
    if "pred" in decoding.left:
        return _logic(decoding)
    name, count = decoding.take_type(_MOVED), decoding.choose({"v2": 2, "v4": 4}, 1)
    result, source = decoding.operands(2)
    result_counts: tuple[int, ...]
    source_counts: tuple[int, ...]
    if count > 1:
        kind, result_counts, source_counts = Kind.COPY, (count,), (count,)
    else:
        parts = tuple(n for n in (1, 2, 4) if n == 1 or (name in BITS and TYPE_BITS[name] >= 8 * n))
        unpacks = isinstance(result, Group) and len(result.items) > 1
        kind = Kind.UNPACK if unpacks else Kind.PACK
        result_counts, source_counts = (parts, (1,)) if unpacks else ((1,), parts)
    results = tuple(map(decoding.result, decoding.items(result, *result_counts)))
    items = decoding.items(source, *source_counts)
    width = TYPE_BITS[name] * count
    item_type = f"b{width // len(items)}" if len(items) > count else name
    where = Operands(results, tuple(decoding.source(item, item_type) for item in items))
    if len(items) == len(results) == 1:
        return arithmetic(Kind.MOVE, where, integer_dtype(name))
    return arithmetic(kind, where, width // len(results), source_dtype=width // len(items))


def _select(decoding: Decoding) -> Op:
    name = decoding.take_type(SCALARS)
    result, a, b, c = decoding.operands(4)
    condition, is_negated = predicate(decoding, c)
    choices = places(decoding, (b, a) if is_negated else (a, b), (name, name))
    where = Operands((decoding.result(result),), (*choices, condition))
    return arithmetic(Kind.SELECT, where, integer_dtype(name))


def _permute(decoding: Decoding) -> Op:
    name, modes = decoding.take_type(("b32",)), decoding.choose(_PERMUTATIONS, 0)
    return arithmetic(Kind.PERMUTE, operands(decoding, name, name, name), U32, immediate=modes)


def _find_top(decoding: Decoding) -> Op:
    op = _counter(Kind.FIND_TOP, LONG_INTEGERS)(decoding)
    return op._replace(flags=take_flags(decoding, {"shiftamt": Flag.FROM_TOP}))


def _counter(kind: Kind, types: tuple[str, ...]) -> Decoder:
    return lambda decoding: plain(kind, types, 1)(decoding)._replace(dtype=U32)


DECODERS: dict[str, Decoder] = {
    **dict.fromkeys(("and", "or", "xor", "not"), _logic),
    "lop3": _lop3,
    "mov": _move,
    "selp": _select,
    "prmt": _permute,
    "shl": plain(Kind.SHIFT_LEFT, BITS, 2),
    "shr": plain(Kind.SHIFT_RIGHT, (*BITS, *INTEGERS), 2),
    "shf": plain(Kind.FUNNEL_SHIFT, ("b32",), 3, {"l": Flag.HIGH, "r": 0}, COUNT_MODES),
    "popc": _counter(Kind.COUNT_ONES, _LONG_BITS),
    "clz": _counter(Kind.LEADING_ZEROS, _LONG_BITS),
    "bfind": _find_top,
    "fns": plain(Kind.FIND_NTH, ("b32",), 3),
    "brev": plain(Kind.REVERSE, _LONG_BITS, 1),
    "bfe": plain(Kind.EXTRACT, LONG_INTEGERS, 3),
    "bfi": plain(Kind.INSERT, _LONG_BITS, 4),
    "szext": plain(Kind.EXTEND, WORDS, 2, COUNT_MODES),
    "bmsk": plain(Kind.MASK, ("b32",), 2, COUNT_MODES),
}
