"""Integer and bit instructions against their definitions in Python's unbounded integers."""

import itertools
import operator

import pytest

from des_sim.inputs.errors import InputError
from ptx_arithmetic import as_type, check, clamped, integer_rows, results, run

TYPES = ["u16", "u32", "u64", "s16", "s32", "s64"]
SIGNS = list(itertools.product("us", repeat=2))


def truncated(a, b):
    return -1 if b == 0 else abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)


def bit(value, position):
    return value >> position & 1


def parts(word, sign, width):
    return [as_type(word >> start, f"{sign}{width}") for start in range(0, 32, width)]


def joined(values, width):
    return sum(value % 2**width << width * n for n, value in enumerate(values))


@pytest.mark.parametrize("t", TYPES)
def test_arithmetic(t):
    bits = int(t[1:])
    for opcode, meaning in {
        "add": operator.add,
        "sub": operator.sub,
        "mul.lo": operator.mul,
        "mul.hi": lambda a, b: a * b >> bits,
        "div": truncated,
        "rem": lambda a, b: a - truncated(a, b) * b if b else -1,
        "min": min,
        "max": max,
    }.items():
        check(f"{opcode}.{t}", t, [t, t], meaning)
    check(f"mad.lo.{t}", t, [t] * 3, lambda a, b, c: a * b + c)
    check(f"mad.hi.{t}", t, [t] * 3, lambda a, b, c: (a * b >> bits) + c)
    check(f"sad.{t}", t, [t] * 3, lambda a, b, c: abs(a - b) + c)
    check(f"shr.{t}", t, [t, "u32"], lambda a, b: a >> min(b, 99))
    check(f"slct.{t}.s32", t, [t, t, "s32"], lambda a, b, c: a if c >= 0 else b)
    check(f"selp.{t}", t, [t, t, "u1"], lambda a, b, c: a if c else b)
    if bits < 64:
        wide = f"{t[0]}{2 * bits}"
        check(f"mul.wide.{t}", wide, [t, t], operator.mul)
        check(f"mad.wide.{t}", wide, [t, t, wide], lambda a, b, c: a * b + c)
    if t[0] == "s":
        check(f"neg.{t}", t, [t], operator.neg)
        check(f"abs.{t}", t, [t], abs)


def test_saturation_and_24_bit_products():
    s = "s32"
    check("add.sat.s32", s, [s, s], lambda a, b: clamped(a + b, s))
    check("sub.sat.s32", s, [s, s], lambda a, b: clamped(a - b, s))
    check("mad.hi.sat.s32", s, [s] * 3, lambda a, b, c: clamped((a * b >> 32) + c, s))
    check("min.relu.s32", s, [s, s], lambda a, b: max(min(a, b), 0))
    for t, short in (("u32", "u24"), ("s32", "s24")):
        check(f"mul24.lo.{t}", t, [short] * 2, operator.mul)
        check(f"mad24.hi.{t}", t, [short, short, t], lambda a, b, c: (a * b >> 16) + c)


@pytest.mark.parametrize("t", ["u32", "s32", "u64", "s64"])
def test_carries_make_numbers_three_times_as_long(t):
    bits, rows = int(t[1:]), integer_rows(*[f"u{t[1:]}"] * 6)
    columns = dict(zip("adbecf", zip(*rows, strict=True), strict=True))
    chains = {
        "add.cc.T x,a,d; addc.cc.T y,b,e; addc.T z,c,f": operator.add,
        "sub.cc.T x,a,d; subc.cc.T y,b,e; subc.T z,c,f": operator.sub,
    }
    if t[0] == "u":
        chains["mad.lo.cc.T x,a,b,d; madc.hi.cc.T y,a,b,e; addc.T z,f,0"] = lambda m, n: (
            m % 2**bits * (m >> bits) + n
        )
    for text, meaning in chains.items():
        got = run(text.replace("T", t), **columns)
        for row in zip(*(got[name] for name in "abcdefxyz"), strict=True):
            m, n, total = (joined(row[start : start + 3], bits) for start in (0, 3, 6))
            m %= 2 ** (2 * bits if "mad" in text else 3 * bits)
            assert total == meaning(m, n) % 2 ** (3 * bits), text


def test_a_subtraction_carries_where_it_does_not_borrow():
    assert run("sub.cc.u32 _,a,5; addc.u32 d,0,0", a=[4, 5, 6])["d"] == [0, 1, 1]


@pytest.mark.parametrize("t", ["b16", "b32", "b64"])
def test_logic(t):
    for opcode, meaning in {"and": operator.and_, "or": operator.or_, "xor": operator.xor}.items():
        check(f"{opcode}.{t}", t, [t, t], meaning)
    check(f"not.{t}", t, [t], operator.invert)
    check(f"cnot.{t}", t, [t], operator.not_)
    check(f"shl.{t}", t, [t, "u32"], lambda a, b: a << min(b, 99))


def test_every_table_of_lop3_and_predicates():
    for table in range(256):
        assert run(f"lop3.b32 d,0xF0,0xCC,0xAA,{table}")["d"][0] & 0xFF == table
    got = run(
        "and.pred x,a,!b; or.pred y,a,b; xor.pred z,a,b; not.pred n,a; mov.pred t,1;"
        "lop3.and.b32 _|w,a,0,0,0xF0,b",
        a=[0, 0, 1, 1],
        b=[0, 1, 0, 1],
    )
    assert [joined(got[name], 1) for name in "xyzntw"] == [4, 14, 6, 3, 15, 8]


@pytest.mark.parametrize("bits", [32, 64])
def test_bit_fields(bits):
    b, u, s = (f"{kind}{bits}" for kind in "bus")

    def signed_field(a, start, length):
        start, length = start % 256, length % 256
        sign = length and bit(a, min(start + length - 1, bits - 1))
        kept = [bit(a, start + n) if n < length and start + n < bits else sign for n in range(bits)]
        return joined(kept, 1)

    def inserted(a, into, start, length):
        field = 2 ** (length % 256) - 1 << start % 256
        return into & ~field | a << start % 256 & field

    check(f"popc.{b}", "u32", [b], int.bit_count)
    check(f"clz.{b}", "u32", [b], lambda a: bits - a.bit_length())
    check(f"brev.{b}", b, [b], lambda a: int(f"{a:0{bits}b}"[::-1], 2))
    check(f"bfind.{u}", "u32", [u], lambda a: a.bit_length() - 1)
    check(f"bfind.{s}", "u32", [s], lambda a: max(a, ~a).bit_length() - 1)
    check(f"bfind.shiftamt.{u}", "u32", [u], lambda a: bits - a.bit_length() if a else -1)
    check(f"bfe.{u}", u, [u, "u32", "u32"], lambda a, p, n: (a >> p % 256) % 2 ** (n % 256))
    check(f"bfe.{s}", s, [s, "u32", "u32"], signed_field)
    check(f"bfi.{b}", b, [b, b, "u32", "u32"], inserted)


@pytest.mark.parametrize(
    ("mode", "n"), [("clamp", lambda c: min(c, 32)), ("wrap", lambda c: c % 32)]
)
def test_counts_clamp_or_wrap(mode, n):
    w = "u32"
    check(f"shf.l.{mode}.b32", w, [w] * 3, lambda a, b, c: (b << 32 | a) << n(c) >> 32)
    check(f"shf.r.{mode}.b32", w, [w] * 3, lambda a, b, c: (b << 32 | a) >> n(c))
    check(f"bmsk.{mode}.b32", w, [w] * 2, lambda a, b: 2 ** n(b) - 1 << n(a))
    check(f"szext.{mode}.s32", "s32", [w] * 2, lambda a, b: n(b) and as_type(a, f"s{n(b)}"))
    check(f"vshl.u32.u32.u32.{mode}.add", w, [w] * 3, lambda a, b, c: (a << n(b)) + c)
    check(f"vshr.u32.u32.u32.{mode}.add", w, [w] * 3, lambda a, b, c: (a >> n(b)) + c)


def test_permutations():
    def permuted(a, b, c):
        pool = parts(a, "s", 8) + parts(b, "s", 8)
        return joined([pool[n & 7] >> (7 if n & 8 else 0) for n in parts(c, "u", 4)[:4]], 8)

    check("prmt.b32", "u32", ["u32"] * 3, permuted)
    for mode, byte in {
        "f4e": operator.add,
        "b4e": lambda c, n: (c - n) % 8,
        "rc8": lambda c, _: c,
        "ecl": max,
        "ecr": min,
        "rc16": lambda c, n: c % 2 * 2 + n % 2,
    }.items():
        got = run(f"prmt.b32.{mode} d,0x03020100,0x07060504,c", c=range(4))["d"]
        assert got == [joined([byte(c, n) for n in range(4)], 8) for c in range(4)]


def test_the_nth_one():
    rows = [(0xAAAAAAAA, *pair) for pair in ((3, 1), (3, -1), (2, 1), (2, -1), (2, 0), (0, 17))]
    assert results("fns.b32", rows, [32] * 3) == [3, 3, 3, 1, 2**32 - 1, 2**32 - 1]


@pytest.mark.parametrize("t", TYPES)
def test_comparisons(t):
    for name in ("eq", "ne", "lt", "le", "gt", "ge"):
        holds = getattr(operator, name)
        check(f"setp.{name}.{t}", "u1", [t, t], holds)
        check(f"set.{name}.s32.{t}", "s32", [t, t], lambda a, b, holds=holds: -holds(a, b))
    check(f"set.lt.xor.f32.{t}", "u32", [t, t, "u1"], lambda a, b, c: 0x3F800000 * ((a < b) ^ c))
    got = run(f"setp.lt.and.{t} p|q,a,1,!c", a=[0, 0, 1, 1], c=[0, 1, 0, 1])
    assert (got["p"], got["q"]) == ([1, 0, 0, 0], [0, 0, 1, 0])


@pytest.mark.parametrize("to", ["u8", "s8", *TYPES])
def test_conversions(to):
    for of in ("u8", "s8", *TYPES):
        check(f"cvt.{to}.{of}", to, [of], int)
        check(f"cvt.sat.{to}.{of}", to, [of], lambda a: clamped(a, to))


def test_packing():
    got = run("mov.b64 w|x|y|z,a; mov.b64 d,z|y|x|w; mov.b32 e,w|x", a=[0x8001_8002_8003_8004])
    assert [got[name][0] % 2**64 for name in "wde"] == [0x8004, 0x8004_8003_8002_8001, 0x8003_8004]
    s = ["s32", "s32"]
    check(
        "cvt.pack.sat.s16.s32",
        "u32",
        s,
        lambda *r: joined([clamped(v, "s16") for v in r[::-1]], 16),
    )
    check(
        "cvt.pack.sat.u8.s32.b32",
        "u32",
        [*s, "u32"],
        lambda a, b, c: c << 16 | clamped(a, "u8") << 8 | clamped(b, "u8"),
    )


@pytest.mark.parametrize(("x", "y"), SIGNS)
def test_dot_products(x, y):
    def dot(width, skipped):
        return lambda a, b, c: (
            c + sum(map(operator.mul, parts(a, x, width), parts(b, y, 8)[skipped:]))
        )

    to, words = "s32" if "s" in (x, y) else "u32", ["u32"] * 3
    check(f"dp4a.{x}32.{y}32", to, words, dot(8, 0))
    check(f"dp2a.lo.{x}32.{y}32", to, words, dot(16, 0))
    check(f"dp2a.hi.{x}32.{y}32", to, words, dot(16, 2))


@pytest.mark.parametrize(("sign", "count"), list(itertools.product("us", (2, 4))))
def test_elements_of_a_word(sign, count):
    width, t = 32 // count, f"{sign}32"

    def each(meaning, combine=lambda values: joined(values, width)):
        return lambda a, b, *_: combine(map(meaning, parts(a, sign, width), parts(b, sign, width)))

    for mnemonic, meaning in {
        "vaddN": operator.add,
        "vsubN.sat": lambda a, b: clamped(a - b, f"{sign}{width}"),
        "vminN": min,
        "vavrgN": lambda a, b: int((a + b) / 2 + (0.5 if a + b >= 0 else -0.5)),
    }.items():
        check(f"{mnemonic.replace('N', str(count))}.{t}.{t}.{t}", t, [t] * 3, each(meaning))
    check(f"vset{count}.{t}.{t}.lt", "u32", [t] * 3, each(operator.lt))
    total = each(lambda a, b: abs(a - b), sum)
    check(f"vabsdiff{count}.{t}.{t}.{t}.add", t, [t] * 3, lambda a, b, c: total(a, b) + c)
    if count == 2:
        check(f"add.{sign}16x2", "u32", [t, t], each(operator.add))
        check(f"max.{sign}16x2", "u32", [t, t], each(max))


@pytest.mark.parametrize(
    "text", ["add.s32 a,a,a", "popc.b32 a,a", "setp.ne.s32 a,a,0", "add.f16 a,a,a"]
)
def test_inactive_lanes_keep_their_values(text):
    active = run(text, a=[5] * 4)["a"][0]
    assert active != 5
    assert run(text, 0b0110, a=[5] * 4)["a"] == [5, active, active, 5]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("add.s32 d,a", "takes 3 operand"),
        ("add.s32 1,a,a", "only in a register"),
        ("add.sat.u32 d,a,a", "not supported with .sat"),
        ("mul.s32 d,a,a", "one of .lo, .hi, .wide"),
        ("cvt.rn.satfinite.e2m1x2.f32 d,a,a", "not supported with .e2m1x2"),
    ],
)
def test_refusals(text, cause):
    with pytest.raises(InputError, match=cause):
        run(text)
