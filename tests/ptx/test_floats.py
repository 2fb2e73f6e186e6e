"""The formats against NumPy's and ml_dtypes', and each rounding against its definition."""

import math

import ml_dtypes
import numpy as np
import pytest

from des_sim.engines.gpu.ptx.arithmetic.floats import Format, Rounding, add, narrow, widen

SMALL = {
    Format.F16: np.float16,
    Format.BF16: ml_dtypes.bfloat16,
    Format.E4M3: ml_dtypes.float8_e4m3fn,
    Format.E5M2: ml_dtypes.float8_e5m2,
}


def every_value(form):
    size = np.dtype(SMALL[form]).itemsize
    with np.errstate(invalid="ignore"):
        return np.arange(256**size).astype(f"u{size}").view(SMALL[form]).astype(float)


@pytest.mark.parametrize("form", SMALL)
def test_every_code_has_its_value_and_comes_back(form):
    values = every_value(form)
    np.testing.assert_array_equal([widen(code, form) for code in range(len(values))], values)
    for code, value in enumerate(values.tolist()):
        assert narrow(value, form, 0) == (len(values) // 2 - 1 if math.isnan(value) else code)


@pytest.mark.parametrize("form", SMALL)
def test_each_rounding_picks_its_neighbour(form):
    values = every_value(form)
    sign = len(values) // 2
    last = int(np.isfinite(values[:sign]).sum()) - 1
    values[last + 1] = 2 * values[last] - values[last - 1]  # What overflows is rounded as this.
    for low in {0, 1, last - 1, last, *np.random.default_rng(0).integers(last, size=150).tolist()}:
        for part in (2**-30, 0.5 - 2**-30, 0.5, 0.5 + 2**-30):
            value = values[low] + part * (values[low + 1] - values[low])
            steps = {  # Away from zero, for a positive and for a negative number.
                Rounding.NEAREST: [part > 0.5 or (part == 0.5 and low % 2)] * 2,
                Rounding.AWAY: [part >= 0.5] * 2,
                Rounding.ZERO: [0, 0],
                Rounding.DOWN: [0, 1],
                Rounding.UP: [1, 0],
            }
            for rounding, (positive, negative) in steps.items():
                assert narrow(value, form, rounding) == low + positive
                assert narrow(-value, form, rounding) == sign + low + negative


def test_tf32_lies_in_the_high_bits():
    one = 0x3F800000
    assert narrow(1 + 2**-11, Format.TF32, Rounding.AWAY) == one + (1 << 13)
    assert widen(one + (1 << 13) - 1, Format.TF32) == 1


@pytest.mark.parametrize(("form", "size"), [(Format.F16, 2), (Format.F32, 4), (Format.F64, 8)])
def test_add_matches_numpy(form, size):
    a, b = np.frombuffer(np.random.default_rng(1).bytes(1000 * size), f"i{size}").reshape(2, -1)
    b = np.where(b % 2, b, a ^ b >> 4 * size & 0xFF)  # Half of them are close together.
    got = np.array([add(x, y, form, False) for x, y in zip(a, b, strict=True)])
    with np.errstate(all="ignore"):
        wanted = a.view(f"f{size}") + b.view(f"f{size}")
    np.testing.assert_array_equal(got.astype(f"i{size}").view(f"f{size}"), wanted)


def test_add_can_flush_its_sources_and_its_result():
    normal, sign = 1 << 23, 1 << 31
    assert add(normal, 5, Format.F32, True) == normal
    assert add(normal, sign | normal + 5, Format.F32, True) == sign
    assert add(normal, sign | normal + 5, Format.F32, False) == sign | 5
