"""Device functions, their parameters, and the variables of a module."""

import math

import numpy as np
import pytest

from des_sim.events.faults import MachineFault
from des_sim.inputs.errors import InputError
from ptx_kernels import run

THREADS = np.arange(32)
REGISTERS = ".reg .b32 %r<9>; .reg .b64 %rd<9>; .reg .pred %p<3>;"


def outputs(body, declarations, dtype=np.int32, **options):
    out = np.zeros(32, dtype)
    run(body, out, declarations=declarations, **options)
    return out.tolist()


def calling(function, argument="%t", result="%r5", tail=""):
    return f"""{{ .param .b32 x; .param .b32 y; st.param.b32 [x], {argument};
        call (y), {function}, (x){tail}; ld.param.b32 {result}, [y]; }}"""


def function(name, body):
    """Its argument is in %r1, and it returns %r2."""
    return f""".func (.param .b32 out) {name}(.param .b32 in) {{ {REGISTERS}
        ld.param.b32 %r1, [in]; {body} st.param.b32 [out], %r2; ret; }}"""


STORE = "st.global.u32 [%at0], %r5;"
SQUARE = function("square", "mul.lo.u32 %r2, %r1, %r1;")


def test_a_function_returns_to_each_of_its_callers():
    body = f"""setp.lt.u32 %p1, %t, 10; @%p1 bra other; {calling("square")} bra done;
        other: {calling("square", "7")} done: activemask.b32 %r6; add.u32 %r5, %r5, %r6; {STORE}"""
    assert outputs(body, SQUARE) == (np.where(THREADS < 10, 49, THREADS**2) - 1).tolist()


def test_a_guarded_call_with_register_parameters():
    declared = """.func (.reg .b64 sum) add(.reg .b64 a, .reg .b32 b, .reg .pred p) {
        .reg .b64 %wide; cvt.u64.u32 %wide, b; mov.b64 sum, a; @p ret; add.u64 sum, a, %wide; }"""
    body = """mov.u64 %rd1, 1; setp.ge.u32 %p1, %t, 8; setp.ge.u32 %p2, %t, 20;
        @%p1 call (%rd1), add, (0x500000000, %t, %p2); st.global.u64 [%at0], %rd1;"""
    expected = np.where(THREADS < 8, 1, 0x500000000 + THREADS * (THREADS < 20))
    assert outputs(body, declared, np.int64) == expected.tolist()


@pytest.mark.parametrize("space", ["param", "local"])
def test_a_struct_is_read_in_other_pieces_than_it_was_written(space):
    at = "s" if space == "param" else "%rd1"
    declared = f""".func (.param .b32 out) pick(.param .align 8 .b8 s[16]) {{ {REGISTERS}
        {"mov.u64 %rd1, s;" * (space == "local")} ld.{space}.s8 %r1, [{at}+1];
        ld.{space}.v2.u32 {{%r2, %r3}}, [{at}+8]; add.u32 %r1, %r1, %r3;
        st.param.b32 [out], %r1; }}"""
    body = f"""{{ .param .align 8 .b8 x[16]; .param .b32 y; st.param.b16 [x], 0xFE01;
        cvt.u64.u32 %rd1, %t; shl.b64 %rd1, %rd1, 32; st.param.b64 [x+8], %rd1;
        call (y), pick, (x); ld.param.b32 %r5, [y]; }} {STORE}"""
    assert outputs(body, declared) == (THREADS - 2).tolist()


def test_recursion_keeps_registers_and_local_memory_for_each_call():
    body = f""".local .align 4 .b32 own[2]; st.local.u32 [own+4], %r1; mov.u32 %r2, 1;
        setp.lt.u32 %p1, %r1, 2; and.b32 %r7, %r1, 1; setp.eq.u32 %p2, %r7, 1; @%p1 bra end;
        sub.u32 %r3, %r1, 1; {calling("product", "%r3", "%r4")}
        mov.u64 %rd1, own; ld.local.u32 %r5, [%rd1+4]; selp.u32 %r5, %r5, %r1, %p2;
        mul.lo.u32 %r2, %r4, %r5; end:"""
    found = outputs(
        f"rem.u32 %r3, %t, 11; {calling('product', '%r3')} {STORE}", function("product", body)
    )
    assert found == [math.factorial(thread % 11) for thread in range(32)]


def test_functions_that_call_each_other():
    def parity(name, other, at_zero):
        return function(
            name,
            f"""mov.u32 %r2, {at_zero}; setp.eq.u32 %p1, %r1, 0; @%p1 bra end; sub.u32 %r3, %r1, 1;
            {calling(other, "%r3", "%r2")} end:""",
        )

    declared = ".func (.param .b32 out) odd(.param .b32 in);"
    declared += parity("even", "odd", 1) + parity("odd", "even", 0)
    assert outputs(calling("odd") + STORE, declared) == (THREADS % 2).tolist()


def test_endless_recursion_overflows_the_stack():
    with pytest.raises(MachineFault, match="local memory and stack"):
        outputs(calling("f"), function("f", calling("f", "%r1", "%r2")))


def test_each_lane_calls_through_its_own_pointer():
    declared = SQUARE + function("twice", "add.u32 %r2, %r1, %r1;")
    declared += ".global .u64 table[3] = {square, twice, 0};"
    body = f"""p: .callprototype (.param .b32 _) _ (.param .b32 _); rem.u32 %r3, %t, COUNT;
        ld.global.u64 %rd1, table[%r3]; {calling("%rd1", tail=", p")} {STORE}"""
    expected = np.where(THREADS % 2, 2 * THREADS, THREADS**2)
    assert outputs(body.replace("COUNT", "2"), declared) == expected.tolist()
    with pytest.raises(MachineFault, match=r"thread \(2, 0, 0\).*call"):
        outputs(body.replace("COUNT", "3"), declared)


def test_a_callee_leaves_its_callers_locals_alone():
    inner = function("inner", ".local .b32 a; st.local.u32 [a], 100; ld.local.u32 %r2, [a];")
    body = f""".local .b32 a; st.local.u32 [a], %t; alloca.u64 %rd1, 4, 8;
        st.local.u32 [%rd1], 1000; {calling("inner")}
        ld.local.u32 %r3, [a]; ld.local.u32 %r4, [%rd1];
        add.u32 %r5, %r5, %r3; add.u32 %r5, %r5, %r4; {STORE}"""
    assert outputs(body, inner) == (THREADS + 1100).tolist()


def test_variables_start_with_their_values_and_with_addresses():
    declared = ".const .f32 numbers[3] = {1.5, 2.5}; .global .u64 second = generic(numbers)+4;"
    body = """ld.global.u64 %rd1, [second]; ld.f32 %f1, [%rd1]; ld.const.f32 %f2, [numbers+8];
        add.f32 %f1, %f1, %f2; st.global.f32 [%at0], %f1;"""
    assert outputs(body, declared, np.float32) == [2.5] * 32


def test_dynamic_shared_memory_follows_only_the_variables_that_are_used():
    declared = ".shared .b8 unused[999]; .shared .b8 a[20]; .extern .shared .align 16 .b8 rest[];"
    body = f"mov.u32 %r3, a; mov.u32 %r4, rest; sub.u32 %r5, %r4, %r3; {STORE}"
    assert outputs(body, declared) == [32] * 32


def test_lanes_that_go_round_early_wait_for_the_others():
    body = f"""mov.u32 %r3, 0; mov.u32 %r5, -1;
        loop: activemask.b32 %r4; and.b32 %r5, %r5, %r4; add.u32 %r3, %r3, 1;
        setp.ge.u32 %p1, %r3, 5; @%p1 bra done; setp.lt.u32 %p2, %t, 9; @%p2 bra loop;
        add.u32 %r6, %r6, 1; bra loop; done: {STORE}"""
    assert outputs(body, "") == [-1] * 32


@pytest.mark.parametrize(
    ("declared", "body", "said"),
    [
        (".extern .func (.param .b32 y) absent(.param .b32 x);", calling("absent"), "'absent'"),
        (SQUARE, "call square;", "does not fit"),
        (".extern .global .b32 far;", "ld.global.u32 %r3, [far];", "does not define"),
        (function("f", "ld.param.b32 %r2, [in+4];"), calling("f"), "outside a parameter"),
        ("", ".local .b8 big[600000]; st.local.b8 [big], 0;", "600,000 bytes of local"),
    ],
)
def test_what_cannot_be_linked_is_named(declared, body, said):
    with pytest.raises(InputError, match=rf"test.ptx:\d+: .*{said}"):
        outputs(body, declared)
