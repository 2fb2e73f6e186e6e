import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest

import fake_engine
from des_sim.cli.main import main
from des_sim.formats import result_files, whole_files
from des_sim.report.pages import run_page
from made_up_results import result_on, step

ROOT = Path(__file__).parents[2]


@pytest.fixture
def saved(write, fake_kind):
    """Two runs in the folders a and b, whose input files are gone."""
    arch = write("chip.yaml", fake_engine.ARCH_YAML)
    assert main(["run", arch, "gemm", "--out", "a"]) == 0
    assert main(["run", arch, "gemm", "--out", "b", "--set", "engines.a.clock=2GHz"]) == 0
    Path(arch).unlink()


def test_the_report_is_rebuilt_as_the_run_wrote_it(saved):
    written = Path("a/report.html").read_text()
    Path("a/report.html").unlink()
    assert main(["report", "a"]) == 0
    assert Path("a/report.html").read_text() == written


@pytest.mark.parametrize(
    ("arguments", "page"),
    [
        (["a", "b"], "comparison.html"),
        (["a", "b", "--out", "c"], "c/comparison.html"),
        (["a", "--out", "c/mine.HTML"], "c/mine.HTML"),
        (["a/result.json", "--out", "c"], "c/report.html"),
    ],
)
def test_where_the_page_goes(saved, capsys, arguments, page):
    capsys.readouterr()
    assert main(["report", *arguments]) == 0
    assert Path(capsys.readouterr().out.strip()) == Path(page)
    assert ("2.00\N{MULTIPLICATION SIGN} faster" in Path(page).read_text()) == ("b" in arguments)


@pytest.mark.parametrize("arguments", [["a", "typo"], ["a"] * 11, ["copy.html"]])
def test_bad_input_changes_nothing(saved, arguments):
    Path("copy.html").write_text(Path("a/result.json").read_text())
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    assert main(["report", *arguments]) == 2
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before


def test_a_fault_in_the_report_does_not_lose_the_run(saved, write, monkeypatch):
    monkeypatch.delenv("DES_SIM_TRACEBACK", raising=False)
    monkeypatch.setattr(run_page, "run_page", lambda result: 1 / 0)
    assert main(["run", write("chip.yaml", fake_engine.ARCH_YAML), "resnet18", "--out", "a"]) == 1
    assert json.loads(Path("a/result.json").read_text())["workload"] == "resnet18"
    assert not Path("a/report.html").exists()


def test_it_needs_no_numba(tmp_path):
    whole_files.write(
        tmp_path, result_files.files_of(result_on("orin_nano_npu", step(), step(engine="npu")))
    )
    program = "import sys; sys.modules['numba'] = None; from des_sim.cli.main import main; main()"
    subprocess.run([sys.executable, "-c", program, "report", tmp_path], cwd=ROOT, check=True)
    assert "--set engines.gpu.launch_cycles=" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("name", ['=HYPERLINK("x")', " +1", "[/bold][red]x", "</title><img src=x>"])
def test_a_name_stays_text_in_every_output(write, fake_kind, capsys, name):
    layer = {"name": name, "op": "gemm", "m": 1, "n": 1, "k": 1}
    files = write("chip.yaml", fake_engine.ARCH_YAML), write("w", json.dumps({"layers": [layer]}))
    assert main(["run", *files, "--out", "out"]) == 0
    name = name.strip()
    assert f"\n{name} " in capsys.readouterr().out
    assert json.loads(Path("out/result.json").read_text())["steps"][0]["name"] == name
    (row,) = csv.DictReader(Path("out/steps.csv").read_text().splitlines())
    assert row["name"] == ("'" if name[0] in "=+" else "") + name
    assert "<img" not in Path("out/report.html").read_text()
