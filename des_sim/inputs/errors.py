"""The error for bad input, and where in a file it was found."""

import difflib
from collections.abc import Iterable

import attrs

from des_sim.inputs.typography import lookalike_fix

_MAX_QUOTED_CHARACTERS = 60


@attrs.frozen
class Location:
    """A place in the user's input. `source` is a file's path, or a flag such as `--set`."""

    source: str
    line: int | None = None

    def __str__(self) -> str:
        return self.source if self.line is None else f"{self.source}:{self.line}"


class InputError(ValueError):
    """Input that cannot be simulated.

    A spec or an engine knows the cause and the key but not the file, so it leaves `location`
    for the caller to fill in. `arch_key` is the architecture's share in a layer's error, as a
    dotted key relative to the engine. `context` points to other input that had a part in it.
    """

    def __init__(
        self,
        cause: str,
        *,
        field: str = "",
        fix: str = "",
        location: Location | None = None,
        arch_key: str = "",
        context: str = "",
    ) -> None:
        super().__init__(cause)
        self.cause = cause
        self.field = field
        self.fix = fix
        self.location = location
        self.arch_key = arch_key
        self.context = context

    def __str__(self) -> str:
        parts = [str(part) for part in (self.location, self.field, self.cause) if part]
        context = f" ({self.context})" if self.context else ""
        fixes = [fix for fix in (lookalike_fix(self.field + self.cause), self.fix) if fix]
        return ". ".join([": ".join(parts) + context, *fixes])


def quoted(text: str) -> str:
    """Return the user's text as it may appear in a message: in quotes, escaped and short."""
    return repr(shortened(text))


def shortened(text: str) -> str:
    """Return the start of a text that is too long for a message."""
    return text if len(text) <= _MAX_QUOTED_CHARACTERS else text[:_MAX_QUOTED_CHARACTERS] + "..."


def suggestion(given: str, choices: Iterable[str]) -> str:
    """Return a fix for a name that is not among `choices`: the closest, or else all of them."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    close = difflib.get_close_matches(shortened(given).lower(), by_lower_case, n=1)
    if close:
        return f"Did you mean {by_lower_case[close[0]]!r}?"
    return f"Use one of {', '.join(by_lower_case.values())}"
