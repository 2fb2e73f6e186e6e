"""The text of the lines that a kernel's line info names."""

import functools
import re
from pathlib import Path

from des_sim.engines.gpu.ptx.syntax import Origin
from des_sim.inputs.errors import InputError
from des_sim.inputs.text import read_text
from des_sim.results.code_profile import Line

_LONGEST_CHARACTERS = 200
# PTX can name any file, and its lines end up in results that people pass on.
_SUFFIXES = ".cu", ".cuh", ".h", ".hpp", ".hxx", ".inl", ".c", ".cc", ".cpp", ".py", ".jl", ".rs"
# The headers that come with CUDA, with or without their folder, and Triton's library.
_COMPILERS_OWN = re.compile(
    r"[\\/](cuda[^\\/]*|nvidia)[\\/].*include[\\/](?!cut)|[\\/]triton[\\/]language[\\/]"
    r"|^(sm_\d+_\w+|device_\w*functions|math_functions|cuda_\w+|mma)\.hpp$",
    re.I,
)


def users_lines(origin: Origin) -> list[Line]:
    """Leave out the compiler's own, unless there are no others. The outermost comes first."""
    users = [line for line in origin.source if not _COMPILERS_OWN.search(line.file)]
    return users or list(origin.source)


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
