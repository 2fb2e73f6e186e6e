"""Kernels and machine files as people write them, and the command."""

import csv
import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import des_sim
from cpus import MACHINE_FILE, cpu_arch, nest_of
from des_sim.cli.main import main
from des_sim.formats.loops.constants import read_values
from refusals import refusal

PLAIN = """\
double a[M][N];
double b[M][N];
for (int j = 1; j < M - 1; j++) {
  for (int i = 1; i < N - 1; i++) {
    b[j][i] = 0.5 * (a[j-1][i] + a[j][i+1]);
  }
}
"""
SIZES = {"M": 50, "N": 3000}


@pytest.mark.parametrize(
    "changes",
    [
        {"j < M - 1": "j <= M - 2", "i < N - 1": "N - 1 > i"},
        {"i < N - 1": "i + 1 != N", "i++": "i = i + 1", "j++": "++j"},
        {
            "double a": "/* two\nlines */ #pragma once\n#include <math.h>\nstatic double a",
            "\n": "\r\n",
        },
        {
            "double a": "#define REAL double // a type\n#define HALF \\\n 0.5\nREAL a",
            "0.5 *": "HALF *",
        },
        {"double a": "#define N 7\n#define ONE 1\ndouble a", "i++": "i += ONE"},
        {"double a": "const int N = 7, LAST = N - 1;\ndouble a", "i < N - 1": "i < LAST"},
        {"for (int j": "int i; size_t j;\nfor (j", "int i =": "i ="},
        {"  for": "#pragma omp simd\n  for", "}\n}": "}\n}\nswap(a, b);"},
        {"    b[j][i]": "const int up = j - 1; double t = a[up][i]; b[j][i]", "a[j-1][i]": "t"},
        {"double a": "typedef double real;\ntypedef real cell;\ncell a"},
        {"double a": "#ifndef N\n#define N (1 << 10) // a default\n#endif\ndouble a"},
        {"    b[j][i]": "size_t k = j, up; up = k; up -= 1; b[k][i]", "a[j-1]": "a[up]"},
        {"for (int j": "long k;\nfor (int j", "    b[j][i]": "k = i + 1; b[j][i]", "i+1": "k"},
        {"    b[j][i]": "int t = a[j-1][i]; b[j][i]", "(a[j-1][i]": "(t"},
        {"double a": "\ufeffdouble\u00a0a", "[M][N]": "[M][2 * N / 2]"},
        {
            "double a[M][N]": "#define AT(y, x) a[(y) * N + (x)]\ndouble a[M * N]",
            "a[j-1][i] + a[j][i+1]": "AT(j - 1, i) + AT(j, (i + 1))",
        },
    ],
)
def test_other_spellings_give_the_same_answer(point, changes):
    source = PLAIN
    for old, new in changes.items():
        assert old in source
        source = source.replace(old, new)
    found, plain = (point(each, SIZES, predictor="LC") for each in (source, PLAIN))
    assert found | {"constants": None} == plain | {"constants": None}


def test_the_source_s_own_values_need_no_flag(point):
    assert (
        point("#define N 3000\nconst int M = 50;\n" + PLAIN, predictor="LC")["constants"] == SIZES
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.5 *", "sqrt(2) *", "kernel.c:5: 'sqrt(2)' is not supported"),
        ("    b[j]", "    if (i) b[j]", "kernel.c:5: 'if (i) b[j][i]"),
        ("a[j][i+1]", "a[j][b[j][i]]", "kernel.c:5: 'b[j][i]' cannot be a size or a subscript"),
        ("a[j][i+1]", "a[j][i*j]", "kernel.c:5: 'a[j][i * j]' multiplies indices"),
        ("a[j][i+1]", "a[j][i/2]", "kernel.c:5: 'i / 2' is not supported"),
        ("a[j][i+1]", "a[j]", "kernel.c:5: a needs 2 subscript(s)"),
        ("a[j][i+1]", "c[j][i]", "kernel.c:5: 'c' is not declared"),
        ("a[j][i+1]", "", "kernel.c:5: not valid C"),
        ("b[j][i] =", "int k = k + 1; b[j][k] =", "kernel.c:5: 'k' cannot be a size or a"),
        ("b[j][i] =", "struct s q; b[j][i] =", "kernel.c:5: 'struct s q' is not supported"),
        ("b[j][i] =", "i =", "kernel.c:5: 'i' cannot be assigned to"),
        ("i < N - 1", "i < j", "kernel.c:4: the bounds of i depend on an index"),
        ("i++", "i *= 2", "kernel.c:4: i must change by a fixed number"),
        ("i++", "i--", "kernel.c:4: with a step of -1, this loop may never end"),
        ("i < N - 1", "i < K", "kernel.c:4: the constant K has no value. Set it with -D K"),
        ("i < N - 1", "i < 0", "kernel.c:4: with M = 50, N = 3000, the loop over i never runs"),
        (
            "  for (int i",
            "  b[j][0] = 0; for (int i",
            "kernel.c:4: this loop has statements beside",
        ),
        ("double b[M][N]", "double *b", "kernel.c:2: 'double *b' is not supported"),
        ("double b", "float b", "kernel.c:2: all arrays must have elements of one size"),
        ("double b", "#ifdef X\ndouble b", "kernel.c:2: '#ifdef X' is not supported"),
        ("double b", "#define b b b\ndouble b", "kernel.c:3: b expands without end"),
        ("double b", "/* double b", "kernel.c:2: a comment is never closed"),
        ("for (int j", "void f(int n) {\nfor (int j", "kernel.c:3: a kernel is no function"),
        ("a[M][N]", "a[M][N*N*N*N*N*N]", "over 2^60 bytes"),
        ("a[M][N]", "a[M][1e99]", "'1e99' needs over 64 bits"),
        ("0.5", "(" * 2000 + "1" + ")" * 2000, "nested too deeply"),
        (PLAIN, "", "kernel.c:1: there is no loop"),
    ],
    ids=lambda value: value[:20],
)
def test_what_is_outside_the_dialect_is_named(point, old, new, message):
    assert message in refusal(point, PLAIN.replace(old, new, 1), SIZES, predictor="LC")


def test_a_step_far_beyond_the_arrays_is_refused():
    assert "over 2^60 bytes" in refusal(nest_of, PLAIN.replace("j++", "j += 1e18"), **SIZES)


@settings(max_examples=300)
@given(st.data())
def test_a_mutated_kernel_is_read_or_refused(data):
    start = data.draw(st.integers(0, len(PLAIN)))
    words = [*"{}[]();,=*/-<#\"'\\.09ijN\n", "int ", "for ", "struct s", "/0", "enum e{x};", "1.5"]
    text = PLAIN[:start] + data.draw(st.sampled_from(["", *words]))
    text += PLAIN[start + data.draw(st.integers(0, 8)) :]
    try:
        kernel = nest_of(text, **dict.fromkeys(("j", "i", "a", "b"), 3), **SIZES).kernel
    except des_sim.InputError as error:
        location = error.location
        assert location.source == "kernel.c"
    except KeyError:  # A new constant, which a user would be asked for.
        pass
    else:
        assert kernel.references


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("1e6", [10**6]),
        ("2.5E3", [2500]),
        ("3-6", [3, 4, 5, 6]),
        ("10-20:4", [10, 13, 17, 20]),
        ("10-1e4:4log", [10, 100, 1000, 10_000]),
        ("16-128:4log2", [16, 32, 64, 128]),
        ("5,7-8", [5, 7, 8]),
    ],
)
def test_ranges(text, values):
    assert read_values("N", text) == values


@pytest.mark.parametrize("text", ["1.5", "1.000", "1,000", "-3", "1-1e9", "0-9:3log", "1-5:0", "N"])
def test_what_is_no_range_is_refused(text):
    assert refusal(read_values, "N", text).startswith("-D: N: ")


def test_ranges_combine_as_a_product_and_a_dot_sets_every_constant():
    def sizes(constants):
        points = des_sim.analyze(cpu_arch(), "jacobi2d", constants, predictor="LC").points
        return [(each["constants"]["M"], each["constants"]["N"]) for each in points]

    assert sizes({"M": [5, 6], "N": "8-9"}) == [(5, 8), (5, 9), (6, 8), (6, 9)]
    assert sizes({".": "2-4"}) == [(3, 3), (4, 4)]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("clock: 2 GHz", "", "cpu.yml:1: clock: is missing"),
        ("ways: 3", "ways: many", "cpu.yml:17: memory hierarchy[1].cache per group.ways"),
        ("RR", "PLRU", "cpu.yml:17: "),
        ("32 B/cy", "32", "cpu.yml:19: memory hierarchy[1].upstream throughput[0]: expected bytes"),
        ("load_from: L2", "load_from: L4", "cpu.yml:13: "),
        ("level: MEM", "level: Mem", "cpu.yml:33: benchmarks.measurements.MEM: is none of the"),
        ("16 GB/s", "fast", "cpu.yml:35: "),
        ("    MEM:", "    L2:", "cpu.yml:21: memory hierarchy[2].upstream throughput[0]: the file"),
    ],
)
def test_a_broken_machine_file_is_named(write, old, new, message):
    assert message in refusal(des_sim.load_arch, write("cpu.yml", MACHINE_FILE.replace(old, new)))


def test_show_writes_a_machine_file_as_our_own(write, capsys):
    assert main(["show", write("cpu.yml", MACHINE_FILE)]) == 0
    shown = des_sim.load_arch(write("ours.yaml", capsys.readouterr().out))
    assert shown.engines == des_sim.load_arch("cpu.yml").engines


def test_a_range_saves_both_predictors(write, capsys):
    command = [
        "analyze",
        "-m",
        write("cpu.yml", MACHINE_FILE),
        write("k.c", PLAIN),
        "-D",
        "M",
        "50",
    ]
    assert main([*command, "-D", "N", "100-1e4:3log", "-p", "ecm", "--json", "--out", "out"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed == json.loads(Path("out/analysis.json").read_text())
    rows = list(csv.DictReader(Path("out/analysis.csv").read_text().splitlines()))
    assert [(row["N"], row["predictor"]) for row in rows[:3]] == [
        ("100", "SIM"),
        ("100", "LC"),
        ("1000", "SIM"),
    ]
    assert float(rows[4]["T_L1L2"]) == printed["points"][2]["ecm"]["T_L1L2"]


@pytest.mark.parametrize(
    ("unit", "text"),
    [
        ("cy/CL", "8.00 cy/CL"),
        ("cy/It", "1.000 cy/It"),
        ("It/s", "2,000.0 MIt/s"),
        ("FLOP/s", "4.00 G"),
    ],
)
def test_units(write, capsys, unit, text):
    command = [
        "analyze",
        "-m",
        write("cpu.yml", MACHINE_FILE),
        write("k.c", PLAIN),
        "-D",
        ".",
        "999",
    ]
    assert main([*command, "-P", "LC", "-p", "ECMData", "-u", unit, "-D", "N", "9999"]) == 0
    # Two rows of a and one of b come in, and one goes out.
    assert text in next(line for line in capsys.readouterr().out.splitlines() if "T_L1L2" in line)


def test_a_chip_without_a_cpu_or_so_many_cores_is_refused():
    assert "has no cpu engine" in refusal(des_sim.analyze, "qv100", "jacobi2d", SIZES)
    assert "1 to 8" in refusal(des_sim.analyze, cpu_arch(), "jacobi2d", SIZES, cores=9)


@pytest.mark.parametrize(("text", "value"), [("010", 8), ("0x20u", 32), ("(2 * (1 << 4))", 32)])
def test_a_macro_that_is_a_whole_number_is_a_default(point, text, value):
    source = f"#define N {text}\n{PLAIN}"
    assert point(source, {"M": 50}, predictor="LC")["constants"]["N"] == value
    assert point(source, SIZES, predictor="LC")["constants"] == SIZES


def test_a_subscript_carried_between_iterations_is_refused(point):
    source = "double a[N]; int k = N - 1; for (int i = 0; i < N; i++) { a[k] = a[i]; k -= 1; }"
    assert "'k' cannot be a size or a subscript" in refusal(point, source, {"N": 9})


def test_blocking_a_stencil_keeps_its_rows_in_the_cache(point):
    blocked = PLAIN.replace("for (int j", "for (int ii = 1; ii < N - 1; ii += 512)\nfor (int j")
    blocked = blocked.replace("i = 1; i < N - 1", "i = ii; i < ii + 512")
    sizes = {"M": 200, "N": 10 * 512 + 2}
    misses = [point(each, sizes)["levels"]["L1"]["misses"] for each in (PLAIN, blocked)]
    assert misses == pytest.approx([3, 2], rel=0.03)


def test_a_loop_over_time_changes_no_traffic(point):
    repeated = PLAIN.replace("for (int j", "for (int t = 0; t < 100000; t++)\nfor (int j")
    found = point(repeated, SIZES)
    assert found["steady"]
    assert found["levels"] == point(PLAIN, SIZES)["levels"]


@pytest.mark.parametrize("key", ["upstream throughput", "non-overlap upstream throughput"])
@pytest.mark.parametrize(("duplex", "lines"), [("half", 3), ("full", 2)])
@pytest.mark.parametrize("is_measured", [True, False])
def test_the_memory_s_own_link_counts(write, point, key, duplex, lines, is_measured):
    text = MACHINE_FILE if is_measured else MACHINE_FILE.partition("benchmarks")[0]
    text = text.replace("full socket memory bandwidth, half", f"4 B/cy, {duplex}")
    machine = write("cpu.yml", text.replace("upstream throughput", key))
    assert point(PLAIN, SIZES, machine, predictor="LC")["ecm"]["T_L2MEM"] == lines * 64 / 4


def test_kerncraft_s_other_flags(write, capsys):
    command = ["analyze", "-m", write("cpu.yml", MACHINE_FILE), "jacobi2d", "-D.", "99", "-PLC"]
    assert main(command) == 0
    plain = capsys.readouterr().out
    assert main([*command, "-vvv", "--ignore-warnings", "-i", "OSACA", "--compiler=icc"]) == 0
    printed = capsys.readouterr()
    assert (printed.out, "have no effect" in printed.err) == (plain, True)
    assert main([*command, "-p", "RooflineASM"]) == 2
    assert "needs compiled code" in capsys.readouterr().err
