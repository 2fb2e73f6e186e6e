"""Integer arithmetic."""

from des_sim.engines.gpu.ptx.arithmetic.decoding.forms import (
    INTEGERS,
    LONG_INTEGERS,
    SIGNED,
    WORDS,
    Decoder,
    Operands,
    arithmetic,
    integer_dtype,
    is_pair,
    operands,
    plain,
    take_flags,
)
from des_sim.engines.gpu.ptx.arithmetic.kinds import S32, U32, Flag, Kind, Video
from des_sim.engines.gpu.ptx.dataflow import CARRY
from des_sim.engines.gpu.ptx.ops import DISCARD, ZERO, Decoding, Op

_PAIRS = ("u16x2", "s16x2")


def _take_saturation(decoding: Decoding, dtype: int) -> int:
    return take_flags(decoding, {"sat": Flag.SATURATE}) if dtype == S32 else 0


def _has_carry(decoding: Decoding) -> bool:
    return decoding.opcode.endswith("c") or "cc" in decoding.left


def _long_add(decoding: Decoding, where: Operands, dtype: int, flags: int) -> Op:
    """a - b is a + ~b + 1, so the flag is set where nothing was borrowed.

    The manual says the opposite, which differs only if subc and addc meet in one chain. They do in
    nvcc's own division of 128-bit integers, and that counts on this.
    """
    carry_in = decoding.slots.of(
        CARRY if decoding.opcode.endswith("c") else int(decoding.opcode == "sub")
    )
    carry_out = decoding.slots.of(CARRY) if decoding.take("cc") else DISCARD
    where = Operands((*where.results, carry_out), (*where.sources, carry_in))
    return arithmetic(Kind.LONG_ADD, where, dtype, flags=flags)


def _on_pairs(decoding: Decoding, name: str, flags: int = 0) -> Op:
    half, video = integer_dtype(name) // 2, Video[decoding.opcode.upper()]
    where = operands(decoding, name, name)
    return arithmetic(
        Kind.VIDEO, where, U32, source_dtype=half, immediate=half, variant=video, flags=flags
    )


def _add(decoding: Decoding) -> Op:
    has_carry, subtracts = _has_carry(decoding), decoding.opcode.startswith("sub")
    name = decoding.take_type(LONG_INTEGERS if has_carry else (*INTEGERS, *_PAIRS))
    if is_pair(name):
        return _on_pairs(decoding, name)
    dtype, where = integer_dtype(name), operands(decoding, name, name)
    a, b = where.sources
    factor = -1 if subtracts and not has_carry else 1
    as_product = where._replace(sources=(b, decoding.slots.of(factor), a))
    if has_carry:
        return _long_add(decoding, as_product, dtype, Flag.INVERT if subtracts else 0)
    flags = _take_saturation(decoding, dtype)
    if flags or subtracts:
        return arithmetic(Kind.MULTIPLY_ADD, as_product, dtype, flags=flags)
    return arithmetic(Kind.ADD, where, dtype)


def _multiply(decoding: Decoding) -> Op:
    has_carry, is_24 = _has_carry(decoding), decoding.opcode.endswith("24")
    name = decoding.take_type(WORDS if is_24 else LONG_INTEGERS if has_carry else INTEGERS)
    source = dtype = integer_dtype(name)
    can_widen = abs(dtype) < 64 and not is_24 and not has_carry
    mode = decoding.take_type(("lo", "hi", "wide") if can_widen else ("lo", "hi"))
    adds = decoding.opcode.startswith("mad")
    where = operands(decoding, *[name] * (2 + adds))
    where = where if adds else where._replace(sources=(*where.sources, ZERO))
    if has_carry or (mode == "hi" and abs(dtype) == 64):
        return _long_add(decoding, where, dtype, Flag.HIGH if mode == "hi" else 0)
    return arithmetic(
        Kind.MULTIPLY_ADD,
        where,
        2 * dtype if mode == "wide" else dtype,
        source_dtype=source * 24 // 32 if is_24 else source,
        immediate=0 if mode != "hi" else 16 if is_24 else abs(dtype),
        flags=_take_saturation(decoding, dtype) if adds and mode == "hi" else 0,
    )


def _negate(decoding: Decoding) -> Op:
    name = decoding.take_type(SIGNED)
    results, (a,) = operands(decoding, name)
    where = Operands(results, (a, decoding.slots.of(-1)))
    return arithmetic(Kind.MULTIPLY_ADD, where, integer_dtype(name))


def _extreme(decoding: Decoding) -> Op:
    name = decoding.take_type((*INTEGERS, *_PAIRS))
    flags = take_flags(decoding, {"relu": Flag.RELU}) if name in ("s32", "s16x2") else 0
    if is_pair(name):
        return _on_pairs(decoding, name, flags)
    flags |= Flag.GREATEST if decoding.opcode == "max" else 0
    where = operands(decoding, name, name)
    return arithmetic(Kind.EXTREME, where, integer_dtype(name), flags=flags)


DECODERS: dict[str, Decoder] = {
    **dict.fromkeys(("add", "sub", "addc", "subc"), _add),
    **dict.fromkeys(("mul", "mad", "madc", "mul24", "mad24"), _multiply),
    **dict.fromkeys(("min", "max"), _extreme),
    "neg": _negate,
    "abs": plain(Kind.ABSOLUTE, SIGNED, 1),
    "div": plain(Kind.QUOTIENT, INTEGERS, 2),
    "rem": plain(Kind.REMAINDER, INTEGERS, 2),
    "sad": plain(Kind.DISTANCE, INTEGERS, 3),
}
