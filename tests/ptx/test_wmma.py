"""wmma against NumPy, and the accesses that it turns into."""

import itertools

import ml_dtypes
import numpy as np
import pytest

from des_sim.inputs.errors import InputError
from ptx_kernels import run

STORED_AS = {
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "tf32": np.float32,
    "f32": np.float32,
    "f64": np.float64,
    "s8": np.int8,
    "u8": np.uint8,
    "s32": np.int32,
}
SUB_BYTE_BITS = {"s4": 4, "u4": 4, "b1": 1}
DECLARATIONS = ".shared .align 128 .b8 tile[4096];"
FRAGMENTS = ".reg .b32 %fa<8>, %fb<8>, %fc<8>, %fe<8>; .reg .f64 %da<1>, %db<1>, %dc<2>, %de<2>;"


def bits_of(name):
    return SUB_BYTE_BITS.get(name) or np.dtype(STORED_AS[name]).itemsize * 8


def fragment(letter, name, elements):
    """As many registers as the manual's tables give."""
    count = 8 if name == "f16" and letter in "ab" else elements * bits_of(name) // 1024
    names = [f"%f{letter}{i}" for i in range(count)]
    if name == "f64":
        names = [f"%d{letter}{i}" for i in range(count // 2)]
    return "{" + ", ".join(names) + "}"


def in_memory(matrix, name, order, padding_bytes):
    """Return the bytes of each line, and the stride."""
    lines, bits = matrix if order == "row" else matrix.T, bits_of(name)
    lines = np.pad(lines, ((0, 0), (0, padding_bytes * 8 // bits)))
    if name in STORED_AS:
        return np.ascontiguousarray(lines, STORED_AS[name]).view(np.uint8), lines.shape[1]
    fields = lines.reshape(len(lines), -1, 8 // bits) & (1 << bits) - 1
    return (fields << np.arange(0, 8, bits)).sum(axis=2).astype(np.uint8), lines.shape[1]


def reach(space, number, size_bytes, *, outwards=False):
    """Return an array's address in a space, and the code that moves it through shared memory."""
    if space != ".shared":
        return f"[%a{number}]", ""
    pairs = [(f"global.b32 @[%rd1+{at}]", f"shared.b32 @[%r9+{at}]") for at in range(0, 4096, 128)]
    lines = [f"mad.wide.u32 %rd1, %t, 4, %a{number}; mov.u32 %r9, tile; mad.lo.u32 %r9,%t,4,%r9;"]
    for at, pair in zip(range(0, size_bytes, 128), pairs, strict=False):
        source, target = pair[::-1] if outwards else pair
        lines += [f"setp.lt.u32 %p9, %t, {(size_bytes - at) // 4};"]
        lines += [
            f"@%p9 ld.{source.replace('@', '%r8, ')}; @%p9 st.{target.replace('@', '')}, %r8;"
        ]
    return "[tile]", "\n".join(lines)


def check_product(shape, types, orders, space, stride="", combine=np.multiply, suffix=""):
    m, n, k = map(int, shape[1:].replace("n", "k").split("k"))
    d_type, a_type, b_type, c_type = types.split(".")
    random, sides = np.random.default_rng(1), {"a": (m, k), "b": (k, n), "c": (m, n)}
    body, arrays, held, values = [FRAGMENTS], [], {}, {}

    def transfer(action, letter, name, order, matrix):
        data, elements = in_memory(matrix, name, order, 16 * bool(stride))
        address, moves = reach(space, len(arrays), data.size, outwards=letter == "e")
        held[letter] = fragment(letter, name, matrix.size)
        operands = [address, held[letter]] if letter == "e" else [held[letter], address]
        if stride == "register":  # Its value cannot be known before the run.
            body.append(f"mov.u32 %r7, %ctaid.x; add.u32 %r2{len(arrays)}, %r7, {elements};")
        operands += {"": [], "register": [f"%r2{len(arrays)}"]}.get(stride, [str(elements)])
        arrays.append(data)
        return (
            f"wmma.{action}.sync.aligned.{order}.{shape}{space}.{name} {', '.join(operands)};",
            moves,
        )

    for letter, name, order in zip("abc", (a_type, b_type, c_type), orders, strict=True):
        least, most = {"b": (0, 2), "u": (0, 12)}.get(name[0] if name != "bf16" else "", (-7, 8))
        values[letter] = random.integers(least, most, sides[letter])
        body += transfer(f"load.{letter}", letter, name, order, values[letter])[::-1]
    expected = combine(values["a"][:, :, None], values["b"][None]).sum(axis=1) + values["c"]
    store = transfer("store.d", "e", d_type, orders[2], expected)
    written = f"{d_type}.{c_type}" if a_type == "f16" else types
    operands = ", ".join(held[letter] for letter in "eabc")
    body += [f"wmma.mma{suffix}.sync.aligned.{orders[0]}.{orders[1]}.{shape}.{written} {operands};"]
    used_bytes = arrays[3].shape[1] - 16 * bool(stride)
    wanted, arrays[3] = arrays[3][:, :used_bytes], np.zeros_like(arrays[3])
    run("\n".join([*body, *store]), *arrays, declarations=DECLARATIONS, preset="a100")
    np.testing.assert_array_equal(arrays[3][:, :used_bytes], wanted)


K16_TYPES = ["f32.f16.f16.f32", "f16.f16.f16.f16", "f32.bf16.bf16.f32", "s32.s8.s8.s32"]
PRODUCTS = [
    *itertools.product(["m16n16k16", "m32n8k16", "m8n32k16"], K16_TYPES),
    ("m16n16k16", "f32.f16.f16.f16"),
    ("m8n32k16", "s32.u8.u8.s32"),
    ("m16n16k8", "f32.tf32.tf32.f32"),
    ("m8n8k4", "f64.f64.f64.f64"),
]


@pytest.mark.parametrize(("shape", "types"), PRODUCTS)
@pytest.mark.parametrize("orders", [("row", "col", "row"), ("col", "row", "col")])
@pytest.mark.parametrize(("space", "stride"), [(".global", "register"), (".shared", "number")])
def test_a_product_matches_numpy(shape, types, orders, space, stride):
    check_product(shape, types, orders, space, stride)


@pytest.mark.parametrize("orders", [("row", "row", "row"), ("col", "col", "col")])
@pytest.mark.parametrize(("space", "stride"), [("", ""), (".shared", "register")])
def test_addresses_may_be_generic_and_the_stride_left_out(orders, space, stride):
    check_product("m32n8k16", "f32.f16.f16.f32", orders, space, stride)


@pytest.mark.parametrize(("space", "stride"), [("", "register"), (".shared", "")])
def test_factors_smaller_than_a_byte(space, stride):
    where = ("row", "col", "row"), space, stride
    check_product("m8n8k32", "s32.s4.s4.s32", *where)
    check_product("m8n8k128", "s32.b1.b1.s32", *where, np.bitwise_xor, ".xor.popc")


def lanes_of(load, letter, name, matrix):
    """Return the elements that each lane holds after the load."""
    registers = fragment(letter, name, matrix.size)
    stores = [f"st.b32 [%rd1+{4 * i}], %f{letter}{i};" for i in range(8)]
    held = np.zeros((32, 32 // matrix.itemsize), matrix.dtype)
    body = f"{FRAGMENTS} {load} {registers}, [%a0]; mad.wide.u32 %rd1, %t, 32, %a1;"
    run(body + " ".join(stores), matrix, held)
    return held


def test_an_accumulator_lies_as_on_ampere():
    matrix = np.arange(256, dtype=np.float32).reshape(16, 16)
    held = lanes_of("wmma.load.c.sync.aligned.row.m16n16k16.f32", "c", "f32", matrix)
    lane, i = np.ogrid[:32, :8]
    expected = matrix[lane // 4 + (i & 2) * 4, lane % 4 * 2 + (i & 1) + (i & 4) * 2]
    np.testing.assert_array_equal(held, expected)


def test_an_f16_factor_holds_each_element_twice():
    matrix = np.arange(256, dtype=np.float16).reshape(16, 16)
    held = lanes_of("wmma.load.a.sync.aligned.row.m16n16k16.f16", "a", "f16", matrix)
    np.testing.assert_array_equal(held[:, :8], held[:, 8:])
    np.testing.assert_array_equal(np.sort(held[:, :8], axis=None), matrix.ravel())


def test_a_result_may_overwrite_a_factor_and_a_guard_holds_back_all_of_a_statement():
    a = np.random.default_rng(0).integers(-3, 4, (16, 16)).astype(np.float16)
    out = np.zeros((2, 16, 16), np.float32)
    fa, fb, fc = (fragment(letter, "f32", 256) for letter in "abc")
    zeros = " ".join(f"mov.b32 %fc{i}, 0;" for i in range(8))
    body = f"""{FRAGMENTS} {zeros} setp.ge.u32 %p1, %t, 32;
        wmma.load.a.sync.aligned.row.m16n16k16.f16 {fa}, [%a0];
        wmma.load.b.sync.aligned.row.m16n16k16.f16 {fb}, [%a0];
        wmma.mma.sync.aligned.row.row.m16n16k16.f32.f32 {fa}, {fa}, {fb}, {fc};
        @%p1 wmma.store.d.sync.aligned.row.m16n16k16.f32 [%a1+1024], {fa};
        @!%p1 wmma.load.c.sync.aligned.row.m16n16k16.f32 {fa}, [%a1];
        @!%p1 wmma.store.d.sync.aligned.row.m16n16k16.f32 [%a1], {fa};"""
    run(body, a, out, block=64)
    np.testing.assert_array_equal(out, [np.zeros((16, 16)), a @ a])


def test_a_stride_that_changes_is_read_each_time():
    source, out = np.arange(1024, dtype=np.float32), np.zeros((2, 16, 16), np.float32)
    fc = fragment("c", "f32", 256)
    body = f"""{FRAGMENTS} mov.u32 %r5, 16;
        again: wmma.load.c.sync.aligned.row.m16n16k16.f32 {fc}, [%a0], %r5;
        wmma.store.d.sync.aligned.row.m16n16k16.f32 [%a1], {fc};
        add.u64 %a1, %a1, 1024; add.u32 %r5, %r5, 16; setp.le.u32 %p1, %r5, 32; @%p1 bra again;"""
    run(body, source, out)
    np.testing.assert_array_equal(out, [source.reshape(-1, n)[:16, :16] for n in (16, 32)])


@pytest.mark.parametrize(("stride", "ways"), [(16, 2), (24, 1), (32, 4), (64, 8), (72, 1)])
def test_a_factor_in_shared_memory_conflicts_as_ldmatrix_does(stride, ways):
    """Each of its four tiles has eight rows of 16 bytes, and the banks span 128."""
    fa = fragment("a", "f16", 256)
    body = f"""{FRAGMENTS} mov.u32 %r5, {stride};
        wmma.load.a.sync.aligned.row.m16n16k16.shared.f16 {fa}, [tile], %r5;
        st.global.v4.b32 [%a0], {{%fa0, %fa1, %fa2, %fa3}};"""
    ran = run(body, np.zeros(4, np.int32), declarations=DECLARATIONS)
    assert ran.measurement.counters["shared_bank_conflicts"] == 4 * (ways - 1)


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("load.a.sync.aligned.row.m16n16k8.f16 {%r1}, [%a0]", "one of .m16n16k16"),
        ("load.a.sync.aligned.row.m16n16k16.f16 {%r1}, [%a0]", "needs 8 value"),
        ("load.a.sync.aligned.col.m8n8k32.s4 {%r1}, [%a0]", "only with .row for a"),
        ("load.a.sync.aligned.row.m8n8k32.s4 {%r1}, %a0", "needs an address"),
        ("load.a.sync.aligned.row.m8n8k32.local.s4 {%r1}, [%a0]", "not supported with .local"),
    ],
)
def test_a_malformed_statement_is_refused_as_it_was_written(statement, cause):
    with pytest.raises(InputError, match=cause) as raised:
        run(f"wmma.{statement};", np.zeros(256, np.int32))
    assert raised.value.field.startswith("wmma.load.a")
