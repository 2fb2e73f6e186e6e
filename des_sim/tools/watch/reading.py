"""A part of a machine's state as it was read, and how it is printed."""

import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import numpy.typing as npt

from des_sim.events.view import Picture
from des_sim.report import columns
from des_sim.workload.element_types import type_name

_HEXADECIMAL = ("pc", "address")
_MOST_ELEMENTS = 256
_MOST_REPEATS = 8
_MOST_NARROW_ROWS = 16
_ARRAY_WIDTH = 100


class Reading(dict[Any, Any]):
    """A dict whose keys are attributes too, and which prints as the debugger shows it."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None

    def __dir__(self) -> list[str]:
        return [key for key in self if isinstance(key, str)]

    def __repr__(self) -> str:
        return "\n".join(_lines(self))


def value_text(value: object, name: object = "") -> str:
    if isinstance(value, np.ndarray):
        return _array_text(value)
    if value is None or value == "":
        return "-"
    if isinstance(value, int):
        return f"{value:#x}" if name in _HEXADECIMAL else f"{value:,}"
    return str(value)


def _array_text(array: npt.NDArray[Any]) -> str:
    """A large one shows only its corners."""
    heading = f"{' x '.join(map(str, array.shape))} {type_name(array.dtype)}"
    if array.size > _MOST_REPEATS and not np.any(array != array.flat[0]):
        return f"{heading}, all {_elements_text(array.flat[:1]).strip('[ ]')}"
    lines = _elements_text(array).split("\n")
    if array.ndim == 2 and len(lines) == len(array) > _MOST_NARROW_ROWS:
        # Narrow rows, such as a register's pairs of halves, go side by side.
        step = 1 << max((_ARRAY_WIDTH // len(lines[0])).bit_length() - 1, 0)
        lines = ["".join(lines[at : at + step]) for at in range(0, len(lines), step)]
    return "\n".join([heading, *lines])


def _elements_text(array: npt.NDArray[Any]) -> str:
    whole = array.dtype.kind in "iub"
    formats: Any = {"float": "{:10.5g}".format, "bool": lambda flag: str(int(flag))}
    if array.dtype == np.uint64:  # They are most likely addresses.
        formats["int"] = hex
    return np.array2string(
        array if whole else array.astype(np.float64),
        max_line_width=_ARRAY_WIDTH,
        threshold=_MOST_ELEMENTS,
        edgeitems=4 if array.ndim < 3 else 2,
        formatter=formats,
    )


def _lines(reading: Mapping[Any, Any]) -> Iterator[str]:
    named = {key: value for key, value in reading.items() if isinstance(key, str)}
    if plain := _plain(named):
        values = [value_text(value, name) for name, value in plain.items()]
        yield from columns.lines([columns.Column(list(plain)), columns.Column(values)])
    for name, value in named.items():
        if name not in plain:
            yield f"{name}:"
            yield textwrap.indent(_block_text(value), "  ")
    yield from _table({key: row for key, row in reading.items() if key not in named and row})


def _block_text(value: object) -> str:
    return _array_text(value) if isinstance(value, np.ndarray) else repr(value) or "none"


def _plain(reading: Mapping[Any, Any]) -> dict[Any, Any]:
    blocks = Mapping, Picture, np.ndarray
    return {key: value for key, value in reading.items() if not isinstance(value, blocks)}


def _table(rows: Mapping[int, Mapping[str, Any]]) -> list[str]:
    """A row leaves out what is below it."""
    if not rows:
        return []
    table = [columns.Column(["", *(f"[{number}]" for number in rows)], numeric=True)]
    for name in _plain(max(rows.values(), key=len)):
        values = [row.get(name) for row in rows.values()]
        cells = [name, *(value_text(value, name) for value in values)]
        table.append(columns.Column(cells, not any(isinstance(value, str) for value in values)))
    return columns.lines(table)
