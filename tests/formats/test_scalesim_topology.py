import csv
import random
from pathlib import Path

import attrs
import pytest

import reference
from des_sim import InputError, load_workload
from des_sim.formats.scalesim.topology import read_topology
from des_sim.formats.workloads import write_workload
from des_sim.inputs import limits
from des_sim.workload.layers import Native, Start
from des_sim.workload.ops import Conv, Gemm
from refusals import refusal

SIZES = "IFMAP Height, IFMAP Width, Filter Height, Filter Width, Channels, Num Filter, Strides"
HEADER = f"Layer name, {SIZES},\n"
FIRST, SECOND = "stem, 12, 11, 4, 3, 5, 6, 2,\n", "next, 9, 8, 3, 2, 6, 7, 1,\n"
CONV = HEADER + FIRST + SECOND
GEMM = "Layer, M, N, K,\nstem, 3, 5, 16,\nnext, 7, 2, 9,\n"
PUBLIC = reference.ROOT / "scalesim/inputs"


def each_line(text, change):
    return "".join(change(line) + "\n" for line in text.splitlines())


def with_cells(text, change, separator=","):
    def line(old):
        return separator.join(change([cell.strip() for cell in old.rstrip(",").split(",")]))

    return each_line(text, line)


SAVED_AS = {
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "utf-16": lambda text: text.encode("utf-16"),
    "tabs": lambda text: text.replace(",", "\t"),
    "semicolons": lambda text: "sep=;\n" + text.replace(",", ";"),
    "spaces": lambda text: text.partition("\n")[2].replace(",", "  "),
    "titles": lambda text: "My net, by me\nBatch,1\n" + text.replace("next", "Part 2,,,\nnext"),
    "empty rows": lambda text: ",,,\n" + text.replace("\n", "\n\n , ,,\n"),
    "no header": lambda text: text.partition("\n")[2],
    "unknown header": lambda text: "a, b, c, d\n" + text.partition("\n")[2],
    "repeated header": lambda text: text.replace("next", text.split("\n")[0] + "\nnext"),
    "no trailing comma": lambda text: text.replace(",\n", "\n").strip(),
    "quoted": lambda text: with_cells(text, lambda cells: [f' "{cell}" ' for cell in cells]),
    "reversed": lambda text: with_cells(text, reversed),
    "margin": lambda text: each_line(text, lambda line: ",," + line),
    "notes": lambda text: with_cells(text, lambda cells: [cells[0], '"a, b\nc"', *cells[1:]]),
    "comments": lambda text: "# a, b, c, d\n" + text.replace(",\n", ",#dw\n"),
    "upper case": lambda text: text.upper().replace("STEM", "stem").replace("NEXT", "next"),
}


@pytest.mark.parametrize("clean", [CONV, GEMM], ids=["conv", "gemm"])
@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_as_people_save_it_is_the_clean_file(write, clean, form):
    saved = load_workload(write("a/net", SAVED_AS[form](clean)))
    assert saved == load_workload(write("b/net", clean))


def test_rows_become_cold_native_layers_that_load_again(write):
    workload = load_workload(write("net.csv", CONV + "x_DP, 6, 6, 3, 3, 4, 2, 1, 2:4, GPU\n"))
    assert [layer.op for layer in workload.layers] == [
        Conv(input=(5, 12, 11), kernel=(4, 3), filters=6, stride=(2, 2)),
        Conv(input=(6, 9, 8), kernel=(3, 2), filters=7),
        Conv(input=(4, 6, 6), kernel=(3, 3), filters=8, groups=4, sparsity=(2, 4)),
    ]
    assert [layer.engine for layer in workload.layers] == [None, None, "gpu"]
    assert {(each.dtype, each.start) for each in workload.layers} == {(Native.NATIVE, Start.COLD)}
    assert load_workload(write_workload(workload)) == workload


def test_output_sizes_round_up(write):
    (layer,) = load_workload(write("net.csv", HEADER + "a, 8, 7, 3, 3, 1, 1, 2")).layers
    assert layer.op.output_size == (len(range(0, 7, 2)), len(range(0, 5, 2)))


def test_batch_and_a_ratio_that_a_spreadsheet_took_for_a_time(write):
    text = "Layer,M,N,K,Batch Size,Sparsity\n1,3,5,16,8,02:04:00\n"
    (layer,) = load_workload(write("net.csv", text)).layers
    assert (layer.name, layer.op) == ("1", Gemm(m=3, n=5, k=16, batch=8, sparsity=(2, 4)))


def test_a_header_that_names_the_width_twice_is_read_by_position(write):
    twice = CONV.replace("IFMAP Height", "IFMAP Width")
    assert read_topology(Path(write("a", twice))) == read_topology(Path(write("b", CONV)))


def test_a_choice_of_kind_must_fit_the_rows(write):
    assert "Use -i gemm" in refusal(read_topology, Path(write("a", GEMM)), False)
    assert "Leave out -i gemm" in refusal(read_topology, Path(write("b", CONV)), True)
    stale = Path(write("c", HEADER + GEMM.partition("\n")[2]))
    assert read_topology(stale, True) == read_topology(Path("a"))


def test_what_is_passed_over_is_named(write):
    text = f"Layer, {SIZES}, Padding\nlost,\n{FIRST.strip()} 1\n{SECOND.strip()} , 4\n"
    text += FIRST.replace("stem", "Total") + "#" + FIRST
    assert load_workload(write("n", text)).warnings == (
        "n:2: skipped as a title, since it has no sizes",
        "n:3: the column 'Padding' has no effect",
        "n:4: a cell in a column without a title has no effect",
        "n:5,6: is a layer, as in SCALE-Sim. Delete the row if it is a comment or a total",
    )


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("a, 1, B, 1, 1, H, H, 1,", "IFMAP Width: expected a whole number, found 'B'. If this is"),
        ("a, H, W, R, S, C, K, U,", "IFMAP Height: expected a whole number, found 'H'"),
        ("a, 1, 1, 1, ,1 2, 2, 1,", "Filter Width: is missing"),
        ("a, 8, 8, 3,", "Filter Width: is missing"),
        ("a;8;8;3;3;1;1;1", "IFMAP Height: is missing"),
        ("a, 8, 8, 3, 3, 0, 1, 1", "Channels: 0 is out of range"),
        ("a, 8, 8, 3, 3, 1.5, 1, 1", "Channels: expected a whole number"),
        ("a, 8, 8, 3, 3, 1,024, 1, 1", "a thousands separator"),
        ("a, 8, 8, 9, 3, 1, 1, 1", "Filter Height: the 9x3 filter is larger"),
        ("a, 8, 8, 3, 3, 1, 1, 1, 5:4", "Sparsity: cannot keep 5"),
        ("a, 8, 8, 3, 3, 1, 1, 1, b, 8, 8, 3, 3, 1, 1, 1", "holds a second layer"),
        ('"a, 8, 8, 3, 3, 1, 1, 1', "cannot be cut into cells"),
        ('"a, 8, 8, 3, 3, 1, 1, 1\nb", 8, 8, 3, 3, 1, 1, 1', "a quoted cell runs on"),
        ("a" + ",1" * 300, "has more than the limit of 256 columns"),
    ],
)
def test_a_bad_row_is_refused_with_its_line(write, row, message):
    text = f"{HEADER}{FIRST}{row}\n{SECOND}"
    assert f"n:3: {message}" in refusal(load_workload, write("n", text))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER, "n:1: lists no layer"),
        (f"Layer, {SIZES},, Target\n{FIRST.strip()} TPU", "n:2: Target: unknown value 'TPU'"),
        ("Layer,M,N,K,Sparsity\na,1,2,3,half", "n:2: Sparsity: expected n:m"),
        ("Layer,M,N,K,Batch\na,1,2,3,#REF!", "n:2: Batch Size: expected a whole number"),
        ("Layer,M,N,K,M\na,1,2,3,4", "n:1: M: columns 2 and 5 both hold it"),
        (CONV.replace("Strides", "Batch"), "n:1: Strides: the header has no such column"),
        ("Layer,M,N,K\n" + FIRST, "n:2: has the sizes of a convolution"),
        (HEADER + FIRST * (limits.MAX_ENTRIES + 1), "n:20002: has more than the limit of 20,000"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_table_is_refused(write, text, message):
    assert message in refusal(load_workload, write("n", text))


@pytest.mark.parametrize("clean", [CONV, GEMM], ids=["conv", "gemm"])
def test_a_damaged_file_keeps_its_other_row_or_is_refused_with_its_place(write, clean):
    rng = random.Random(1)
    kept = read_topology(Path(write("clean", clean)))[-1]
    pieces = [*',;\t\n "#:0-.xM', "", "9" * 30, "2:4", "GPU", "\0", "\xff"]
    start, end = clean.index("stem"), clean.index("next") - 1
    outcomes = set()
    for _ in range(400):
        at = rng.randrange(start, end)
        text = clean[:at] + rng.choice(pieces) + clean[min(at + rng.randrange(4), end) :]
        try:
            found = read_topology(Path(write("mutant", text)))[-1]
        except InputError as error:
            found = (error.location.source, bool(error.fix))
        assert found in (kept, ("mutant", True))
        outcomes.add(found)
    assert len(outcomes) == 2


@pytest.mark.skipif(not PUBLIC.is_dir(), reason=reference.ABSENT)
def test_public_topologies_have_the_numbers_that_scale_sim_reads():
    with (PUBLIC / "AUDIT.csv").open() as file:
        audits = [row for row in csv.DictReader(file) if row["kind"] in ("conv", "gemm")]
    refused = {}
    for audit in audits:
        path = PUBLIC / audit["file"]
        try:
            layers = load_workload(path).layers
        except InputError as error:
            refused[path.name] = error.location.line
            continue
        assert len(layers) >= int(audit["well_formed_rows"])
        if audit["scalesim_3_0_0_load"] != "ok":
            continue
        assert sum(layer.op.macs for layer in layers) == int(audit["macs"])
        lines = path.read_text(errors="replace").splitlines()
        for row in read_topology(path, audit["kind"] == "gemm"):
            sizes = (*attrs.astuple(row)[1:7], row.stride[0])
            sizes = (row.height, row.filters, row.width) if row.is_gemm else sizes
            assert sizes == tuple(
                map(int, lines[row.location.line - 1].split(",")[1:][: len(sizes)])
            )
    templates = {"LSTM.csv": 2, "LSTM_template.csv": 2}
    assert refused == templates | {"MLPERF.csv": 219, "Sentimental_seqLSTM.csv": 29}


def test_a_gemm_with_a_size_cut_in_two_is_refused(write):
    text = "Layer,M,N,K,\nproj,1024,768,768,\nqkv,1024,2,304,768,\n"
    message = refusal(load_workload, write("n", text))
    assert "n:3: has more numbers than the header" in message
    assert "as in 2,304" in message


def test_a_number_after_every_gemm_is_an_extra_column(write):
    layers = load_workload(write("n", "Layer,M,N,K\na,8,128,256,1\nb,4,512,64,2\n")).layers
    assert [(each.op.m, each.op.n, each.op.k) for each in layers] == [(8, 128, 256), (4, 512, 64)]
