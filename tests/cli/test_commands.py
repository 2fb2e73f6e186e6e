import json
from pathlib import Path

import pytest

import des_sim
import fake_engine
from des_sim.cli.main import main

RUN = ["run", "chip.yaml", "gemm"]


@pytest.fixture
def command(write, fake_kind, capsys, monkeypatch):
    """Run a command line in this process, and return its status, stdout and stderr."""
    monkeypatch.delenv("DES_SIM_TRACEBACK", raising=False)
    write("chip.yaml", fake_engine.ARCH_YAML)
    return lambda *arguments: (main(arguments), *capsys.readouterr())


def test_run_prints_a_table_and_no_progress_when_piped(command):
    status, out, err = command(*RUN)
    assert (status, err) == (0, "")
    assert out.startswith("gemm on chip\n")


def test_another_runs_timeline_is_kept_with_a_warning(command, write):
    command(*RUN, "--out", "out")
    write("out/trace.json", "{}")
    assert command(*RUN, "--out", "out")[2] == ""
    _, _, err = command(*RUN, "--out", "out", "--batch", "2")
    assert err == f"warning: {Path('out/trace.json')} is left from another run\n"
    assert Path("out/trace.json").read_text() == "{}"


@pytest.mark.parametrize(("size", "cause"), [("50", "has no unit"), ("1MiB", "from 5 MiB")])
def test_a_timelines_size_is_read_as_a_files_sizes_are(command, size, cause):
    status, _, err = command(*RUN, "--out", "out", "--timeline", "--timeline-size", size)
    assert status == 2
    assert cause in err


def test_json_and_out_agree_with_the_api(command):
    flags = ["--json", "--exact", "--out", "a/b", "--set", "engines.a.clock=2GHz"]
    status, out, _ = command(*RUN, *flags)
    arch = des_sim.load_arch("chip.yaml", {"engines.a.clock": "2 GHz"})
    assert status == 0
    assert (
        json.loads(out)
        == des_sim.simulate(arch, des_sim.load_workload("gemm"), exact=True).to_dict()
    )
    assert Path("a/b/result.json").read_text() == out
    written = sorted(path.name for path in Path("a/b").iterdir())
    assert written == ["activity.json", "report.html", "result.json", "steps.csv"]


@pytest.mark.parametrize("folder", ["chip.yaml", "chip.yaml/below", "taken"])
def test_an_unusable_out_is_found_before_simulating(command, folder):
    Path("taken/steps.csv").mkdir(parents=True)
    status, out, err = command(*RUN, "--out", folder)
    assert (status, out, fake_engine.jobs_run) == (1, "", [])
    assert err.startswith(f"error: {folder}")


@pytest.mark.parametrize(
    ("arguments", "expected", "message"),
    [
        (["run", "gemm", "chip.yaml"], 2, "Give the architecture first"),
        (["run", "chip.yaml", "absent.yaml"], 2, "error: absent.yaml: no such file"),
        (["run", "chip.yaml"], 2, "WORKLOAD"),
        ([*RUN, "--jobs", "0"], 2, "--jobs"),
        ([*RUN, "--set", "na\x1bme=1"], 2, r"na\x1bme: unknown key"),
        (["show", "gemm", "--set", "dtype=fp32"], 2, "only an architecture"),
        ([*RUN, "--set", "engines.a.trouble=deadlock"], 3, "nothing can move\n  sm0 waits"),
        ([*RUN, "--set", "engines.a.trouble=bug"], 1, "internal error: ZeroDivisionError"),
    ],
)
def test_failures(command, arguments, expected, message):
    status, out, err = command(*arguments)
    assert (status, out) == (expected, "")
    assert message in err
    assert "Traceback" not in err


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_show_prints_files_that_load_again(command, write, flags):
    _, arch, _ = command("show", "qv100", "--set", "engines.gpu.sms=40", *flags)
    _, workload, _ = command("show", "resnet18", *flags)
    assert des_sim.load_arch(write("a", arch)) == des_sim.load_arch(
        "qv100", {"engines.gpu.sms": 40}
    )
    assert des_sim.load_workload(write("w", workload)) == des_sim.load_workload("resnet18")


def test_show_sees_a_workload_whose_key_is_misspelt(command, write):
    assert "Did you mean 'layers'?" in command("show", write("w", "layer: []"))[2]


def test_list(command):
    assert des_sim.load_workload("resnet18").description in command("list")[1]
    assert "qv100" in json.loads(command("list", "--json")[1])["architectures"]


def test_version(command):
    assert command("--version") == (0, f"des-sim {des_sim.__version__}\n", "")


def test_every_public_name_exists():
    assert all(hasattr(des_sim, name) for name in des_sim.__all__)


def test_a_topologys_warnings_are_printed(command, write):
    write("net.csv", "Layer, M, N, K\nPart one\na, 1, 2, 3, NPU")
    assert "net.csv:2: skipped as a title" in command("show", "net.csv")[2]
    status, _, err = command("run", "chip.yaml", "net.csv")
    assert (status, err.count("skipped as a title"), err.count("has no engine 'npu'")) == (0, 1, 1)


def test_a_topology_is_exported_in_the_gpus_own_type(write):
    write("net.csv", "Layer, M, N, K\na, 8, 8, 16, 2:4")
    write("net.yaml", "layers: [{name: a, op: gemm, m: 8, n: 8, k: 16, sparsity: 2:4}]")
    arch, kernels = des_sim.load_arch("qv100"), []
    for name in ("net.csv", "net.yaml"):
        des_sim.export_trace(arch, des_sim.load_workload(name), f"{name}.out")
        kernels.append(Path(f"{name}.out/kernel-1.traceg").read_text())
    assert kernels[0] == kernels[1]
