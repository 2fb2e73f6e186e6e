"""Reads a text file of any size, plain or compressed, a few thousand lines at a time."""

import codecs
from pathlib import Path

from des_sim.inputs import limits
from des_sim.inputs.byte_stream import ByteStream
from des_sim.inputs.errors import InputError, Location
from des_sim.inputs.text import DOS_END_OF_FILE, unicode_encoding
from des_sim.inputs.typography import with_plain_spaces

_MARK_BYTES = 4  # Enough to tell the encoding.
_KEEP_BYTES = "surrogateescape"


class LineChunks(ByteStream):
    """Gives whole lines, in UTF-8 with `\\n` line ends, however the file was saved."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._started = False
        self._decoder: codecs.IncrementalDecoder | None = None
        self._rest = b""

    def read(self, next_line: int) -> bytes:
        """Return the next lines, or nothing at the end. `next_line` is for placing an error."""
        while data := self._read_some(next_line):
            data = self._rest + data
            # A final `\r` may be the first half of a line end.
            end = max(data.rfind(b"\n"), data.rstrip(b"\r").rfind(b"\r")) + 1
            self._rest = data[end:]
            if len(self._rest) > limits.MAX_LINE_BYTES:
                raise InputError(
                    f"a line is longer than the limit of {limits.MAX_LINE_BYTES >> 20} MiB",
                    fix="Check that it is the right file",
                    location=Location(self.source, next_line + data.count(b"\n")),
                )
            if end:
                return _plain(data[:end])
        last, self._rest = self._rest.rstrip(DOS_END_OF_FILE.encode() + b"\r"), b""
        return _plain(last + b"\n") if last else b""

    def _read_some(self, next_line: int) -> bytes:
        """Return some text in UTF-8, and nothing only at the end."""
        while data := self.read_bytes(next_line):
            if not self._started:
                self._started = True
                while len(data) < _MARK_BYTES and (more := self.read_bytes(next_line)):
                    data += more
                if (encoding := unicode_encoding(data)) != "utf-8":
                    self._decoder = codecs.getincrementaldecoder(encoding)(errors="replace")
            if self._decoder:
                data = self._decoder.decode(data).encode()
            if data := data.removeprefix(codecs.BOM_UTF8):
                return data
        return self._decoder.decode(b"", final=True).encode() if self._decoder else b""


def _plain(data: bytes) -> bytes:
    if not data.isascii():
        data = with_plain_spaces(data.decode(errors=_KEEP_BYTES)).encode(errors=_KEEP_BYTES)
    if b"\r" not in data:
        return data
    return data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def first_lines(path: Path, size_bytes: int) -> str:
    """Return the start of a file, as much of `size_bytes` as can be read."""
    data = b""
    with LineChunks(path) as chunks:
        try:
            while len(data) < size_bytes and (more := chunks.read(1)):
                data += more
        except InputError:
            # Whoever reads the file will meet the error again, unless there is no telling who.
            if chunks.compressed and not data:
                raise
    return data[:size_bytes].decode(errors="replace")
