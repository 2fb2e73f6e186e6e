"""The command and the function, mostly on an engine whose time is known in closed form."""

import json
import math
import sys
from pathlib import Path

import pytest

import des_sim
import fake_engine
import sweeps
from des_sim.cli.main import main
from des_sim.tools.sweep import identity
from refusals import refusal
from sweeps import rows_of, saved_points

CLOCK = "engines.a.clock"
SWEEP = ("chip.yaml", "small.yaml", "--vary", f"{CLOCK}=500MHz,2GHz")


def layers(m, engine="a", **keys):
    layer = {"op": "gemm", "m": m, "n": 10, "k": 10, "engine": engine}
    return json.dumps(keys | {"layers": [layer]})


@pytest.fixture
def sweep(write, fake_kind, capsys, monkeypatch):
    """Run the command with `--out out`, and return its status, stdout and stderr."""
    monkeypatch.delenv("DES_SIM_TRACEBACK", raising=False)
    write("chip.yaml", fake_engine.ARCH_YAML)
    write("small.yaml", layers(1))
    return lambda *arguments: (main(["sweep", *arguments, "--out", "out"]), *capsys.readouterr())


@pytest.fixture
def simulated(monkeypatch, tmp_path):
    """Returns how many points the worker processes have simulated since it was last called."""
    log, usual = tmp_path / "simulated", des_sim.api.simulate

    def simulate(*arguments, **options):
        with log.open("a") as file:
            file.write(".")
        return usual(*arguments, **options)

    def count():
        points = len(log.read_text())
        log.write_text("")
        return points

    log.touch()
    monkeypatch.setattr(des_sim.api, "simulate", simulate)
    return count


def column(name, kind=str):
    return [kind(row[name]) for row in rows_of("out")]


def test_a_row_for_each_workload_on_each_combination(sweep, write):
    write("other.yaml", layers(3, engine="b"))
    vary = ("--vary", f"{CLOCK}=500MHz,4GHz", "--vary", "dram.channels=1..2")
    status, out, err = sweep("chip.yaml", "small.yaml", "other.yaml", *vary)
    assert (status, err) == (0, "")
    assert out.startswith("small, other on 4 variants of chip: 8 ok\n")
    assert column(CLOCK) == ["500MHz"] * 4 + ["4GHz"] * 4
    assert column("dram.channels") == ["1", "1", "2", "2"] * 2
    assert column("workload") == ["small", "other"] * 4
    assert column("macs", int) == [100, 300] * 4
    # Only `small` runs on the engine whose clock is varied from 1 GHz.
    assert column("speedup", float) == pytest.approx([0.5, 1] * 2 + [4, 1] * 2)
    assert column("geomean_speedup", float) == pytest.approx([math.sqrt(0.5)] * 4 + [2] * 4)


def test_set_changes_the_base_and_every_variant(sweep):
    assert sweep(*SWEEP, "--set", f"{CLOCK}=2GHz")[0] == 0
    assert column("speedup", float) == pytest.approx([0.25, 1])


def test_flags_add_to_a_sweep_file(sweep, write):
    linked = f"{CLOCK}: [2 GHz, 4 GHz], dram.channels: [2, 4]"
    write("s.yaml", f"arch: chip.yaml\nworkloads: small.yaml\nvary: [{{{linked}}}]")
    assert sweep("s.yaml", "--vary", "dram.ranks=1,2")[0] == 0
    assert column("dram.channels", int) == [2, 2, 4, 4]
    assert column("speedup", float) == pytest.approx([2, 2, 4, 4])


def test_a_workloads_flag_goes_to_those_that_take_it(sweep):
    flags = ("--vary", f"{CLOCK}=2GHz", "--batch", "3", "--prompt-tokens", "2", "--new-tokens", "3")
    assert sweep("chip.yaml", "small.yaml", "llama3_8b", *flags)[0] == 0
    small, llama = rows_of("out")
    assert (small["macs"], small["tokens_per_second"]) == ("300", "")
    model = des_sim.load_workload("llama3_8b", batch=3, prompt_tokens=2, new_tokens=3)
    alone = des_sim.simulate(des_sim.load_arch("chip.yaml", {CLOCK: "2GHz"}), model).model
    assert float(llama["tokens_per_second"]) == alone.tokens_per_second
    assert float(llama["time_to_first_token_us"]) == alone.time_to_first_token_us


def test_a_flag_passes_over_a_model_that_has_no_use_for_it(sweep):
    flags = ("--vary", f"{CLOCK}=2GHz", "--prompt-tokens", "2", "--new-tokens", "3")
    assert sweep("chip.yaml", "bert_base", "vit_b16", "llama3_8b", *flags)[0] == 0
    alone = [
        des_sim.load_workload("bert_base", prompt_tokens=2),
        des_sim.load_workload("vit_b16"),
        des_sim.load_workload("llama3_8b", prompt_tokens=2, new_tokens=3),
    ]
    assert column("macs", int) == [sum(x.op.macs * x.count for x in w.layers) for w in alone]
    status, _, err = sweep("chip.yaml", "bert_base", "vit_b16", "small.yaml", *flags)
    assert status == 2
    assert "this model generates no tokens" in err


def test_each_onnx_model_gets_the_dimensions_that_it_has(sweep):
    onnx = pytest.importorskip("onnx")
    from onnx_graphs import Net

    for name in ("rows", "tokens"):
        net = Net()
        net.MatMul(net.input(name, 4), net.weights(4, 5))
        onnx.save(net.model(), f"{name}.onnx")
    command = ("chip.yaml", "rows.onnx", "tokens.onnx", "--vary", f"{CLOCK}=2GHz")
    assert sweep(*command, "--dim=rows=2", "--dim=tokens=3")[0] == 0
    assert column("macs", int) == [2 * 4 * 5, 3 * 4 * 5]
    status, _, err = sweep(*command, "--dim=rows=2", "--dim=tokens=3", "--dim=past=1")
    assert status == 2
    assert "no dynamic dimension 'past'" in err


def test_a_file_gives_each_workload_its_own_choices(sweep, write):
    text = "arch: chip.yaml\nvary: [dram.channels: 2]\nworkloads:\n- small.yaml\n- "
    assert sweep(write("s.yaml", text + "{source: small.yaml, batch: 4}"), "--batch", "2")[0] == 0
    assert column("workload") == ["small", "small batch=4"]
    assert column("macs", int) == [200, 400]
    status, _, err = sweep(write("s.yaml", text + "{source: small.yaml, new_tokens: 4}"))
    assert status == 2
    assert err.startswith("error: s.yaml:5: new_tokens: is for a model's config.json")


def test_points_that_do_not_run_are_recorded_and_the_rest_go_on(sweep, write):
    write("small.yaml", layers(1, dtype="int8"))
    engines = "{clock: x},{has_int8: no},{trouble: deadlock},{trouble: bug},{trouble: killed},{}"
    status, out, err = sweep("chip.yaml", "small.yaml", "--vary", f"engines.a={engines}")
    assert status == 0
    assert column("status") == ["invalid"] * 2 + ["failed"] * 3 + ["ok"]
    assert [bool(time_us) for time_us in column("time_us")] == [False] * 5 + [True]
    causes = ["clock", "no int8 unit", "sm0 waits on l2", "a bug", "signal 9"]
    assert all(part in cause for part, cause in zip(causes, column("cause"), strict=False))
    assert "1 ok, 2 invalid, 3 failed" in out
    assert "warning: 1 invalid point" in err


def test_if_no_point_runs_the_status_says_so(sweep):
    status, _, err = sweep(*SWEEP[:-1], "engines.a.trouble=bug")
    assert (status, column("status")) == (1, ["failed"])
    assert "error: no point ran" in err


def test_a_base_that_does_not_run_leaves_times_without_speedups(sweep):
    flags = ("--set", "engines.a.trouble=bug", "--vary", "engines.a.trouble=null")
    status, _, err = sweep("chip.yaml", "small.yaml", *flags)
    assert (status, column("status"), column("speedup")) == (0, ["ok"], [""])
    assert "small has no speed-ups" in err


def test_a_rerun_does_only_what_is_missing(sweep, simulated):
    sweep(*SWEEP)
    table = Path("out/sweep.csv").read_text()
    assert simulated() == saved_points("out") == 3  # With the base.

    assert "Found 3 saved points; 0 left" in sweep(*SWEEP)[2]
    assert simulated() == 0
    assert Path("out/sweep.csv").read_text() == table

    next(Path("out/points").iterdir()).write_text('{"status": "ok", "tot')
    sweep(*SWEEP)
    assert simulated() == 1
    assert Path("out/sweep.csv").read_text() == table

    sweep(*SWEEP[:-1], f"{CLOCK}=2000MHz,1GHz,3GHz,3e9Hz")
    assert simulated() == 1


@pytest.mark.parametrize("change", ["workload", "arch", "exact", "simulator"])
def test_a_saved_point_is_not_used_for_other_inputs(sweep, simulated, write, monkeypatch, change):
    sweep(*SWEEP)
    assert simulated() == 3
    if change == "workload":
        write("small.yaml", layers(2))
    elif change == "arch":
        write("chip.yaml", fake_engine.ARCH_YAML.replace("channels: 1", "channels: 2"))
    elif change == "simulator":
        monkeypatch.setattr(identity, "simulator_version", lambda: "another")
    sweep(*SWEEP, *["--exact"] * (change == "exact"))
    assert simulated() == 3


def test_a_trace_is_known_by_its_content(write):
    def digest(name, text):
        return identity.workload_digest(des_sim.load_workload(write(name, text)))

    first = digest("a.trace", "0x40 READ 0\n")
    assert digest("b.trace", "0x40 READ 0\n") == first != digest("a.trace", "0x80 READ 0\n")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--vary", "engines.a.clok=1GHz"), "Did you mean 'clock'"),
        (("--vary", f"{CLOCK}=1GHz"), "is varied twice"),
        (("--vary", "dram.channels=0,-1"), "dram.channels"),
        (("--vary", "dram.channels=1..101", "--vary", "dram.ranks=1..100"), "= 20,200 points"),
        (("--new-tokens", "0"), "--new-tokens: is for a model's config.json"),
        (("dram.channels=1,2",), "Put --vary or --set before"),
        (("--scheduler", "tcp://127.0.0.1"), "is not an address"),
        (("--scheduler", "tcp://127.0.0.1", "--jobs", "2"), "is for local processes"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(sweep, arguments, message):
    status, out, err = sweep(*SWEEP, *arguments)
    assert (status, out, Path("out").exists()) == (2, "", False)
    assert message in err


def test_an_unusable_out_is_found_before_simulating(sweep, simulated):
    Path("out/sweep.csv").mkdir(parents=True)
    assert (sweep(*SWEEP)[0], simulated()) == (1, 0)


def test_a_missing_extra_names_the_install_command(sweep, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    status, _, err = sweep(*SWEEP, "--scheduler", "tcp://127.0.0.1")
    assert status == 2
    assert 'pip install ".[cluster]"' in err


def test_a_name_is_no_formula_in_the_table(sweep, write):
    write("small.yaml", layers(1, name="=1+1"))
    sweep(*SWEEP)
    assert column("workload") == ["'=1+1"] * 2


def test_the_function_returns_the_rows_of_the_table(sweep):
    arch, workload = des_sim.load_arch("chip.yaml"), des_sim.load_workload("small.yaml")
    vary, shares = {(CLOCK, "dram.channels"): [("2 GHz", 2), ("4 GHz", 0)]}, []
    rows = des_sim.sweep(arch, workload, vary, progress=lambda share, _: shares.append(share))
    assert [(row["dram.channels"], row["speedup"]) for row in rows] == [(2, 2), (0, None)]
    assert (sorted(shares), shares[-1]) == (shares, 1)
    assert not Path("out").exists()

    assert des_sim.sweep(arch, [workload], vary, out="out") == rows
    as_text = [{key: "" if v is None else str(v) for key, v in row.items()} for row in rows]
    assert rows_of("out") == as_text

    assert "no number of processes" in refusal(des_sim.sweep, arch, workload, vary, jobs=0)
    with pytest.raises(TypeError, match="load_workload"):
        des_sim.sweep(arch, "small.yaml", vary)


def test_a_point_equals_a_run_of_its_variant(write):
    workload = des_sim.load_workload(write("tiny.yaml", sweeps.TINY_WORKLOAD))
    vary = {"engines.npu.rows": [8, 64], "engines.npu.input_buffer.size": ["8 KiB"]}
    for row in des_sim.sweep(des_sim.load_arch("systolic32"), workload, vary):
        arch = des_sim.load_arch("systolic32", {key: row[key] for key in vary})
        result = des_sim.simulate(arch, workload)
        assert (row["time_us"], row["energy_uj"]) == (result.time_us, result.energy_uj)
        assert result.steps[0].counters.items() <= row.items()
        assert row["mac_units"] == row["engines.npu.rows"] * 32
        assert row["sram_bytes"] == (8 + 64 + 256) * 1024


def test_rates_of_a_traces_kernels_are_not_added_up(write):
    arch, trace = des_sim.load_arch("orin_nano"), des_sim.load_workload("split_k_gemm")
    (row,) = des_sim.sweep(arch, trace, {"engines.gpu.sms": [8]})
    assert row["kernels"] == 2
    assert row["ipc"] == pytest.approx(row["thread_instructions"] / row["cycles"])
    assert row["sm_ipc"] == pytest.approx(row["warp_instructions"] / row["sm_active_cycles"])
    warps = row["warp_active_cycles"] / row["sm_active_cycles"]
    assert row["occupancy"] == pytest.approx(warps * 32 / arch.engines["gpu"].threads_per_sm)
