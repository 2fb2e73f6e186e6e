"""Shuffles, votes, matches and reductions, against the rules of CUDA's intrinsics."""

import functools
import operator

import numpy as np
import pytest

from ptx_kernels import run

LANES = np.arange(32)
VALUES = np.random.default_rng(0).integers(-(2**31), 2**31, 32).astype(np.int32)


def result_of(statements, values=VALUES):
    """They have each lane's value in %r3, and leave %r4 and %p2."""
    out, flags = values.copy(), np.zeros(32, np.int32)
    body = f"""ld.global.u32 %r3, [%at0]; mov.u32 %r4, 0; setp.ne.u32 %p2, 0, 0; {statements}
        st.global.u32 [%at0], %r4; selp.u32 %r5, 1, 0, %p2; st.global.u32 [%at1], %r5;"""
    run(body, out, flags)
    return out, flags


def bits_of(lanes):
    return np.uint32(sum(1 << int(lane) for lane in lanes)).view(np.int32)


@pytest.mark.parametrize("width", [32, 8])
@pytest.mark.parametrize("mode", ["up", "down", "bfly", "idx"])
def test_a_shuffle_stays_within_its_segment(mode, width):
    limits = (32 - width) << 8 | (0 if mode == "up" else 31)
    out, flags = result_of(f"shfl.sync.{mode}.b32 %r4|%p2, %r3, 11, {limits}, -1;")
    first = LANES // width * width
    source = {"up": LANES - 11, "down": LANES + 11, "bfly": LANES ^ 11, "idx": first + 11 % width}
    valid = (source[mode] < first + width) & ((source[mode] >= first) | (mode == "bfly"))
    assert out.tolist() == VALUES[np.where(valid, source[mode], LANES)].tolist()
    assert flags.tolist() == valid.tolist()


def test_a_shuffle_may_overwrite_its_source():
    out, _ = result_of("shfl.sync.up.b32 %r3, %r3, 1, 0, -1; mov.b32 %r4, %r3;")
    assert out[1:].tolist() == VALUES[:-1].tolist()


def test_lanes_shuffle_with_each_other_from_two_branches():
    out, _ = result_of(
        """setp.lt.u32 %p1, %t, 16; @%p1 bra low;
        not.b32 %r6, %r3; shfl.sync.bfly.b32 %r4, %r6, 16, 31, -1; bra on;
        low: shfl.sync.bfly.b32 %r4, %r3, 16, 31, -1; on:"""
    )
    assert out.tolist() == [*~VALUES[16:], *VALUES[:16]]


def test_a_ballot_has_only_the_lanes_named():
    out, _ = result_of(
        """setp.lt.s32 %p1, %r3, 0; setp.lt.u32 %p3, %t, 20; selp.b32 %r6, 0xfffff, 0xfff00000, %p3;
        vote.sync.ballot.b32 %r4, !%p1, %r6;"""
    )
    true = np.flatnonzero(VALUES >= 0)
    assert out.tolist() == [bits_of(true[true < 20])] * 20 + [bits_of(true[true >= 20])] * 12


@pytest.mark.parametrize("true_lanes", [0, 5, 32])
@pytest.mark.parametrize("mode", ["all", "any", "uni"])
def test_a_vote(mode, true_lanes):
    _, flags = result_of(f"setp.lt.u32 %p1, %t, {true_lanes}; vote.sync.{mode}.pred %p2, %p1, -1;")
    expected = {"all": true_lanes == 32, "any": true_lanes > 0, "uni": true_lanes != 5}
    assert set(flags) == {expected[mode]}


def test_lanes_that_have_exited_are_not_waited_for():
    out, _ = result_of(
        """setp.lt.u32 %p1, %t, 7; @%p1 bra on; st.global.u32 [%at0], 0; ret;
        on: vote.sync.ballot.b32 %r4, %p1, -1;"""
    )
    assert out.tolist() == [0x7F] * 7 + [0] * 25


def test_a_match_finds_the_lanes_with_an_equal_value():
    values = VALUES % 3
    out, _ = result_of("match.any.sync.b32 %r4, %r3, -1;", values)
    assert out.tolist() == [bits_of(np.flatnonzero(values == value)) for value in values]
    for given, expected in ((values, [0, 0]), (values * 0, [-1, 1])):
        results = result_of("match.all.sync.b32 %r4|%p2, %r3, -1;", given)
        assert [set(each) for each in results] == [{each} for each in expected]


@pytest.mark.parametrize(
    ("name", "combine"),
    [
        *(("add.s32", operator.add), ("min.s32", min), ("max.s32", max), ("min.u32", min)),
        *(("max.u32", max), ("and.b32", operator.and_), ("or.b32", operator.or_)),
        ("xor.b32", operator.xor),
    ],
)
def test_a_reduction(name, combine):
    values = VALUES & ~0xF0 | 0xF
    out, _ = result_of(f"redux.sync.{name} %r4, %r3, -1;", values)
    numbers = values.view(np.uint32 if "u32" in name else np.int32).tolist()
    assert set(out.view(np.uint32).tolist()) == {functools.reduce(combine, numbers) % 2**32}


def test_one_lane_is_elected():
    out, flags = result_of("elect.sync %r4|%p2, -1;")
    assert set(out) == set(np.flatnonzero(flags))
    assert flags.sum() == 1


def test_the_masks_of_lanes():
    for name, compare in (("lt", np.less), ("le", np.less_equal), ("ge", np.greater_equal)):
        out, _ = result_of(f"mov.u32 %r4, %lanemask_{name};")
        assert out.tolist() == [bits_of(LANES[compare(LANES, lane)]) for lane in LANES]
