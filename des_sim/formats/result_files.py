"""A Result as result.json, steps.csv and activity.json."""

import csv
import io
import json
from collections.abc import Iterable, Mapping
from pathlib import Path

from des_sim.formats import activity_file, whole_files
from des_sim.inputs.text import printable
from des_sim.results.result import Result, Step

JSON_NAME = "result.json"
ACTIVITY_NAME = "activity.json"
_CSV_NAME = "steps.csv"
_FORMULA_STARTS = ("=", "+", "-", "@")


def to_json(data: Mapping[str, object]) -> str:
    return json.dumps(data, indent=2, allow_nan=False) + "\n"


def to_csv(result: Result) -> str:
    """Return a row for each step. Counters keep their names; other groups get a prefix."""
    steps = [_groups(step) for step in result.steps]
    columns = {key: None for groups in zip(*steps, strict=True) for row in groups for key in row}
    rows = ({key: value for group in groups for key, value in group.items()} for groups in steps)
    return csv_text(columns, rows)


def csv_text(columns: Iterable[str], rows: Iterable[Mapping[str, object]]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(columns), lineterminator="\n")
    writer.writeheader()
    writer.writerows({key: csv_cell(value) for key, value in row.items()} for row in rows)
    return text.getvalue()


def safe_text(text: str) -> str:
    """A spreadsheet would run some cells as formulas. An apostrophe marks them as text."""
    return ("'" if text.lstrip(" ").startswith(_FORMULA_STARTS) else "") + printable(text)


def check_folder(folder: Path, other_names: Iterable[str] = ()) -> None:
    """Raise OSError if the files could not be written there."""
    whole_files.check(folder, [JSON_NAME, _CSV_NAME, ACTIVITY_NAME, *other_names])


def files_of(result: Result) -> dict[str, str]:
    return {
        ACTIVITY_NAME: activity_file.to_json(result),
        _CSV_NAME: to_csv(result),
        # It comes last, so that its presence means that all is there.
        JSON_NAME: to_json(result.to_dict()),
    }


def _groups(step: Step) -> list[dict[str, object]]:
    data = step.to_dict()
    prefixed = [
        {f"{group}.{key}": value for key, value in data.get(group, {}).items()}
        for group in ("breakdown", "utilization", "energy", "mapping")
    ]
    plain = {key: value for key, value in data.items() if not isinstance(value, dict | list)}
    return [plain, data["counters"], *prefixed]


def csv_cell(value: object) -> object:
    if isinstance(value, list):
        value = "x".join(map(str, value))
    return safe_text(value) if isinstance(value, str) else value
