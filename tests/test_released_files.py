"""Files stored with format 1 open whole, and mean what they meant. Never edit one in released/."""

import csv
import json
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
from ruamel.yaml import YAML

import des_sim
from des_sim.formats.arch_yaml import write_arch
from des_sim.formats.result_reader import read_result
from des_sim.formats.sweep.file import read_sweep_file
from des_sim.formats.workloads import write_workload
from release import COMMANDS, RELEASED, RUNS, SAVING, command, printed_now, save_now

ARCHITECTURES = ["gpu", "systolic", "ascend", "cpu", "dram"]
OUR_FILES = sorted(path.name for path in RELEASED.glob("*.yaml"))


def printed_then(name):
    return json.loads((RELEASED / "printed" / f"{name}.json").read_text())


def leaves(data, path=()):
    if not isinstance(data, dict | list):
        return {path: data}
    pairs = data.items() if isinstance(data, dict) else enumerate(data)
    return {at: leaf for key, each in pairs for at, leaf in leaves(each, (*path, key)).items()}


def lost(then, now):
    """Return the values that are gone or different. New keys do not count."""
    kept = leaves(now)
    return {path: value for path, value in leaves(then).items() if kept.get(path, ...) != value}


def shape_of(data):
    """Figures may be corrected, and lists may change in length. Keys and kinds of value stay."""
    return {
        (tuple(key for key in path if isinstance(key, str)), isinstance(value, str))
        for path, value in leaves(data).items()
        if "warnings" not in path
    }


def header(path):
    return next(csv.reader(path.read_text().splitlines()))


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_an_architecture_keeps_every_value(name):
    stored = YAML(typ="safe").load(RELEASED / f"{name}.yaml")
    assert lost(stored, json.loads(command(f"show {name}.yaml --json"))) == {}


@pytest.mark.parametrize("name", COMMANDS)
def test_inputs_mean_the_same_and_the_output_keeps_its_keys(name, tmp_path):
    then, now = printed_then(name), printed_now(name, tmp_path)
    assert lost(then.get("inputs", {}), now.get("inputs", {})) == {}
    assert shape_of(then) - shape_of(now) == set()


@pytest.mark.parametrize("name", RUNS)
def test_a_result_reads_back_whole_and_its_inputs_load(name, monkeypatch):
    monkeypatch.chdir(RELEASED)
    then = printed_then(name)
    now = read_result(Path("printed", f"{name}.json")).to_dict()
    assert lost(then, now | {"version": then["version"]}) == {}
    assert des_sim.load_arch(then["inputs"]["arch"]).name == then["arch"]
    assert des_sim.load_workload(then["inputs"]["workload"]).name == then["workload"]


@pytest.mark.parametrize("name", ["ascend_launch", "cuda_launch"])
def test_a_launch_gives_the_same_values(name, tmp_path):
    command(f"{COMMANDS[name]} --out OUT", tmp_path)
    x, seeded = np.load(RELEASED / "x.npy"), np.random.RandomState(7).standard_normal(64)
    assert np.load(tmp_path / "buffers/y.npy").tolist() == (6 * x - 1).tolist()
    assert np.load(tmp_path / "buffers/noise.npy").tolist() == seeded.astype("f4").tolist()


@pytest.mark.parametrize("name", SAVING)
def test_a_saved_folder_is_written_again_with_all_its_files_and_columns(name, tmp_path):
    then = RELEASED / "saved" / name
    shutil.copytree(then, tmp_path, dirs_exist_ok=True)
    for path in tmp_path.glob("*.*"):
        path.unlink()
    save_now(name, tmp_path)
    assert all((tmp_path / path.name).exists() for path in then.iterdir())
    for table in then.glob("*.csv"):
        assert set(header(table)) <= set(header(tmp_path / table.name))


def test_a_saved_run_gives_its_report_with_its_activity(tmp_path):
    shutil.copytree(RELEASED / "saved/run", tmp_path, dirs_exist_ok=True)
    result = read_result(tmp_path / "result.json")
    assert all(step.activity for step in result.steps)
    command("report OUT", tmp_path)
    assert all(step.name in (tmp_path / "report.html").read_text() for step in result.steps)


@pytest.fixture
def copied(tmp_path, monkeypatch):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def test_a_program_still_runs(copied):
    runpy.run_path("program.py")


def opened(name):
    if name.endswith(".json"):
        result = read_result(Path("saved/run/result.json"))
        return result.to_dict(), [step.activity for step in result.steps]
    if name == "sweep.yaml":
        request = read_sweep_file(name)
        return request.arch, len(request.workloads), len(request.changes), len(request.axes)
    if name.removesuffix(".yaml") in (*ARCHITECTURES, "two_engines"):
        return write_arch(des_sim.load_arch(name))
    return write_workload(des_sim.load_workload(name))


@pytest.mark.parametrize("name", [*OUR_FILES, "saved/run/result.json", "saved/run/activity.json"])
def test_no_format_means_1_and_a_later_one_is_refused_before_its_keys(name, copied):
    text, expected = Path(name).read_text(), opened(name)
    is_json = name.endswith(".json")
    line = '"format": 1,' if is_json else "format: 1\n"
    later = '"format": 2, "novel": 0,' if is_json else "novel: 0\nformat: 2\n"
    assert line in text

    Path(name).write_text(text.replace(line, "", 1))
    assert opened(name) == expected

    Path(name).write_text(text.replace(line, later, 1))
    with pytest.raises(des_sim.InputError, match=rf"{name}.* reads format 1, not 2\. Upgrade"):
        opened(name)


@pytest.mark.parametrize("name", ["ascend_launch.yaml", "cuda_launch.yaml", "cuda_source.yaml"])
def test_a_launch_file_is_shown_as_yaml_that_means_the_same(name, copied):
    Path("shown.yaml").write_text(command(f"show {Path(name).absolute()}"))
    assert opened("shown.yaml") == opened(name)


def test_a_cuda_source_keeps_what_its_compiler_is_told(copied):
    now = opened("cuda_source.yaml")
    assert now["defines"] == {"FACTOR": "2", "UNUSED": "1"}
    assert now["compiler_flags"] == ["--use_fast_math", "--maxrregcount=32"]
    assert now["include"] == [str(Path.cwd())]
    assert now["launches"][0]["kernel"] == "scale<float, 3>"
