"""The lines of `ncu --csv`: a table, among what the profiler and the program itself printed.

Each line is cut into cells alone, since the program's may have stray quotes.
"""

import csv
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from des_sim.inputs.errors import InputError, Location
from des_sim.inputs.table import separator_of

_NAME_COLUMNS = ("kernel name", "demangled name", "function name")
_NAME_COLUMN = re.compile(r"(?:kernel|demangled|function)[ _]*name", re.IGNORECASE)
_MESSAGE = re.compile(r"^\W{0,3}==(PROF|WARNING|ERROR)==(.*)", re.MULTILINE)
_ID = re.compile(r"([0-9]{1,9}|[0-9]{1,3}(?:[,. '][0-9]{3}){1,2})(?:[.,]0{1,2})?")
_BRACKETED_UNIT = re.compile(r"(.*\S)\s*\[([^\[\]]*)\]")
_LAUNCH_COLUMNS = frozenset(_NAME_COLUMNS).union(
    ("", "id", "process id", "process name", "host name", "kernel time", "mangled name"),
    ("context", "stream", "block size", "grid size", "device", "device name", "cc"),
)


class Header(NamedTuple):
    cells: list[str]
    columns: dict[str, int]  # By name, in lower case.
    separator: str
    location: Location

    @property
    def is_long(self) -> bool:
        """A row for each metric of each kernel. Otherwise each metric has a column."""
        return "metric name" in self.columns

    @property
    def name_column(self) -> str:
        return next(name for name in _NAME_COLUMNS if name in self.columns)


class Row(NamedTuple):
    id: int
    cells: list[str]
    header: Header
    line: int

    def cell(self, column: str) -> str:
        place = self.header.columns.get(column, len(self.cells))
        return self.cells[place] if place < len(self.cells) else ""


class Reading(NamedTuple):
    """One metric of one kernel, as it was written."""

    section: str
    metric: str
    unit: str
    text: str


def messages(text: str, level: str) -> list[str]:
    """Return the different things that the profiler said at a level, such as ERROR."""
    said = (found[2].strip(' ",;\t') for found in _MESSAGE.finditer(text) if found[1] == level)
    return list(dict.fromkeys(said))


def is_export(text: str) -> bool:
    if _MESSAGE.search(text):
        return True
    if not (found := _NAME_COLUMN.search(text)):
        return False
    start = text.rfind("\n", 0, found.start()) + 1
    line = text[start:].partition("\n")[0]
    return _header(line, Location("")) is not None


def read_rows(text: str, source: str) -> Iterator[tuple[Row, list[Reading]]]:
    """The header may come again, where exports were joined."""
    header: Header | None = None
    wide: list[tuple[int, str, str]] = []  # The place, name and unit of each metric.
    units: list[str] = []
    wants_units = False
    for number, line in enumerate(text.split("\n"), 1):
        if _NAME_COLUMN.search(line) and (found := _header(line, Location(source, number))):
            header, wants_units = _checked(found), not found.is_long
            wide, units = _wide_metrics(header, []), []
            continue
        if header is None or not line.strip(' ",;\t') or _MESSAGE.match(line):
            continue
        cells = _cells(line, header.separator, Location(source, number))
        kernel_id = "".join(cells[header.columns["id"] :][:1])
        if digits := _ID.fullmatch(kernel_id):
            row = Row(int(re.sub(r"\D", "", digits[1])), cells, header, number)
            if _is_whole(row, line):
                yield row, _long_readings(row) if header.is_long else _wide_readings(row, wide)
            wants_units = False
        elif wants_units and not kernel_id:
            units = [new or old for new, old in itertools.zip_longest(cells, units, fillvalue="")]
            wide = _wide_metrics(header, units)


def _cells(line: str, separator: str, location: Location) -> list[str]:
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error as error:
        fix = "Export it again, with --print-metric-instances none"
        raise InputError(f"cannot be cut into cells: {error}", fix=fix, location=location) from None
    return [cell.strip() for cell in cells]


def _header(line: str, location: Location) -> Header | None:
    separator = separator_of(line)
    cells = _cells(line, separator, location)
    columns: dict[str, int] = {}
    for place, cell in enumerate(cells):
        columns.setdefault(_plain(cell), place)
    has_metrics = "metric name" in columns or any("__" in cell for cell in cells)
    if has_metrics and columns.keys() & set(_NAME_COLUMNS):
        return Header(cells, columns, separator, location)
    return None


def _plain(column: str) -> str:
    return " ".join(column.lower().replace("_", " ").split())


def _checked(header: Header) -> Header:
    if "invocations" in header.columns:
        cause = "is a summary over launches, which does not keep their order"
        raise InputError(cause, fix="Export it without --print-summary", location=header.location)
    for column in ("ID", "Metric Unit", "Metric Value") if header.is_long else ("ID",):
        if column.lower() not in header.columns:
            fix = "Keep the columns that ncu --csv writes"
            raise InputError("is missing", field=column, fix=fix, location=header.location)
    return header


def _is_whole(row: Row, line: str) -> bool:
    """False for a line of the program's own that begins with a number."""
    header, location = row.header, Location(row.header.location.source, row.line)
    if not line.lstrip().startswith('"') and len(row.cells) <= header.columns[header.name_column]:
        return False
    if any(row.cells[len(header.cells) :]):
        cause = f"has {len(row.cells)} cells, and the header has {len(header.cells)}"
        raise InputError(cause, fix="Put quotes round a cell that holds a comma", location=location)
    if header.is_long and not row.cell("metric name") and row.cell("rule name"):
        return True  # A rule's advice may run over several lines.
    named = max(header.columns[name] for name in header.columns if name)
    last = header.columns["metric value"] if header.is_long else named
    if len(row.cells) <= last or line.count('"') % 2:
        fix = "Remove this line, or export the profile again"
        raise InputError("the line is cut short", fix=fix, location=location)
    return True


def _long_readings(row: Row) -> list[Reading]:
    columns = ("section name", "metric name", "metric unit", "metric value")
    return [Reading(*map(row.cell, columns))] if row.cell("metric name") else []


def _wide_metrics(header: Header, units: list[str]) -> list[tuple[int, str, str]]:
    """Units have a row of their own, or follow the names in brackets. NVTX columns have a colon."""
    metrics = []
    for place, name in enumerate(header.cells):
        bracketed = _BRACKETED_UNIT.fullmatch(name)
        metric, unit = (
            bracketed.groups() if bracketed else (name, "".join(units[place : place + 1]))
        )
        if _plain(metric) not in _LAUNCH_COLUMNS and (":" not in metric or "__" in metric):
            metrics.append((place, metric.lower() if metric.isupper() else metric, unit))
    return metrics


def _wide_readings(row: Row, metrics: list[tuple[int, str, str]]) -> list[Reading]:
    return [Reading("", metric, unit, row.cells[place]) for place, metric, unit in metrics]
