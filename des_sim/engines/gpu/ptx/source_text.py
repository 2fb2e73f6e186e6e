"""The text of the lines that a kernel's line info names."""

import functools
from pathlib import Path

from des_sim.inputs.errors import InputError
from des_sim.inputs.text import read_text
from des_sim.results.code_profile import Line

_LONGEST_CHARACTERS = 200
# PTX can name any file, and its lines end up in results that people pass on.
_SUFFIXES = ".cu", ".cuh", ".h", ".hpp", ".hxx", ".inl", ".c", ".cc", ".cpp", ".py", ".jl", ".rs"


def text_of(line: Line, ptx_file: str) -> str:
    """It is empty if the source is not found."""
    file = file_of(line, ptx_file)
    lines = _lines(file, file.stat().st_mtime_ns) if file else []
    return lines[line.number - 1].strip()[:_LONGEST_CHARACTERS] if lines else ""


def file_of(line: Line, ptx_file: str) -> Path | None:
    """A source is looked for where the PTX says, and then beside the PTX."""
    folder, named = Path(ptx_file).parent, Path(line.file)
    if named.suffix.lower() not in _SUFFIXES:
        return None
    for file in (folder / named, folder / named.name):
        try:
            lines = _lines(file, file.stat().st_mtime_ns) if file.is_file() else []
        except (OSError, ValueError, InputError):
            continue
        if 0 < line.number <= len(lines):
            return file
    return None


@functools.lru_cache(maxsize=64)
def _lines(file: Path, modified_ns: int) -> list[str]:
    return read_text(file).split("\n")
