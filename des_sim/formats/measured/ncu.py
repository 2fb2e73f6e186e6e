"""An export of Nsight Compute, `ncu --csv`, in its long, wide or details form."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import attrs

from des_sim.formats.measured.ncu_lines import Reading, Row, messages, read_rows
from des_sim.formats.measured.ncu_units import base_unit, in_base_unit
from des_sim.inputs.errors import InputError, Location, quoted, shortened
from des_sim.inputs.local_numbers import has_decimal_commas, parse_local
from des_sim.inputs.paths import as_name
from des_sim.results.profile import Profile, ProfiledKernel, some_of

MAX_KERNELS = 100_000
_LARGEST_VALUE = 1e30
_MOST_MESSAGES = 3
_MESSAGE_WIDTH = 200

_NO_VALUE = re.compile(r"|[-+]?(?:nan|inf|infinity)(?:\(ind\))?|#?n/?a|-|error|no data", re.I)
# `(!)` flags a doubtful value. A value may be followed by its instances, in brackets.
_DECORATION = re.compile(r"^\(!\)\s*|\s*[({].*$")
# These are known without running the kernel, so a failed profile has them too.
_STATIC_METRICS = ("launch__", "device__", "profiler__", "numa__", "nvlink__", "c2clink__")
_STATIC_SECTIONS = ("Launch Statistics", "Occupancy", "PM Sampling")
_STATIC_MARKS = ("maximum_warps", "pcsamp_", "pmsampling")


@attrs.define
class _Launch:
    id: int
    row: Row  # Its first.
    readings: dict[tuple[str, str], tuple[Reading, int]] = attrs.Factory(dict)  # With the line.

    @property
    def name(self) -> str:
        return self.row.cell(self.row.header.name_column)


def read_profile(text: str, path: Path) -> Profile:
    location = Location(str(path))
    launches = _launches(read_rows(text, str(path)))
    if not launches:
        raise _empty(text, location)
    values = _Values(location, launches)
    kernels = tuple(values.kernel(launch) for launch in launches)
    errors = messages(text, "ERROR")
    profile = Profile(
        name=as_name(path.stem),
        location=location,
        kernels=kernels,
        units=values.units,
        sm_version=_sm_version(launches[0].row, kernels[0]),
        warnings=(*values.warnings(), *([f"{path}: {_said(errors)}"] if errors else [])),
    )
    # A counter that could not be read is nan or n/a, or in old versions 0.
    counters = values.counters
    if not values.units or (counters and not any(counters) and (errors or None in counters)):
        listed = f", and no value for {some_of(values.lacking)}" if values.lacking else ""
        raise _failed(f"it holds {profile.contents}{listed}", errors, location)
    return profile


def _launches(rows: Iterable[tuple[Row, list[Reading]]]) -> list[_Launch]:
    """Where exports were joined, the IDs of each go on from those before it."""
    by_id: dict[int, _Launch] = {}
    offset, header = 0, None
    for row, readings in rows:
        location = Location(row.header.location.source, row.line)
        known = by_id.get(offset + row.id)
        if known and row.header is not header and _is_another(known, row, readings):
            offset, known = max(by_id) + 1, None
        header = row.header
        launch = known or by_id.setdefault(offset + row.id, _Launch(offset + row.id, row))
        if len(by_id) > MAX_KERNELS:
            cause = f"has more than the limit of {MAX_KERNELS:,} kernels"
            raise InputError(cause, fix="Export fewer, with --launch-count", location=location)
        for reading in readings:
            first, _ = launch.readings.setdefault(reading[:2], (reading, row.line))
            # A label may come twice in a section's tables, but a metric has one value.
            differs = first != reading and "__" in reading.metric
            if differs or launch.name != row.cell(header.name_column):
                raise InputError(
                    f"{row.id} is already the ID of another launch, on line {launch.row.line}",
                    field="ID",
                    fix="Where exports are joined, keep the header of each",
                    location=location,
                )
    return [by_id[key] for key in sorted(by_id)]


def _is_another(known: _Launch, row: Row, readings: Sequence[Reading]) -> bool:
    """If not, a second export adds metrics to the same launches."""
    repeats = any(reading[:2] in known.readings for reading in readings)
    return repeats or known.name != row.cell(row.header.name_column)


class _Values:
    """Turns readings into numbers in base units, and remembers what it saw."""

    def __init__(self, location: Location, launches: Sequence[_Launch]) -> None:
        self._source = location.source
        self._decimal_commas = _has_decimal_commas(launches)
        self._section_of: dict[str, tuple[str, str]] = {}
        self._unreadable: list[str] = []
        self._lacking: dict[str, None] = {}
        self.units: dict[str, str] = {}
        self.counters: set[bool | None] = (
            set()
        )  # Whether each is above 0, or None if it is missing.

    @property
    def lacking(self) -> list[str]:
        return list(self._lacking)

    def warnings(self) -> list[str]:
        warnings = []
        if count := len(self._unreadable):
            warnings.append(f"{self._unreadable[0]}; {count:,} such value(s) count as missing")
        if not any(self.units.values()):
            warnings.append(f"{self._source} has no units, so bytes and nanoseconds are assumed")
        return warnings

    def kernel(self, launch: _Launch) -> ProfiledKernel:
        metrics: dict[str, float | None] = {}
        for reading, line in launch.readings.values():
            unit, factor = base_unit(reading.unit)
            name, number = self._name(reading, unit), self._number(reading, line)
            metrics[name] = None if number is None else in_base_unit(number, factor)
            self.units[name] = self.units.get(name) or unit
            if not _is_static(reading):
                self.counters.add(None if number is None else number != 0)
                self._lacking |= {} if number else {name: None}
        grid, block = (_shape(launch.row, metrics, kind) for kind in ("grid", "block"))
        return ProfiledKernel(
            id=launch.id, name=launch.name, grid=grid, block=block, metrics=metrics
        )

    def _name(self, reading: Reading, unit: str) -> str:
        """Two sections may use one label for different things. The later has its section too."""
        section, first_unit = self._section_of.setdefault(reading.metric, (reading.section, unit))
        is_same = section == reading.section or "__" in reading.metric or unit == first_unit
        return reading.metric if is_same else f"{reading.section}: {reading.metric}"

    def _number(self, reading: Reading, line: int) -> float | None:
        text = _DECORATION.sub("", reading.text).removesuffix("%").strip()
        number = parse_local(text, decimal_commas=self._decimal_commas)
        if number is not None and abs(number) < _LARGEST_VALUE:
            return number
        # Text, such as the chip's name, has no unit. A list of instances has no one value.
        if reading.unit and ";" not in text and not _NO_VALUE.fullmatch(text):
            where = f"{Location(self._source, line)}: {shortened(reading.metric)}"
            self._unreadable.append(f"{where}: {quoted(reading.text)} is no number")
        return None


def _has_decimal_commas(launches: Sequence[_Launch]) -> bool:
    """If every number is like 1.234, the mark is for thousands, unless its unit is scaled."""
    readings = {(each.unit, each.text) for one in launches for each, _ in one.readings.values()}
    texts = {text for _, text in readings}
    scaled = "".join(text for unit, text in readings if base_unit(unit)[1] != 1)
    likely = "," in scaled or not ("." in scaled or any("," in text for text in texts))
    return has_decimal_commas(texts, if_unclear=likely)


def _is_static(reading: Reading) -> bool:
    return (
        reading.metric.startswith(_STATIC_METRICS)
        or reading.section in _STATIC_SECTIONS
        or any(mark in reading.metric for mark in _STATIC_MARKS)
    )


def _shape(row: Row, metrics: dict[str, float | None], kind: str) -> tuple[int, ...]:
    """Old versions give only the product of the three sizes, as a metric."""
    if sizes := re.findall("[0-9]{1,12}", row.cell(f"{kind} size")):
        return tuple(map(int, sizes))
    product = metrics.get(f"launch__{kind}_size") or metrics.get(f"{kind.title()} Size")
    return (int(product),) if product else ()


def _sm_version(row: Row, kernel: ProfiledKernel) -> int | None:
    if found := re.fullmatch("([0-9]{1,2})(?:[.,]([0-9]))?0*", row.cell("cc")):
        return 10 * int(found[1]) + int(found[2] or 0)
    major, minor = (
        kernel.metrics.get(f"device__attribute_compute_capability_{part}")
        for part in ("major", "minor")
    )
    return int(10 * major + (minor or 0)) if major else None


def _empty(text: str, location: Location) -> InputError:
    said = messages(text, "ERROR") + messages(text, "WARNING")
    if said or not re.search(r"^[ \t]*+(?:Section:|Metric Name)", text, re.MULTILINE):
        return _failed("it holds no kernel", said or messages(text, "PROF")[-1:], location)
    cause = "is the report that Nsight Compute prints for reading, not its CSV"
    return InputError(cause, fix="Add --csv to the ncu command", location=location)


def _failed(holds: str, said: Sequence[str], location: Location) -> InputError:
    return InputError(
        f"is the export of a failed profile: {holds}" + (f"; {_said(said)}" if said else ""),
        fix="Profile it again, and keep all that ncu --csv prints",
        location=location,
    )


def _said(said: Sequence[str]) -> str:
    return "ncu said " + ", ".join(repr(each[:_MESSAGE_WIDTH]) for each in said[:_MOST_MESSAGES])
