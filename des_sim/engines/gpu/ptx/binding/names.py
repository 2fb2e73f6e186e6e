"""Finds a kernel or a variable by any name that C++ has for it."""

import functools
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from des_sim.inputs.errors import InputError, quoted

_ANONYMOUS = "(anonymous namespace)::"
_MOST_LISTED = 12
_LISTED_CHARACTERS = 200
# What people write and what a demangler writes both become one form.
_SPELLINGS = [
    (re.compile(pattern), plain)
    for pattern, plain in {
        r"\([\w:]+\)(?=-?\d)": "",
        r"\b(\d+)[uUlL]+\b": r"\1",
        r"\btrue\b": "1",
        r"\bfalse\b": "0",
        r"\b(unsigned int|uint32_t)\b": "unsigned",
        r"\bint32_t\b": "int",
        r"\b(size_t|uint64_t)\b": "unsigned long",
        r"\bint64_t\b": "long",
        r"\b__(half|nv_bfloat16)": r"\1",
        r"\bconst (\w+)": r"\1 const",
        r"^\s*(void\s|::)|\s": "",
    }.items()
]


class CppName(NamedTuple):
    qualified: str  # With its namespaces and template arguments.
    parameters: tuple[str, ...] | None = None  # Their types, if the name shows them.

    @property
    def in_full(self) -> str:
        listed = "" if self.parameters is None else f"({', '.join(self.parameters)})"
        return self.qualified + listed

    @property
    def bare(self) -> str:
        return self.qualified.partition("<")[0]


@functools.cache
def cpp_name(symbol: str) -> CppName:
    if not symbol.startswith("_Z"):
        return CppName(symbol)
    import demangle

    try:
        parts = demangle.signature(symbol, language="itanium")
    except demangle.DemanglingError:
        return CppName(symbol)
    # A pack of parameters comes as one.
    types = None if parts.parameters is None else _split(", ".join(parts.parameters))
    return CppName(parts.qualified_name.replace(_ANONYMOUS, ""), types)


def find_symbol(given: str, symbols: Iterable[str], *, exactly: bool = False) -> str | None:
    """Raises InputError, without a field, if it could mean several.

    Namespaces and parameters may be left out. Unless `exactly`, so may template arguments.
    """
    names = {symbol: cpp_name(symbol) for symbol in symbols}
    if given in names:
        return given
    wanted = _plain(given)
    for form in ("in_full", "qualified") if exactly else ("in_full", "qualified", "bare"):
        spelt = {symbol: _plain(getattr(name, form)) for symbol, name in names.items()}
        matches = [symbol for symbol, text in spelt.items() if text == wanted] or [
            symbol for symbol, text in spelt.items() if text.endswith(f"::{wanted}")
        ]
        if len(matches) > 1:
            fix = f"Name one of {listed(matches)}"
            raise InputError(f"{quoted(given)} could mean {len(matches)} things", fix=fix)
        if matches:
            return matches[0]
    return None


def shortest_names(symbols: Sequence[str]) -> list[str]:
    """Return names that tell them apart."""
    names = [*map(cpp_name, symbols)]
    qualified = [name.qualified for name in names]
    return [n.qualified if qualified.count(n.qualified) == 1 else n.in_full for n in names]


def listed(symbols: Sequence[str]) -> str:
    names = shortest_names(symbols[:_MOST_LISTED])
    cut = (n if len(n) <= _LISTED_CHARACTERS else f"{n[:_LISTED_CHARACTERS]}..." for n in names)
    more = len(symbols) - len(names)
    return ", ".join(map(repr, cut)) + (f" and {more:,} more" if more else "")


def _plain(name: str) -> str:
    for pattern, plain in _SPELLINGS:
        name = pattern.sub(plain, name)
    return name


def _split(types: str) -> tuple[str, ...]:
    parts, depth = [""], 0
    for character in types:
        depth += (character in "<(") - (character in ">)")
        if character == "," and not depth:
            parts.append("")
        else:
            parts[-1] += character
    return tuple(part.strip() for part in parts if part.strip())
