"""The example kernels against NumPy."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import des_sim
from ptx_kernels import small_gpu

EXAMPLES = Path(des_sim.__file__).parents[1] / "workloads" / "cuda"
RANDOM = np.random.default_rng(0)


def launch(name, kernel, grid, block, *args, suffix=".ptx", **options):
    source = (EXAMPLES / name).with_suffix(suffix)
    result = des_sim.launch(
        small_gpu(), source, kernel, grid=grid, block=block, args=args, **options
    )
    assert not result.warnings
    return result.steps[0]


def normal(*shape, dtype=np.float32):
    return RANDOM.standard_normal(shape).astype(dtype)


def test_saxpy_rounds_once_and_reads_each_byte_once():
    x, y = normal(1000), normal(1000)
    expected = (2.5 * x.astype(float) + y).astype(np.float32)
    step = launch("saxpy", "saxpy", 4, 256, 1000, 2.5, x, y)
    assert y.tolist() == expected.tolist()
    assert x.nbytes + y.nbytes <= step.counters["dram_read_bytes"] <= 2 * 4096


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_the_source_gives_what_its_ptx_gives():
    x, first, second = normal(100), np.ones(100, np.float32), np.ones(100, np.float32)
    launch("saxpy", "saxpy", 1, 128, 100, 3, x, first)
    step = launch("saxpy", "saxpy", 1, 128, 100, 3, x, second, suffix=".cu")
    assert first.tolist() == second.tolist()
    assert step.mapping["registers_from"] == "ptxas"


def test_reduction():
    x, total = RANDOM.integers(-1000, 1000, 5003, np.int32), np.zeros(1, np.int32)
    launch("reduction", "reduce", 3, 128, x, x.size, total, shared_bytes=16)
    assert total[0] == x.sum()


def test_padding_a_transpose_removes_31_conflicts_from_each_read_of_a_column():
    x, steps = normal(128, 256), []
    for padding in (0, 1):
        out = np.zeros((256, 128), np.float32)
        steps.append(
            launch("transpose", f"transpose<{padding}>", (8, 4), (32, 8), x, out, 128, 256)
        )
        assert (out == x.T).all()
    conflicts = [step.counters["shared_bank_conflicts"] for step in steps]
    assert conflicts == [x.size // 32 * 31, 0]
    assert steps[1].cycles < steps[0].cycles
    (line,) = [line for line in steps[0].lines if line.shared_bank_conflicts]
    assert "tile[x][y]" in line.text
    assert line.shared_bank_conflicts == conflicts[0]


def test_a_transpose_with_ragged_edges():
    x, out = normal(45, 70), np.zeros((70, 45), np.float32)
    launch("transpose", "transpose<1>", (3, 2), (32, 8), x, out, 45, 70)
    assert (out == x.T).all()


def test_histogram():
    data, counts = RANDOM.integers(0, 256, 9999, np.uint8), np.zeros(256, np.uint32)
    launch("histogram", "histogram", 5, 96, data, data.size, counts)
    assert counts.tolist() == np.bincount(data, minlength=256).tolist()


def test_softmax():
    x, y = 10 * normal(5, 333), np.zeros((5, 333), np.float32)
    launch("softmax", "softmax", 5, 96, x, y, 333)
    powers = np.exp(x.astype(float) - x.max(axis=1, keepdims=True))
    np.testing.assert_allclose(y, powers / powers.sum(axis=1, keepdims=True), rtol=1e-5, atol=1e-30)


@pytest.mark.parametrize(
    ("name", "dtype", "sizes", "grid", "block", "given"),
    [
        ("sgemm", np.float32, (37, 50, 41), (4, 3), (16, 16), slice(3)),
        ("wmma_gemm", np.float16, (48, 80, 64), (3, 2), (64, 2), slice(3)),
        ("mma_gemm", np.float16, (128, 192, 96), (3, 2), 128, slice(1, 3)),
    ],
)
def test_products(name, dtype, sizes, grid, block, given):
    m, n, k = sizes
    a, b, c = normal(m, k, dtype=dtype), normal(k, n, dtype=dtype), np.zeros((m, n), np.float32)
    step = launch(name, name, grid, block, a, b, c, *sizes[given])
    np.testing.assert_allclose(c, a.astype(float) @ b.astype(float), atol=1e-4)
    assert dtype is np.float32 or step.counters["macs"] == m * n * k


def test_a_preset_saves_its_buffers_and_its_lines(tmp_path):
    from des_sim.cli.main import main

    assert not main(["run", "a100", "cuda_saxpy", "--out", str(tmp_path)])
    x, y = (np.load(tmp_path / "buffers" / f"{name}.npy") for name in "xy")
    np.testing.assert_allclose(y - 2 * x, np.random.RandomState(2).randn(len(y)), atol=1e-5)
    (step,) = json.loads((tmp_path / "result.json").read_text())["steps"]
    assert "a * x[i]" in max(step["lines"], key=lambda line: line["cycles"])["text"]
