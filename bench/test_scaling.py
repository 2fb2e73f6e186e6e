"""Whole commands at ten times the size: CPU time and memory must grow no faster than the job.

Each runs at a size of 1, which is start-up alone, at a usual size, and at ten times that. The
length of a GPU kernel is in test_trace_speed.py, and a model's depth in test_model_speed.py.
"""

import json
import shutil
from pathlib import Path

import pytest

from processes import children_cpu_s, peak_mb_of_command

ROOT = Path(__file__).parents[1]
# Start-up varies by this much, and is taken off both sizes.
NOISE_CPU_S, NOISE_MB = 0.5, 5
MOST_GROWTH = 13


def _gemm(number):
    return {"op": "gemm", "m": 8 + number % 40, "n": 8 + number // 40, "k": 32}


def _layers(layers, arch):
    Path("net.json").write_text(json.dumps({"layers": layers}))
    return ["run", arch, "net.json", "--jobs=1", "--out=out"]


def equal_layers(size):
    return _layers([_gemm(0)] * size, "systolic32")


def systolic_layers(size):
    return _layers([*map(_gemm, range(size))], "systolic32")


def gpu_layers(size):
    return _layers([*map(_gemm, range(size))], "orin_nano")


def ascend_layers(size):
    return _layers([*map(_gemm, range(size))], "ascend910b")


def traced_kernels(size):
    shutil.copy(ROOT / "traces/vector_add/kernel-1.traceg", ".")
    Path("kernelslist.g").write_text("kernel-1.traceg\n" * size)
    return ["run", "orin_nano", "kernelslist.g", "--out=out"]


def dram_requests(size):
    with Path("requests.trace").open("w") as file:
        file.writelines(f"{64 * n:#x} {'READ' if n % 3 else 'WRITE'} {n}\n" for n in range(size))
    return ["run", "ddr4", "requests.trace", "--out=out"]


def scalesim_rows(size):
    rows = (f"fc{n},{gemm['m']},{gemm['n']},32,\n" for n in range(size) for gemm in [_gemm(n)])
    Path("net.csv").write_text("Layer,M,N,K,\n" + "".join(rows))
    sizes = (f"{name}SramSzkB: 64\n" for name in ("Ifmap", "Filter", "Ofmap"))
    Path("array.cfg").write_text(
        "[general]\nrun_name = a\n[architecture_presets]\nArrayHeight: 8\nArrayWidth: 8\n"
        f"Dataflow: os\n{''.join(sizes)}[run_presets]\nInterfaceBandwidth: CALC\n"
    )
    return ["scalesim", "-c", "array.cfg", "-t", "net.csv", "-p", "out"]


def sweep_points(size):
    _layers([_gemm(0)], "")
    vary = f"--vary=engines.npu.launch_cycles=1..{size}"
    return ["sweep", "systolic32", "net.json", vary, "--jobs=1", "--out=out"]


USUAL_SIZES = {
    equal_layers: 2000,
    systolic_layers: 50,
    gpu_layers: 50,
    ascend_layers: 50,
    traced_kernels: 200,
    dram_requests: 500_000,
    scalesim_rows: 500,
    sweep_points: 50,
}


def cost_of(arguments):
    shutil.rmtree("out", ignore_errors=True)
    start_s = children_cpu_s()
    peak_mb = peak_mb_of_command(*arguments)
    return children_cpu_s() - start_s, peak_mb


@pytest.mark.parametrize("job", USUAL_SIZES, ids=lambda job: job.__name__)
def test_ten_times(timer, job, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    size = USUAL_SIZES[job]
    cost_of(job(1))  # It may compile.
    (start_s, start_mb), (usual_s, usual_mb) = cost_of(job(1)), cost_of(job(size))
    (large_s, large_mb), _ = timer.run(cost_of, job(10 * size), rounds=1)
    timer.report(
        note=f"{size:,} and {10 * size:,}",
        leeway=1.5,
        cpu_s_of_start_up=start_s,
        cpu_s=usual_s,
        cpu_s_at_ten_times=large_s,
        peak_mb=usual_mb,
        peak_mb_at_ten_times=large_mb,
    )
    assert large_s - start_s < MOST_GROWTH * (usual_s - start_s + NOISE_CPU_S)
    assert large_mb - start_mb < MOST_GROWTH * (usual_mb - start_mb + NOISE_MB)
