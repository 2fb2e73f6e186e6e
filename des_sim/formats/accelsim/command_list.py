"""`kernelslist.g`: a program's copies and launches, one to a line."""

import os.path
import re
from collections.abc import Iterator
from pathlib import Path

from des_sim.inputs.errors import InputError, Location, quoted
from des_sim.inputs.line_chunks import LineChunks, first_lines
from des_sim.inputs.paths import path_from
from des_sim.workload.traces import HostCopy, KernelFile

MAX_LIST_LINES = 1_000_000

_KERNEL_HEADER = re.compile(
    r"^[ \t]*+-(kernel name|kernel id|grid dim) *=", re.MULTILINE | re.IGNORECASE
)
_PACKED = r"(\.xz|\.gz|\.bz2)"
_KERNEL_FILE = re.compile(rf"kernel.*|[^#].*\.traceg?{_PACKED}?", re.IGNORECASE)
_AROUND_A_LINE = ' \t",;'  # A spreadsheet's quotes and empty cells.
_COMMA = r'[ "]*+[,;\t][\s"]*+'
_COPY = re.compile(
    rf"MemcpyHtoD{_COMMA}(?:0x)?([0-9a-f]{{1,16}}){_COMMA}([0-9]{{1,15}})({_COMMA}.*)?", re.I
)


def is_kernel_file(path: Path) -> bool:
    return bool(_KERNEL_HEADER.search(first_lines(path, 2**16)))


def read_commands(path: Path) -> Iterator[HostCopy | KernelFile]:
    """Lines of other kinds are skipped, as Accel-Sim skips them."""
    if is_kernel_file(path):
        yield KernelFile(path, Location(str(path)))
        return
    for location, line in _lines(path):
        text = line.strip(_AROUND_A_LINE)
        if text.lower().startswith("memcpyhtod"):
            yield _copy(text, location)
        elif _KERNEL_FILE.fullmatch(text):
            yield KernelFile(_as_stored(path.parent, text), location)


def description_of(path: Path) -> str:
    """Return the comment that a list begins with, if it does."""
    first = first_lines(path, 1000).partition("\n")[0]
    return first[1:].strip() if first.startswith("#") else ""


def _lines(path: Path) -> Iterator[tuple[Location, str]]:
    line = 0
    with LineChunks(path) as chunks:
        while data := chunks.read(line + 1):
            for text in data.split(b"\n")[:-1]:
                line += 1
                if line > MAX_LIST_LINES:
                    raise InputError(
                        f"the list is longer than the limit of {MAX_LIST_LINES:,} lines",
                        fix="Split it",
                        location=Location(str(path), line),
                    )
                yield Location(str(path), line), text.decode(errors="replace").strip()


def _copy(text: str, location: Location) -> HostCopy:
    if match := _COPY.fullmatch(text):
        return HostCopy(int(match[1], 16), int(match[2]))
    cause = f"expected MemcpyHtoD,ADDRESS,BYTES, found {quoted(text)}"
    raise InputError(
        cause, fix="The address is hexadecimal, and the size decimal", location=location
    )


def _as_stored(folder: Path, name: str) -> Path:
    """People compress and unpack the kernels without editing the list."""
    plain = re.sub(rf"{_PACKED}$", "", name)
    names = (name, plain, f"{plain}.xz", f"{plain}.gz", f"{plain}.bz2")
    paths = (path_from(folder, each) for each in names)
    return next(filter(os.path.isfile, paths), folder / name)
