"""A user's file as bytes, unpacked if it is compressed."""

import bz2
import gzip
import io
import lzma
import os
import re
import zlib
from pathlib import Path
from typing import Self

from des_sim.inputs.errors import InputError, Location
from des_sim.inputs.other_kinds import START_BYTES, refuse_other_kinds

_CHUNK_BYTES = 2**18
_XZ_MAGIC = b"\xfd7zXZ\0"
_GZIP_MAGIC = b"\x1f\x8b"
_BZIP2_MAGIC = re.compile(rb"BZh[1-9]1A")


class ByteStream:
    def __init__(self, path: Path) -> None:
        self.source = str(path)
        try:
            self._file = path.open("rb")
            magic = self._file.peek(len(_XZ_MAGIC))
        except (OSError, ValueError) as error:
            raise unreadable(path, error) from None
        self._size_bytes = os.fstat(self._file.fileno()).st_size
        self._stream: io.BufferedIOBase = self._file
        if magic.startswith(_XZ_MAGIC):
            self._stream = lzma.LZMAFile(self._file)  # noqa: SIM115
        elif magic.startswith(_GZIP_MAGIC):
            self._stream = gzip.GzipFile(fileobj=self._file)
        elif _BZIP2_MAGIC.match(magic):
            self._stream = bz2.BZ2File(self._file)
        try:
            self._start = self._unpacked(START_BYTES, line=1)
            refuse_other_kinds(self._start, self.source)
        except InputError:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._stream.close()
        self._file.close()

    @property
    def compressed(self) -> bool:
        return self._stream is not self._file

    @property
    def share_read(self) -> float:
        """From 0 to 1. A pipe has no size, so it stays at 0 until it is closed."""
        if self._file.closed:
            return 1
        return min(self._file.tell() / self._size_bytes, 1) if self._size_bytes else 0

    def read_bytes(self, line: int | None = None) -> bytes:
        """Return the next bytes, and nothing only at the end. `line` is for placing an error."""
        data, self._start = self._start[:_CHUNK_BYTES], self._start[_CHUNK_BYTES:]
        return data or self._unpacked(_CHUNK_BYTES, line)

    def _unpacked(self, most_bytes: int, line: int | None) -> bytes:
        try:
            return self._stream.read1(most_bytes)
        except (EOFError, OSError, lzma.LZMAError, zlib.error) as error:
            cut_short = isinstance(error, EOFError)
            raise InputError(
                "the compressed data is cut short" if cut_short else f"cannot be read: {error}",
                fix="Copy or download the file again",
                location=Location(self.source, line),
            ) from None


def unreadable(path: Path, error: OSError | ValueError) -> InputError:
    """A ValueError is about a character that no path may hold."""
    reason = error.strerror if isinstance(error, OSError) else error
    cause = "is a folder" if isinstance(error, IsADirectoryError) else f"cannot be read: {reason}"
    return InputError(cause, fix="Name a readable file", location=Location(str(path)))
