"""Floating-point instructions against exact fractions, and against NumPy for what is not finite."""

import functools
import itertools
import math
import operator
import random
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest

from ptx_arithmetic import as_type, clamped, integer_rows, results, run

DTYPES = {
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "f64": np.float64,
    "e4m3": ml_dtypes.float8_e4m3fn,
    "e5m2": ml_dtypes.float8_e5m2,
}
INFO = {name: ml_dtypes.finfo(dtype) for name, dtype in DTYPES.items()}
FLOATS = list(DTYPES)[:4]
TO_WHOLE = {"rn": round, "rz": math.trunc, "rm": math.floor, "rp": math.ceil}
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def values_of(codes, t):
    unsigned = np.array([code % 2 ** INFO[t].bits for code in codes], f"u{INFO[t].bits // 8}")
    return unsigned.view(DTYPES[t]).astype(float).tolist()


def codes_of(values, t):
    return np.array(values).astype(DTYPES[t]).view(f"u{INFO[t].bits // 8}").tolist()


@functools.cache
def rows_of(t, count):
    """Edges, random codes, and neighbours, whose sums cancel."""
    info, rng = INFO[t], random.Random(0)
    sizes = [0, info.smallest_subnormal, info.tiny, 0.5, 1, 2.5, info.max, math.inf, math.nan]
    edges = [sign * float(size) for size in sizes for sign in (1, -1)]
    rows = [(*pair, rng.choice(edges)) for pair in itertools.product(edges, repeat=2)]
    for _ in range(60):
        code = rng.getrandbits(info.bits)
        rows.append(values_of([code, rng.getrandbits(64), rng.getrandbits(64)], t))
        rows.append(values_of([code, code ^ 1 << info.bits - 1 ^ rng.getrandbits(3), code], t))
        a, b = (rng.gauss(0, 10) for _ in range(2))
        rows.append(values_of(codes_of([a, b, -a * b], t), t))
        rows.append(values_of(codes_of([a * float(info.tiny), b / 99, float(info.tiny)], t), t))
    return list({repr(row[:count]): row[:count] for row in rows}.values())


def rounded(exact, t, mode="rn"):
    info = INFO[t]
    exponent = abs(exact.numerator).bit_length() - exact.denominator.bit_length()
    exponent -= abs(exact) < Fraction(2) ** exponent
    unit = Fraction(2) ** (max(exponent, int(info.minexp)) - int(info.nmant))
    size, sign = abs(TO_WHOLE[mode](exact / unit) * unit), -1.0 if exact < 0 else 1.0
    if size <= float(info.max):
        return sign * float(size)
    return sign * (math.inf if mode in ("rn", "rm" if exact < 0 else "rp") else float(info.max))


def correct(meaning, t, mode="rn"):
    def result(*row):
        plain = float(meaning(*map(np.float64, row)))
        if not all(map(math.isfinite, row)) or (meaning is operator.truediv and not row[1]):
            return plain
        exact = meaning(*map(Fraction, row))
        return rounded(exact, t, mode) if exact else math.copysign(0.0, plain)

    return result


def fused(t, mode="rn"):
    def result(a, b, c):
        if math.isfinite(a) and math.isfinite(b) and not math.isfinite(c):
            return c
        value = correct(lambda a, b, c: a * b + c, t, mode)(a, b, c)
        cancels = value == 0 and Fraction(a) * Fraction(b) == -Fraction(c)
        return -(-a * b - c) if cancels and mode == "rm" else value

    return result


def flushed(value, t):
    return math.copysign(0.0, value) if abs(value) < float(INFO[t].tiny) else value


def computed(mnemonic, of, rows):
    codes = zip(*(codes_of(column, of) for column in zip(*rows, strict=True)), strict=True)
    return results(mnemonic, list(codes), [INFO[of].bits] * len(rows[0]))


def check(mnemonic, count, meaning, to=None):
    """Zeros must have the right sign."""
    of = mnemonic.split(".")[-1]
    rows = rows_of(of, count)
    for row, value in zip(rows, values_of(computed(mnemonic, of, rows), to or of), strict=True):
        assert repr(value) == repr(float(meaning(*row))), (mnemonic, row)


@pytest.mark.parametrize(
    ("t", "mode"), [("f16", "rn"), ("bf16", "rn"), *itertools.product(("f32", "f64"), TO_WHOLE)]
)
def test_results_are_rounded_once(t, mode):
    fma = fused(t, mode)
    check(f"fma.{mode}.{t}", 3, fma)
    check(f"add.{mode}.{t}", 2, lambda a, b: fma(a, 1.0, b))
    check(f"sub.{mode}.{t}", 2, lambda a, b: fma(a, 1.0, -b))
    check(f"mul.{mode}.{t}", 2, correct(operator.mul, t, mode))
    if "16" in t:
        return

    def root(a):
        if not 0 < a < math.inf:
            return np.sqrt(a)
        square = int(Fraction(a) * 4**700)
        low = math.isqrt(square)
        return rounded(Fraction(2 * low + (low * low < square), 2**701), t, mode)

    check(f"div.{mode}.{t}", 2, correct(operator.truediv, t, mode))
    check(f"rcp.{mode}.{t}", 1, functools.partial(correct(operator.truediv, t, mode), 1.0))
    check(f"sqrt.{mode}.{t}", 1, root)


@pytest.mark.parametrize("t", ["f16", "f32"])
def test_flushing_and_saturation(t):
    fma = fused(t)
    check(f"fma.rn.ftz.{t}", 3, lambda *row: flushed(fma(*(flushed(v, t) for v in row)), t))
    check(f"add.sat.{t}", 2, lambda a, b: min(fma(a, 1, b), 1) if a + b > 0 else 0)
    check(f"neg.ftz.{t}", 1, lambda a: -flushed(a, t))
    check(f"abs.ftz.{t}", 1, lambda a: abs(flushed(a, t)))
    check(f"set.eq.ftz.f32.{t}", 2, lambda a, b: flushed(a, t) == flushed(b, t), "f32")


@pytest.mark.parametrize("t", FLOATS)
def test_signs_extremes_and_comparisons(t):
    def extreme(pick, *row):
        numbers = [value for value in row if not math.isnan(value)]
        return pick(numbers, key=lambda v: (v, math.copysign(1, v)), default=math.nan)

    check(f"neg.{t}", 1, operator.neg)
    check(f"abs.{t}", 1, abs)
    check(f"min.{t}", 2, functools.partial(extreme, min))
    check(f"max.{t}", 2, functools.partial(extreme, max))
    if t != "f64":
        check(f"max.NaN.{t}", 2, lambda a, b: extreme(max, a, b) if a >= b or a < b else math.nan)
    rows = rows_of(t, 2)
    a, b = np.array(rows).T
    unordered = np.isnan(a) | np.isnan(b)
    wanted = {"nan": unordered, "num": ~unordered}
    for name in ("eq", "ne", "lt", "le", "gt", "ge"):
        holds = getattr(operator, name)(a, b)
        wanted |= {name: holds & ~unordered, f"{name}u": holds | unordered}
    for name, truths in wanted.items():
        assert computed(f"setp.{name}.{t}", t, rows) == truths.tolist(), name


@pytest.mark.parametrize("t", ["f32", "f64"])
def test_classes_and_copysign(t):
    check(f"copysign.{t}", 2, lambda a, b: math.copysign(b, a))
    rows = rows_of(t, 1)
    for name, holds in {
        "finite": math.isfinite,
        "infinite": math.isinf,
        "notanumber": math.isnan,
        "subnormal": lambda a: 0 < abs(a) < float(INFO[t].tiny),
    }.items():
        assert computed(f"testp.{name}.{t}", t, rows) == [holds(*row) for row in rows]


@pytest.mark.parametrize(
    ("mnemonic", "meaning", "tolerance"),
    [
        ("sin.approx.f32", np.sin, 1e-7),
        ("cos.approx.f32", np.cos, 1e-7),
        ("lg2.approx.f32", np.log2, 1e-7),
        ("ex2.approx.f32", np.exp2, 1e-7),
        ("tanh.approx.f16", np.tanh, 1e-3),
        ("rsqrt.approx.f64", lambda a: 1 / np.sqrt(a), 1e-15),
        ("rcp.approx.ftz.f64", lambda a: 1 / a, 2e-6),
    ],
)
def test_approximations(mnemonic, meaning, tolerance):
    t, a = (
        mnemonic[-3:],
        np.array([0, -0.0, math.inf, -math.inf, math.nan, *np.arange(-9, 9, 0.375)]),
    )
    got = values_of(computed(mnemonic, t, a[:, None]), t)
    np.testing.assert_allclose(got, meaning(a), rtol=tolerance)


@pytest.mark.parametrize(("t", "mode"), list(itertools.product(FLOATS, TO_WHOLE)))
def test_conversions(t, mode):
    def whole(a):
        return math.copysign(TO_WHOLE[mode](a), a) if math.isfinite(a) else a

    check(f"cvt.{mode}i.{t}.{t}", 1, whole)
    for to in set(FLOATS) - {t}:
        check(f"cvt.{mode}.{to}.{t}", 1, correct(operator.pos, to, mode), to)
    rows = rows_of(t, 1)
    for name in ("u8", "s16", "u32", "s32", "u64", "s64"):
        bits = int(name[1:])
        for (a,), value in zip(rows, computed(f"cvt.{mode}i.{name}.{t}", t, rows), strict=True):
            for_nan = 2 ** (bits - 1) if "64" in t + name else 0
            wanted = for_nan if math.isnan(a) else int(clamped(whole(a), name))
            assert value == as_type(as_type(wanted, name), "s64"), (name, a)
        integers = integer_rows(name, count=80)
        got = values_of(results(f"cvt.{mode}.{t}.{name}", integers, [bits]), t)
        assert got == [rounded(Fraction(a), t, mode) for (a,) in integers], name


@pytest.mark.parametrize("t", ["f16", "bf16"])
def test_a_pair_is_two_scalars(t):
    columns = [codes_of(column, t) for column in zip(*rows_of(t, 3), strict=True)]
    low = dict(zip("abc", columns, strict=True))
    pairs = {n: [x | y << 16 for x, y in zip(v, v[::-1], strict=True)] for n, v in low.items()}
    for text in (
        *("add.T d,a,b", "sub.T d,a,b", "mul.T d,a,b", "fma.rn.relu.T d,a,b,c", "max.T d,a,b"),
        *("neg.T d,a", "abs.T d,a", "tanh.approx.T d,a", "set.ltu.T.T d,a,b"),
    ):
        one = run(text.replace("T", t), **low)["d"]
        wanted = [x | y << 16 for x, y in zip(one, one[::-1], strict=True)]
        assert run(text.replace("T", f"{t}x2"), **pairs)["d"] == wanted, text
    one, both = run(f"setp.lt.{t} p,a,b", **low), run(f"setp.lt.{t}x2 p|q,a,b", **pairs)
    assert (both["p"], both["q"][::-1]) == (one["p"], one["p"])


@pytest.mark.parametrize("t", ["f16", "bf16", "e4m3", "e5m2"])
def test_two_floats_are_packed_with_the_first_on_top(t):
    rows, largest = rows_of("f32", 2), float(INFO[t].max)
    got = computed(f"cvt.rn.satfinite.{t}x2.f32", "f32", rows)
    wanted = np.clip(rows, -largest, largest).astype(DTYPES[t]).astype(float)
    np.testing.assert_array_equal(
        values_of([code >> INFO[t].bits for code in got], t), wanted[:, 0]
    )
    np.testing.assert_array_equal(values_of(got, t), wanted[:, 1])
    if t[0] == "e":
        halves = run(f"cvt.rn.f16x2.{t}x2 d,a", a=got)["d"]
        np.testing.assert_array_equal(values_of([h >> 16 for h in halves], "f16"), wanted[:, 0])
        again = run(f"cvt.rn.satfinite.{t}x2.f16x2 d,a", a=halves)["d"]
        assert again == got
