"""Numbers as a locale writes them: 1,234.5 or 1.234,5 or 1 234,5 or 1'234.5."""

import math
import re
from collections.abc import Iterable

from des_sim.inputs.errors import InputError, quoted
from des_sim.inputs.scalars import parse_int

_SHORTENED = re.compile(r"[0-9][.,]([0-9]{1,20})E\+([0-9]{2})")
_OTHER_SEPARATORS = re.compile("(?<=[0-9])[ '_\u00a0\u202f\u2009\u2019](?=[0-9]{3})")


def _pattern(thousands: str, decimal: str) -> re.Pattern[str]:
    # India groups by two above the last three digits.
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{thousands}][0-9]{{2,3}}){{0,12}}[{thousands}][0-9]{{3}}"
    whole, fraction = rf"(?:{grouped}|[0-9]{{1,40}})", rf"[{decimal}][0-9]{{1,40}}"
    return re.compile(rf"[-+]?(?:{whole}(?:{fraction})?|{fraction})(?:[eE][-+]?[0-9]{{1,3}})?")


_WITH_POINT = _pattern(",", ".")
_WITH_COMMA = _pattern(".", ",")


def has_decimal_commas(cells: Iterable[str], *, if_unclear: bool = False) -> bool:
    """A cell such as 1,234 reads both ways, so those of a file that read only one way decide."""
    votes = 0
    for cell in cells:
        if "," in cell or "." in cell:
            plain = _OTHER_SEPARATORS.sub("", cell)
            votes += bool(_WITH_COMMA.fullmatch(plain)) - bool(_WITH_POINT.fullmatch(plain))
    return votes > 0 if votes else if_unclear


def parse_local(cell: str, *, decimal_commas: bool) -> float | None:
    """Return the cell's number, which is an int if it has no fraction, or None if it is none."""
    plain = _OTHER_SEPARATORS.sub("", cell)
    if not (_WITH_COMMA if decimal_commas else _WITH_POINT).fullmatch(plain):
        return None
    plain = plain.replace(".", "").replace(",", ".") if decimal_commas else plain.replace(",", "")
    if plain.lstrip("+-").isdigit():
        return int(plain)
    return float(plain) if math.isfinite(float(plain)) else None


def parse_size(cell: str, *, decimal_commas: bool) -> int:
    """Read a whole number in a table. Errors have no location.

    Points between thousands are refused: 112.500 may as well be what a formula has left.
    """
    refuse_rounded(cell)
    is_unclear = ("." in cell or cell.endswith(",000")) if decimal_commas else cell.endswith(".000")
    number = None if is_unclear else parse_local(cell, decimal_commas=decimal_commas)
    return int(number) if number is not None and number == int(number) else parse_int(cell)


def refuse_rounded(cell: str) -> None:
    """A spreadsheet saves what a cell shows, such as 1.02E+03 for 1024."""
    if (found := _SHORTENED.fullmatch(cell)) and len(found[1]) < int(found[2]):
        fix = "Format the cells as numbers, and save the sheet again"
        raise InputError(f"a spreadsheet may have rounded {quoted(cell)}", fix=fix)
