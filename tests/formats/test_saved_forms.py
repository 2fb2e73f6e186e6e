"""A file as people save it gives what the clean one does, or a message with the cause."""

import gzip
import io
import re
import zipfile

import pytest

import des_sim
from reader_samples import SAMPLES, as_bytes
from refusals import refusal


def each_line(change):
    return lambda text: "".join(f"{change(line)}\n" for line in text.splitlines())


def as_markdown(text):
    header, *rows = (f"| {line.replace(',', ' | ')} |" for line in text.splitlines())
    return "\n".join(["```", header, re.sub("[^|]", "-", header), *rows, "```"])


def zipped(*names):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name in names:
            archive.writestr(name, "content")
    return data.getvalue()


SAVED = {
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "old mac": lambda text: text.replace("\n", "\r"),
    "no last line end": str.rstrip,
    "gzip": lambda text: gzip.compress(text.encode()),
}
PASTED = {
    "no-break spaces": lambda text: text.replace(" ", "\u00a0"),
    "ideographic spaces": lambda text: text.replace(" ", "\u3000"),
    "zero-width spaces": each_line("{}\u200b".format),
    "joined files": each_line("\ufeff{}".format),
    "indented": each_line("    {}".format),
}
TYPED = {"smart quotes": lambda text: re.sub(r'"([^"]*)"', "\u201c\\1\u201d", text)}
EXPORTED = {"each line one cell": each_line(lambda line: '"' + line.replace('"', '""') + '";;')}
TABULATED = {
    "markdown": as_markdown,
    "text formulas": lambda text: re.sub(r"(?<=,)(\d+)(?=[,\n])", r'="\1"', text),
    "decimal commas": lambda text: re.sub(
        r"(?<=;)(\d+)(?=[;\n])", r"\1,00", text.replace(",", ";").replace(".", ",")
    ),
    "thousands commas": lambda text: re.sub(r"(?<=,)(\d)(\d{3})(?=[,\n])", r'"\1,\2"', text),
    "thousands spaces": lambda text: re.sub(r"(?<=,)(\d)(\d{3})\b", "\\1\u202f\\2", text),
}
TABLES = ("convolutions", "gemms", "layout", "measurements", "assignment")


def forms_of(kind):
    forms = SAVED if kind in ("result", "activity") else SAVED | PASTED
    if SAMPLES[kind].name.endswith(".csv"):
        return forms | EXPORTED | (TABULATED if kind in TABLES else {})
    return forms if kind in ("result", "activity") else forms | TYPED


@pytest.mark.parametrize(
    "kind", [k for k, each in SAMPLES.items() if isinstance(each.content, str) and "flag" not in k]
)
def test_every_form_gives_the_clean_files_result(kind, tmp_path):
    sample = SAMPLES[kind]
    clean = sample.read(sample.save(tmp_path))
    for name, form in forms_of(kind).items():
        assert sample.read(sample.save(tmp_path, as_bytes(form(sample.content)))) == clean, name


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (zipped("[Content_Types].xml", "xl/workbook.xml"), "workbook. Save the sheet as CSV"),
        (zipped("model/data.pkl"), "checkpoint of PyTorch"),
        (zipped("x.npy"), "archive of arrays"),
        (b'\x40\0\0\0\0\0\0\0{"__metadata__"', "a model's weights"),
        (b"\n\n<!DOCTYPE html>\n<html>", "a web page"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"{\\rtf1\\ansi layers:}", "rich text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_of_another_kind_is_named(content, named, tmp_path):
    for kind in ("layers", "buffer", "result", "layout", "measurements", "onnx", "loop"):
        assert named in refusal(SAMPLES[kind].read, SAMPLES[kind].save(tmp_path, content))


@pytest.mark.parametrize(
    ("kind", "old", "new", "message"),
    [
        ("layers", "  - name", "  \u2013 name", "Retype the en dash \u2013 as '-'"),
        ("layers", "op: gemm", "op\uff1agemm", "Retype the fullwidth colon"),
        ("layers", "dtype", "My second try\ndtype", ":1: 'My second try' is no key and value"),
        ("layers", "[3, 32, 32]", "[3, 1,024]", ":3: input: '1,024' looks like a number"),
        ("architecture", "64 KiB", "1,024 KiB", "Write numbers without commas"),
        ("launches", "-2.5", "\u22122.5", "Retype the minus sign"),
        ("launches", "x.npy", "X.NPY", "Did you mean 'x.npy'?"),
        ("launches", "x.npy", "~nobody_at_all/x.npy", "there is no file 'x.npy'"),
        ("launches", "saxpy.ptx", "x" * 300, "there is no file"),
        ("loop", "j - 1", "j \u2212 1", "Retype the minus sign"),
        ("accelsim_config", "-gpgpu_n_mem", "\u2013gpgpu_n_mem", "Retype the en dash"),
        ("gemms", ",", "\uff0c", "Retype the fullwidth comma"),
        ("gemms", "1024", "1.02E+03", ":3: M: a spreadsheet may have rounded '1.02E+03'"),
        ("gemms", "1024", "1.024", ":3: M: expected a whole number"),
        ("measurements", "4096", "4.10E+03", ":3: m: a spreadsheet may have rounded"),
        ("kerncraft_machine", "8 GB/s", "1e999 GB/s", "expected bytes per s"),
    ],
    ids=lambda value: ascii(value[:16]),
)
def test_the_cause_is_named(kind, old, new, message, tmp_path):
    sample = SAMPLES[kind]
    path = sample.save(tmp_path, sample.content.replace(old, new).encode())
    assert message in refusal(sample.read, path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (SAMPLES["sweep"].content, "this is a sweep file"),
        (SAMPLES["long_export"].content, "this is an export of Nsight Compute"),
        (f"Layer{',Channel Intraline Factor' * 20}\na{',1' * 20}", "this is a layout file"),
        ("LayerID, Total Cycles, Stall Cycles, Util\n0, 90, 4, 50", "a report of SCALE-Sim"),
        ("a,b\n1,2\n", "is neither YAML with keys nor another tool's file"),
    ],
    ids=lambda value: value[:12],
)
def test_what_is_no_workload_is_named(write, content, message):
    assert message in refusal(des_sim.load_workload, write("file", content))


def test_a_row_of_totals_is_no_layer(write):
    rows = "Layer,M,N,K\na,1,2,3\nb,10,20,30\n"
    summed = des_sim.load_workload(write("net.csv", rows + "Total,11,22,33"))
    assert [layer.name for layer in summed.layers] == ["a", "b"]
    assert "net.csv:4: skipped as a row of totals" in summed.warnings[0]
    assert len(des_sim.load_workload(write("net.csv", rows + "sum,11,22,64")).layers) == 3


@pytest.mark.parametrize("cell", ["2,000", "2.000", "2,304", "112.500"])
def test_a_size_that_reads_two_ways_is_refused(write, cell):
    path = write("net.csv", f"Layer;M;N;K\na;{cell};8;8\nb;8;8;8\n")
    assert "net.csv:2: M: expected a whole number" in refusal(des_sim.load_workload, path)


def test_quotes_within_a_text_stay(write):
    text = "description: The \u201cfast\u201d one\nlayers: [{op: relu, input: 4}]"
    assert des_sim.load_workload(write("a.yaml", text)).description == "The \u201cfast\u201d one"


def test_a_path_may_have_backslashes(write):
    write("chips/base.yaml", "extends: systolic32\ndram: {channels: 4}")
    assert des_sim.load_arch(write("chip.yaml", r"extends: chips\base.yaml")).dram.channels == 4


def test_a_kernel_list_that_a_spreadsheet_has_saved(tmp_path):
    sample = SAMPLES["kernel_list"]
    saved = b'"MemcpyHtoD";"0x00007f4000000000";4096\nkernel-1.traceg;;\n"kernel-2.traceg";;\n'
    assert sample.read(sample.save(tmp_path, saved)) == sample.read(sample.save(tmp_path))
