"""cvt."""

from des_sim.engines.gpu.ptx.arithmetic.decoding.forms import (
    INTEGERS,
    ROUNDINGS,
    Decoder,
    Operands,
    arithmetic,
    format_of,
    integer_dtype,
    is_pair,
    operands,
    take_flags,
)
from des_sim.engines.gpu.ptx.arithmetic.floats import BIAS, FRACTION_BITS, Rounding
from des_sim.engines.gpu.ptx.arithmetic.kinds import S32, U32, Flag, Kind
from des_sim.engines.gpu.ptx.ops import ZERO, Decoding, Op
from des_sim.engines.gpu.ptx.syntax import TYPE_BITS

_INTEGERS = ("u8", "s8", *INTEGERS)
_SCALARS = (*_INTEGERS, "f16", "bf16", "f32", "f64")
_BYTE_PAIRS = ("e4m3x2", "e5m2x2")
# The other types of results, and what each can be made from.
_SOURCES = {
    "tf32": ("f32",),
    "bf16x2": ("f32",),
    "f16x2": ("f32", *_BYTE_PAIRS),
    **dict.fromkeys(_BYTE_PAIRS, ("f32", "f16x2", "bf16x2")),
}
_TO_WHOLE = {f"{name}i": rounding for name, rounding in ROUNDINGS.items()}
_PACKED = {
    f"{kind}{bits}": sign * bits for kind, sign in (("u", 1), ("s", -1)) for bits in (2, 4, 8, 16)
}


def _pack(decoding: Decoding) -> Op:
    decoding.take_type(("sat",))
    element, name = decoding.choose(_PACKED), decoding.take_type(("s32",))
    rest = [decoding.take_type(("b32",))] if abs(element) < 16 else []
    where = operands(decoding, name, name, *rest)
    return arithmetic(Kind.PACK_SATURATED, where, U32, source_dtype=S32, immediate=element)


def _take_rounding(decoding: Decoding, result: str, source: str) -> Rounding:
    """It may be left out where nothing can be lost."""
    if result == "tf32":
        return decoding.choose({**ROUNDINGS, "rna": Rounding.AWAY})
    to, of = format_of(result), format_of(source)
    is_exact = FRACTION_BITS[to] >= FRACTION_BITS[of] and BIAS[to] >= BIAS[of]
    is_optional = is_exact or {result, source} == {"f16", "bf16"}
    return decoding.choose(ROUNDINGS, Rounding.NEAREST if is_optional else None)


def _between_floats(decoding: Decoding, result: str, source: str, flags: int) -> Op:
    if result == source and not _TO_WHOLE.keys().isdisjoint(decoding.left):
        kind, rounding = Kind.TO_WHOLE, decoding.choose(_TO_WHOLE)
    else:
        kind, rounding = Kind.CONVERT, _take_rounding(decoding, result, source)
    if result in _BYTE_PAIRS:
        flags |= decoding.choose({"satfinite": Flag.FINITE})
    if result not in ("f32", "f64"):
        flags |= take_flags(decoding, {"relu": Flag.RELU, "satfinite": Flag.FINITE})
    has_two = is_pair(result) and not is_pair(source)
    where = operands(decoding, *[source] * (1 + has_two))
    if is_pair(result):
        upper, lower = where.sources[0], where.sources[-1]
        where, flags = Operands(where.results, (lower, ZERO, ZERO, upper)), flags | Flag.PAIR
    return arithmetic(
        kind,
        where,
        format_of(result),
        source_dtype=format_of(source),
        rounding=rounding,
        flags=flags,
        immediate=TYPE_BITS[source] // 2 if is_pair(source) else 0,
    )


def _convert(decoding: Decoding) -> Op:
    if decoding.take("pack"):
        return _pack(decoding)
    types = (*_SCALARS, *_SOURCES)
    first = next((name for name in decoding.left if name[:1] != "r" and name[-1:].isdigit()), None)
    if first is not None and first not in types:
        raise decoding.statement.refusal(f"is not supported with .{first}")
    result = decoding.take_type(types)
    source = decoding.take_type(_SOURCES.get(result, _SCALARS))
    flags = take_flags(decoding, {"sat": Flag.SATURATE}) if result in _SCALARS else 0
    if "f32" in (result, source) and decoding.take("ftz"):
        flags |= Flag.FLUSH_SOURCES * (source == "f32") | Flag.FLUSH_RESULT * (result == "f32")
    if result not in _INTEGERS and source not in _INTEGERS:
        return _between_floats(decoding, result, source, flags)
    if result not in _INTEGERS:
        kind, rounding = Kind.FROM_INTEGER, decoding.choose(ROUNDINGS)
    elif source not in _INTEGERS:
        kind, rounding = Kind.TO_INTEGER, decoding.choose(_TO_WHOLE)
    else:
        kind, rounding = Kind.MOVE, Rounding.NEAREST
    to, of = (integer_dtype(n) if n in _INTEGERS else format_of(n) for n in (result, source))
    where = operands(decoding, source)
    return arithmetic(kind, where, to, source_dtype=of, rounding=rounding, flags=flags)


DECODERS: dict[str, Decoder] = {"cvt": _convert}
