"""The `-name value` options of GPGPU-Sim's configuration files."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple, TypeVar

from des_sim.inputs.errors import InputError, Location, quoted, suggestion
from des_sim.inputs.nodes import MapNode, from_python
from des_sim.inputs.scalars import parse_float, parse_int
from des_sim.inputs.schema import as_map
from des_sim.inputs.text import read_text
from des_sim.inputs.typography import lookalike_fix, with_plain_spaces

T = TypeVar("T")

_TOKEN = re.compile(r'"[^"]*"?|\S+')
_NAME = re.compile(r"-[A-Za-z_]\S*")


# The value of one of our keys, and the option that it mostly comes from.
Setting = tuple[object, str]


class _Option(NamedTuple):
    text: str
    location: Location


class Options:
    """A later value replaces an earlier one. What is never asked for can be listed."""

    def __init__(self, paths: list[Path]) -> None:
        self._whole = Location(str(paths[0]))
        self._options: dict[str, _Option] = {}
        self._asked: set[str] = set()
        self.approximations: list[str] = []
        for path in paths:
            self._read(path)

    def __contains__(self, name: str) -> bool:
        return name in self._options

    def unused(self) -> list[str]:
        return [f"-{name}" for name in self._options if name not in self._asked]

    def location(self, name: str) -> Location:
        return self._options[name].location if name in self else self._whole

    def text(self, name: str, default: str | None = None) -> str:
        """An option with no default is required."""
        self._asked.add(name)
        if name in self:
            return self._options[name].text
        if default is None:
            fix = "Add it"
            if (near := suggestion(name, self._options)).startswith("Did"):
                fix += f", or correct {near.split()[-1].rstrip('?')} if that is a misspelling of it"
            raise InputError("is missing", field=f"-{name}", fix=fix, location=self._whole)
        return default

    def number(self, name: str, default: int | None = None, *, least: int = 0) -> int:
        text = self.text(name, None if default is None else str(default))
        return self.whole(name, text, least)

    def switch(self, name: str, *, default: bool = False) -> bool:
        """A switch that stands alone is on."""
        return self.whole(name, self.text(name, str(int(default))) or "1") != 0

    def numbers(
        self, name: str, separator: str, form: str, default: str | None = None
    ) -> list[int]:
        return [self.whole(name, part, 0) for part in self.parts(name, separator, form, default)]

    def parts(self, name: str, separator: str, form: str, default: str | None = None) -> list[str]:
        """Split a value that must have at least as many parts as `form`."""
        text = self.text(name, default)
        parts = [part.strip() for part in text.split(separator)]
        if len(parts) < len(form.split(separator)):
            raise self.error(name, f"expected {form}, found {quoted(text)}")
        return parts

    def whole(self, name: str, text: str, least: int = 0) -> int:
        """Read a part of an option's value."""
        number = self._parsed(name, text, parse_int)
        if not least <= number < 2**32:
            raise self.error(name, f"{number:,} is out of range", f"Use {least} to {2**32 - 1:,}")
        return number

    def positive(self, name: str, text: str) -> float:
        number = self._parsed(name, text, parse_float)
        if not 0 < number < 2**32:
            raise self.error(name, f"{text} is out of range", "Use a positive number")
        return number

    def approximate(self, name: str, substitute: str) -> None:
        given = quoted(self.text(name))
        self.approximations.append(f"{self.location(name)}: -{name} {given} is run as {substitute}")

    def error(self, name: str, cause: str, fix: str = "Correct it") -> InputError:
        return InputError(cause, field=f"-{name}", fix=fix, location=self.location(name))

    def _parsed(self, name: str, text: str, parse: Callable[[str], T]) -> T:
        try:
            return parse(text)
        except InputError as error:
            raise self.error(name, error.cause, error.fix) from None

    def _read(self, path: Path) -> None:
        text = re.sub(r"#.*", "", with_plain_spaces(read_text(path)))
        text = re.sub("[\u201c\u201d]", '"', text)
        line, counted_to = 1, 0
        awaiting_value: str | None = None
        for token in _TOKEN.finditer(text):
            line += text.count("\n", counted_to, token.start())
            counted_to, location = token.start(), Location(str(path), line)
            if _NAME.fullmatch(token[0]):
                awaiting_value = token[0][1:]
                self._options[awaiting_value] = _Option("", location)
            elif token[0].count('"') == 1:
                raise InputError("a quote is never closed", fix="Close it", location=location)
            elif awaiting_value is None or lookalike_fix(token[0][0]):
                cause = f"expected an option, found {quoted(token[0])}"
                fix = "Start an option with -, and put a value that has spaces in quotes"
                raise InputError(cause, fix=fix, location=location)
            else:
                value = "".join(token[0].strip('"').split())
                self._options[awaiting_value] = _Option(value, self.location(awaiting_value))
                awaiting_value = None


def tree(options: Options, settings: Mapping[str, Setting]) -> MapNode:
    """Return nested nodes for dotted keys, each placed at the option that it comes from."""
    root = MapNode({}, options.location(""))
    for dotted_key, (value, name) in settings.items():
        *parents, key = dotted_key.split(".")
        node = root
        for parent in parents:
            child = node.entries.setdefault(parent, MapNode({}, options.location(name)))
            node = as_map(child, parent)
        node.entries[key] = from_python(value, options.location(name))
    return root
