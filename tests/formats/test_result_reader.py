import json

import attrs
import pytest

from des_sim.formats import result_files, whole_files
from des_sim.formats.result_reader import read_result, result_path
from made_up_results import activity, result, result_on, step
from refusals import refusal


def read(folder):
    return read_result(result_path(folder))


@pytest.fixture
def folder(tmp_path):
    steps = step(activity=activity()), step(name="second", cycles=777)
    whole_files.write(tmp_path, result_files.files_of(result(*steps)))
    return tmp_path


def replace(path, old, new):
    """Return the number of the line that changed."""
    text = path.read_text()
    path.write_text(text.replace(old, new, 1))
    return text[: text.index(old)].count("\n") + 1


def test_what_is_saved_reads_back(tmp_path):
    steps = (
        step(predicted_us=12.5, activity=activity()),
        step(count=3, method="sampled", predicted_us=1.0, energy={"dram": 0.25, "static": 2.0}),
        step(activity=activity()),
    )
    saved = result_on("qv100", *steps, complete=False, warnings=("careful",))
    whole_files.write(tmp_path, result_files.files_of(saved))
    assert read(tmp_path).to_dict() == saved.to_dict()
    assert [each.activity for each in read(tmp_path).steps] == [activity(), None, activity()]
    assert len(json.loads((tmp_path / "activity.json").read_text())["runs"]) == 1


def test_later_keys_are_ignored_and_few_are_needed(tmp_path):
    only = {"name": "a", "engine": "e", "cycles": 5, "time_us": 2, "area": {"mm2": [1]}}
    data = {"arch": "x", "workload": "y", "steps": [only], "new": None}
    (tmp_path / "mine.json").write_text(json.dumps(data), encoding="utf-16")  # As PowerShell does.
    (only_step,) = read(tmp_path / "mine.json").steps
    assert (only_step.cycles, only_step.count, only_step.bottleneck) == (5, 1, "")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"cycles": 777', '"cycles": "777"', "steps[1].cycles: expected a number, found '777'"),
        ('"cycles": 777', '"cycles": 7.5', "steps[1].cycles: expected a whole number, found 7.5"),
        ('"cycles": 777', '"cycles": null', "steps[1].cycles: is missing"),
        ('"cycles": 777', '"cycles" 777', "not valid JSON: Expecting ':' delimiter"),
        ('"count": 1', '"count": 0', "steps[0].count: expected a number from 1 to"),
        ('"launch": 6000', '"launch": -1', "steps[0].breakdown.launch: expected a number from 0"),
        ('"dram": 0.1', '"dram": NaN', "steps[0].utilization.dram: expected a number from 0"),
        ('"macs": 7', '"macs": true', "steps[0].counters.macs: expected a number, found true"),
        ('"name": "second"', '"name": [2]', "steps[1].name: expected text, found a list"),
        ('"format": 1', '"format": 2', "format: this release reads format 1, not 2. Upgrade"),
    ],
)
def test_a_bad_value_is_reported_at_its_line(folder, old, new, message):
    line = replace(folder / "result.json", old, new)
    assert refusal(read, folder).startswith(f"{folder / 'result.json'}:{line}: {message}")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the file is empty"),
        ('{"steps": [', "the file ends too early"),
        ("[1]", "expected keys and values, found a list"),
        ('{"rows": []}', "not the result of a run"),
        ('{"arch": "a", "workload": "w", "steps": []}', "steps: is empty"),
        ("[" * 100_000, "nested too deeply"),
        ("1" * 5000, "too many digits"),
    ],
    ids=range(7),
)
def test_a_file_that_is_no_result_is_refused(tmp_path, text, message):
    (tmp_path / "result.json").write_text(text)
    assert message in refusal(read, tmp_path)


def test_a_wrong_folder_is_refused(tmp_path):
    assert "holds no result.json" in refusal(read, tmp_path)
    assert "no such folder" in refusal(read, tmp_path / "typo")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[0.75,1.0]", "[0.75,0.5,1.0]", "runs[0].ends: must rise to 1"),
        ("[0,2048]", "[2048]", "runs[0].dram_read_bytes: has 1 values for 2 intervals"),
        ("[0.0,0.5]", '[0.0,"x"]', "runs[0].utilization.tensor[1]: expected a number"),
        ("[0, null]", "[1, null]", "steps[0]: there is no run 1"),
    ],
)
def test_bad_activity_is_reported_at_its_line(folder, old, new, message):
    line = replace(folder / "activity.json", old, new)
    assert refusal(read, folder).startswith(f"{folder / 'activity.json'}:{line}: {message}")


def test_the_activity_of_another_run_is_not_used(folder):
    other = attrs.evolve(read(folder), steps=(step(time_us=1.0), step()))
    (folder / "result.json").write_text(result_files.to_json(other.to_dict()))
    assert [each.activity for each in read(folder).steps] == [None, None]
    assert "another run" in read(folder).warnings[0]
