"""Ordinary kernels, as nvcc compiles them, against NumPy."""

import collections

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal
from scipy.sparse import csgraph, csr_array

from cuda_builds import launcher, needs_nvcc

pytestmark = needs_nvcc
launch = launcher("algorithms.cu")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_scan(rng):
    data = rng.integers(-99, 99, 256, np.int32)
    wanted = np.cumsum(data) - data
    launch("scan", 1, 128, data, 256, shared_bytes=1024)
    assert_array_equal(data, wanted)


def test_sort(rng):
    keys = rng.standard_normal(128, np.float32)
    wanted = np.sort(keys)
    launch("bitonic_sort", 1, 128, keys)
    assert_array_equal(keys, wanted)


def test_convolution(rng):
    image, out = rng.integers(0, 256, (13, 21), np.uint8), np.zeros((13, 21), np.float32)
    launch("convolve", (3, 2), (8, 8), image, out, 13, 21)
    assert_array_equal(out, signal.correlate2d(image, np.outer([1, 0, -1], [1, 2, 1]), "same"))


def test_layer_norm(rng):
    x = rng.standard_normal((4, 100)).astype(np.float16)
    centred = x - x.mean(1, float, keepdims=True)
    launch("layer_norm", 2, 64, x, 50)
    assert_allclose(x, centred / centred.std(1, keepdims=True), atol=5e-3)


def test_attention(rng):
    q, k, v, out = rng.standard_normal((4, 64, 4), np.float32)
    launch("causal_attention", 2, 32, q, k, v, out)
    weights = np.tril(np.exp(q @ k.T))
    assert_allclose(out, weights @ v / weights.sum(1, keepdims=True), atol=1e-5)


def test_gravity(rng):
    bodies, pull = rng.standard_normal((2, 40, 3))
    launch("gravity", 2, 20, bodies, pull, 40)
    apart = bodies - bodies[:, None]
    wanted = apart * ((apart**2).sum(2, keepdims=True) + 0.1) ** -1.5
    assert_allclose(pull, wanted.sum(1), atol=1e-12)


def test_breadth_first_search(rng):
    graph, level = csr_array(rng.random((96, 96)) < 0.04), np.int32([0] + [-1] * 95)
    launch("breadth_first", 1, 96, graph.indptr.astype("i4"), graph.indices.astype("i2"), level)
    assert level.max() > 2
    assert_array_equal(level, np.nan_to_num(csgraph.dijkstra(graph, indices=0), posinf=-1))


def test_hash_table(rng):
    keys = rng.choice(rng.integers(1, 2**64, 50, np.uint64), 192)
    table, counts = np.zeros(61, np.uint64), np.zeros(61, np.uint32)
    launch("count_keys", 3, 64, keys, table, counts, np.uint64(61))
    assert dict(zip(table[table > 0], counts[table > 0], strict=True)) == collections.Counter(keys)


def test_compaction(rng):
    values, out, count = rng.integers(-9, 9, 128, "i4"), np.zeros(128, "i4"), np.zeros(1, "i4")
    launch("keep_positive", 2, 64, values, out, count)
    assert sorted(out[: count[0]]) == sorted(values[values > 0])


def test_threads_and_blocks_that_wait_for_each_other():
    total, sums = np.zeros(1, np.int32), np.zeros(9, np.int32)
    launch("locked_sum", 2, 64, np.zeros(1, np.int32), total)
    assert total == sum(range(128))
    launch("chained_sums", 9, 32, sums)
    assert_array_equal(sums, 1 + np.cumsum(range(9)))


def test_the_last_block_adds_up():
    total = np.zeros(1, np.float32)
    launch("last_block_sums", 5, 64, np.arange(320, dtype="f4"), np.zeros(5, "f4"), total)
    assert total == sum(range(320))
