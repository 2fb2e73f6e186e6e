"""What the decoders share: types, modifiers, and the usual shape of operands."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from des_sim.engines.gpu.ptx.arithmetic.floats import Format, Rounding
from des_sim.engines.gpu.ptx.arithmetic.kinds import Flag, Kind
from des_sim.engines.gpu.ptx.ops import Decoding, Op, Unit
from des_sim.engines.gpu.ptx.syntax import TYPE_BITS, Not, Operand

Decoder = Callable[[Decoding], Op]

BITS = ("b16", "b32", "b64")
SIGNED = ("s16", "s32", "s64")
INTEGERS = ("u16", "u32", "u64", *SIGNED)
WORDS = ("u32", "s32")
LONG_INTEGERS = (*WORDS, "u64", "s64")
SCALARS = (*BITS, *INTEGERS, "f32", "f64")
HALVES = ("f16", "f16x2", "bf16", "bf16x2")
FLOATS = ("f32", "f64", *HALVES)

ROUNDINGS = {"rn": Rounding.NEAREST, "rz": Rounding.ZERO, "rm": Rounding.DOWN, "rp": Rounding.UP}
COUNT_MODES = {"clamp": 0, "wrap": Flag.WRAP}
FLUSH = Flag.FLUSH_SOURCES | Flag.FLUSH_RESULT


class Operands(NamedTuple):
    results: tuple[int, ...]
    sources: tuple[int, ...]


def integer_dtype(type_name: str) -> int:
    """A type that is not an integer's counts as its bits."""
    return -TYPE_BITS[type_name] if type_name.startswith("s") else TYPE_BITS[type_name]


def format_of(type_name: str) -> Format:
    return Format[type_name.removesuffix("x2").upper()]


def is_pair(type_name: str) -> bool:
    return type_name.endswith("x2")


def take_flags(decoding: Decoding, meanings: Mapping[str, int]) -> int:
    return sum(flag for name, flag in meanings.items() if decoding.take(name))


def take_flush(decoding: Decoding, type_name: str) -> int:
    can_flush = format_of(type_name) in (Format.F32, Format.F16)
    return FLUSH if can_flush and decoding.take("ftz") else 0


def operands(decoding: Decoding, *source_types: str) -> Operands:
    """For one result and a source of each type."""
    result, *sources = decoding.operands(1 + len(source_types))
    return Operands((decoding.result(result),), places(decoding, sources, source_types))


def places(decoding: Decoding, sources: Sequence[Operand], types: Sequence[str]) -> tuple[int, ...]:
    return tuple(decoding.source(*pair) for pair in zip(sources, types, strict=True))


def predicate(decoding: Decoding, operand: Operand) -> tuple[int, bool]:
    """Return its place, and whether it is negated."""
    if isinstance(operand, Not):
        return decoding.source(operand.predicate, "pred"), True
    return decoding.source(operand, "pred"), False


def arithmetic(kind: Kind, where: Operands, dtype: int, **fields: int) -> Op:
    """The sources have the result's dtype unless `fields` says otherwise."""
    fields = {"source_dtype": dtype, **fields}
    return Op(Unit.ARITHMETIC, kind, where.results, where.sources, dtype, **fields)


def plain(
    kind: Kind, types: tuple[str, ...], source_count: int, *choices: Mapping[str, int]
) -> Decoder:
    """One modifier of each of the `choices` is due, and gives flags."""

    def decode(decoding: Decoding) -> Op:
        name = decoding.take_type(types)
        flags = sum(map(decoding.choose, choices))
        where = operands(decoding, *[name] * source_count)
        return arithmetic(kind, where, integer_dtype(name), flags=flags)

    return decode
