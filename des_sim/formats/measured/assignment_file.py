"""The file that corrects which kernels ran a layer. A row is one run of one layer."""

import collections
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from des_sim.formats.result_files import csv_text, safe_text
from des_sim.inputs import schema
from des_sim.inputs.errors import InputError, Location, quoted, suggestion
from des_sim.inputs.nodes import ScalarNode
from des_sim.inputs.table import Record, check_width, parse_table, separator_of, tidied
from des_sim.inputs.text import read_text
from des_sim.inputs.typography import with_plain_spaces
from des_sim.results.comparison import ComparedLayer
from des_sim.results.profile import Profile
from des_sim.system.profiled.assignment import Correction
from des_sim.workload.layers import DType, Workload

_HEADER = re.compile(r"^(?=.*\blayers?\b)(?=.*\bkernels?\b).*[,;\t|].*", re.I | re.MULTILINE)
_COLUMN_OF_NAME = {"layer": "layer", "layers": "layer", "kernel": "kernels", "kernels": "kernels"}
_COLUMN_OF_NAME["dtype"] = "dtype"
_ID = re.compile(r"([0-9]{1,9})(?:\.0{1,2})?")
_ZERO_FRACTION = re.compile(r"(?<=[0-9]),00$")  # Not a list that ends in kernel 0.
_NO_KERNEL = ("", "-", "none", "n/a")
_MOST_SUGGESTED = 10


def assignment_text(layers: Sequence[ComparedLayer]) -> str:
    """Return the first run of each layer, in a form that reads back to the same assignment."""
    rows = [
        {
            "layer": label,
            "kernels": "+".join(map(str, layer.runs[0])) if layer.runs else "",
            "dtype": layer.dtype if layer.runs else "",
            "name": layer.kernel,
        }
        for label, layer in zip(_labels(layer.name for layer in layers), layers, strict=True)
    ]
    return csv_text(rows[0], rows)


def read_corrections(path: Path, workload: Workload, profile: Profile) -> list[Correction]:
    records, columns = _table(path)
    labels = _labels(layer.name for layer in workload.layers)
    exact = {label: index for index, label in enumerate(labels)}
    saved = {with_plain_spaces(safe_text(label)).strip(): index for label, index in exact.items()}
    layers = saved | exact
    places = {kernel.id: place for place, kernel in enumerate(profile.kernels)}
    line_of_place: dict[int, int | None] = {}
    corrections = []
    for record in records:
        cells = {name: record.cell(column) for name, column in columns.items()}
        run = _run(cells["kernels"], places, record.location)
        for place in run:
            if place in line_of_place:
                cause = f"{profile.kernels[place].id} is already on line {line_of_place[place]}"
                fix = "Give each kernel to one layer"
                raise InputError(cause, field="kernels", fix=fix, location=record.location)
            line_of_place[place] = record.location.line
        layer = _layer(cells["layer"], layers, record.location)
        corrections.append(Correction(layer, run, _dtype(cells.get("dtype", ""), record.location)))
    return corrections


def _labels(names: Iterable[str]) -> list[str]:
    """The second layer with the name A is `A (2)`."""
    seen: collections.Counter[str] = collections.Counter()
    labels: dict[str, None] = {}
    for name in names:
        label = name
        while label in labels:
            seen[name] += 1
            label = f"{name} ({seen[name] + 1})"
        labels[label] = None
    return list(labels)


def _table(path: Path) -> tuple[list[Record], dict[str, int]]:
    """Return the rows under the header, and the place of each known column."""
    text = tidied(read_text(path))
    for line in _HEADER.findall(text)[:_MOST_SUGGESTED]:
        records = parse_table(text, str(path), separator_of(line))
        for number, header in enumerate(records):
            names = [_COLUMN_OF_NAME.get(cell.lower()) for cell in header.cells]
            if "layer" in names and "kernels" in names:
                columns = {name: names.index(name) for name in names if name}
                return _body(records[number + 1 :], header), columns
    fix = "Begin it with the line layer,kernels, as in the assignment.csv that compare --out writes"
    raise InputError("has no columns layer and kernels", fix=fix, location=Location(str(path)))


def _body(records: Sequence[Record], header: Record) -> list[Record]:
    def is_comment(record: Record) -> bool:
        return len(record.cells) == 1 and record.cell(0).startswith("# ")

    body = [each for each in records if each.cells != header.cells and not is_comment(each)]
    for record in body:
        check_width(record, header, "Join kernels with +, as in 7+8")
    return body


def _layer(label: str, layers: Mapping[str, int], location: Location) -> int:
    if label in layers:
        return layers[label]
    fix = suggestion(label, layers)
    if len(layers) > _MOST_SUGGESTED and not fix.endswith("?"):
        fix = "compare --out writes an assignment.csv with every layer's name"
    cause = f"the workload has no layer {quoted(label)}"
    raise InputError(cause, field="layer", fix=fix, location=location)


def _run(text: str, places: Mapping[int, int], location: Location) -> tuple[int, ...]:
    run, text = [], _ZERO_FRACTION.sub("", text)
    for part in [] if text.lower() in _NO_KERNEL else re.split(r"[\s+,;]+", text.strip("+,;")):
        digits = _ID.fullmatch(part)
        if not digits or int(digits[1]) not in places:
            raise InputError(
                f"the export has no kernel with the ID {quoted(part)}",
                field="kernels",
                fix=f"Use IDs from {min(places)} to {max(places)}, and join several with +",
                location=location,
            )
        run.append(places[int(digits[1])])
    return tuple(sorted(run))


def _dtype(text: str, location: Location) -> DType | None:
    names = [each.value for each in DType]
    return DType(schema.read_choice(names, ScalarNode(text, location), "dtype")) if text else None
