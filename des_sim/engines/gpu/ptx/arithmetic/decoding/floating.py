"""Floating-point arithmetic, in every format."""

from des_sim.engines.gpu.ptx.arithmetic.decoding.bits import A, B, C
from des_sim.engines.gpu.ptx.arithmetic.decoding.forms import (
    FLOATS,
    FLUSH,
    HALVES,
    ROUNDINGS,
    Decoder,
    Operands,
    arithmetic,
    format_of,
    is_pair,
    operands,
    take_flags,
    take_flush,
)
from des_sim.engines.gpu.ptx.arithmetic.floats import (
    BIAS,
    FRACTION_BITS,
    SIGN_POSITION,
    Format,
    Rounding,
)
from des_sim.engines.gpu.ptx.arithmetic.host import wrapped
from des_sim.engines.gpu.ptx.arithmetic.kinds import U64, Class, Flag, Function, Kind
from des_sim.engines.gpu.ptx.ops import ZERO, Decoding, Op
from des_sim.engines.gpu.ptx.syntax import TYPE_BITS

_LONG_FLOATS = ("f32", "f64")
_FUNCTION_TYPES = {"rsqrt": _LONG_FLOATS, "ex2": ("f32", *HALVES), "tanh": ("f32", *HALVES)}
_CLASSES = {
    "finite": Class.NORMAL | Class.SUBNORMAL,
    "infinite": Class.INFINITE,
    "number": Class.NORMAL | Class.SUBNORMAL | Class.INFINITE,
    "notanumber": Class.NAN,
    "normal": Class.NORMAL,
    "subnormal": Class.SUBNORMAL,
}


def one_bits(form: Format) -> int:
    return int(BIAS[form] << FRACTION_BITS[form])


def _constant(decoding: Decoding, name: str, *, is_one: bool, is_negative: bool) -> int:
    """Return the place of a one or a zero, in each element of the type."""
    form = format_of(name)
    bits = one_bits(form) * is_one | is_negative << int(SIGN_POSITION[form])
    return decoding.slots.of(wrapped(bits | bits << 16 if is_pair(name) else bits))


def _computed(kind: Kind, where: Operands, name: str, flags: int, rounding: int = 0) -> Op:
    form = format_of(name)
    if form == Format.F64 and rounding != Rounding.NEAREST:
        return arithmetic(Kind.DIRECTED_F64, where, U64, variant=kind, rounding=rounding)
    if (kind, form, flags, rounding) == (Kind.FUSED, Format.F32, 0, Rounding.NEAREST):
        kind = Kind.F32_FUSED
    if is_pair(name):
        where = where._replace(sources=2 * (*where.sources, ZERO, ZERO)[:3])
        return arithmetic(kind, where, form, flags=flags | Flag.PAIR, immediate=16)
    return arithmetic(kind, where, form, flags=flags, rounding=rounding)


def _fused(decoding: Decoding) -> Op:
    """A sum is a product with one, and a product adds the zero that leaves its sign alone."""
    opcode = decoding.opcode
    name = decoding.take_type(_LONG_FLOATS if opcode == "mad" else FLOATS)
    roundings = {"rn": Rounding.NEAREST} if name in HALVES else ROUNDINGS
    rounding = decoding.choose(roundings, None if opcode in ("fma", "mad") else Rounding.NEAREST)
    flags = take_flush(decoding, name)
    if format_of(name) in (Format.F32, Format.F16):
        flags |= take_flags(decoding, {"sat": Flag.SATURATE})
    if opcode == "fma" and name in HALVES:
        flags |= take_flags(decoding, {"relu": Flag.RELU})
    results, sources = operands(decoding, *[name] * (3 if opcode in ("fma", "mad") else 2))
    if opcode == "mul":
        zero = _constant(decoding, name, is_one=False, is_negative=rounding != Rounding.DOWN)
        sources = (*sources, zero)
    elif opcode in ("add", "sub"):
        one = _constant(decoding, name, is_one=True, is_negative=opcode == "sub")
        sources = (sources[1], one, sources[0])
    return _computed(Kind.FUSED, Operands(results, sources), name, flags, rounding)


def _take_high_word(decoding: Decoding) -> int:
    """rcp.approx.ftz.f64 and its rsqrt read and write only the upper word."""
    return take_flags(decoding, {"ftz": FLUSH | Flag.HIGH})


def _divide_or_root(decoding: Decoding) -> Op:
    opcode, name = decoding.opcode, decoding.take_type(_LONG_FLOATS)
    modes = list(ROUNDINGS)
    if name == "f32" or (opcode == "rcp" and "ftz" in decoding.left):
        modes += ["approx", "full"] if opcode == "div" else ["approx"]
    mode, flags = decoding.take_type(modes), take_flush(decoding, name)
    if mode == "approx" and name == "f64":
        flags = _take_high_word(decoding)
    elif mode == "approx" and opcode == "div":
        flags |= Flag.APPROXIMATE
    where = operands(decoding, *[name] * (2 if opcode == "div" else 1))
    if opcode == "rcp":
        one = _constant(decoding, name, is_one=True, is_negative=False)
        where = where._replace(sources=(one, *where.sources))
    kind = Kind.ROOT if opcode == "sqrt" else Kind.DIVIDE
    return _computed(kind, where, name, flags, ROUNDINGS.get(mode, Rounding.NEAREST))


def _function(decoding: Decoding) -> Op:
    name = decoding.take_type(_FUNCTION_TYPES.get(decoding.opcode, ("f32",)))
    decoding.take_type(("approx",))
    flags = _take_high_word(decoding) if name == "f64" else take_flags(decoding, {"ftz": FLUSH})
    op = _computed(Kind.FUNCTION, operands(decoding, name), name, flags)
    return op._replace(variant=Function[decoding.opcode.upper()])


def _extreme(decoding: Decoding) -> Op:
    name = decoding.take_type(FLOATS)
    flags = take_flush(decoding, name) | (Flag.GREATEST if decoding.opcode == "max" else 0)
    count = len(decoding.operands(*((3, 4) if name == "f32" else (3,)))) - 1
    if name != "f64":
        flags |= take_flags(decoding, {"NaN": Flag.KEEP_NAN, "abs": Flag.MAGNITUDES})
    if count == 2 and flags & Flag.MAGNITUDES:
        flags |= decoding.choose({"xorsign": Flag.XOR_SIGN})
    results, sources = operands(decoding, *[name] * count)
    return _computed(Kind.FLOAT_EXTREME, Operands(results, (*sources, sources[1])[:3]), name, flags)


def _set_sign(decoding: Decoding) -> Op:
    opcode = decoding.opcode
    name = decoding.take_type(_LONG_FLOATS if opcode == "copysign" else FLOATS)
    results, (a, *others) = operands(decoding, *[name] * (2 if opcode == "copysign" else 1))
    signs = _constant(decoding, name, is_one=False, is_negative=True)
    if opcode == "copysign" or not take_flush(decoding, name):
        table = {"neg": A ^ C, "abs": A & ~C, "copysign": A & C | B & ~C}[opcode]
        where = Operands(results, (a, *(others or [ZERO]), signs))
        return arithmetic(Kind.LOGIC, where, TYPE_BITS[name], immediate=table)
    if opcode == "abs":
        where = Operands(results, (a, a, a))
        return _computed(Kind.FLOAT_EXTREME, where, name, FLUSH | Flag.MAGNITUDES)
    minus_one = _constant(decoding, name, is_one=True, is_negative=True)
    return _computed(Kind.FUSED, Operands(results, (a, minus_one, signs)), name, FLUSH)


def _classify(decoding: Decoding) -> Op:
    name, classes = decoding.take_type(_LONG_FLOATS), decoding.choose(_CLASSES)
    where = operands(decoding, name)
    return arithmetic(Kind.CLASSIFY, where, 1, source_dtype=format_of(name), variant=classes)


DECODERS: dict[str, Decoder] = {
    **dict.fromkeys(("add", "sub", "mul", "fma", "mad"), _fused),
    **dict.fromkeys(("div", "rcp", "sqrt"), _divide_or_root),
    **dict.fromkeys((function.name.lower() for function in Function), _function),
    **dict.fromkeys(("min", "max"), _extreme),
    **dict.fromkeys(("neg", "abs", "copysign"), _set_sign),
    "testp": _classify,
}
