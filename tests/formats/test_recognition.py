"""A file's format is told by its content, and by nothing that a user may write freely."""

import pytest

from des_sim import InputError, load_arch, load_workload
from des_sim.formats.foreign import foreign_reader


@pytest.mark.parametrize(
    "line", ["Memory hierarchy: L1, L2", "-gpgpu_n_clusters 40", "[timing]", "ArrayHeight: 32"]
)
def test_a_description_may_quote_another_tools_file(tmp_path, line):
    path = tmp_path / "mine.yaml"
    path.write_text(f"description: |\n  From the paper:\n\n  {line}\nextends: qv100\n")
    assert line in load_arch(path).description


@pytest.mark.parametrize("ir_version", range(3, 20))
def test_onnx_of_any_version_needs_no_suffix(tmp_path, ir_version):
    path = tmp_path / "model"
    path.write_bytes(bytes([0x08, ir_version]) + b"\x12\x07pytorch:\xff\x01")
    assert "onnx" in foreign_reader(path)


def test_a_text_given_for_a_path_is_not_echoed_in_full():
    with pytest.raises(InputError, match="no such file") as refused:
        load_workload("x" * 5000)
    assert len(str(refused.value.location)) < 100


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("\u201cTiny\u201d, as printed", "\u201cTiny\u201d, as printed"),
        ('"a\n  b: \u201cc\u201d,\n  d"', "a b: \u201cc\u201d, d"),
    ],
)
def test_curly_quotes_within_a_text_stay(tmp_path, written, meant):
    path = tmp_path / "net.yaml"
    path.write_text(f"description: {written}\nlayers: [{{op: relu, input: 4}}]\n", "utf-8")
    assert load_workload(path).description == meant
