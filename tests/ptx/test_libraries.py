"""What CUTLASS and Triton generate, against NumPy."""

import numpy as np
import pytest

import compiled_kernels
from compiled_kernels import assert_is_product, launch_triton, normal
from ptx_kernels import small_gpu


def require(*needs):
    if reason := compiled_kernels.lacks(*needs):
        pytest.skip(reason)


@pytest.mark.parametrize(("m", "n", "k"), [(128, 128, 160), (200, 136, 72)])
def test_cutlass_gemm(m, n, k):
    require("cutlass", "compiler")
    assert compiled_kernels.cutlass_gemm(small_gpu(), m, n, k).counters["macs"] >= m * n * k


@pytest.fixture(scope="module")
def triton_folder(tmp_path_factory):
    require("triton")
    folder = tmp_path_factory.mktemp("triton")
    compiled_kernels.compile_triton(folder)
    return folder


def test_triton_matmul_with_ragged_edges(triton_folder):
    m, n, k = 80, 144, 112
    a, b = normal((m, k), np.float16, 0), normal((k, n), np.float16, 1)
    c = np.zeros((m, n), np.float16)
    launch_triton(small_gpu(), triton_folder / "matmul.ptx", (2, 3), a, b, c, m, n, k)
    assert_is_product(c, a, b)


def test_triton_softmax(triton_folder):
    x, y = 10 * normal((5, 781), np.float32, 0), np.zeros((5, 781), np.float32)
    launch_triton(small_gpu(), triton_folder / "softmax.ptx", len(x), x, y, x.shape[1])
    powers = np.exp(x.astype(float) - x.max(axis=1, keepdims=True))
    np.testing.assert_allclose(y, powers / powers.sum(axis=1, keepdims=True), rtol=2e-5, atol=1e-30)
