"""Reads a layout file: a name and 20 whole numbers for each layer."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from des_sim.compat.scalesim.layout import Layout
from des_sim.inputs.errors import InputError, Location, quoted
from des_sim.inputs.table import Record, hides_a_row, is_number, read_table
from des_sim.workload.sizes import MAX_DIMENSION

_FACTORS = ("IFMAP Height", "IFMAP Width", "Filter Height", "Filter Width", "Channel", "Num Filter")
_IFMAP_AXES = ("IFMAP Height", "IFMAP Width", "Channel")
_FILTER_AXES = ("Num Filter", "Channel", "Filter Height", "Filter Width")
_TITLES = (
    *(f"{axis} Intraline Factor" for axis in _FACTORS),
    *(
        f"{axis} {level} Order"
        for axes in (_IFMAP_AXES, _FILTER_AXES)
        for level in ("Intraline", "Interline")
        for axis in axes
    ),
)
_LEAST_NUMBERS = 3  # A row with fewer is a title or a header.


class LayoutRow(NamedTuple):
    name: str
    layouts: tuple[Layout, Layout]  # Of the IFMAP and of the filters.
    location: Location


def read_layouts(path: Path) -> list[LayoutRow]:
    rows: list[LayoutRow] = []
    for record in read_table(path):
        if record.numbers >= _LEAST_NUMBERS or any(map(hides_a_row, record.cells)):
            rows.append(_row(record))
        elif len(record.cells) > len(_TITLES):
            _check_header(record, is_first=not rows)
        elif rows and record.numbers:
            raise _too_few(record)
    if not rows:
        fix = f"Add a row for each layer: its name, then {len(_TITLES)} whole numbers"
        raise InputError("lists no layout", fix=fix, location=Location(str(path), 1))
    return rows


def _check_header(record: Record, *, is_first: bool) -> None:
    """Some titles come twice, so columns can only go by position."""
    known = [_plain(title) for title in _TITLES]
    titles = [_plain(cell) for cell in record.cells[1 : 1 + len(known)]]
    if not is_first and not set(titles) & set(known):
        _row(record)  # A template, for which this names the cell.
    for expected, title, cell in zip(known, titles, record.cells[1:], strict=False):
        if title != expected and title in known:
            cause = f"the column {quoted(cell)} is out of place"
            raise InputError(cause, fix="Keep SCALE-Sim's order", location=record.location)


def _plain(title: str) -> str:
    return "".join(filter(str.isalnum, title.lower()))


def _row(record: Record) -> LayoutRow:
    name, *cells = record.cells
    if len(cells) < len(_TITLES):
        raise _too_few(record)
    numbers = [_number(record, *pair) for pair in zip(_TITLES, cells, strict=False)]
    factors = dict(zip(_FACTORS, numbers, strict=False))
    ifmap_start, filter_start = len(_FACTORS), len(_FACTORS) + 2 * len(_IFMAP_AXES)
    layouts = (
        _layout(record, "IFMAP", _IFMAP_AXES, factors, numbers[ifmap_start:filter_start]),
        _layout(record, "Filter", _FILTER_AXES, factors, numbers[filter_start:]),
    )
    if sum(map(is_number, cells[len(_TITLES) :])) >= len(_TITLES):
        fix = "Give each layer a line of its own"
        raise InputError("holds a second layout", fix=fix, location=record.location)
    return LayoutRow(" ".join(name.split()), layouts, record.location)


def _too_few(record: Record) -> InputError:
    return InputError(
        f"has {len(record.cells)} cells, where a name and {len(_TITLES)} numbers are needed",
        fix="Check the row's separators, and that this is a layout file",
        location=record.location,
    )


def _number(record: Record, title: str, cell: str) -> int:
    number = record.size(cell.partition("#")[0].strip(), title)
    if title.endswith("Factor") and not 1 <= number <= MAX_DIMENSION:
        fix = f"Use a value from 1 to {MAX_DIMENSION:,}"
        cause = f"{number:,} is out of range"
        raise InputError(cause, field=title, fix=fix, location=record.location)
    return number


def _layout(
    record: Record, operand: str, axes: Sequence[str], factors: dict[str, int], orders: list[int]
) -> Layout:
    if sorted(orders) != list(range(len(orders))):
        raise InputError(
            f"{', '.join(map(str, orders))} is not an order of the axes",
            field=f"{operand} Intraline and Interline Order",
            fix=f"Use each number from 0 to {len(orders) - 1} once",
            location=record.location,
        )
    intraline, interline = orders[: len(axes)], orders[len(axes) :]
    return Layout(tuple(factors[axis] for axis in axes), (*interline, *intraline))
