"""The lines of an .ini file, as SCALE-Sim and DRAMsim3 have them."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple, TypeVar

from des_sim.inputs import limits
from des_sim.inputs.errors import InputError, Location, quoted, shortened
from des_sim.inputs.text import read_text
from des_sim.inputs.typography import with_plain_spaces

T = TypeVar("T")

_CONTENT = re.compile(r"^[^\S\n]*+([^\s#;].*)", re.MULTILINE)
_SECTION = re.compile(r"\[([^\]]*)\]")
_SETTING = re.compile(r"(\w+)\s*[=:](.*)")
_QUOTES = "\"'\u2018\u2019\u201c\u201d"


class Setting(NamedTuple):
    section: str  # In lower case.
    key: str  # As it was written. It is empty where a section begins.
    text: str
    location: Location

    def read(self, parse: Callable[[str], T], field: str) -> T:
        try:
            return parse(self.text)
        except InputError as error:
            error.field, error.location = field, self.location
            raise

    def check_repeat(self, later: "Setting") -> None:
        if later.text != self.text:
            raise InputError(
                f"is already set to {quoted(self.text)} on line {self.location.line}",
                field=shortened(later.key),
                fix="Keep one of the two",
                location=later.location,
            )


def read_settings(path: Path, comment: re.Pattern[str], example: str) -> Iterator[Setting]:
    """`comment` finds where one starts within a line, and `example` shows a line in a message."""
    section = ""
    for whole, location in _lines(path):
        line = comment.split(whole, maxsplit=1)[0].strip()
        if match := _SECTION.fullmatch(line):
            section = match[1].strip().lower()
            yield Setting(section, "", "", location)
        elif match := _SETTING.fullmatch(line):
            yield Setting(section, match[1], match[2].strip().rstrip(",;").strip(_QUOTES), location)
        elif line.strip("= \t"):
            raise InputError(
                f"expected [section] or {example}, found {quoted(line)}",
                fix="Complete the line, or start it with # if it is a comment",
                location=location,
            )


def _lines(path: Path) -> Iterator[tuple[str, Location]]:
    text = with_plain_spaces(read_text(path))
    line, counted = 1, 0
    for count, content in enumerate(_CONTENT.finditer(text)):
        line, counted = line + text.count("\n", counted, content.start()), content.start()
        location = Location(str(path), line)
        if count == limits.MAX_ENTRIES or len(content[1]) > limits.MAX_SCALAR_CHARACTERS:
            raise InputError(
                f"is beyond the limit of {limits.MAX_ENTRIES:,} lines "
                f"of {limits.MAX_SCALAR_CHARACTERS:,} characters",
                fix="Check that it is the right file",
                location=location,
            )
        yield content[1], location
