"""The values that a variable starts with."""

import math
import re

import attrs

from des_sim.engines.gpu.ptx.reading.constants import read_constant, read_integer, starts_constant
from des_sim.engines.gpu.ptx.reading.declarations import Qualifiers
from des_sim.engines.gpu.ptx.reading.names import Names
from des_sim.engines.gpu.ptx.reading.operands import read_offset, undeclared
from des_sim.engines.gpu.ptx.reading.scanner import Scanner
from des_sim.engines.gpu.ptx.syntax import Float, Function, Initial, Integer, Symbol, Variable
from des_sim.inputs.errors import quoted

MAX_ELEMENTS = 2**24
_Element = Integer | Float | Initial
_MASK = re.compile(r"0[xX][fF]{2}((?:00){0,7})\s*\(")
_GENERIC = re.compile(r"generic\s*\(")
_FIELDS = re.compile(r"\{[^{}]*\}")
# How compilers write a table, which may have a million entries.
_BYTE_LIST = re.compile(r"\{((?:\s*+(?:0|[1-9]\d{0,2})\s*+,)*+\s*+(?:0|[1-9]\d{0,2}))\s*+\}", re.A)
_SMALL_INTEGERS = [Integer(value) for value in range(1000)]


def initialised(
    scanner: Scanner, names: Names, variable: Variable, qualifiers: Qualifiers
) -> Variable:
    """Return the variable with its initialiser, if one follows."""
    if not scanner.accept("="):
        return variable
    if variable.space not in ("global", "const"):
        raise scanner.error(f"a .{variable.space} variable cannot have an initial value")
    if qualifiers.is_opaque and scanner.match(_FIELDS):
        return variable
    shape = variable.shape
    elements = _read_part(scanner, names, shape)
    if shape and shape[0] == 0:
        shape = (math.ceil(len(elements) / max(math.prod(shape[1:]), 1)), *shape[1:])
    if len(elements) > math.prod(shape):
        raise scanner.error(f"{quoted(variable.name)} has more initial values than elements")
    return attrs.evolve(variable, shape=shape, initial=tuple(elements))


def _read_part(scanner: Scanner, names: Names, shape: tuple[int, ...]) -> list[_Element]:
    if scanner.token != "{":
        return [_read_element(scanner, names)]
    if table := scanner.match(_BYTE_LIST):
        return [_SMALL_INTEGERS[int(text)] for text in table[1].split(",")]
    elements: list[_Element] = []
    row_length = max(math.prod(shape[1:]), 1)

    def read_row() -> None:
        padding = -len(elements) % row_length if scanner.token == "{" else 0
        if len(elements) + padding > MAX_ELEMENTS:
            raise scanner.error(f"has more than {MAX_ELEMENTS:,} initial values")
        row = _read_part(scanner, names, shape[1:])
        if len(row) > row_length:
            raise scanner.error(f"has {len(row)} initial values for a row of {row_length}")
        elements.extend([Integer(0)] * padding + row)

    scanner.enclosed("{", read_row, "}")
    return elements


def _read_element(scanner: Scanner, names: Names) -> _Element:
    mask = scanner.match(_MASK)
    if mask is None:
        is_constant = starts_constant(scanner.token)
        return read_constant(scanner) if is_constant else _read_address(scanner, names)
    byte = len(mask[1]) // 2
    element: _Element
    if starts_constant(scanner.token):
        element = Integer(read_integer(scanner) >> 8 * byte & 0xFF)
    else:
        element = attrs.evolve(_read_address(scanner, names), byte=byte)
    scanner.expect(")")
    return element


def _read_address(scanner: Scanner, names: Names) -> Initial:
    is_generic = scanner.match(_GENERIC) is not None
    location = scanner.location
    name = scanner.name()
    meaning = names.find(name)
    if meaning is None:
        raise undeclared(name, location)
    is_on_device = isinstance(meaning, Variable) and meaning.space in ("global", "const")
    if not (is_on_device or isinstance(meaning, Function)):
        raise scanner.error(f"the address of {quoted(name)} cannot be an initial value")
    assert isinstance(meaning, Variable | Function)
    if is_generic:
        scanner.expect(")")
    return Initial(Symbol(meaning.name, read_offset(scanner)), is_generic)
