"""Reads numbers and booleans from text. Errors have no location: the caller adds it."""

import re
from collections.abc import Collection
from decimal import Decimal

from des_sim.inputs.errors import InputError, quoted

# The bounds on digits keep a number cheap to convert and to print.
DECIMAL = r"[-+]?(?:[0-9][0-9_]{0,39}(?:\.[0-9]{0,40})?|\.[0-9]{1,40})(?:[eE][-+]?[0-9]{1,2})?"
_DECIMAL = re.compile(DECIMAL)
_HEXADECIMAL = re.compile(r"0[xX][0-9a-fA-F]{1,32}")
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2}\.000")
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def parse_int(text: str) -> int:
    """Accept any spelling of a whole number, such as `4096`, `4_096`, `0x1000` or `1e6`."""
    if _HEXADECIMAL.fullmatch(text):
        return int(text, 16)
    if _DECIMAL.fullmatch(text) and not _MAYBE_THOUSANDS.fullmatch(text):
        number = Decimal(text)
        if number == int(number):
            return int(number)
    raise InputError(
        f"expected a whole number, found {quoted(text)}",
        fix="Write digits only, with no unit, fraction or thousands separator",
    )


def parse_float(text: str) -> float:
    if not _DECIMAL.fullmatch(text):
        raise InputError(f"expected a number, found {quoted(text)}", fix="Write it like 0.75")
    return float(Decimal(text))


def parse_bool(text: str) -> bool:
    if text.lower() not in _BOOLEANS:
        raise InputError(f"expected true or false, found {quoted(text)}", fix="Use one of those")
    return _BOOLEANS[text.lower()]


def parse_switch(text: str) -> bool:
    """Other tools' files also have 0 and 1."""
    return text == "1" if text in ("0", "1") else parse_bool(text)


def parse_choice(choices: Collection[str], text: str) -> str:
    """Return the choice that is named, whatever its letter case, hyphens and underscores."""

    def plain(name: str) -> str:
        return name.lower().replace("-", "").replace("_", "")

    if text in choices:
        return text
    for choice in choices:
        if plain(choice) == plain(text):
            return choice
    raise InputError(f"unknown value {quoted(text)}", fix=f"Use one of {', '.join(choices)}")
