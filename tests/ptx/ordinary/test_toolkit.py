"""Cooperative groups, CUB and libcu++, as nvcc compiles them, against NumPy."""

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cuda_builds import launcher, needs_nvcc

pytestmark = needs_nvcc
launch = launcher("toolkit.cu")
X = np.random.default_rng(0).integers(-99, 99, 256, np.int32)


def test_groups():
    x, out, t = X[:128].copy(), np.zeros((7, 128), np.int32), np.arange(128)
    launch("groups", 1, 128, x, out)

    def sums(includes):
        return includes(t[:, None], t) @ x

    assert_array_equal(out[0], sums(lambda i, j: i // 8 == j // 8))
    assert_array_equal(out[1], x.reshape(4, 32).cumsum(1).ravel())
    assert_array_equal(out[2], x.reshape(4, 32).max(1).repeat(32))
    assert_array_equal(out[3], sums(lambda i, j: (i ^ j < 32) & (i % 3 == j % 3)))
    assert_array_equal(out[4], sums(lambda i, j: (i ^ j < 32) * (j < i) & i & j))
    assert_array_equal(out[5], sums(lambda i, j: i // 64 == j // 64))
    assert_array_equal(out[6], x[np.where(t % 8 < 5, t + 3, t)])


def test_grid_sync():
    x = X.copy()
    launch("grid_sync", 4, 64, x)
    assert_array_equal(x, X[::-1])


def test_cub_in_blocks():
    out, bins = np.zeros((4, 256), np.float32), np.zeros(16, np.uint32)
    launch("cub_blocks", 1, 64, X.astype(np.float32), out, bins)
    assert_array_equal(out[[0, 2, 3]], [X.cumsum(), np.sort(X), np.sort(X)[::-1]])
    assert out[1, 0] == X.sum()
    assert_array_equal(bins, np.bincount(X & 15))


def test_cub_in_warps():
    x, sums, segments = X[:32].astype(np.int64) << 30, np.zeros(32, np.int64), np.zeros(32)
    launch("cub_warps", 1, 32, x, sums, segments)
    assert_array_equal(sums, x.reshape(2, 16).cumsum(1).ravel())
    assert_array_equal(segments[::5], np.add.reduceat(x, range(0, 32, 5)))


@pytest.mark.parametrize("kernel", ["pipeline", "barrier", "primitives"])
def test_asynchronous_copies(kernel):
    out = np.zeros(64, np.int32)
    launch(kernel, 1, 64, X.copy(), out, 4)
    assert_array_equal(out[::-1], X.reshape(4, 64).sum(0))


def test_atomics():
    arrays = [np.zeros(2, kind) for kind in ("f8", "i2", "f2", ml_dtypes.bfloat16, "i4")]
    launch("atomics", 2, 40, *arrays)
    total, evens = sum(range(80)), sum(range(0, 80, 2))
    wanted = [[total, 79], [-evens, evens - total], [40, 40], [80, 160], [total, 0]]
    assert [each.tolist() for each in arrays] == wanted


def test_small_floats():
    x, out = X[:32].astype(np.float32) / 23 + 0.01, np.zeros((12, 32), np.float32)
    launch("small_floats", 1, 32, x, out)
    kinds = np.float16, ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2
    h, b, *bytes_ = (x.astype(kind).astype(float) for kind in kinds)
    assert_array_equal(out[:2], bytes_)
    assert_allclose(out[2:6], [np.exp(h), h / 3, np.sin(h), np.sqrt(abs(h))], rtol=1e-3)
    assert_allclose(out[6:8], [b * b + b, np.log(abs(b))], rtol=1e-2, atol=1e-2)
    assert_array_equal(out[8:11], [np.trunc(h), h > 0, b[np.arange(32) ^ 1]])
    assert_allclose(out[11], np.sin(x) / 2, atol=1e-5)
