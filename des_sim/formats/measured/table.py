"""A table of shapes, each with the time or the cycles that it took on a real chip."""

import enum
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import attrs

from des_sim.formats.measured.benchmarks import as_run, rotates_input
from des_sim.inputs import limits, schema
from des_sim.inputs.errors import InputError, Location, quoted
from des_sim.inputs.local_numbers import has_decimal_commas, parse_local, refuse_rounded
from des_sim.inputs.nodes import ScalarNode
from des_sim.inputs.paths import as_name
from des_sim.inputs.table import Record, check_width, parse_table, too_many_rows
from des_sim.workload.layers import DType
from des_sim.workload.ops import Activation, Arithmetic, Conv, Elementwise, Gemm, Op, op_name


class TimeKind(enum.Enum):
    """How a row was measured."""

    DEVICE_KERNEL = "device_kernel"
    DEVICE_GRAPH_MEAN = "device_graph_mean"
    DEVICE_EVENTS = "device_events"
    HOST_LOOP_MEAN = "host_loop_mean"
    NCU_DURATION = "ncu_duration"
    NCU_CYCLES = "ncu_cycles"


@attrs.frozen(kw_only=True)
class MeasuredRow:
    name: str
    op: Op  # As the benchmark ran it.
    dtype: DType | None  # None: whichever the engine is built for.
    time_kind: TimeKind
    measured: float  # In the table's unit.
    location: Location
    rotates_input: bool = True


@attrs.frozen(kw_only=True)
class MeasuredTable:
    name: str
    rows: tuple[MeasuredRow, ...]
    in_cycles: bool  # Otherwise in microseconds.
    warnings: tuple[str, ...] = ()


# The first of these that a table has is what it measures.
_US_PER_UNIT = {"time_us": 1, "time_ms": 1e3, "time_ns": 1e-3, "time_s": 1e6}
_CYCLE_COLUMNS = ("sm_cycles_active", "cycles")
_MEASURED_COLUMNS = (*_US_PER_UNIT, *_CYCLE_COLUMNS)
_MEASURED_RANGE = (1e-6, 1e15)
_KNOWN_COLUMNS = frozenset(_MEASURED_COLUMNS).union(
    ("name", "layer", "op", "dtype", "batch", "time_kind", "source"),
    ("m", "n", "k", "trans_a", "trans_b"),
    ("c", "h", "w", "r", "s", "pad_h", "pad_w", "stride_h", "stride_w", "groups"),
    ("rows", "cols"),
)

_ARITHMETIC = {each.value: each for each in Arithmetic}
_ACTIVATIONS = {each.value: each for each in Activation}
_OPS = ("gemm", "conv", *_ARITHMETIC, *_ACTIVATIONS)
_TRANSPOSED = dict.fromkeys(("N", "false", "0"), False) | dict.fromkeys(("T", "true", "1"), True)
_NO_VALUE = ("", "n/a", "#n/a", "na", "nan", "-")
_SUMMARY = re.compile(r"(?:(?:grand |sub)?totals?|sum|mean|average|median):?", re.IGNORECASE)
_EXAMPLE = "op,dtype,m,n,k,time_us,time_kind"


def read_measured_table(text: str, path: Path) -> MeasuredTable:
    """Rows without a measurement are left out, with a warning."""
    records = [each for each in parse_table(text, str(path)) if not each.cell(0).startswith("#")]
    header, columns = _header(records, Location(str(path)))
    below = records[records.index(header) :]
    body = [each for each in below if each.cells != header.cells and not _sums_up(each)]
    if len(body) > limits.MAX_ENTRIES:
        raise too_many_rows(body[limits.MAX_ENTRIES].location)
    unit = next(name for name in _MEASURED_COLUMNS if name in columns)
    # A spreadsheet separates with semicolons where the comma is the decimal mark.
    values = [record.cell(columns[unit]) for record in body]
    likely = ";" in text and any("," in value for value in values)
    decimal_commas = has_decimal_commas(values, if_unclear=likely)

    rows, skipped = [], []
    for record in body:
        check_width(record, header, "Put quotes round a cell that holds a comma")
        cells = _Cells(record, columns, decimal_commas)
        if cells.text(unit).lower() in _NO_VALUE:
            skipped.append(record.location)
        else:
            rows.append(_row(cells, unit))
    if not rows:
        fix = f"Add a row for each shape, with its {unit}"
        raise InputError("has no measurements", fix=fix, location=header.location)
    warnings = []
    if skipped:
        warnings.append(f"{len(skipped):,} row(s) without {unit} left out, first {skipped[0]}")
    if unit in _US_PER_UNIT and "time_kind" not in columns:
        warnings.append(f"{path} has no time_kind, so {TimeKind.DEVICE_EVENTS.value} is assumed")
    return MeasuredTable(
        name=as_name(path.stem),
        rows=tuple(rows),
        in_cycles=unit in _CYCLE_COLUMNS,
        warnings=tuple(warnings),
    )


def pooled(tables: Sequence[MeasuredTable]) -> MeasuredTable:
    for table in tables:
        if table.in_cycles != tables[0].in_cycles:
            cause = "one table has cycles and another has times"
            raise InputError(cause, fix="Use each by itself", location=table.rows[0].location)
    return MeasuredTable(
        name=" and ".join(table.name for table in tables),
        rows=tuple(row for table in tables for row in table.rows),
        in_cycles=tables[0].in_cycles,
        warnings=tuple(warning for table in tables for warning in table.warnings),
    )


def _header(records: list[Record], location: Location) -> tuple[Record, dict[str, int]]:
    """Return the first row that names a measurement, and the place of each known column."""
    for record in records:
        names = [_column_name(cell) for cell in record.cells]
        if len(names) > 1 and set(names) & set(_MEASURED_COLUMNS):
            known = [name for name in names if name in _KNOWN_COLUMNS]
            if twice := [name for name in known if known.count(name) > 1]:
                cause = "two columns have this name"
                raise InputError(cause, field=twice[0], fix="Remove one", location=record.location)
            return record, {name: names.index(name) for name in known}
    holds = f"it begins with {quoted(','.join(records[0].cells))}" if records else "it is empty"
    raise InputError(
        f"is neither an export of Nsight Compute nor a table with a time_us column; {holds}",
        fix=f"Give the output of ncu --csv, or a table with a header such as {_EXAMPLE}",
        location=location,
    )


def _sums_up(record: Record) -> bool:
    """A spreadsheet's last row may add up the sizes too, and would pass for a huge shape."""
    return bool(_SUMMARY.fullmatch(next(filter(None, record.cells))))


def _column_name(cell: str) -> str:
    plain = re.sub("[\N{MICRO SIGN}\N{GREEK SMALL LETTER MU}]", "u", cell.lower())
    return re.sub(r"[\W_]+", "_", plain).strip("_")


@attrs.frozen
class _Cells:
    """A row's cells, by the names of their columns."""

    record: Record
    columns: Mapping[str, int]
    decimal_commas: bool

    def text(self, column: str) -> str:
        return self.record.cell(self.columns[column]) if column in self.columns else ""

    def error(self, column: str, cause: str, fix: str) -> InputError:
        return InputError(cause, field=column, fix=fix, location=self.record.location)

    def number(self, column: str) -> float:
        text = self.text(column)
        if not text:
            fix = "Fill it in" if column in self.columns else "Add a column of that name"
            raise self.error(column, "is missing", fix)
        number = parse_local(text, decimal_commas=self.decimal_commas)
        if number is None:
            fix = f"Write it like 4{',' if self.decimal_commas else '.'}25, with no unit"
            raise self.error(column, f"expected a number, found {quoted(text)}", fix)
        return number

    def size(self, column: str, default: int | None = None, least: int = 1) -> int:
        if default is not None and not self.text(column):
            return default
        number = self.number(column)
        try:
            refuse_rounded(self.text(column))
        except InputError as error:
            raise self.error(column, error.cause, error.fix) from None
        if number < least or number != int(number):
            cause = f"{quoted(self.text(column))} is no size"
            raise self.error(column, cause, f"Use a whole number of at least {least}")
        return int(number)

    def choice(self, column: str, choices: Collection[str], default: str) -> str:
        node = ScalarNode(self.text(column), self.record.location)
        return schema.read_choice(choices, node, column) if node.text else default


def _row(cells: _Cells, unit: str) -> MeasuredRow:
    measured = cells.number(unit) * _US_PER_UNIT.get(unit, 1)
    if not _MEASURED_RANGE[0] <= measured <= _MEASURED_RANGE[1]:
        cause = f"{quoted(cells.text(unit))} cannot have been measured"
        raise cells.error(unit, cause, "Use a positive number, or leave it empty to skip the row")
    usual_kind = TimeKind.NCU_CYCLES if unit in _CYCLE_COLUMNS else TimeKind.DEVICE_EVENTS
    kind = cells.choice("time_kind", [each.value for each in TimeKind], usual_kind.value)
    type_name = cells.choice("dtype", [each.value for each in DType], "")
    dtype = DType(type_name) if type_name else None
    try:
        listed = _op(cells)
        op = as_run(listed, dtype, cells.text("source")) if dtype else listed
    except InputError as error:
        error.location = cells.record.location
        raise
    return MeasuredRow(
        name=cells.text("name") or cells.text("layer") or _shape_name(listed),
        op=op,
        dtype=dtype,
        time_kind=TimeKind(kind),
        measured=measured,
        location=cells.record.location,
        rotates_input=rotates_input(cells.text("source")),
    )


def _op(cells: _Cells) -> Op:
    name = cells.choice("op", _OPS, "conv" if cells.text("r") else "gemm")
    batch = cells.size("batch", 1)
    if name == "gemm":
        return Gemm(
            m=cells.size("m"),
            n=cells.size("n"),
            k=cells.size("k"),
            batch=batch,
            batched_b=batch > 1,
            trans_a=_TRANSPOSED[cells.choice("trans_a", _TRANSPOSED, "N")],
            trans_b=_TRANSPOSED[cells.choice("trans_b", _TRANSPOSED, "N")],
        )
    if name == "conv":
        return Conv(
            input=(cells.size("c"), cells.size("h"), cells.size("w")),
            filters=cells.size("k"),
            kernel=(cells.size("r"), cells.size("s")),
            padding=(cells.size("pad_h", 0, least=0), cells.size("pad_w", 0, least=0)),
            stride=(cells.size("stride_h", 1), cells.size("stride_w", 1)),
            groups=cells.size("groups", 1),
            batch=batch,
        )
    return Elementwise(
        input=(cells.size("rows"), cells.size("cols")),
        batch=batch,
        arithmetic=_ARITHMETIC.get(name),
        activation=_ACTIVATIONS.get(name),
    )


def _shape_name(op: Op) -> str:
    def by(*sizes: int) -> str:
        return "x".join(map(str, sizes))

    assert isinstance(op, Gemm | Conv | Elementwise)
    batch = [op.batch] if op.batch > 1 else []
    if isinstance(op, Gemm):
        return f"gemm {by(*batch, op.m, op.n, op.k)} {'NT'[op.trans_a]}{'NT'[op.trans_b]}"
    if isinstance(op, Conv):
        stride = f"/{by(*dict.fromkeys(op.stride))}" if op.stride != (1, 1) else ""
        return f"conv {by(*batch, *op.input)} {by(op.filters, *op.kernel)}{stride}"
    return f"{op_name(op)} {by(*batch, *op.input)}"
