import bz2
import gzip
import lzma
from pathlib import Path

import pytest

from des_sim.inputs import byte_stream, limits
from des_sim.inputs.line_chunks import LineChunks, first_lines
from refusals import refusal

TEXT = "first\n\nthird \N{MICRO SIGN}\nlast\n"
PACKERS = [bytes, gzip.compress, lzma.compress, bz2.compress]


def chunks_of(name):
    chunks, line = [], 1
    with LineChunks(Path(name)) as file:
        while chunk := file.read(line):
            chunks.append(chunk)
            line += chunk.count(b"\n")
        assert file.read(line) == b""
    return chunks


@pytest.mark.parametrize("chunk_bytes", [1, 5, 2**18])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", "\r\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_any_encoding_and_line_end_split_anywhere(
    write, monkeypatch, chunk_bytes, line_end, encoding
):
    monkeypatch.setattr(byte_stream, "_CHUNK_BYTES", chunk_bytes)
    for pack in PACKERS:
        chunks = chunks_of(write("f", pack(TEXT.replace("\n", line_end).encode(encoding))))
        assert b"".join(chunks) == TEXT.encode()
        assert all(chunk.endswith(b"\n") for chunk in chunks)


@pytest.mark.parametrize(
    ("content", "lines"), [(b"", b""), (b"a", b"a\n"), (b"a\r\n\x1a", b"a\n"), (b"a\x1a", b"a\n")]
)
def test_ends_of_files(write, content, lines):
    assert b"".join(chunks_of(write("f", content))) == lines


@pytest.mark.parametrize("pack", PACKERS[1:])
def test_compressed_data_that_is_cut_short_is_placed_after_the_last_whole_line(write, pack):
    whole = pack(b"line\n" * 100)
    write("f", whole + whole[:12])
    assert refusal(chunks_of, "f").startswith("f:101: the compressed data is cut short")
    assert first_lines(Path("f"), 1000) == "line\n" * 100
    assert "cut short" in refusal(first_lines, Path(write("f", whole[:12])), 1000)


def test_an_endless_line_is_refused_at_its_number(write):
    write("f", b"a\nb\n" + b"x" * 2 * limits.MAX_LINE_BYTES)
    assert refusal(chunks_of, "f").startswith("f:3: a line is longer")


@pytest.mark.parametrize(("magic", "name"), [(b"\x28\xb5\x2f\xfd", "zstd"), (b"PK\3\4", "zip")])
def test_other_compression_is_named(write, magic, name):
    assert f"compressed with {name}" in refusal(chunks_of, write("f", magic + bytes(20)))


def test_the_share_read_rises_to_one(write):
    with LineChunks(Path(write("f", b"line\n" * 200_000))) as file:
        shares = [file.share_read for _ in iter(lambda: file.read(1), b"")]
    assert 0 < shares[0] < shares[1] < shares[-1] == 1
