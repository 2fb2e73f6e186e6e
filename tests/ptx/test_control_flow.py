"""Divergence, barriers, and threads that wait for each other."""

import numpy as np
import pytest

from des_sim.events.faults import Deadlock, MachineFault
from des_sim.events.schedule import Schedule
from des_sim.workload.launches import Races
from ptx_kernels import run

SHARED = ".shared .align 8 .b32 s[1024];"
MEET = ".func meet() { bar.sync 0; ret; }"
OWN_WORD = "mov.u32 %r9, s; mov.u32 %r8, %tid.x; mad.lo.u32 %r10, %r8, 4, %r9;"


def zeros(count):
    return np.zeros(count, np.int32)


def test_threads_know_their_place_in_three_dimensions():
    grid, block = (2, 3, 2), (5, 3, 3)
    out = zeros(12 * 45)
    names = [f"%{kind}.{axis}" for kind in ("ctaid", "tid") for axis in "zyx"]
    body = "mov.u32 %r3, 0; mov.u32 %r4, 0;"
    for name in names:
        body += f"mov.u32 %r5, {name}; mov.u32 %r6, %n{name[1:]};"
        body += "mad.lo.u32 %r3, %r3, %r6, %r5; mad.lo.u32 %r4, %r4, 10, %r5;"
    run(
        f"{body} mad.wide.u32 %rd1, %r3, 4, %a0; st.global.u32 [%rd1], %r4;",
        out,
        grid=grid,
        block=block,
    )
    places = np.indices(grid[::-1] + block[::-1]).reshape(6, -1)
    assert out.tolist() == (10 ** np.arange(5, -1, -1) @ places).tolist()


def test_lanes_leave_a_loop_one_by_one_and_meet_after_it():
    totals, masks = zeros(40), zeros(40)
    body = """mov.u32 %r3, 0; mov.u32 %r4, 0;
        loop: add.u32 %r3, %r3, %r4; add.u32 %r4, %r4, 1; setp.le.u32 %p1, %r4, %t; @%p1 bra loop;
        activemask.b32 %r5; st.global.u32 [%at0], %r3; st.global.u32 [%at1], %r5;"""
    run(body, totals, masks, block=40)
    assert totals.tolist() == np.arange(40).cumsum().tolist()
    assert masks.tolist() == [-1] * 32 + [0xFF] * 8


def test_lanes_meet_again_after_a_block_that_was_written_last():
    inside, after = zeros(32), zeros(32)
    body = """and.b32 %r3, %t, 1; setp.eq.u32 %p1, %r3, 1; @%p1 bra cold;
        back: activemask.b32 %r5; st.global.u32 [%at1], %r5; ret;
        cold: activemask.b32 %r4; st.global.u32 [%at0], %r4; bra back;"""
    run(body, inside, after)
    assert inside.view(np.uint32).tolist() == [0, 0xAAAAAAAA] * 16
    assert (after == -1).all()


def test_an_indexed_branch_sends_each_lane_its_own_way():
    out = zeros(32)
    body = """table: .branchtargets a, b, c; rem.u32 %r3, %t, {}; brx.idx %r3, table;
        a: mov.u32 %r4, 10; bra done; b: mov.u32 %r4, 20; bra done; c: mov.u32 %r4, 30;
        done: st.global.u32 [%at0], %r4;"""
    run(body.format(3), out)
    assert out.tolist() == (np.arange(32) % 3 * 10 + 10).tolist()
    with pytest.raises(MachineFault, match=r"thread \(3, 0, 0\).*target 3"):
        run(body.format(4), out)


REVERSE = """st.shared.u32 [%r10], %t; {} sub.u32 %r3, {}, %t; mad.lo.u32 %r3, %r3, 4, %r9;
    ld.shared.u32 %r4, [%r3]; st.global.u32 [%at0], %r4;"""


@pytest.mark.parametrize(
    "barrier",
    [
        "bar.sync 0;",
        "barrier.sync 3, 96;",
        "setp.lt.u32 %p1, %t, 40; @%p1 bra b; barrier.sync 0; bra c; b: barrier.sync 0; c:",
    ],
)
def test_a_barrier_orders_warps(barrier):
    out = zeros(96)
    run(OWN_WORD + REVERSE.format(barrier, 95), out, block=96, declarations=SHARED)
    assert out.tolist() == list(range(95, -1, -1))


def test_a_barrier_does_not_wait_for_threads_that_have_returned():
    out = zeros(128)
    leave = "setp.ge.u32 %p1, %t, 50; @%p1 st.global.u32 [%at0], -1; @%p1 ret;"
    run(OWN_WORD + leave + REVERSE.format("bar.sync 0;", 49), out, block=128, declarations=SHARED)
    assert out.tolist() == list(range(49, -1, -1)) + [-1] * 78


@pytest.mark.parametrize("first_to_skip", [16, 32])
def test_going_round_a_barrier_is_a_fault_or_a_warning(first_to_skip):
    body = f"""setp.ge.u32 %p1, %t, {first_to_skip}; @%p1 bra on;
        bar.sync 0;
        on: st.global.u32 [%at0], 1;"""
    out, said = zeros(64), rf"thread \({first_to_skip}, 0, 0\).*never reaches.*test.ptx:9"
    with pytest.raises(Deadlock, match=said):
        run(body, out, block=64)
    (warning,) = run(body, out, block=64, races=Races.WARN).warnings
    assert "never reaches" in warning
    assert out.all()


@pytest.mark.parametrize(
    "body",
    [
        """shr.u32 %r3, %t, 5; loop: bar.sync 0; sub.s32 %r3, %r3, 1;
        setp.ge.s32 %p1, %r3, 0; @%p1 bra loop;""",
        "setp.lt.u32 %p1, %t, 32; @%p1 bar.sync 0; bar.sync 0;",
        "setp.lt.u32 %p1, %t, 32; @%p1 call meet;",
    ],
)
def test_so_is_coming_to_fewer_barriers_than_others(body):
    with pytest.raises(Deadlock, match="never reaches a barrier"):
        run(f"{body} st.global.u32 [%at0], 1;", zeros(64), block=64, declarations=MEET)


def test_threads_may_return_between_two_calls_of_a_function_with_a_barrier():
    out = zeros(64)
    once = "call meet; red.global.add.u32 [%at0], 1;"
    run(f"{once} setp.lt.u32 %p1, %t, 32; @%p1 ret; {once}", out, block=64, declarations=MEET)
    assert out.tolist() == [1] * 32 + [2] * 32


def test_a_warp_that_spins_while_others_wait_at_a_barrier_names_both():
    body = """setp.lt.u32 %p1, %t, 32; @%p1 bar.sync 0;
        spin: ld.volatile.global.u32 %r3, [%a0]; setp.eq.u32 %p2, %r3, 0; @%p2 bra spin;"""
    with pytest.raises(Deadlock, match=r"\(32, 0, 0\).*polled.*ptx:9.*barrier 0 .*ptx:8"):
        run(body, zeros(1), block=64, instruction_limit=5000)


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("setp.lt.u32 %p1, %t, 32; @%p1 bar.sync 1; @!%p1 bar.sync 2;", "barrier 1 with 1 of 2"),
        ("setp.lt.u32 %p1, %t, 32; @%p1 bar.sync 1, 64;", r"thread \(0, 0, 0\) and 31 more"),
        ("setp.lt.u32 %p1, %t, 16; @%p1 bar.warp.sync -1; bar.sync 0;", "for lanes of its warp"),
    ],
)
def test_a_barrier_that_cannot_open_is_a_deadlock(body, said):
    with pytest.raises(Deadlock, match=said):
        run(body, block=64)


@pytest.mark.parametrize("operands", ["16", "0, 48", "0, 96"])
def test_a_barrier_must_exist(operands):
    with pytest.raises(MachineFault, match="names barrier"):
        run(f"bar.sync {operands};", block=64)


def test_a_producer_arrives_without_waiting():
    out = zeros(32)
    body = """setp.lt.u32 %p1, %t, 32; @%p1 bra consume;
        st.shared.u32 [%r10+-128], %t; bar.arrive 1, 64; ret;
        consume: bar.sync 1, 64; ld.shared.u32 %r3, [%r10]; st.global.u32 [%at0], %r3;"""
    run(OWN_WORD + body, out, block=64, declarations=SHARED)
    assert out.tolist() == list(range(32, 64))


@pytest.mark.parametrize(
    ("bound", "expected"), [(0, [0, 0, 0]), (33, [33, 0, 1]), (70, [70, 1, 1])]
)
def test_a_barrier_counts_votes(bound, expected):
    outs = [zeros(70) for _ in expected]
    body = f"""setp.lt.u32 %p1, %t, {bound}; not.pred %p4, %p1; bar.red.popc.u32 %r3, 0, %p1;
        bar.red.and.pred %p2, 0, !%p4; bar.red.or.pred %p3, 1, 96, %p1;
        selp.u32 %r4, 1, 0, %p2; selp.u32 %r5, 1, 0, %p3;
        st.global.u32 [%at0], %r3; st.global.u32 [%at1], %r4; st.global.u32 [%at2], %r5;"""
    run(body, *outs, block=70)
    assert [set(out) for out in outs] == [{value} for value in expected]


def test_lanes_of_one_warp_share_a_lock():
    lock, count = zeros(1), zeros(1)
    body = """spin: atom.global.cas.b32 %r3, [%a0], 0, 1; setp.ne.u32 %p1, %r3, 0; @%p1 bra spin;
        ld.global.u32 %r4, [%a1]; add.u32 %r4, %r4, 1; st.global.u32 [%a1], %r4;
        membar.gl; atom.global.exch.b32 %r5, [%a0], 0;"""
    run(body, lock, count, grid=3, block=96)
    assert (lock[0], count[0]) == (0, 288)


WAIT_FOR_ALL_BLOCKS = """red.global.add.u32 [%a0], 1; mov.u32 %r5, %nctaid.x;
    mul.lo.u32 %r5, %r5, %r2;
    spin: ld.volatile.global.u32 %r3, [%a0]; setp.lt.u32 %p1, %r3, %r5; @%p1 bra spin;
    st.global.u32 [%at1], %r3;"""


def test_blocks_that_fit_together_can_wait_for_each_other():
    out = zeros(4 * 1024)
    run(WAIT_FOR_ALL_BLOCKS, zeros(1), out, grid=4, block=1024)
    assert (out == 4096).all()


def test_blocks_that_do_not_fit_together_cannot():
    with pytest.raises(Deadlock, match=r"polled memory.*1 block\(s\) cannot start"):
        run(WAIT_FOR_ALL_BLOCKS, zeros(1), zeros(5120), grid=5, block=1024, instruction_limit=2000)


def test_a_long_loop_of_equal_volatile_loads_is_no_deadlock():
    out = np.full(64, 3, np.int32)
    body = """mov.u32 %r3, 0; mov.u32 %r5, 0;
        loop: ld.volatile.global.u32 %r4, [%at0]; add.u32 %r5, %r5, %r4; add.u32 %r3, %r3, 1;
        setp.lt.u32 %p1, %r3, 2000; @%p1 bra loop; st.global.u32 [%at0], %r5;"""
    run(body, out, grid=2)
    assert (out == 6000).all()


def test_an_mbarrier_orders_warps_phase_after_phase():
    out = zeros(96)
    wait = """mbarrier.arrive.shared.b64 %rd1, [b];
        w{0}: mbarrier.{1} ; @!%p2 bra w{0};"""
    start = """setp.eq.u32 %p1, %t, 0; @%p1 mbarrier.init.shared.b64 [b], 96; bar.sync 0;"""
    first = wait.format(0, "test_wait.shared.b64 %p2, [b], %rd1")
    second = wait.format(1, "try_wait.parity.shared.b64 %p2, [b], 1")
    body = OWN_WORD + start + first + REVERSE.format(second, 95)
    run(body, out, block=96, declarations=SHARED + ".shared .align 8 .b64 b;")
    assert out.tolist() == list(range(95, -1, -1))


def test_the_instruction_limit_is_for_each_warp():
    body = """mov.u32 %r3, 0;
        loop: add.u32 %r3, %r3, 1; setp.lt.u32 %p1, %r3, 100; @%p1 bra loop;"""
    run(body, grid=3, block=64, instruction_limit=320)
    with pytest.raises(MachineFault, match=r"limit of 300 .*test.ptx:9"):
        run(body, grid=3, block=64, instruction_limit=300)


def test_by_default_one_warp_may_use_a_whole_blocks_limit_and_slow_ops_count_for_more(monkeypatch):
    monkeypatch.setattr("des_sim.engines.gpu.ptx.kernel._DEFAULT_WORK_LIMIT", 2000)
    body = """setp.ge.u32 %p1, %t, {}; @%p1 ret; mov.u32 %r3, 0;
        loop: {} add.u32 %r3, %r3, 1; setp.lt.u32 %p1, %r3, 300; @%p1 bra loop;"""
    product = """mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16
        {%r4, %r5}, {%r6, %r7}, {%r8}, {%r4, %r5};"""
    run(body.format(32, ""), grid=3, block=1024)
    for warps, slow in (3, ""), (1, product), (1, "fma.rm.f64 %fd1, %fd1, %fd1, %fd1;"):
        endless = body.format(32 * warps, slow)
        with pytest.raises(MachineFault, match=r"default instruction limit.*raise instruction_l"):
            run(endless, block=1024)
        run(endless, block=1024, instruction_limit=2000)


def test_an_endless_kernel_is_found_out_without_being_recorded(monkeypatch):
    from des_sim.engines.gpu.ptx.running import source

    pages = []
    monkeypatch.setattr(source, "_TRUSTED_PAGES", 8)
    real = source.ExecutedBlocks._pages_taken
    monkeypatch.setattr(
        source.ExecutedBlocks, "_pages_taken", lambda self: pages.append(real(self)) or pages[-1]
    )
    with pytest.raises(MachineFault, match="limit of 1,000,000"):
        run("loop: red.global.add.u32 [%a0], 1; bra loop;", zeros(1), instruction_limit=10**6)
    assert max(pages) < 1000


def test_a_rehearsal_and_a_file_of_streams_change_nothing(monkeypatch):
    from des_sim.engines.gpu.ptx.running import source
    from des_sim.engines.gpu.streams import spilling

    body = """mov.u32 %r3, 0; loop: red.global.add.u32 [%at0], %r3; bar.sync 0;
        add.u32 %r3, %r3, 1; setp.lt.u32 %p1, %r3, 9000; @%p1 bra loop;"""
    plain, rehearsed = zeros(128), zeros(128)
    expected = run(body, plain, grid=2, block=64).measurement
    monkeypatch.setattr(source, "_TRUSTED_PAGES", 1)
    monkeypatch.setattr(spilling, "MOST_HELD_BYTES", 0)
    assert run(body, rehearsed, grid=2, block=64).measurement == expected
    assert {*plain, *rehearsed} == {sum(range(9000))}


def test_values_and_cycles_do_not_depend_on_the_schedule():
    body = """atom.global.add.u32 %r3, [%a0], 1; mad.wide.u32 %rd1, %r3, 4, %a1;
        st.global.u32 [%rd1], %t;"""
    outs, schedules = [zeros(20 * 1024), zeros(20 * 1024)], [None, Schedule(window_ps=1000)]
    first, second = (
        run(body, zeros(1), out, grid=20, block=1024, schedule=schedule).measurement
        for out, schedule in zip(outs, schedules, strict=True)
    )
    assert first == second
    assert outs[0].tolist() == outs[1].tolist()
    assert sorted(outs[0]) == list(range(20 * 1024))


def test_a_trap_names_its_thread():
    with pytest.raises(MachineFault, match=r"thread \(5, 0, 0\) of block \(1, 0, 0\).*trap"):
        run("setp.eq.u32 %p1, %t, 37; @%p1 trap;", grid=2)


def test_a_wait_on_the_clock_ends_with_a_warning():
    body = "loop: mov.u64 %rd1, %clock64; setp.lt.u64 %p1, %rd1, 1000; @%p1 bra loop;"
    (warning,) = run(body).warnings
    assert "%clock" in warning
