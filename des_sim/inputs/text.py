"""Text from the user: read in any encoding an editor may have saved, and shown safely."""

import codecs
import io
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from des_sim.inputs import limits
from des_sim.inputs.byte_stream import ByteStream
from des_sim.inputs.errors import InputError, Location

# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_ENCODING_OF_MARK = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
DOS_END_OF_FILE = "\x1a"


def read_text(path: Path, limit_bytes: int | None = None) -> str:
    """Return a file's text, with `\\n` line ends."""
    location = Location(str(path))
    limit_bytes = limit_bytes or limits.MAX_FILE_BYTES
    data = bytearray()
    with ByteStream(path) as stream:
        # No text has eight zeros in a row, so a large binary file is not read to the limit.
        while len(data) <= limit_bytes and (more := stream.read_bytes()):
            data += more
            if bytes(8) in more:
                break
    if len(data) > limit_bytes:
        raise InputError(
            f"is larger than the limit of {limit_bytes >> 20} MiB",
            fix="Check that it is the right file",
            location=location,
        )
    text = _decode(data)
    if text is None or "\0" in text:
        raise InputError("is not a text file", fix="Save it as plain text", location=location)
    text = text.lstrip("\ufeff").rstrip(DOS_END_OF_FILE)
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def decoded_lines(stream: BinaryIO) -> Iterator[str]:
    """Yield a pipe's lines as they come."""
    start = stream.peek(4) if isinstance(stream, io.BufferedReader) else b""
    for line in io.TextIOWrapper(stream, unicode_encoding(start), errors="replace"):
        yield line.strip("\ufeff\n" + DOS_END_OF_FILE)


def _decode(data: bytearray) -> str | None:
    try:
        return data.decode(unicode_encoding(data))
    except UnicodeDecodeError:
        if b"\0" in data:
            return None
        # The default of Windows editors in western locales.
        return data.removeprefix(codecs.BOM_UTF8).decode("cp1252", errors="replace")


def unicode_encoding(data: bytes | bytearray) -> str:
    for mark, encoding in _ENCODING_OF_MARK.items():
        if data.startswith(mark):
            return encoding
    # UTF-16 without a mark: the file begins with ASCII, so every other byte is zero.
    zeros = [byte == 0 for byte in data[:4]]
    if zeros == [False, True, False, True]:
        return "utf-16-le"
    if zeros == [True, False, True, False]:
        return "utf-16-be"
    return "utf-8"


def printable(text: str) -> str:
    """Return the user's text with escapes for whatever a terminal would act on instead of show."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
