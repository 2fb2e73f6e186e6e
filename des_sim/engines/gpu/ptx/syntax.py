"""PTX as it was written, with every name resolved to what it stands for."""

import math
import struct
from collections.abc import Mapping
from typing import NamedTuple

import attrs

from des_sim.inputs.errors import InputError, Location, shortened
from des_sim.results.code_profile import Line

TYPE_BITS = {
    "pred": 1,
    **{f"{kind}{bits}": bits for kind in "bsu" for bits in (8, 16, 32, 64)},
    **dict.fromkeys(("f16", "bf16", "e4m3x2", "e5m2x2"), 16),
    **dict.fromkeys(("f32", "tf32", "f16x2", "bf16x2", "s16x2", "u16x2"), 32),
    "f64": 64,
    "b128": 128,
}


@attrs.frozen(cache_hash=True)
class Register:
    """A scalar. One that has the name of an earlier one in its function is NAME#2, and so on."""

    name: str
    type: str


@attrs.frozen
class Special:
    name: str  # Such as %tid.x


@attrs.frozen
class Not:
    predicate: Register


@attrs.frozen
class Integer:
    value: int


@attrs.frozen
class Float:
    bits: int
    type: str  # f32 for 0f..., and otherwise f64.

    @property
    def value(self) -> float:
        data = self.bits.to_bytes(TYPE_BITS[self.type] // 8, "little")
        value: float = struct.unpack("<f" if self.type == "f32" else "<d", data)[0]
        return value


@attrs.frozen
class Symbol:
    """The address of a variable, a parameter or a function. Names are unique as registers' are."""

    name: str
    offset_bytes: int = 0


@attrs.frozen
class Label:
    name: str


@attrs.frozen
class Sink:
    """The operand _."""


@attrs.frozen
class Address:
    base: Register | Symbol | None
    offset_bytes: int = 0


@attrs.frozen
class Group:
    """{a, b}, a|b, the (a, b) of a call, or the targets of brx.idx."""

    items: "tuple[Operand, ...]"


Operand = Register | Special | Not | Integer | Float | Symbol | Label | Sink | Address | Group


class Origin(NamedTuple):
    ptx: Line
    text: str  # The statement as it stands there, with single spaces.
    source: tuple[Line, ...] = ()  # With line info: its outermost caller's first, and its own last.

    @property
    def location(self) -> Location:
        return Location(self.ptx.file, self.ptx.number)


@attrs.frozen(eq=False)
class Statement:
    opcode: str  # The part before the first dot.
    modifiers: tuple[str, ...]  # The others, in order, as in ("global", "L2::128B", "f32").
    operands: tuple[Operand, ...]
    origin: Origin
    guard: Register | Not | None = None

    @property
    def mnemonic(self) -> str:
        return ".".join((self.opcode, *self.modifiers))

    def refusal(self, cause: str, fix: str = "") -> InputError:
        """Return the error for a statement that is malformed, or not supported."""
        lines = self.origin.source
        return InputError(
            cause,
            field=shortened(self.mnemonic),
            fix=fix,
            location=self.origin.location,
            context=f"from {lines[0].file}:{lines[0].number}" if lines else "",
        )


@attrs.frozen
class Initial:
    """An element that a variable starts with, if that is an address."""

    symbol: Symbol
    is_generic: bool = False
    byte: int | None = None  # Only this byte of the address, as in 0xFF00(name).


@attrs.frozen(kw_only=True)
class Variable:
    name: str
    space: str  # global, const, shared, local or param
    type: str
    shape: tuple[int, ...] = ()  # A vector's length comes last. That of `name[]` is 0.
    align_bytes: int
    is_extern: bool = False
    is_pointer: bool = False  # A parameter with .ptr
    initial: tuple[Integer | Float | Initial, ...] = ()  # Flat. The rest are zeros.
    location: Location

    @property
    def element_bytes(self) -> int:
        return TYPE_BITS[self.type] // 8

    @property
    def size_bytes(self) -> int:
        return math.prod(self.shape) * self.element_bytes


@attrs.frozen(kw_only=True, eq=False)
class Function:
    name: str
    is_kernel: bool
    parameters: tuple[Variable | Register, ...]
    results: tuple[Variable | Register, ...]
    variables: tuple[Variable, ...]  # Of all its scopes.
    body: tuple[Statement | Label, ...] | None  # None if it is only declared.
    directives: Mapping[str, tuple[int, ...]]  # Such as reqntid, maxntid and maxnreg.
    location: Location


@attrs.frozen(kw_only=True, eq=False)
class Module:
    sm_version: int  # Of its .target
    variables: Mapping[str, Variable]
    functions: Mapping[str, Function]
