"""Reads back what `run` saved. Keys that a later release has added are ignored."""

from pathlib import Path

import attrs

from des_sim.formats import activity_file
from des_sim.formats.result_files import ACTIVITY_NAME, JSON_NAME
from des_sim.inputs.errors import InputError, Location
from des_sim.inputs.json_values import JsonValue, read_json
from des_sim.results.code_profile import LineCost
from des_sim.results.measurement import Method
from des_sim.results.result import FORMAT, ModelFigures, Result, Step

_RUN_AGAIN = "Save it again with des-sim run ARCH WORKLOAD --out DIR"
_NAME_A_RESULT = (
    "Name a folder that des-sim run --out wrote, or a file with what run --json printed"
)


def result_path(source: Path) -> Path:
    """`source` is a folder that `run --out` wrote, or a file with what `run --json` printed."""
    try:
        path = source / JSON_NAME if source.is_dir() else source
        if path.exists():
            return path
        cause = "no such folder or file" if path == source else f"holds no {JSON_NAME}"
    except OSError as error:
        cause = f"cannot be read: {error.strerror}"
    raise InputError(cause, fix=_NAME_A_RESULT, location=Location(str(source)))


def read_result(path: Path) -> Result:
    root = _open(path, _RUN_AGAIN if path.name == JSON_NAME else _NAME_A_RESULT)
    if "steps" not in root.entries():
        raise root.error("has no steps, so it is not the result of a run", _NAME_A_RESULT)
    result = Result(
        arch=root.get("arch").text(),
        workload=root.get("workload").text(),
        steps=tuple(map(_step, root.get("steps").items())),
        inputs=root.get("inputs", {}).entries(),
        complete=root.get("complete", True).flag(),
        warnings=tuple(warning.text() for warning in root.get("warnings", []).items()),
        model=_model(root.get("model", {})),
    )
    if not result.steps:
        raise root.get("steps").error("is empty")
    activity_path = path.with_name(ACTIVITY_NAME)
    if path.name != JSON_NAME or not activity_path.exists():
        return result
    activity = _open(activity_path, "Delete it, and the report draws each step's average")
    if not activity_file.belongs_to(activity, result):
        warning = f"{ACTIVITY_NAME} is from another run, so each step's average is drawn"
        return attrs.evolve(result, warnings=(*result.warnings, warning))
    pairs = zip(result.steps, activity_file.read_activity(activity), strict=True)
    steps = tuple(attrs.evolve(step, activity=record) for step, record in pairs)
    return attrs.evolve(result, steps=steps)


def _open(path: Path, fix: str) -> JsonValue:
    root = read_json(path, fix)
    version = root.get("format", FORMAT)
    if version.whole_number(FORMAT) != FORMAT:
        cause = f"this release reads format {FORMAT}, not {version.data}"
        raise version.error(cause, "Upgrade des_sim")
    return root


def _model(model: JsonValue) -> ModelFigures | None:
    if not model.entries():
        return None
    return ModelFigures(
        parameters=model.get("parameters", 0).whole_number(),
        weights_bytes=model.get("weights_bytes", 0).whole_number(),
        cache_bytes=model.get("cache_bytes", 0).whole_number(),
        time_to_first_token_us=_number_if_there(model, "time_to_first_token_us"),
        tokens_per_second=_number_if_there(model, "tokens_per_second"),
    )


def _number_if_there(parent: JsonValue, key: str) -> float | None:
    return None if parent.entries().get(key) is None else parent.get(key).number()


def _step(step: JsonValue) -> Step:
    return Step(
        name=step.get("name").text(),
        op=step.get("op", "").text(),
        engine=step.get("engine").text(),
        count=step.get("count", 1).whole_number(1),
        method=step.get("method", Method.SIMULATED.value).text(),
        cycles=step.get("cycles").whole_number(),
        time_us=step.get("time_us").number(),
        predicted_us=_number_if_there(step, "predicted_us"),
        counters=step.get("counters", {}).numbers_by_name(signed=True),
        breakdown=step.get("breakdown", {}).numbers_by_name(),
        utilization=step.get("utilization", {}).numbers_by_name(),
        energy=step.get("energy", {}).numbers_by_name(),
        mapping=step.get("mapping", {}).entries(),
        lines=tuple(map(_line, step.get("lines", []).items())),
    )


def _line(line: JsonValue) -> LineCost:
    file, text = line.get("file").text(), line.get("text", "").text()
    counts = (line.get(name, 0).whole_number() for name in LineCost._fields[3:])
    return LineCost(file, line.get("line").whole_number(), text, *counts)
