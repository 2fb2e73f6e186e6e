"""Loads, stores, atomics and copies: their values, their faults and their costs."""

import ml_dtypes
import numpy as np
import pytest

from des_sim.events.faults import MachineFault
from des_sim.inputs.errors import InputError
from ptx_kernels import run

SHARED = ".shared .align 16 .b32 s[1024];"
RANDOM = np.random.default_rng(0)


def zeros(count, dtype=np.int32):
    return np.zeros(count, dtype)


@pytest.mark.parametrize("name", ["s8", "u8", "s16", "u16", "s32", "u32", "s64"])
def test_a_load_extends_by_its_type(name):
    values = (np.arange(32) * -7).astype(name.replace("s", "int").replace("u", "uint"))
    out = zeros(32, np.int64)
    run(f"ld.global.{name} %rd1, [%at0]; st.global.b64 [%at1], %rd1;", values, out)
    assert out.tolist() == values.tolist()


@pytest.mark.parametrize("generic", [False, True])
@pytest.mark.parametrize("space", ["shared", "local"])
def test_vectors_go_through_each_space(space, generic):
    values = RANDOM.integers(0, 2**31, (64, 4), np.int32)
    out, explicit = np.zeros_like(values), "" if generic else f".{space}"
    body = f""".{space} .align 16 .b8 v[1024]; mov.u64 %rd2, v; mul.wide.u32 %rd1, %t, 16;
        {f"cvta.{space}.u64 %rd2, %rd2;" * generic}
        {"add.u64 %rd2, %rd2, %rd1;" * (space == "shared")}
        add.u64 %rd3, %a0, %rd1; ld.global.nc.v4.b32 {{%r3, %r4, %r5, %r6}}, [%rd3];
        st{explicit}.v4.b32 [%rd2], {{%r6, %r5, %r4, 9}}; bar.sync 0;
        ld{explicit}.v2.b64 {{%rd4, %rd5}}, [%rd2];
        add.u64 %rd3, %a1, %rd1; st.v2.b64 [%rd3], {{%rd4, %rd5}};"""
    run(body, values, out, block=64)
    assert out.tolist() == [[d, c, b, 9] for _, b, c, d in values.tolist()]


def test_lanes_of_one_generic_access_may_be_in_different_spaces():
    out = np.arange(32, dtype=np.int32)
    body = """st.shared.u32 [s], 99; cvta.shared.u64 %rd1, s; setp.lt.u32 %p1, %t, 5;
        selp.b64 %rd1, %rd1, %at0, %p1; ld.u32 %r3, [%rd1]; isspacep.shared %p2, %rd1;
        @%p2 add.u32 %r3, %r3, 1; st.u32 [%at0], %r3;"""
    run(body, out, declarations=SHARED)
    assert out.tolist() == [100] * 5 + list(range(5, 32))


def test_constants_and_dynamic_shared_memory():
    out = zeros(32)
    declarations = ".const .b32 c[2] = {5, 7}; .extern .shared .align 16 .b8 d[];" + SHARED
    body = """ld.const.u32 %r3, [c+4]; st.shared.u32 [d+60], %r3; st.shared.u32 [s+60], 1;
        ld.shared.u32 %r4, [d+60]; st.global.u32 [%at0], %r4;"""
    run(body, out, declarations=declarations, shared_bytes=64)
    assert (out == 7).all()
    with pytest.raises(MachineFault, match=r"shared address 0x103c.*shared_bytes gives 60"):
        run(body, out, declarations=declarations, shared_bytes=60)


@pytest.mark.parametrize(
    ("statement", "said"),
    [
        (
            "ld.global.u32 %r3, [%at0+4];",
            r"thread \(31, 0, 0\) of block \(1, 0, 0\) reads 4.*256 of",
        ),
        ("st.u32 [%at0+-4], 1;", r"thread \(0, 0, 0\).* writes 4.*out of bounds.*byte -4 of"),
        ("ld.global.v2.u32 {%r3, %r4}, [%at0];", r"thread \(1, 0, 0\).*misaligned"),
        ("atom.global.add.u32 %r3, [%a0+2], 1;", "updates 4.*misaligned"),
        ("ld.global.u32 %r3, [0];", "address 0x0, .*no buffer"),
        ("ld.shared.u8 %r3, [s+4096];", "shared address 0x1000"),
        ("cvta.shared.u64 %rd1, s; ld.global.u8 %r3, [%rd1];", "global address.*out of bounds"),
        (".local .b32 v[3]; st.local.u32 [v+12], 1;", "local address 0xc"),
        ("ld.shared.u32 %r3, [s+-4];", r"shared address 0xfffffffc \(-4\)"),
        (
            "sub.u32 %r3, %t, 1; mad.wide.u32 %rd1, %r3, 4, %a0; ld.global.u32 %r3, [%rd1];",
            "element -1 of buffer 'arg0'",
        ),
        ("cp.async.ca.shared.global [s], [%a0+256], 4;", "reads 4.*byte 256"),
        ("cp.async.ca.shared.global [s+8], [%a0], 16;", "writes 16.*misaligned"),
        ("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r3}, [s+8];", "misaligned"),
    ],
)
def test_a_bad_access_names_its_thread_line_and_address(statement, said):
    with pytest.raises(MachineFault, match=rf"{said}.*test.ptx:8"):
        run(statement, zeros(64), grid=2, declarations=SHARED)


def test_lanes_that_are_off_touch_nothing():
    out = zeros(10)
    run("setp.lt.u32 %p1, %t, 10; @%p1 st.global.u32 [%at0], %t;", out)
    assert out.tolist() == list(range(10))


UPDATES = {
    "add.s32": lambda old, new: old + new,
    "min.s32": min,
    "max.u32": max,
    "min.u64": min,
    "max.s64": max,
    "and.b32": lambda old, new: old & new,
    "or.b64": lambda old, new: old | new,
    "xor.b32": lambda old, new: old ^ new,
    "exch.b64": lambda old, new: new,
    "inc.u32": lambda old, new: old.dtype.type(0) if old >= new else old + 1,
    "dec.u32": lambda old, new: new if old == 0 or old > new else old - 1,
    "add.f32": lambda old, new: old + new,
    "add.f64": lambda old, new: old + new,
    "add.noftz.f16": lambda old, new: old + new,
    "add.noftz.bf16": lambda old, new: old + new,
}


@pytest.mark.parametrize("name", UPDATES)
def test_each_lane_of_an_atomic_sees_those_before_it(name):
    kind = name.rpartition(".")[2]
    letter, size_bytes = kind[-3].replace("s", "i").replace("b", "u"), int(kind[-2:]) // 8
    dtype = ml_dtypes.bfloat16 if kind == "bf16" else f"{letter}{size_bytes}"
    numbers = RANDOM.normal(size=33) if "f" in kind else RANDOM.integers(-9, 9, 33)
    values = (abs(numbers) if name[:3] in ("inc", "dec") else numbers).astype(dtype)
    expected = [values[32]]
    for value in values[:32]:
        expected.append(UPDATES[name](expected[-1], value))
    register, bits = {2: "%h1", 4: "%r3", 8: "%rd1"}[size_bytes], 8 * size_bytes
    body = f"""ld.global.b{bits} {register}, [%at0];
        atom.relaxed.gpu.{name} {register}, [%a0+{32 * size_bytes}], {register};
        st.global.b{bits} [%at0], {register};"""
    run(body, values)
    assert values.tolist() == np.array(expected, dtype).tolist()


def test_compare_and_swap_succeeds_once():
    word, seen = np.array([-5], np.int32), zeros(32)
    run("add.u32 %r4, %t, 7; atom.cas.b32 %r3, [%a0], -5, %r4; st.u32 [%at1], %r3;", word, seen)
    assert [*word, *seen] == [7, -5] + [7] * 31


def test_pairs_and_vectors_of_floats_add_up():
    halves, floats = zeros(2, np.float16), zeros(2, np.float32)
    body = """mov.b32 %r3, 0x40003c00; red.global.add.noftz.f16x2 [%a0], %r3;
        mov.f32 %f1, 0.5; mov.f32 %f2, 3.0; red.global.add.v2.f32 [%a1], {%f1, %f2};"""
    run(body, halves, floats)
    assert [*halves, *floats] == [32, 64, 16, 96]


@pytest.mark.parametrize("by_predicate", [False, True])
def test_a_copy_fills_out_with_zeros_and_reads_no_further(by_predicate):
    size_bytes = 48 if by_predicate else 37
    given, out = RANDOM.integers(1, 256, size_bytes, np.uint8), zeros(512, np.uint8)
    body = f"""mul.lo.u32 %r3, %t, 16; cvt.u64.u32 %rd1, %r3; add.u64 %rd2, %rd1, %a0;
        sub.s32 %r4, {size_bytes}, %r3; max.s32 %r4, %r4, 0; min.s32 %r4, %r4, 16;
        setp.eq.u32 %p1, %r4, 0; mov.u32 %r5, s; add.u32 %r5, %r5, %r3;
        st.shared.v2.b64 [%r5+16], {{-1, -1}};
        cp.async.cg.shared.global.L2::128B [%r5+16], [%rd2], 16, {"%p1" if by_predicate else "%r4"};
        cp.async.commit_group; cp.async.wait_group 0;
        ld.shared.v2.b64 {{%rd3, %rd4}}, [%r5+16];
        add.u64 %rd2, %rd1, %a1; st.global.v2.b64 [%rd2], {{%rd3, %rd4}};"""
    run(body, given, out, declarations=SHARED)
    assert out.tolist() == given.tolist() + [0] * (512 - size_bytes)


@pytest.mark.parametrize("load", ["", ".trans"])
def test_four_lanes_hold_each_row_of_a_matrix(load):
    rows = np.arange(256, dtype=np.uint16).reshape(32, 8)
    held, back = zeros((32, 4, 2), np.uint16), np.zeros_like(rows)
    group = "{%r4, %r5, %r6, %r7}"
    body = f"""mul.wide.u32 %rd1, %t, 16; add.u64 %rd2, %rd1, %a0; mov.u32 %r3, s;
        mad.lo.u32 %r3, %t, 16, %r3; cp.async.cg.shared.global [%r3], [%rd2], 16; cp.async.wait_all;
        ldmatrix.sync.aligned.m8n8.x4{load}.shared.b16 {group}, [%r3];
        add.u64 %rd2, %rd1, %a1; st.global.v4.b32 [%rd2], {group};
        stmatrix.sync.aligned.m8n8.x4{load}.shared.b16 [%r3+512], {group}; bar.warp.sync -1;
        ld.shared.v4.b32 {group}, [%r3+512];
        add.u64 %rd2, %rd1, %a2; st.global.v4.b32 [%rd2], {group};"""
    run(body, rows, held, back, declarations=SHARED)
    matrices = rows.reshape(4, 8, 8).transpose((0, 2, 1) if load else (0, 1, 2))
    assert held.tolist() == matrices.reshape(4, 32, 2).transpose(1, 0, 2).tolist()
    assert back.tolist() == rows.tolist()


def test_a_matrix_needs_the_whole_warp():
    with pytest.raises(MachineFault, match=r"only 16 threads.*all 32 lanes"):
        run("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r3}, [s];", block=16, declarations=SHARED)


@pytest.mark.parametrize("stride", [1, 2, 8, 32])
def test_lines_get_their_own_conflicts_and_sectors(stride):
    body = f"""mul.lo.u32 %r3, %t, {4 * stride}; mov.u32 %r4, s; add.u32 %r4, %r4, %r3;
        cvt.u64.u32 %rd1, %r3; add.u64 %rd1, %rd1, %a0;
        ld.global.u32 %r5, [%rd1];
        st.shared.u32 [%r4], %r5;"""
    ran = run(body, zeros(1024), declarations=SHARED)
    lines, breakdown = {cost.line: cost for cost in ran.lines}, ran.measurement.breakdown
    load, store, sectors = lines[10], lines[11], min(4 * stride, 32)
    assert (load.global_sectors, load.uncoalesced_sectors) == (sectors, sectors - 4)
    assert store.shared_bank_conflicts == stride - 1
    assert max(ran.lines, key=lambda cost: cost.cycles) == store  # It waits for the load.
    spare = breakdown["launch"] + breakdown["drain"]
    assert sum(cost.cycles for cost in ran.lines) == ran.measurement.cycles - spare
    assert store.cycles > ran.measurement.counters["sm_active_cycles"] / 2
    instructions = sum(cost.warp_instructions for cost in ran.lines)
    assert instructions == ran.measurement.counters["warp_instructions"]


def test_printf_goes_to_standard_error_until_it_has_said_too_much(capsys, monkeypatch):
    text = list(b"%3d|%.2f|%llx|%s%%\n\0")
    declarations = f""".global .b8 form[] = {{{", ".join(map(str, text))}}};
        .global .b8 word[3] = {{104, 105}};
        .extern .func (.param .b32 r) vprintf (.param .b64 f, .param .b64 a);"""
    body = """.local .align 8 .b8 v[32]; neg.s32 %r3, %t; st.local.u32 [v], %r3;
        st.local.f64 [v+8], 1.5; st.local.u64 [v+16], 0x123456789;
        cvta.global.u64 %rd3, word; st.local.u64 [v+24], %rd3;
        cvta.global.u64 %rd1, form; cvta.local.u64 %rd2, v;
        { .param .b64 f; .param .b64 a; .param .b32 r; st.param.b64 [f], %rd1;
        st.param.b64 [a], %rd2; call.uni (r), vprintf, (f, a); }"""
    run(body, block=2, declarations=declarations)
    assert capsys.readouterr() == ("", "  0|1.50|123456789|hi%\n -1|1.50|123456789|hi%\n")
    monkeypatch.setattr("des_sim.engines.gpu.ptx.running.source._MOST_PRINTED_CHARACTERS", 50)
    (warning,) = run(body, grid=9, block=1, declarations=declarations).warnings
    assert ("more than 50" in warning, capsys.readouterr().err.count("\n")) == (True, 3)


@pytest.mark.parametrize(
    ("statement", "said"),
    [
        ("frobnicate.u32 %r3;", "frobnicate.u32: is not a supported instruction"),
        ("ld.global.odd.u32 %r3, [%a0];", r"not supported with \.odd"),
        ("ld.global.v2.u32 %r3, [%a0];", "needs 2 value"),
        ("st.global.u32 %a0, 1;", "needs an address"),
        ("st.const.u32 [%a0], 1;", "can only read"),
        ("mov.u32 %r3, %pm0;", "%pm0"),
        ("barrier.cluster.arrive;", "clusters"),
        ("cp.async.ca.shared.global [0], [%a0], 12;", "not 12"),
    ],
)
def test_what_is_not_supported_is_named_even_if_never_reached(statement, said):
    with pytest.raises(InputError, match=rf"test.ptx:8: .*{said}"):
        run(f"setp.lt.u32 %p1, %t, 99; @%p1 ret; {statement}", zeros(1))
