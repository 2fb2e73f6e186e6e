"""The lines of a SCALE-Sim configuration.

No key occurs in two sections, so sections are passed over, and a key may be in any of them.
"""

import difflib
import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import TypeVar

from des_sim.inputs.errors import InputError, Location, quoted
from des_sim.inputs.ini import Setting, read_settings
from des_sim.inputs.scalars import parse_choice, parse_int, parse_switch

T = TypeVar("T")

_COMMENT = re.compile(r"(?:^|\s)(?:[#;]|//)")
_THOUSANDS = re.compile(r"[0-9],0[0-9]{2}")


class Settings:
    """Remembers which keys have been asked for. A key with no value is as good as absent."""

    def __init__(self, path: Path) -> None:
        self._source = str(path)
        self.by_key: dict[str, Setting] = {}  # In lower case.
        self.warnings: list[str] = []
        self._asked: set[str] = set()
        for setting in read_settings(path, _COMMENT, "key: value"):
            if setting.text:
                self.by_key.setdefault(setting.key.lower(), setting).check_repeat(setting)

    def has(self, key: str) -> bool:
        self._asked.add(key.lower())
        return key.lower() in self.by_key

    def unasked(self) -> list[Setting]:
        return [setting for key, setting in self.by_key.items() if key not in self._asked]

    def value(self, key: str, parse: Callable[[str], T], default: T | None = None) -> T:
        """Without a default, the key is required."""
        if not self.has(key):
            if default is None:
                raise self._missing(key)
            return default
        return self.by_key[key.lower()].read(parse, key)

    def integer(self, key: str, low: int, high: int, default: int | None = None) -> int:
        """Of a list, as older files have for sweeps, SCALE-Sim takes the first."""

        def parse(text: str) -> int:
            parts = [text] if _THOUSANDS.search(text) else text.split(",")
            number, *rest = (parse_int(part.strip()) for part in parts)
            if not low <= number <= high:
                fix = f"Use a value from {low:,} to {high:,}"
                raise InputError(f"{number:,} is out of range", fix=fix)
            if any(other != number for other in rest):
                place = self.by_key[key.lower()].location
                self.warnings.append(f"{place}: {key}: only the first of {quoted(text)} is used")
            return number

        return self.value(key, parse, default)

    def flag(self, key: str) -> bool:
        return self.value(key, parse_switch, False)

    def choice(self, key: str, choices: Collection[str], default: str | None = None) -> str:
        return self.value(key, lambda text: parse_choice(choices, text), default)

    def _missing(self, key: str) -> InputError:
        # By the first letter too, since IfmapSramSzkB is as close to OfmapSramSzkB as a slip is.
        others = [each.key.lower() for each in self.unasked() if each.key[0].upper() == key[0]]
        if close := difflib.get_close_matches(key.lower(), others, n=1, cutoff=0.87):
            _, written, _, location = self.by_key[close[0]]
            fix = f"Did you mean {key!r}?"
            return InputError("unknown key", field=written, fix=fix, location=location)
        fix = f"Add a line such as '{key}: ...' under [architecture_presets]"
        return InputError("is missing", field=key, fix=fix, location=Location(self._source))
