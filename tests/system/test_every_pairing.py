"""Every kind of workload on every kind of architecture: it runs, or the refusal says what would."""

import functools
import json
import re

import pytest

import des_sim
from des_sim.formats.workload_yaml import _SYNTAX
from model_configs import TINY
from refusals import refusal

ARCHS = {
    "gpu": "orin_nano",
    "systolic": "systolic32",
    "mixed": "orin_nano_npu",
    "ascend": "ascend910b",
    "cpu": "xeon6148",
    "dram": "ddr4",
}
FOR_LAYERS = {"gpu", "systolic", "mixed", "ascend"}
RUNS_ON = {
    "layers": FOR_LAYERS,
    "transformer": FOR_LAYERS,
    "onnx": FOR_LAYERS,
    "topology": FOR_LAYERS,
    "sass": {"gpu", "mixed"},
    "requests": set(ARCHS),
    "loop": {"cpu"},
    "ascend_launch": {"ascend"},
    "cuda_launch": {"gpu", "mixed"},
}
PRESETS = {"sass": "vector_add", "ascend_launch": "ascend_abs", "cuda_launch": "cuda_saxpy"}
IMAGE = {"input": [4, 6, 6], "kernel": 3}
KEYS_OF_OPS = {
    "conv": IMAGE | {"filters": 8},
    "conv_transpose": IMAGE | {"filters": 8, "stride": 2},
    "maxpool": IMAGE,
    "avgpool": IMAGE,
    "gemm": {"m": 8, "n": 16, "k": 32},
    "attention": {"heads": 2, "queries": 4, "keys": 8, "head_size": 16},
    "gather": {"rows": 2, "width": 16, "table_rows": 10},
}
MACS = {
    "conv": 4 * 4 * 8 * 4 * 9,
    "conv_transpose": 6 * 6 * 8 * 4 * 9,
    "gemm": 8 * 16 * 32,
    "attention": 2 * 2 * 4 * 8 * 16,
}
DRAM_COUNTERS = {"dram_read_bytes", "dram_write_bytes", "dram_activates", "dram_row_hits"}

arch_of = functools.cache(des_sim.load_arch)


def workload_of(kind, write):
    match kind:
        case "layers":
            layers = [{"op": op, **KEYS_OF_OPS.get(op, {"input": [2, 32]})} for op in _SYNTAX]
            return des_sim.load_workload({"layers": layers})
        case "transformer":
            path = write("config.json", json.dumps(TINY | {"num_hidden_layers": 1}))
            return des_sim.load_workload(path, prompt_tokens=2, new_tokens=0)
        case "onnx":
            net = pytest.importorskip("onnx_graphs").Net()
            net.Relu(net.MatMul(net.input(4, 16), net.weights(16, 8)))
            return des_sim.load_workload(write("net.onnx", net.model().SerializeToString()))
        case "topology":
            return des_sim.load_workload(write("net.csv", "Layer,M,N,K,\nfc,8,16,32,\n"))
        case "requests":
            return des_sim.load_workload(write("a.trace", "0x0 READ 0\n0x1000 WRITE 2\n"))
        case "loop":
            return des_sim.load_workload("stream_triad", constants={"N": 2000})
    return des_sim.load_workload(PRESETS[kind])


@pytest.mark.parametrize(("kind", "machine"), [(k, m) for k in RUNS_ON for m in sorted(RUNS_ON[k])])
def test_it_runs_and_its_figures_mean_the_same(kind, machine, write):
    arch = arch_of(ARCHS[machine])
    for step in des_sim.simulate(arch, workload_of(kind, write)).steps:
        clock_hz = arch.engines.get(step.engine, arch.dram).clock_hz
        assert step.time_us == pytest.approx(1e6 * step.cycles / clock_hz)
        assert sum(step.breakdown.values()) == step.cycles > 0
        assert all(0 <= share <= 1 for share in step.utilization.values())
        assert step.counters.keys() >= DRAM_COUNTERS
        moved_bytes = step.counters["dram_read_bytes"] + step.counters["dram_write_bytes"]
        peak_bytes = arch.dram.peak_bytes_per_second * step.time_us / 1e6
        assert step.utilization["dram"] == pytest.approx(moved_bytes / peak_bytes, rel=0.02)
        if kind == "layers":
            assert step.counters["macs"] == MACS.get(step.op, 0)
            assert (step.utilization["tensor"] > 0) == (step.op in MACS)


@pytest.mark.parametrize(
    ("kind", "machine"), [(k, m) for k in RUNS_ON for m in ARCHS if m not in RUNS_ON[k]]
)
def test_the_refusal_names_a_preset_that_would_run_it(kind, machine, write):
    workload = workload_of(kind, write)
    message = refusal(des_sim.simulate, arch_of(ARCHS[machine]), workload)
    preset = re.search(r"\b(qv100|a100|xeon6148|ascend910b)\b", message.rpartition(". ")[2])[0]
    kind_of_preset = des_sim.load_arch(preset).default_engine
    assert {"npu": "ascend"}.get(kind_of_preset, kind_of_preset) in RUNS_ON[kind]


@pytest.mark.parametrize(
    ("machine", "overrides", "unheeded"),
    [
        ("gpu", {}, {"sparsity"}),
        ("ascend", {}, {"sparsity"}),
        ("systolic", {}, {"stages", "split_k"}),
        (
            "systolic",
            {"engines.npu.skips_sparse_weights": False},
            {"stages", "split_k", "sparsity"},
        ),
    ],
)
def test_a_key_changes_the_run_or_is_warned_of(machine, overrides, unheeded):
    arch = des_sim.load_arch(ARCHS[machine], overrides)

    def run(**keys):
        layer = {"op": "gemm", "m": 16, "n": 16, "k": 256, **keys}
        return des_sim.simulate(arch, des_sim.load_workload({"layers": [layer]}))

    plain = run()
    assert not plain.warnings
    for key, value in {"stages": 1, "split_k": 2, "sparsity": "2:4"}.items():
        result = run(**{key: value})
        is_warned_of = any(f"{key} has no effect" in each for each in result.warnings)
        assert is_warned_of == (result.steps == plain.steps) == (key in unheeded), key


@pytest.mark.parametrize(("kind", "machine"), [("topology", "ascend"), ("ascend_launch", "ascend")])
def test_verify_says_when_it_has_checked_nothing(kind, machine, write):
    result = des_sim.simulate(arch_of(ARCHS[machine]), workload_of(kind, write), verify=True)
    assert result.warnings[-1].startswith("nothing was verified")


@pytest.mark.parametrize("name", ["k.cu", "k.PTX", "k.py", "k.cpp"])
def test_a_kernels_source_is_answered_with_a_launch_file_that_loads(name, write):
    message = refusal(des_sim.load_workload, write(name, "kernel(a, b, c, d)"))
    launch_file = write("launch.yaml", re.search(r"\{.*\}", message)[0])
    assert des_sim.load_workload(launch_file).source.name == name


def test_a_result_is_sent_to_report(write):
    result = des_sim.simulate(arch_of("ddr4"), workload_of("requests", write))
    path = write("result.json", json.dumps(result.to_dict()))
    assert "des-sim report" in refusal(des_sim.load_workload, path)
