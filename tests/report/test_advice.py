"""The flag that a report suggests must make the step quicker."""

import random

import pytest

import des_sim
from des_sim.report.analysis.run import Run, dram_peak_bytes_per_second
from des_sim.report.pages.run_page import run_page
from validate_advice import trial

GEMM = {"op": "gemm", "m": 256, "n": 256, "k": 256}
ADD = {"op": "add", "input": 2**17, "start": "cold"}
SMALL_GPU = {"launch_cycles": 0, "sms": 4}


def on(engine, changes):
    return {
        key if key.startswith("dram.") else f"engines.{engine}.{key}": value
        for key, value in changes.items()
    }


@pytest.mark.parametrize(
    ("changes", "layer", "key"),
    [
        ({}, GEMM, "launch_cycles"),
        (SMALL_GPU | {"tensor_cores_per_sm": 4}, GEMM, "tensor_cores_per_sm"),
        (SMALL_GPU, GEMM | {"dtype": "fp32"}, "pipes.fp32.lanes"),
        (SMALL_GPU | {"dram.channels": 1}, ADD, "dram.channels"),
        (
            SMALL_GPU | {"l2.slice_bytes_per_cycle": 1, "dram.channels": 4},
            ADD,
            "slices_per_channel",
        ),
        (SMALL_GPU | {"crossbar.port_bytes_per_cycle": 4}, ADD, "port_bytes_per_cycle"),
        (SMALL_GPU | {"dram.latency": "1 us"}, ADD, "dram.latency"),
    ],
)
def test_on_a_gpu(changes, layer, key):
    finding, speed_up = trial("qv100", on("gpu", changes), {"layers": [layer]})
    assert next(iter(finding.change)).endswith(key)
    assert speed_up > 1.1


@pytest.mark.parametrize(
    ("changes", "layer", "key"),
    [
        ({}, GEMM | {"m": 32, "start": "warm"}, "overlap_weight_load"),
        ({"overlap_weight_load": True}, GEMM, "arrays"),
        ({"input_buffer.banks": 4}, GEMM, "input_buffer.ports"),
        ({"vector.lanes": 2}, ADD, "vector.lanes"),
        ({}, ADD, "dram.channels"),
        ({"dma.bytes_per_cycle": 4}, ADD, "dma.bytes_per_cycle"),
        ({"dma.bytes_per_cycle": 40, "dma.memory": "ideal"}, ADD, "dma.bytes_per_cycle"),
    ],
)
def test_on_a_systolic_array(changes, layer, key):
    workload = {"dtype": "int8", "layers": [layer]}
    finding, speed_up = trial("systolic32", on("npu", changes), workload)
    assert next(iter(finding.change)).endswith(key)
    assert speed_up > 1.1


@pytest.mark.parametrize(("gap_cycles", "keys"), [(0, ["dram.channels"]), (20, []), (6, [])])
def test_dram_is_not_blamed_for_the_pace_of_a_trace(tmp_path, gap_cycles, keys):
    draw = random.Random(0)
    lines = [f"{draw.randrange(0, 2**30, 64):#x} READ {n * gap_cycles}\n" for n in range(2000)]
    (tmp_path / "a.trace").write_text("".join(lines))
    finding, speed_up = trial("ddr4", {}, {"requests": str(tmp_path / "a.trace")})
    assert (list(finding.change), speed_up > 1.1) == (keys, bool(keys))


@pytest.mark.parametrize(
    ("preset", "macs_per_second"), [("qv100", 80 * 8 * 64 * 1132e6), ("systolic32", 32 * 32 * 1e9)]
)
def test_the_roofs_are_the_architecture_s(preset, macs_per_second):
    arch = des_sim.load_arch(preset)
    run = Run(des_sim.simulate(arch, des_sim.load_workload("gemm")))
    (profile,) = run.profiles.values()
    assert list(profile.mac_roofs(run.steps).values()) == [macs_per_second]
    assert dram_peak_bytes_per_second(run.steps) == pytest.approx(arch.dram.peak_bytes_per_second)


def test_bank_conflicts_are_named_where_they_are_the_limit():
    arch, workload = des_sim.load_arch("a100"), des_sim.load_workload("cuda_transpose")
    result = des_sim.simulate(arch, workload)
    page = run_page(result)
    unpadded, padded = (step.counters["shared_bank_conflicts"] for step in result.steps)
    assert unpadded > padded == 0
    assert page.count("bank conflicts in shared memory") == 1
