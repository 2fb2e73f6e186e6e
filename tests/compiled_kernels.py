"""Launches the kernels in ptx/kernels, and checks what they compute against NumPy."""

import importlib.util
import json
import subprocess
import sys
from pathlib import Path

import numpy as np

import des_sim
from des_sim.engines.gpu.ptx.compiling.cuda_source import find_compiler

KERNELS = Path(__file__).parent / "ptx" / "kernels"
_CUTLASS_TILE, _STAGE_BYTES = 128, 16 * 1024


def lacks(*needs):
    """Return why those cannot be had, or "". One is `compiler`, `cutlass` or `triton`."""
    if "cutlass" in needs and not importlib.util.find_spec("cutlass_library"):
        return "needs the nvidia-cutlass package"
    if "triton" in needs and not importlib.util.find_spec("triton"):
        return "needs the triton package"
    if "compiler" in needs:
        try:
            find_compiler()
        except des_sim.InputError:
            return "needs nvcc or NVRTC"
    return ""


def normal(shape, dtype, seed):
    return np.random.default_rng(seed).standard_normal(shape).astype(dtype)


def launch(arch, source, **options):
    result = des_sim.launch(arch, source, source.stem, **options)
    assert set(result.warnings) <= set(arch.warnings), result.warnings
    return result.steps[0]


def assert_is_product(product, left, right):
    """Sums are kept in fp32, so only their rounding to fp16 shows."""
    exact = left.astype(float) @ right.astype(float)
    np.testing.assert_allclose(product, exact, rtol=2**-10, atol=1e-3)


def vector_add(arch, length):
    a, b = normal((2, length), np.float32, 0)
    a, b, c = a.copy(), b.copy(), np.zeros_like(a)
    source, grid = KERNELS / "vector_add.cu", -(-length // 256)
    step = launch(arch, source, grid=grid, block=256, args=[a, b, c, length])
    np.testing.assert_array_equal(c, a + b)
    return step


def tile_transpose(arch, side):
    x, out = normal((side, side), np.float32, 0), np.zeros((side, side), np.float32)
    source, grid = KERNELS / "tile_transpose.cu", (side // 32,) * 2
    step = launch(arch, source, grid=grid, block=(32, 8), args=[out, x, side])
    np.testing.assert_array_equal(out, x.T)
    return step


def matrix_vector(arch, rows, columns, defines):
    a, x = normal((rows, columns), np.float32, 0), normal(columns, np.float32, 1)
    source, y = KERNELS / "matrix_vector.cu", np.zeros(rows, np.float32)
    step = launch(arch, source, grid=rows, block=32, args=[a, x, y, columns], defines=defines)
    np.testing.assert_allclose(y, a.astype(float) @ x, atol=1e-3)
    return step


def cutlass_gemm(arch, m, n, k, *, is_volta=False):
    a, b = normal((m, k), np.float16, 0), normal((n, k), np.float16, 1)
    d = np.zeros((m, n), np.float16)
    package = Path(importlib.util.find_spec("cutlass_library").origin).parent
    step = launch(
        arch,
        KERNELS / "cutlass_gemm.cu",
        grid=(-(-m // _CUTLASS_TILE), -(-n // _CUTLASS_TILE)),
        block=128,
        shared_bytes=(2 if is_volta else 3) * _STAGE_BYTES,
        args=[a, b, d, m, n, k],
        include=[package / "source" / "include"],
        defines={"VOLTA": 1} if is_volta else {},
    )
    assert_is_product(d, a, b.T)
    return step


def compile_triton(folder):
    """In a process of its own, since Triton and numba each bring a build of LLVM."""
    script = KERNELS / "triton_kernels.py"
    subprocess.run([sys.executable, script, folder], check=True)


def launch_triton(arch, source, grid, *args):
    shape = json.loads(source.with_suffix(".json").read_text())
    return launch(arch, source, grid=grid, args=args, **shape)
