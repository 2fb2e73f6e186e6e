"""Cuts PTX into tokens, and knows the line of each."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from des_sim.inputs import limits
from des_sim.inputs.errors import InputError, Location, quoted

T = TypeVar("T")

NAME = r"[A-Za-z_$%][\w$]*+"
STRING = r'"(?:[^"\\\n]|\\.)*+"'
_COMMENT_OR_STRING = re.compile(rf"//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)|{STRING}")
_TOKEN = re.compile(
    rf"""\s*+(
        {NAME}
        | (?:\d+\.\d*|\.\d+|\d+(?=[eE]))(?:[eE][-+]?\d+)?(?!\w) | \d\w*
        | \.\w+(?:::\w+)*
        | {STRING}
        | << | >> | <= | >= | == | != | && | \|\| | . | \Z
    )""",
    re.VERBOSE | re.ASCII,
)
_NAME = re.compile(NAME, re.ASCII)


def is_name(token: str) -> bool:
    return token != "%" and _NAME.match(token) is not None


class Scanner:
    """`token` is the next one, from `start` to `end` in `text`. At the end it is empty."""

    def __init__(self, text: str, file: str) -> None:
        self.file = file
        self.text = re.sub(r"\r+\n?", "\n", text.lstrip("\ufeff"))
        self.start = self.end = self._depth = 0
        self._counted_to, self._line = 0, 1
        self.text = _COMMENT_OR_STRING.sub(self._without_comment, self.text)
        self.token = ""
        self.move_to(0)

    def _without_comment(self, match: re.Match[str]) -> str:
        found = match[0]
        if found.startswith("/*") and not found.endswith("*/", 2):
            self.start = match.start()
            raise self.error("this comment never ends", "Close it with */")
        return found if found[0] == '"' else " " + "\n" * found.count("\n")

    def move_to(self, position: int) -> None:
        match = _TOKEN.match(self.text, position)
        assert match is not None
        self.token = match[1]
        self.start, self.end = match.span(1)

    def take(self) -> str:
        token = self.token
        self.move_to(self.end)
        return token

    def accept(self, token: str) -> bool:
        if self.token != token:
            return False
        self.move_to(self.end)
        return True

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise self.unexpected(repr(token))

    def name(self) -> str:
        if not is_name(self.token):
            raise self.unexpected("a name")
        return self.take()

    def match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Take all that a pattern matches, if it does here."""
        match = pattern.match(self.text, self.start)
        if match:
            self.move_to(match.end())
        return match

    def listed(self, read: Callable[[], T]) -> list[T]:
        """Read one item or more, with commas between them."""
        items = [read()]
        while self.accept(","):
            items.append(read())
        return items

    def enclosed(self, opening: str, read: Callable[[], T], closing: str) -> list[T]:
        """Read a list in brackets, which may be empty."""
        self.expect(opening)
        with self.nested():
            items = [] if self.token == closing else self.listed(read)
        self.expect(closing)
        return items

    @contextmanager
    def nested(self) -> Iterator[None]:
        self._depth += 1
        if self._depth > limits.MAX_NESTING:
            raise self.error(f"is nested more than {limits.MAX_NESTING} deep")
        yield
        self._depth -= 1

    @property
    def line(self) -> int:
        if self.start < self._counted_to:
            self._counted_to, self._line = 0, 1
        self._line += self.text.count("\n", self._counted_to, self.start)
        self._counted_to = self.start
        return self._line

    @property
    def location(self) -> Location:
        return Location(self.file, self.line)

    def error(self, cause: str, fix: str = "") -> InputError:
        return InputError(cause, fix=fix, location=self.location)

    def unexpected(self, wanted: str) -> InputError:
        found = quoted(self.token) if self.token else "the end of the file"
        if self.token == "#":
            return self.error("has a line for the C preprocessor", "Run the file through cpp -P")
        if wanted == "';'" or not self.token:  # What is missing belongs on the line before.
            self.start = len(self.text[: self.start].rstrip())
        return self.error(f"expected {wanted}, and found {found}")
