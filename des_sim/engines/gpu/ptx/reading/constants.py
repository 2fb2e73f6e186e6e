"""Literals and constant expressions. As in C, an integer has 64 bits, signed or not."""

import operator
import re
import struct
from collections.abc import Callable
from typing import Any, NamedTuple

from des_sim.engines.gpu.ptx.reading.scanner import Scanner
from des_sim.engines.gpu.ptx.syntax import Float, Integer
from des_sim.engines.gpu.spec import WARP_LANES
from des_sim.inputs.errors import quoted

_INTEGER = re.compile(r"(?:0[xX]([\da-fA-F]+)|0[bB]([01]+)|(0[0-7]*)|([1-9]\d{0,30}))(U?)", re.A)
_BASES = (16, 2, 8, 10)
_EXACT_FLOAT = re.compile(r"0[fF][\da-fA-F]{8}|0[dD][\da-fA-F]{16}", re.A)
_DECIMAL_FLOAT = re.compile(r"(?=.*[.eE])(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.A)
_CAST = re.compile(r"\(\s*\.([su])64\s*\)")
_START = re.compile(r"[-+!~(\d]|\.\d|WARP_SZ$", re.A)

_LEVELS = ("||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %")
_PRECEDENCE = {symbol: level for level, row in enumerate(_LEVELS) for symbol in row.split()}
_Operation = Callable[[Any, Any], Any]
_TESTS: dict[str, _Operation] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
    "&&": lambda a, b: bool(a and b),
    "||": lambda a, b: bool(a or b),
}
_ARITHMETIC: dict[str, _Operation] = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_ON_FLOATS: dict[str, _Operation] = {**_ARITHMETIC, "/": operator.truediv}
_ON_INTEGERS: dict[str, _Operation] = {
    **_ARITHMETIC,
    "/": lambda a, b: abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1),
    "%": operator.mod,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
}


class _Whole(NamedTuple):
    value: int
    is_unsigned: bool = False


_Value = _Whole | Float


def starts_constant(token: str) -> bool:
    return _START.match(token) is not None


def read_constant(scanner: Scanner) -> Integer | Float:
    value = _conditional(scanner)
    return Integer(value.value) if isinstance(value, _Whole) else value


def read_integer(scanner: Scanner) -> int:
    return _as_whole(scanner, _conditional(scanner)).value


def read_count(scanner: Scanner) -> int:
    """Read a lone literal, where a > or another number may follow."""
    return _as_whole(scanner, _literal(scanner)).value


def _conditional(scanner: Scanner) -> _Value:
    condition = _binary(scanner, 0)
    if not scanner.accept("?"):
        return condition
    with scanner.nested():
        if_true = _conditional(scanner)
        scanner.expect(":")
        if_false = _conditional(scanner)
    return if_true if _as_whole(scanner, condition).value else if_false


def _binary(scanner: Scanner, lowest_level: int) -> _Value:
    value = _unary(scanner)
    while (level := _PRECEDENCE.get(scanner.token, -1)) >= lowest_level:
        symbol = scanner.take()
        try:
            value = _apply(scanner, symbol, value, _binary(scanner, level + 1))
        except ZeroDivisionError:
            raise scanner.error("divides by zero") from None
    return value


def _apply(scanner: Scanner, symbol: str, left: _Value, right: _Value) -> _Value:
    if isinstance(left, Float) or isinstance(right, Float):
        if symbol in _TESTS:
            return _Whole(int(_TESTS[symbol](_real(left), _real(right))))
        if symbol in _ON_FLOATS:
            return _double(_ON_FLOATS[symbol](_real(left), _real(right)))
    left, right = _as_whole(scanner, left), _as_whole(scanner, right)
    if symbol in ("<<", ">>"):
        shift = operator.lshift if symbol == "<<" else operator.rshift
        return _wrapped(shift(left.value, min(right.value % 2**32, 64)), left.is_unsigned)
    is_unsigned = left.is_unsigned or right.is_unsigned or symbol == "%"
    a, b = (_wrapped(each.value, is_unsigned).value for each in (left, right))
    if symbol in _TESTS:
        return _Whole(int(_TESTS[symbol](a, b)))
    return _wrapped(_ON_INTEGERS[symbol](a, b), is_unsigned)


def _unary(scanner: Scanner) -> _Value:
    if scanner.token not in ("+", "-", "!", "~", "("):
        return _literal(scanner)
    with scanner.nested():
        if cast := scanner.match(_CAST):
            return _wrapped(_as_whole(scanner, _unary(scanner)).value, cast[1] == "u")
        symbol = scanner.take()
        if symbol != "(":
            return _prefixed(scanner, symbol, _unary(scanner))
        value = _conditional(scanner)
        scanner.expect(")")
        return value


def _prefixed(scanner: Scanner, symbol: str, value: _Value) -> _Value:
    if symbol == "+":
        return value
    if symbol == "-" and isinstance(value, Float):
        return Float(value.bits ^ 1 << (31 if value.type == "f32" else 63), value.type)
    whole = _as_whole(scanner, value)
    if symbol == "-":
        return _wrapped(-whole.value, whole.is_unsigned)
    return _wrapped(~whole.value, True) if symbol == "~" else _Whole(int(not whole.value))


def _literal(scanner: Scanner) -> _Value:
    token = scanner.token
    value: _Value
    if match := _INTEGER.fullmatch(token):
        number = next(int(x, base) for x, base in zip(match.groups(), _BASES, strict=False) if x)
        if number >> 64:
            raise scanner.error(f"{quoted(token)} does not fit in 64 bits")
        value = _Whole(number, bool(match[5]) or number >= 2**63)
    elif _EXACT_FLOAT.fullmatch(token):
        value = Float(int(token[2:], 16), "f32" if token[1] in "fF" else "f64")
    elif token == "WARP_SZ":
        value = _Whole(WARP_LANES)
    elif len(token) < 2000 and _DECIMAL_FLOAT.fullmatch(token):  # A double has fewer digits.
        value = _double(float(token))
    else:
        raise scanner.unexpected("a number")
    scanner.take()
    return value


def _wrapped(value: int, is_unsigned: bool) -> _Whole:
    return _Whole(value % 2**64 if is_unsigned else (value + 2**63) % 2**64 - 2**63, is_unsigned)


def _as_whole(scanner: Scanner, value: _Value) -> _Whole:
    if isinstance(value, Float):
        raise scanner.error("has a floating-point number where an integer is due")
    return value


def _double(value: float) -> Float:
    return Float(int.from_bytes(struct.pack("<d", value), "little"), "f64")


def _real(value: _Value) -> float:
    return float(value.value) if isinstance(value, _Whole) else value.value
