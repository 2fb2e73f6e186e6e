"""A table as spreadsheets and people save it, whatever separates its cells."""

import csv
import io
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from des_sim.inputs import limits
from des_sim.inputs.errors import InputError, Location
from des_sim.inputs.local_numbers import parse_size
from des_sim.inputs.scalars import DECIMAL
from des_sim.inputs.text import read_text
from des_sim.inputs.typography import with_plain_spaces

MAX_COLUMNS = 256
_MAX_RECORDS = 2 * limits.MAX_ENTRIES  # Room for a title above every row.
_SAMPLED_LINES = 200
_SEPARATORS = ",\t;| "  # A tie goes to the earlier.
_UNGROUPED = re.compile(rf"{DECIMAL}|[0-9]{{1,40}},0{{1,2}}")
_NUMBER = re.compile(rf"{_UNGROUPED.pattern}|[0-9]{{1,3}}(?:[,' ][0-9]{{3}}){{1,3}}(?:[.,]0+)?")
_MARKDOWN = re.compile(r"^[ \t]*+(?:```.*|(?=.*---)[-|: \t]++)$", re.MULTILINE)
_TEXT_FORMULA = re.compile(r'(?<![^\n,;\t|])="([^"\n,;\t|]*+)"')
_ONE_QUOTED_CELL = re.compile(r'^"((?:[^"\n]|"")*+)"[,;\t]*+$', re.MULTILINE)
_LINE = re.compile(r"[^\s,;|].*")
_THREE_NUMBERS = re.compile(r"(?<![^\s,;|])\d{1,20}(?:[\s,;|]{1,40}\d{1,20}){2}(?![^\s,;|])")


class Record(NamedTuple):
    """A row that is not empty. Its cells are trimmed, and its last is not empty."""

    cells: list[str]
    location: Location
    separator: str = ","

    def size(self, cell: str, field: str) -> int:
        """Read a whole number. Semicolons separate where the comma is the decimal mark."""
        try:
            return parse_size(cell, decimal_commas=self.separator == ";")
        except InputError as error:
            error.field, error.location = field, self.location
            raise

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    @property
    def numbers(self) -> int:
        return sum(map(is_number, self.cells))


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def hides_a_row(cell: str) -> bool:
    """Whether a wrong separator or a stray quote has put a row of numbers into one cell."""
    return bool(_THREE_NUMBERS.search(cell))


def read_table(path: Path) -> list[Record]:
    return parse_table(read_text(path), str(path))


def tidied(text: str) -> str:
    """Undo what spreadsheets, web pages and Markdown do to a table. Lines keep their numbers."""
    text = with_plain_spaces(text)
    if "---" in text or "```" in text:
        text = _MARKDOWN.sub("", text)
    if '="' in text:
        text = _TEXT_FORMULA.sub(r"\1", text)
    # A spreadsheet that expects another separator takes each line for one cell, and saves it so.
    lines = _first_lines(text)
    rows = [found[1] for found in map(_ONE_QUOTED_CELL.match, lines) if found]
    if 2 * sum(separator_of(row) in row for row in rows) > len(lines):
        text = _ONE_QUOTED_CELL.sub(lambda line: line[1].replace('""', '"'), text)
    return text


def separator_of(header: str) -> str:
    """Return what separates the cells of a line that holds only the names of columns."""
    return max(_SEPARATORS.strip(" "), key=header.count)


def parse_table(text: str, source: str, separator: str | None = None) -> list[Record]:
    text = tidied(text)
    records: list[Record] = []
    cell_count = 0
    for record in _records(text, separator or _separator(text), source):
        records.append(record)
        cell_count += len(record.cells)
        if len(records) > _MAX_RECORDS:
            raise too_many_rows(records[limits.MAX_ENTRIES].location)
        if cell_count > limits.MAX_VALUES:
            cause = f"has more than the limit of {limits.MAX_VALUES:,} cells"
            raise InputError(cause, fix="Remove the unused columns", location=record.location)
    # A table need not start in a sheet's first column.
    margin = min((_first_filled(record) for record in records if len(record.cells) > 1), default=0)
    return [record._replace(cells=record.cells[margin:] or record.cells) for record in records]


def check_width(record: Record, header: Record, fix: str) -> None:
    if len(record.cells) > len(header.cells):
        cause = f"has {len(record.cells)} cells, and the header has {len(header.cells)}"
        raise InputError(cause, fix=fix, location=record.location)


def too_many_rows(location: Location) -> InputError:
    cause = f"has more than the limit of {limits.MAX_ENTRIES:,} rows"
    return InputError(cause, fix="Split the file", location=location)


def _first_filled(record: Record) -> int:
    return next(column for column, cell in enumerate(record.cells) if cell)


def _first_lines(text: str) -> list[str]:
    return [line[0] for line in itertools.islice(_LINE.finditer(text), _SAMPLED_LINES)]


def _separator(text: str) -> str:
    """Return the one that cuts the first lines into the most numbers, or else the most cells."""
    lines = [line[: limits.MAX_SCALAR_CHARACTERS] for line in _first_lines(text)]

    def score(separator: str) -> tuple[int, int]:
        cells = [cell for line in lines for cell in line.split(separator)]
        numbers = sum(bool(_UNGROUPED.fullmatch(cell.strip().strip('"'))) for cell in cells)
        # Spaces also pad cells, so they separate only where nothing else does.
        return (min(numbers, 1), 0) if separator == " " else (numbers, len(cells))

    return max(_SEPARATORS, key=score)


def _records(text: str, separator: str, source: str) -> Iterator[Record]:
    if separator != "\t":
        text = text.replace("\t", " ")
    if separator != " ":
        text = re.sub(rf'" +(?=[{separator}\n]|$)', '"', text)
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    last_line = 0
    try:
        for raw in reader:
            first_line, last_line = last_line + 1, reader.line_num
            if "".join(raw).strip():
                location = Location(source, first_line)
                yield Record(_cells(raw, location), location, separator)
    except csv.Error as error:
        raise InputError(
            f"cannot be cut into cells: {error}",
            fix="Check that its quotes are closed, and that this is the right file",
            location=Location(source, last_line + 1),
        ) from None


def _cells(raw: list[str], location: Location) -> list[str]:
    if "".join(raw[MAX_COLUMNS:]).strip():
        cause = f"has more than the limit of {MAX_COLUMNS} columns"
        raise InputError(cause, fix="Give each row a line of its own", location=location)
    cells = [cell.strip() for cell in raw[:MAX_COLUMNS]]
    while not cells[-1]:
        cells.pop()
    for cell in cells:
        if len(cell) > limits.MAX_SCALAR_CHARACTERS:
            cause = (
                f"a cell is longer than the limit of {limits.MAX_SCALAR_CHARACTERS:,} characters"
            )
            raise InputError(cause, fix="Check that this is the right file", location=location)
        if "\n" in cell and hides_a_row(cell):
            cause = "a quoted cell runs on into the next rows"
            raise InputError(cause, fix="Close or remove the quote", location=location)
    return cells
