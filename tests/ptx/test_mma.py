"""mma and movmatrix against NumPy, with each layout written out as the PTX manual gives it."""

from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest

from des_sim.engines.gpu.ptx.matrix.decode import decode
from des_sim.engines.gpu.ptx.matrix.execute import execute
from des_sim.engines.gpu.ptx.ops import OP, Decoding, Slots, op_row
from des_sim.engines.gpu.ptx.syntax import Group, Origin, Register, Statement
from des_sim.inputs.errors import InputError
from des_sim.results.code_profile import Line

FLOATS = {
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "tf32": np.float32,
    "f32": np.float32,
    "f64": np.float64,
    "e4m3": ml_dtypes.float8_e4m3fn,
    "e5m2": ml_dtypes.float8_e5m2,
}


def width(name):
    return np.dtype(FLOATS[name]).itemsize * 8 if name in FLOATS else int(name[1:])


# For each: A's and B's (row, column) from the lane's group g, its thread t in that, and element i.
LAYOUTS = {
    (16, "m16n8k8"): (
        lambda g, t, i: (g if i < 2 else g + 8, t * 2 + (i & 1)),
        lambda g, t, i: (t * 2 + i, g),
    ),
    (16, "m16n8k16"): (
        lambda g, t, i: (g if i in (0, 1, 4, 5) else g + 8, t * 2 + (i & 1) + 8 * (i >= 4)),
        lambda g, t, i: (t * 2 + (i & 1) + 8 * (i >= 2), g),
    ),
    (32, "m16n8k4"): (lambda g, t, i: (g + 8 * i, t), lambda g, t, i: (t, g)),
    (32, "m16n8k8"): (
        lambda g, t, i: (g if i in (0, 2) else g + 8, t if i < 2 else t + 4),
        lambda g, t, i: (t + 4 * i, g),
    ),
    (64, "m8n8k4"): (lambda g, t, i: (g, t), lambda g, t, i: (t, g)),
    (64, "m16n8k16"): (
        lambda g, t, i: (g + 8, i * 2 - 2 + t) if i % 2 else (g, i * 2 + t),
        lambda g, t, i: (t + i * 4, g),
    ),
    (8, "m8n8k16"): (lambda g, t, i: (g, t * 4 + i), lambda g, t, i: (t * 4 + i, g)),
    (8, "m16n8k16"): (
        lambda g, t, i: (g if i < 4 else g + 8, t * 4 + (i & 3)),
        lambda g, t, i: (t * 4 + i, g),
    ),
    (8, "m16n8k32"): (
        lambda g, t, i: (g if i < 4 or 8 <= i < 12 else g + 8, t * 4 + (i & 3) + 16 * (i >= 8)),
        lambda g, t, i: (t * 4 + (i & 3) + 16 * (i >= 4), g),
    ),
    (4, "m8n8k32"): (lambda g, t, i: (g, t * 8 + i), lambda g, t, i: (t * 8 + i, g)),
    (4, "m16n8k64"): (
        lambda g, t, i: (g if i < 8 or 16 <= i < 24 else g + 8, t * 8 + (i & 7) + 32 * (i >= 16)),
        lambda g, t, i: (t * 8 + (i & 7) + 32 * (i >= 8), g),
    ),
    (1, "m8n8k128"): (lambda g, t, i: (g, t * 32 + i), lambda g, t, i: (t * 32 + i, g)),
    (1, "m16n8k256"): (
        lambda g, t, i: (g + 8 * (i // 32 % 2), t * 32 + (i & 31) + 128 * (i >= 64)),
        lambda g, t, i: (t * 32 + (i & 31) + 128 * (i >= 32), g),
    ),
}


def sum_layout(g, t, i):
    return g if i < 2 else g + 8, t * 2 + (i & 1)


def dealt(matrix, layout):
    """Return each lane's elements."""
    count = matrix.size // 32
    return np.array([[matrix[layout(*divmod(x, 4), i)] for i in range(count)] for x in range(32)])


def packed(elements, name):
    """Return the registers, each with its 32 lanes."""
    bits = width(name)
    if name in FLOATS:
        elements = elements.astype(FLOATS[name]).view(f"u{bits // 8}")
    fields = elements.astype(np.int64) & ((1 << bits) - 1 if bits < 64 else -1)
    grouped = fields.reshape(32, -1, max(32 // bits, 1))
    return (grouped << np.arange(grouped.shape[2]) * bits).sum(axis=2).T


def run(mnemonic, result_count, *sources):
    """The results take the place of the last source, as far as that goes."""
    groups = [
        [Register(f"%{prefix}{i}", "b64") for i in range(count)]
        for prefix, count in zip("cabc", [result_count, *map(len, sources)], strict=False)
    ]
    if len(sources) == 1:
        groups[0] = groups[1]
    opcode, *modifiers = mnemonic.split(".")
    operands = tuple(Group(tuple(group)) for group in groups)
    statement = Statement(opcode, tuple(modifiers), operands, Origin(Line("a.ptx", 3), mnemonic))
    slots = Slots()
    decoding = Decoding(statement, slots)
    op = np.array([op_row(decode(decoding))], OP)
    decoding.finish()
    registers = np.zeros((len(slots.places), 32), np.int64)
    for group, values in zip(groups[1:], sources, strict=True):
        # A reader must ignore what lies above its type.
        junk = 0 if "f64" in modifiers else -1 << 32
        registers[[slots.of(each) // 32 for each in group]] = values | junk
    execute(op[0], registers.reshape(-1))
    results = registers[[slots.of(each) // 32 for each in groups[0]]]
    return results if "f64" in modifiers else results & 0xFFFFFFFF


def random_matrix(random, name, shape):
    """Floats are short enough for their sums to be exact in any order."""
    if name in FLOATS:
        return (random.integers(-999, 1000, shape) / 64).astype(FLOATS[name]).astype(np.float64)
    bits = min(width(name), 20)
    return random.integers(0, 2**bits, shape) - (2 ** (bits - 1) if name[0] == "s" else 0)


def check(shape, types, a, b, c, expected, before="", after=""):
    d_type, a_type, b_type, c_type = types.split(".")
    a_layout, b_layout = LAYOUTS[width(a_type), shape]
    wanted = packed(dealt(expected, sum_layout), d_type)
    got = run(
        f"mma.sync.aligned.{shape}.row.col{before}.{types}{after}",
        len(wanted),
        packed(dealt(a, a_layout), a_type),
        packed(dealt(b, b_layout), b_type),
        packed(dealt(c, sum_layout), c_type),
    )
    np.testing.assert_array_equal(got, wanted)


def operands(shape, types):
    m, k = map(int, shape[1:].split("n8k"))
    random = np.random.default_rng(m + k)
    shapes = ((m, k), (k, 8), (m, 8))
    return [random_matrix(random, *each) for each in zip(types.split(".")[1:], shapes, strict=True)]


TYPES = {
    16: ["f32.f16.f16.f32", "f16.f16.f16.f16", "f32.bf16.bf16.f32"],
    32: ["f32.tf32.tf32.f32"],
    64: ["f64.f64.f64.f64"],
    8: ["s32.s8.s8.s32", "s32.u8.s8.s32", "s32.s8.u8.s32"],
    4: ["s32.s4.u4.s32", "s32.u4.s4.s32"],
    1: [],
}
PRODUCTS = [(shape, types) for bits, shape in LAYOUTS for types in TYPES[bits]]
PRODUCTS += [("m16n8k32", "f32.e4m3.e5m2.f32"), ("m16n8k16", "f16.e5m2.e4m3.f16")]


@pytest.mark.parametrize(("shape", "types"), PRODUCTS)
def test_a_product_matches_numpy(shape, types):
    a, b, c = operands(shape, types)
    check(shape, types, a, b, c, a @ b + c)


@pytest.mark.parametrize("shape", ["m8n8k128", "m16n8k256"])
@pytest.mark.parametrize(("name", "combine"), [("and", np.bitwise_and), ("xor", np.bitwise_xor)])
def test_single_bits_are_combined_and_counted(shape, name, combine):
    a, b, c = operands(shape, "s32.b1.b1.s32")
    counts = combine(a[:, :, None], b[None]).sum(axis=1)
    check(shape, "s32.b1.b1.s32", a, b, c, counts + c, after=f".{name}.popc")


@pytest.mark.parametrize("edge", [2**31 - 1, -(2**31)])
def test_integer_sums_wrap_unless_they_saturate(edge):
    shape, types = "m16n8k32", "s32.s8.s8.s32"
    a, b, c = operands(shape, types)
    c[:] = edge
    check(shape, types, a, b, c, a @ b + c)
    check(shape, types, a, b, c, np.clip(a @ b + c, -(2**31), 2**31 - 1), before=".satfinite")


def test_tf32_ignores_the_low_thirteen_bits():
    shape, types = "m16n8k8", "f32.tf32.tf32.f32"
    a, b, c = operands(shape, types)
    noisy = (a.astype(np.float32).view(np.uint32) | 0x1FFF).view(np.float32)
    check(shape, types, noisy, b, c, a @ b + c)


def test_f16_sums_overflow_and_tiny_factors_count():
    a, b, c = np.full((16, 8), 2.0**-24), np.full((8, 8), 256.0), np.zeros((16, 8))
    a[0] = -256
    expected = a @ b
    expected[0] = -np.inf
    check("m16n8k8", "f16.f16.f16.f16", a, b, c, expected)


def test_f64_rounds_once_for_each_term():
    x = 1 + 2.0**-30
    a, b = np.zeros((8, 4)), np.full((4, 8), x)
    a[:, 0] = x
    rest = float(Fraction(x) ** 2 - 1)
    assert rest != x * x - 1
    check("m8n8k4", "f64.f64.f64.f64", a, b, np.full((8, 8), -1.0), np.full((8, 8), rest), ".rn")


@pytest.mark.parametrize("sums", ["f16.f16", "f32.f16", "f32.f32"])
@pytest.mark.parametrize("orders", ["row.col", "row.row", "col.col", "col.row"])
def test_each_quad_pair_works_out_its_own_product(orders, sums):
    def by_lane(place):
        # Lanes 0-3 and 16-19 have the first product, 4-7 and 20-23 the second, and so on.
        return lambda g, t, i: (g % 4, *place(t, 4 * (g >= 4), i))

    a_layouts = {"row": lambda t, up, i: (t + up, i), "col": lambda t, up, i: (i + up, t)}
    b_layouts = {"row": lambda t, up, i: (t, i + up), "col": lambda t, up, i: (i, t + up)}
    sum_layouts = {
        "f16": lambda t, up, i: (t + up, i),
        "f32": lambda t, up, i: ((t & 1) + (i & 2) + up, (i & 4) + (t & 2) + (i & 1)),
    }
    (a_order, b_order), (d_type, c_type) = orders.split("."), sums.split(".")
    random = np.random.default_rng(0)
    a, b, c = (random_matrix(random, "f16", (4, *each)) for each in ((8, 4), (4, 8), (8, 8)))
    wanted = packed(dealt(a @ b + c, by_lane(sum_layouts[d_type])), d_type)
    got = run(
        f"mma.sync.aligned.m8n8k4.{orders}.{d_type}.f16.f16.{c_type}",
        len(wanted),
        packed(dealt(a, by_lane(a_layouts[a_order])), "f16"),
        packed(dealt(b, by_lane(b_layouts[b_order])), "f16"),
        packed(dealt(c, by_lane(sum_layouts[c_type])), c_type),
    )
    np.testing.assert_array_equal(got, wanted)


def test_movmatrix_transposes_in_place():
    matrix = np.random.default_rng(0).integers(0, 2**16, (8, 8))
    got = run("movmatrix.sync.aligned.m8n8.trans.b16", 1, packed(matrix.reshape(32, 2), "u16"))
    np.testing.assert_array_equal(got, packed(matrix.T.reshape(32, 2), "u16"))


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        ("m16n8k32.row.col.f32.f16.f16.f32", "only with one of .m8n8k4, .m16n8k8, .m16n8k16"),
        ("m16n8k16.col.col.f32.f16.f16.f32", "only with .row.col"),
        ("m16n8k16.row.col.f32.f16.bf16.f32", "only with one of .f16"),
        ("m16n8k8.row.col.f32.f16.f16.f32", "needs 2 value"),
        ("m16n8k16.row.col.satfinite.f32.f16.f16.f32", "not supported with .satfinite"),
        ("sp.m16n8k16.row.col.f32.f16.f16.f32", "not supported with .sp"),
    ],
)
def test_a_form_that_does_not_exist_is_refused(form, cause):
    with pytest.raises(InputError, match=cause):
        run(f"mma.sync.aligned.{form}", 4, *(np.zeros((n, 32), np.int64) for n in (4, 2, 4)))
