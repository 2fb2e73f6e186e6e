import json
import lzma
import re
from pathlib import Path

import pytest

import des_sim
from des_sim.cli.main import main
from gpus import small_gpu
from refusals import refusal
from traces.trace_text import EXIT, GLOBAL, Line, grouped, load, random_blocks, raw, simulate, use

BLOCKS = [[[load("R2", GLOBAL), use("R2"), EXIT]] * 2] * 2
GOOD = grouped(BLOCKS, mode=2)


def line_of(text, part):
    return text[: text.index(part)].count("\n") + 1


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "0010 ffffffff",
            "00g0 ffffffff",
            "expected a program counter in hexadecimal, found '00g0'",
        ),
        ("0010 ffffffff", "0010 1ffffffff", "a mask of 32 lanes"),
        ("1 R99", "1 X99", "expected a register, found 'X99'"),
        ("1 R99", "1 R256", "expected a register, found 'R256'"),
        ("1 R99", "99 R99", "a count of registers"),
        ("FADD 1", "FA?D 1", "expected an opcode, found 'FA?D'"),
        ("4 2 0x", "4 3 0x", "address mode"),
        ("4 4 4 0 \n", "\n", "offset to the next active lane's address, found the end of the line"),
        ("EXIT 0 0 0", "EXIT 0 0 0 what", "expected the end of the line, found 'what'"),
        ("block = 1,0,0", "block = 1,x,0", "expected thread block = x,y,z"),
        ("0x7f4000000000", "0x7f40000000007f4000000000", "an address in hexadecimal"),
        ("warp = 1", "warp = 2", "outside the header's block dim"),
        ("warp = 1", "warp = 0 ", "already been given"),
        ("insts = 3", "insts = three", "found 'three'"),
        ("(2,1,1)", "(2,0,1)", "-grid dim: that is 0 blocks"),
        ("(64,1,1)", "(64,64,1)", "-block dim: that is 4,096 threads"),
        ("nregs = 16", "nregs = many", "-nregs: expected a whole number"),
        ("version = 5", "version = 7", "reads versions up to 6"),
        ("shmem = 0", "shmem = 200000", "needs 200,000 bytes of shared memory"),
    ],
)
def test_a_garbled_line_is_named(old, new, message):
    error = refusal(simulate, GOOD.replace(old, new, 1))
    assert f"kernel-1.traceg:{line_of(GOOD, old)}: " in error
    assert message in error


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("insts = 3", "insts = 4", "expected more instructions"),
        ("insts = 3", "insts = 2", "expected the next warp or #END_TB"),
        ("#END_TB", "", "expected the next warp or #END_TB, found '#BEGIN_TB'"),
        ("(2,1,1)", "(1,1,1)", "more blocks than"),
        ("(2,1,1)", "(3,1,1)", "ends with 2 of its 3 blocks"),
        ("-block dim", "-blokc dim", "no -block dim"),
    ],
)
def test_a_broken_structure(old, new, message):
    assert message in refusal(simulate, GOOD.replace(old, new, 1))


@pytest.mark.parametrize(
    ("version", "old", "new"), [(5, " 4 0 \n", " 0\n"), (4, " 4 \n", " 4 4\n")]
)
def test_a_lost_or_extra_offset_is_not_taken_for_an_immediate(version, old, new):
    text = grouped([[[use("R2"), load("R2", GLOBAL), EXIT]]], version=version, mode=2)
    assert "more or fewer fields" in refusal(simulate, text.replace(old, new))


def test_a_repeated_block_runs_with_a_warning():
    assert "not each of the grid's once" in simulate(GOOD.replace("= 1,0,0", "= 0,0,0")).warnings[0]


def test_a_raw_copy_with_one_line_is_kept():
    copy = load("", GLOBAL, 16, "LDGSTS.E.128", 16)
    text = raw([[[copy, copy, EXIT, EXIT._replace(mask=0)]]])
    text = "".join(line for line in text.splitlines(keepends=True) if " 0x0 " not in line)
    assert simulate(text).steps[0].counters["warp_instructions"] == 4


@pytest.mark.parametrize("text", [GOOD, raw(BLOCKS)])
def test_every_truncation_is_refused_with_a_line(text):
    # What follows the last width is optional.
    end = text.rindex("#END_TB") + 7 if "#END_TB" in text else len(text) - len(" 0 \n")
    for length in range(text.index("=") + 1, end, 11):
        assert re.search(r"traceg:\d+: ", refusal(simulate, text[:length]))


def test_a_truncated_xz_file():
    packed = lzma.compress(grouped(random_blocks(0)).encode())
    assert re.search(r"traceg:\d+: .* cut short", refusal(simulate, packed[: len(packed) // 2]))


@pytest.mark.parametrize("broken", [GOOD[: len(GOOD) // 2], GOOD[:40], ""])
def test_the_kernels_before_a_broken_one_are_written(write, capsys, broken):
    write("kernel-1.traceg", GOOD)
    write("kernel-2.traceg", broken)
    write("kernelslist.g", "kernel-1.traceg\nkernel-2.traceg\nkernel-1.traceg\n")
    assert main(["run", "qv100", ".", "--json", "--out", "out", "--kernel-name", "kern"]) == 2
    out, err = capsys.readouterr()
    assert re.match(r"error: kernel-2.traceg:\d+: ", err)
    assert Path("out/result.json").read_text() == out
    result = json.loads(out)
    assert (result["complete"], len(result["steps"])) == (False, 1)
    with pytest.raises(des_sim.IncompleteRun) as caught:
        des_sim.simulate(des_sim.load_arch("qv100"), des_sim.load_workload("."))
    assert caught.value.result.to_dict()["steps"] == result["steps"]


def test_unknown_opcodes_run_with_one_warning_that_counts_them():
    lines = [Line("FROB.A", "R2 = R2"), Line("FROB.B"), load("R4", GLOBAL, opcode="ZAP"), EXIT]
    result = simulate(*[grouped([[lines] * 3])] * 2)
    assert [step.counters["integer_instructions"] for step in result.steps] == [9, 9]
    assert result.warnings == (
        "18 instruction(s) with an unknown opcode (FROB x 12, ZAP x 6) ran as integer arithmetic",
    )


@pytest.mark.parametrize(("sm", "warnings"), [(61, 0), (70, 0), (86, 1)])
def test_a_newer_trace_runs_with_a_warning(sm, warnings):
    text = grouped([[[Line("ULDC.64"), Line("HMMA.16816.F32", "R4 = R8 R12 R4"), EXIT]]], sm=sm)
    assert len(simulate(text, text).warnings) == warnings


@pytest.mark.parametrize(
    ("opcode", "changes", "message"),
    [
        ("HMMA.1688.F32", {"tensor_cores_per_sm": 0}, "needs tensor cores, and the GPU has none"),
        ("IMMA.8816.S8.S8", {}, "raise tensor_core.rates.int8"),
        ("HGMMA.64x8x16.F32", {}, "warpgroup tensor cores, and the GPU is sm_70"),
        ("UTMALDG.2D", {}, "bulk copy"),
    ],
)
def test_a_missing_unit_is_refused(opcode, changes, message):
    text = grouped([[[Line(opcode, "R4 = R8"), EXIT]]], sm=90, version=6)
    error = refusal(simulate, text, arch=small_gpu(**changes))
    assert f"traceg:{line_of(text, opcode)}: {opcode} " in error
    assert message in error
