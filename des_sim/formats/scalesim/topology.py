"""Reads a SCALE-Sim topology: a table of convolutions, or of GEMMs."""

import collections
import contextlib
import re
from collections.abc import Sequence
from pathlib import Path

from des_sim.formats.scalesim import columns as column
from des_sim.formats.scalesim.columns import Columns, find_columns, meanings, names_sizes
from des_sim.formats.scalesim.contents import Row, Topology
from des_sim.inputs import limits
from des_sim.inputs.errors import InputError, Location, quoted
from des_sim.inputs.table import Record, hides_a_row, is_number, read_table, too_many_rows
from des_sim.workload.ops import DENSE, MAX_SPARSITY_BLOCK
from des_sim.workload.sizes import MAX_DIMENSION

_TARGETS = ("gpu", "npu")
# A spreadsheet takes 2:4 for a time, and saves it as 2:04 or 02:04:00 AM.
_RATIO = re.compile(r"([0-9]{1,9}) *: *([0-9]{1,9})(?::00)?(?: AM)?")
_SYMBOL = re.compile(r"[0-9]*[ *]*[A-Za-z][\w*+/ ]*|[<{$].*")
_THOUSANDS = re.compile(r"0[0-9]{2}")
_GROUPED = re.compile(r"(?<![^,])[1-9][0-9]{0,2},[0-9]{3}(?![^,])")
_COMMENT = re.compile(r"#(?![A-Z]{1,5}[/!?])")  # Not a spreadsheet's #REF! or #N/A.
_TOTAL = re.compile(r"(grand |sub-?)?totals?:?|sum:?", re.IGNORECASE)
_LISTED_LINES = 8
_OTHER_TABLES = {
    "intraline factor": ("a layout file", "Give it to des-sim scalesim, after -l"),
    "process id": ("an export of Nsight Compute", "Use: des-sim compare ARCH EXPORT WORKLOAD"),
    "total cycles": ("a report of SCALE-Sim", "Give the topology that it was made from"),
}


def read_topology(path: Path, gemm: bool | None = None) -> list[Row]:
    """Return the layers. With `gemm=None` the file shows what kind they are."""
    return read_topology_with_warnings(path, gemm).rows


def read_topology_with_warnings(path: Path, gemm: bool | None = None) -> Topology:
    notes = _Notes(path)
    rows: list[Row] = []
    for header, body in _sections(read_table(path), notes):
        if header:
            _refuse_other_tables(header)
        columns = find_columns(header, body, gemm)
        if header is None:
            notes.add("read as a layer, where SCALE-Sim would skip it as the header", body[0])
        elif columns.reordered:
            notes.add("columns are read by these names, where SCALE-Sim goes by position", header)
        if _ends_in_totals(body, columns):
            notes.add("skipped as a row of totals, where SCALE-Sim would run it", body.pop())
        _refuse_cut_sizes(body, columns)
        for record in body:
            if len(rows) == limits.MAX_ENTRIES:
                raise too_many_rows(record.location)
            rows.append(_RowReader(record, columns, notes).row(len(rows)))
    if not rows:
        fix = f"Add a row for each: its name, then {', '.join(column.CONV_SIZES)}; or M, N, K"
        raise InputError("lists no layer", fix=fix, location=Location(str(path), 1))
    return Topology(rows=rows, warnings=notes.warnings())


class _Notes:
    """Gathers one warning for each thing that is passed over, with its lines."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lines: dict[str, dict[int | None, None]] = collections.defaultdict(dict)

    def add(self, note: str, record: Record) -> None:
        self._lines[note][record.location.line] = None

    def warnings(self) -> tuple[str, ...]:
        return tuple(
            f"{self._path}:{_listed(list(lines))}: {note}" for note, lines in self._lines.items()
        )


def _listed(lines: Sequence[int | None]) -> str:
    more = len(lines) - _LISTED_LINES
    return ",".join(map(str, lines[:_LISTED_LINES])) + (f" and {more:,} more" if more > 0 else "")


def _sections(records: list[Record], notes: _Notes) -> list[tuple[Record | None, list[Record]]]:
    """Return each header with its layers. Files that were joined have several."""
    start = _first_header(records)
    header = None if start is None else records[start]
    for record in records[: start or 0]:
        if record.numbers:
            notes.add("skipped as a title", record)
    sections: list[tuple[Record | None, list[Record]]] = [(header, [])]
    for record in records[0 if start is None else start + 1 :]:
        repeats_header = header is not None and record.cells == header.cells
        if repeats_header or (names_sizes(record) and column.NAME in meanings(record)):
            sections.append((record, []))
        elif _is_title(record):
            notes.add("skipped as a title, since it has no sizes", record)
        else:
            sections[-1][1].append(record)
    return [section for section in sections if section[1]]


def _refuse_other_tables(header: Record) -> None:
    """Their numbers would pass for sizes, since columns of unknown names go by position."""
    for title, (noun, fix) in _OTHER_TABLES.items():
        if not names_sizes(header) and any(title in cell.lower() for cell in header.cells):
            raise InputError(f"this is {noun}, not a topology", fix=fix, location=header.location)


def _ends_in_totals(body: Sequence[Record], columns: Columns) -> bool:
    """Whether the last row is called a total, and has the sums of the sizes above it."""
    *above, last = body
    if not _TOTAL.fullmatch(last.cell(columns.index.get(column.NAME, 0))):
        return False
    with contextlib.suppress(InputError):
        return all(
            sum(row.size(row.cell(at), "") for row in above) == last.size(last.cell(at), "")
            for at in (columns.index[size] for size in columns.sizes)
        )
    return False


def _refuse_cut_sizes(body: Sequence[Record], columns: Columns) -> None:
    """An unquoted 2,304 gives a GEMM one number more than the header and the other rows have.

    Convolutions are left alone, since published files have stray numbers after theirs.
    """
    width = len(columns.titles)
    if not (columns.is_gemm and width and body[0].separator == ","):
        return
    too_long = [record for record in body if is_number(record.cell(width))]
    for record in too_long if len(too_long) < len(body) else ():
        if cut := _GROUPED.search(",".join(record.cells[1:])):
            raise InputError(
                f"has more numbers than the header has columns, so a thousands separator "
                f"may have cut a size in two, as in {cut[0]}",
                fix="Write digits only, or give the extra column a title",
                location=record.location,
            )


def _first_header(records: Sequence[Record]) -> int | None:
    unknown = None  # A row of words that may be a header in other terms.
    for index, record in enumerate(records):
        if record.numbers >= column.LEAST_SIZES or hides_a_row(record.cells[0]):
            break
        if names_sizes(record):
            return index
        if not record.numbers and not _is_title(record):
            unknown = index
    return unknown


def _is_title(record: Record) -> bool:
    if record.cells[0].startswith("#") and record.numbers < column.LEAST_SIZES:
        return True
    filled = [cell for cell in record.cells if cell]
    is_short = len(filled) < column.LEAST_SIZES
    return is_short and not record.numbers and not any(map(hides_a_row, filled))


class _RowReader:
    def __init__(self, record: Record, columns: Columns, notes: _Notes) -> None:
        self._record = record
        self._columns = columns
        self._notes = notes

    def row(self, index: int) -> Row:
        is_gemm = self._columns.is_gemm
        name = " ".join(self._cell(column.NAME).split()) or f"layer_{index + 1}"
        sizes = [self._size(size) for size in self._columns.sizes]
        if is_gemm:
            m, n, k = sizes
            sizes = [m, k, 1, k, 1, n, 1]
        height, width, filter_height, filter_width, channels, filters, stride = sizes
        if filter_height > height or filter_width > width:
            raise self._error(
                "Filter Height" if filter_height > height else "Filter Width",
                f"the {filter_height}x{filter_width} filter is larger than "
                f"its {height}x{width} input",
                "Add the padding to the input's height and width",
            )
        if name.startswith("#") or _TOTAL.fullmatch(name):
            note = "is a layer, as in SCALE-Sim. Delete the row if it is a comment or a total"
            self._notes.add(note, self._record)
        sparsity, target = self._options()
        return Row(
            name=name,
            height=height,
            width=width,
            filter_height=filter_height,
            filter_width=filter_width,
            channels=channels,
            filters=filters,
            stride=(stride, 1 if is_gemm else self._size(column.STRIDE_ACROSS, default=stride)),
            batch=self._size(column.BATCH, default=1),
            sparsity=sparsity,
            is_gemm=is_gemm,
            is_depthwise=not is_gemm and "DP" in name,
            target=target,
            location=self._record.location,
        )

    def _cell(self, name: str) -> str:
        at = self._columns.index.get(name)
        return "" if at is None else self._record.cell(at)

    def _size(self, name: str, default: int | None = None) -> int:
        text = _COMMENT.split(self._cell(name))[0].strip()
        if not text:
            if default is not None:
                return default
            wanted = ", ".join(self._columns.sizes)
            fix = f"Check the row's separators. It needs {wanted}"
            raise self._error(name, f"is missing in {quoted(','.join(self._record.cells))}", fix)
        try:
            size = self._record.size(text, name)
        except InputError as error:
            if _SYMBOL.fullmatch(text):
                error.fix = "If this is a template, replace its letters with numbers"
            raise
        if not 1 <= size <= MAX_DIMENSION:
            fix = f"Use a value from 1 to {MAX_DIMENSION:,}"
            raise self._error(name, f"{size:,} is out of range", fix)
        return size

    def _options(self) -> tuple[tuple[int, int], str | None]:
        """A ratio and a target are known by their form, since files misplace their titles."""
        index = self._columns.index
        own = (index.get(column.SPARSITY), index.get(column.TARGET))
        taken = {at for at in index.values() if at not in own}
        sparsity, target = DENSE, None
        untitled = []
        for at, cell in enumerate(self._record.cells):
            if _COMMENT.match(cell) and at not in taken:
                break
            if not cell or at in taken:
                continue
            title = self._columns.title(at)
            may_hold_either = at in own or not title or at == len(self._columns.sizes) + 1
            if may_hold_either and (ratio := _RATIO.fullmatch(cell)):
                sparsity = self._ratio(int(ratio[1]), int(ratio[2]))
            elif may_hold_either and cell.lower() in _TARGETS:
                target = cell.lower()
            elif at == own[0]:
                cause = f"expected n:m, found {quoted(cell)}"
                raise self._error(column.SPARSITY, cause, "Write it like 2:4, or leave it empty")
            elif at == own[1] or (not title and own[1] is not None and at < own[1]):
                raise self._error(column.TARGET, f"unknown value {quoted(cell)}", "Use GPU or NPU")
            elif title:
                self._notes.add(f"the column {quoted(title)} has no effect", self._record)
            else:
                untitled.append(cell)
        if untitled:
            self._pass_over(untitled)
        return sparsity, target

    def _pass_over(self, cells: Sequence[str]) -> None:
        numbers = sum(map(is_number, cells))
        if numbers and any(map(_THOUSANDS.fullmatch, self._record.cells[1:])):
            cause = "a thousands separator seems to have cut a size in two"
            raise self._error("", cause, "Write digits only")
        if not is_number(cells[0]) and numbers >= len(self._columns.sizes):
            raise self._error("", "holds a second layer", "Give each layer a line of its own")
        self._notes.add("a cell in a column without a title has no effect", self._record)

    def _ratio(self, kept: int, block: int) -> tuple[int, int]:
        if not 1 <= kept <= block <= MAX_SPARSITY_BLOCK:
            fix = f"Use n:m, such as 2:4, with m up to {MAX_SPARSITY_BLOCK}"
            raise self._error(column.SPARSITY, f"cannot keep {kept} of every {block} weights", fix)
        return kept, block

    def _error(self, field: str, cause: str, fix: str) -> InputError:
        return InputError(cause, field=field, fix=fix, location=self._record.location)
