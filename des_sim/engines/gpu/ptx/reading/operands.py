"""The operands of an instruction."""

import re
from typing import NamedTuple

from des_sim.engines.gpu.ptx.reading.constants import read_constant, read_integer, starts_constant
from des_sim.engines.gpu.ptx.reading.names import COMPONENTS, Names, is_special
from des_sim.engines.gpu.ptx.reading.scanner import NAME, Scanner, is_name
from des_sim.engines.gpu.ptx.syntax import (
    Address,
    Function,
    Group,
    Integer,
    Label,
    Not,
    Operand,
    Register,
    Sink,
    Special,
    Symbol,
    Variable,
)
from des_sim.inputs.errors import InputError, Location, quoted

_COMPONENT_INDEX = {
    f".{letter}": index for letters in (COMPONENTS, "rgba") for index, letter in enumerate(letters)
}
_BEFORE_REGISTER = re.compile(rf"[!-](?=\s*(?!WARP_SZ\b){NAME})", re.A)
_VIDEO_SELECTOR = re.compile(r"\.[bh][0-7]{1,4}")


class Element(NamedTuple):
    """name[index], which an instruction takes either for an address or for what lies there."""

    symbol: Symbol
    register: Register | None  # What is added to the index.
    size_bytes: int


def undeclared(name: str, location: Location) -> InputError:
    return InputError(f"{quoted(name)} is not declared", location=location)


def read_offset(scanner: Scanner) -> int:
    if scanner.token not in ("+", "-"):
        return 0
    return (read_integer(scanner) + 2**63) % 2**64 - 2**63


class OperandReader:
    def __init__(self, scanner: Scanner, names: Names) -> None:
        self._scanner = scanner
        self._names = names

    def operand(self, in_call: bool) -> Operand | Element:
        """A name that is not declared may be that of a label further on, so it is a Label."""
        scanner = self._scanner
        if scanner.token == "[":
            return self._address()
        if scanner.token == "(" and in_call:
            return Group(tuple(scanner.enclosed("(", self._declared, ")")))
        first = self._vector() if scanner.token == "{" else self._value()
        if isinstance(first, Element) or not scanner.accept("|"):
            return first
        return Group((self._checked(first), self._declared()))

    def guard(self) -> Register | Not:
        guard = self._declared()
        predicate = guard.predicate if isinstance(guard, Not) else guard
        if not isinstance(predicate, Register) or predicate.type != "pred":
            raise self._scanner.error("a guard must be a .pred register")
        return guard if isinstance(guard, Not) else predicate

    def _vector(self) -> Group:
        return Group(tuple(self._scanner.enclosed("{", self._declared, "}")))

    def _address(self) -> Operand:
        scanner = self._scanner
        scanner.expect("[")
        base = self._declared()
        if scanner.accept(","):  # A texture, a surface or a tensor, and coordinates in it.
            rest = scanner.listed(
                lambda: self._vector() if scanner.token == "{" else self._declared()
            )
            scanner.expect("]")
            return Group((base, *rest))
        if isinstance(base, Integer):
            address = Address(None, base.value)
        elif isinstance(base, Symbol):
            address = Address(Symbol(base.name), base.offset_bytes)
        elif isinstance(base, Register):
            address = Address(base, read_offset(scanner))
        else:
            raise scanner.error("an address must be a register, a variable or a number")
        scanner.expect("]")
        return address

    def _declared(self) -> Operand:
        return self._checked(self._value())

    def _checked(self, value: Operand | Element) -> Operand:
        if isinstance(value, Label):
            raise undeclared(value.name, self._scanner.location)
        if not isinstance(value, Element):
            return value
        if value.register is not None:
            raise self._scanner.error("an index in a register is not supported here")
        return value.symbol

    def _value(self) -> Operand | Element:
        scanner = self._scanner
        if scanner.token in ("!", "-") and (sign := scanner.match(_BEFORE_REGISTER)):
            return self._negated(sign[0])
        if starts_constant(scanner.token):
            return read_constant(scanner)
        if not is_name(scanner.token):
            raise scanner.unexpected("an operand")
        return self._named()

    def _negated(self, sign: str) -> Operand:
        value = self._checked(self._named())
        if sign == "!" and isinstance(value, Register):
            return Not(value)
        if sign == "-" and isinstance(value, Register | Special):  # Only vmad has this.
            return Special(f"-{value.name}")
        raise self._scanner.error(f"{sign} must be followed by a register or a number")

    def _named(self) -> Operand | Element:
        scanner = self._scanner
        name_end = scanner.end
        name = scanner.take()
        if name == "_":
            return Sink()
        has_suffix = scanner.start == name_end and scanner.token.startswith(".")
        suffix = scanner.take() if has_suffix else ""
        meaning = self._names.find(name)
        if meaning is None:
            return self._special(name, suffix) if is_special(name) else Label(name + suffix)
        if suffix:
            return self._part(name, suffix)
        if isinstance(meaning, Variable) and scanner.token == "[":
            return self._element(meaning)
        if isinstance(meaning, Variable | Function):
            return Symbol(meaning.name, read_offset(scanner))
        return meaning

    def _special(self, name: str, suffix: str) -> Special:
        index = _COMPONENT_INDEX.get(suffix)
        return Special(name + (suffix if index is None else f".{COMPONENTS[index]}"))

    def _part(self, name: str, suffix: str) -> Operand:
        meaning = self._names.find(name)
        index = _COMPONENT_INDEX.get(suffix)
        if isinstance(meaning, Group) and index is not None and index < len(meaning.items):
            return meaning.items[index]
        if isinstance(meaning, Register) and _VIDEO_SELECTOR.fullmatch(suffix):
            return Special(name + suffix)  # No unit knows it, so a kernel with it is refused.
        raise self._scanner.error(f"{quoted(name)} has no part {quoted(suffix)}")

    def _element(self, array: Variable) -> Element:
        scanner = self._scanner
        scanner.expect("[")
        with scanner.nested():
            index = self._declared()
        size_bytes = array.element_bytes
        if isinstance(index, Integer):
            element = Element(Symbol(array.name, index.value * size_bytes), None, size_bytes)
        elif isinstance(index, Register):
            first = Symbol(array.name, read_offset(scanner) * size_bytes)
            element = Element(first, index, size_bytes)
        else:
            raise scanner.error("an index must be an integer or a register")
        scanner.expect("]")
        return element
