"""C++ in kernels, as nvcc compiles it, against the same in Python."""

import math

import numpy as np
from numpy.testing import assert_array_equal

from cuda_builds import launcher, needs_nvcc

pytestmark = needs_nvcc
launch = launcher("language.cu")
T = np.arange(32)


def test_recursion():
    numbers = np.zeros(32, np.int32)
    keys = np.random.default_rng(0).integers(-99, 99, (32, 6), np.int16)
    wanted = np.sort(keys)
    launch("recursion", 1, 32, numbers, keys)
    assert_array_equal(numbers, np.round(((1 + 5**0.5) / 2) ** (T % 9) / 5**0.5))
    assert_array_equal(keys, wanted)


def test_virtual_functions_and_pointers_to_functions():
    out = np.zeros(32, np.float32)
    launch("indirect_calls", 1, 32, out)
    areas = np.where(T % 2, T * T, 2 * T)[::-1]
    assert_array_equal(out, areas * np.array([-1, 0.5, 1])[T % 3])


def test_a_switch_over_a_local_array():
    out = np.zeros(32, np.int64)
    launch("stack_machine", 1, 32, np.array(["aacb", "df", "aceg", "deh"], "S8").view("u1"), out)
    programs = [
        lambda x: x * x + x,
        lambda x: -((x << 33) // 7),
        lambda x: math.fmod(-x * x, -x * x >> 20 | 5),
        lambda x: (x << 33) * 1000000007 // (x + 1000000004),
    ]
    assert out.tolist() == [programs[t % 4](t + 3) for t in range(32)]


def test_structs_by_value():

    offsets, out = np.array([10, -20, 30, -40, 50]), np.zeros(32)
    launch(
        "structs", 1, 32, [np.int8(7), np.float64(1.5), *np.int16([*offsets, 300 << 3 | 5])], out
    )
    assert_array_equal(out, 1.5 * (1 + T % 2) + offsets[T % 5] - T + offsets[(T + 1) % 5] + 312)


def test_the_heap_is_used_again_and_can_run_out():
    out = np.zeros(64, np.int32)
    launch("heap", 1, 64, out)
    assert_array_equal(out, 6 * np.arange(64))


def test_printf(capfd):
    launch("prints", 1, 4, 4)
    assert f"lane 001 {-(2**40)} 0.50 x|1.0e+10\n" in "".join(capfd.readouterr())
