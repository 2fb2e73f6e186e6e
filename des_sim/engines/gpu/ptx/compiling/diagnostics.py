"""Turns what nvcc, its preprocessor or NVRTC says into an error at the user's own line."""

import os
import re
from pathlib import Path

from des_sim.engines.gpu.ptx.compiling.unit import Unit
from des_sim.inputs.errors import InputError, Location

_MOST_CHARACTERS = 400
_ERROR = re.compile(
    r"^(?P<file>\S[^\n]*?)(?:\((?P<line>\d+)\)|:(?P<other_line>\d+)(?::\d+)?): "
    r"(?:fatal |catastrophic )?[Ee]rror[^:\n]*: (?P<cause>.*)",
    re.MULTILINE,
)
_INSTANTIATION = re.compile(r"at line (?P<line>\d+)(?: of (?P<file>[^\n]+))?$", re.MULTILINE)
_INCLUSION = re.compile(r"from (?P<file>[^\n]+?):(?P<line>\d+)[:,]$", re.MULTILINE)
_NO_HEADER = re.compile(r"No such file or directory|file not found|(cannot|could not) open source")


def compile_error(output: str, unit: Unit, advice: str) -> InputError:
    """Report the first error. It has no location if no file of the user's is to blame."""
    if not (error := _ERROR.search(output)):
        return InputError(f"the compiler failed: {' '.join(output.split())[:_MOST_CHARACTERS]}")
    following = _ERROR.search(output, error.end())
    notes = output[error.end() : following.start() if following else None]
    places = [
        (error["file"], error["line"] or error["other_line"]),
        *((each["file"] or error["file"], each["line"]) for each in _INSTANTIATION.finditer(notes)),
        *(each.group("file", "line") for each in _INCLUSION.finditer(output, 0, error.start())),
    ]
    folders = unit.path.parent, *unit.include
    theirs = (
        Location(shown(Path(file)), int(line))
        for file, line in places
        if any(Path(file).is_relative_to(folder) for folder in folders)
    )
    cause, location = error["cause"].strip()[:_MOST_CHARACTERS], next(theirs, None)
    if _NO_HEADER.search(cause):
        advice = advice or "If it is your own, name its folder in `include`"
    is_elsewhere = not location and Path(error["file"]).is_absolute()
    context = f"at {':'.join(places[0])}" if is_elsewhere else ""
    return InputError(cause, fix=advice, location=location, context=context)


def shown(file: Path) -> str:
    """Return an absolute path from the working folder, if it lies within that."""
    plain = Path(os.path.normpath(file))
    return str(plain.relative_to(Path.cwd()) if plain.is_relative_to(Path.cwd()) else plain)
