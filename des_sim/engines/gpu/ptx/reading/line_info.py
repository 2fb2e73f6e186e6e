"""The lines of the source that PTX was compiled from: .file and .loc."""

import re

from des_sim.engines.gpu.ptx.reading.scanner import STRING, Scanner
from des_sim.results.code_profile import Line

_NUMBER = r"\s+(\d{1,10})"
_FILE = re.compile(rf"\.file{_NUMBER}\s*({STRING})(?:[ \t]*({STRING}))?(?:\s*,\s*\w+)*", re.A)
_LOC = re.compile(
    rf"""\.loc{_NUMBER * 3}
        (?:\s*,\s*function_name\s+[\w$.%]+(?:\s*\+\s*\w+)?)?
        (?:\s*,\s*inlined_at{_NUMBER * 3})?""",
    re.VERBOSE | re.A,
)
_ESCAPE = re.compile(rb"\\([0-3][0-7]{2}|.)")
_MAX_INLINING_DEPTH = 256


class LineInfo:
    def __init__(self, scanner: Scanner) -> None:
        self._scanner = scanner
        # Compilers name the files last.
        self._files = {int(found[1]): _path(found) for found in _FILE.finditer(scanner.text)}
        self._lines_at: dict[tuple[str, ...], tuple[Line, ...]] = {}
        self.source: tuple[Line, ...] = ()

    def start_function(self) -> None:
        self._lines_at.clear()
        self.source = ()

    def skip_file(self) -> None:
        if not self._scanner.match(_FILE):
            raise self._scanner.error(".file needs a number and a name in quotes")

    def read_loc(self) -> None:
        found = self._scanner.match(_LOC)
        if found is None:
            raise self._scanner.error(".loc needs the numbers of a file, a line and a column")
        place, call = found.group(1, 2, 3), found.group(4, 5, 6)
        callers = (self._lines_at.get(call) or self._line(call)) if found[4] else ()
        self._lines_at[place] = lines = callers[:_MAX_INLINING_DEPTH] + self._line(place)
        self.source = lines or self.source

    def _line(self, place: tuple[str, ...]) -> tuple[Line, ...]:
        """Line 0 is code that the compiler made up. It counts with what came before."""
        file, number = self._files.get(int(place[0])), int(place[1])
        return (Line(file, number),) if file and number else ()


def _path(directive: re.Match[str]) -> str:
    """LLVM may give a folder and a name, and writes what is not ASCII as octal bytes."""
    folder, name = directive[2][1:-1], (directive[3] or "")[1:-1]
    path = name if name.startswith("/") else "/".join(filter(None, (folder, name)))
    return _ESCAPE.sub(_unescaped, path.encode(errors="replace")).decode(errors="replace")


def _unescaped(escape: re.Match[bytes]) -> bytes:
    if len(escape[1]) == 3:
        return bytes([int(escape[1], 8)])
    return escape[1] if escape[1] in b'\\"' else escape[0]  # A Windows path as it was typed.
