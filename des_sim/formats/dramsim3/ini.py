"""An .ini file as DRAMsim3 reads it: names in any letter case, and a default for every key."""

import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import TypeVar

from des_sim.inputs.errors import InputError, Location, quoted, shortened
from des_sim.inputs.ini import Setting, read_settings
from des_sim.inputs.scalars import parse_choice, parse_float, parse_int, parse_switch

T = TypeVar("T")

# DRAMsim3 stops reading where a number ends, so its own files have remarks in brackets too.
_COMMENT = re.compile(r"[;#]|//|\s\(")
_OCTAL = re.compile(r"0+[1-9][0-9]+|0+[89]")


class IniFile:
    """Remembers which keys have been asked for."""

    def __init__(self, path: Path) -> None:
        self.source = str(path)
        self._sections: dict[str, dict[str, list[Setting]]] = {}
        self._asked: set[tuple[str, str]] = set()
        for setting in read_settings(path, _COMMENT, "key = value"):
            keys = self._sections.setdefault(setting.section, {})
            if setting.key:
                keys.setdefault(setting.key.lower(), []).append(setting)

    def has_section(self, section: str) -> bool:
        return section in self._sections

    def locate(self, section: str, key: str) -> Location:
        settings = self._sections.get(section, {}).get(key.lower())
        return settings[0].location if settings else Location(self.source)

    def error(self, section: str, key: str, cause: str, fix: str) -> InputError:
        return InputError(cause, field=key, fix=fix, location=self.locate(section, key))

    def integer(self, section: str, key: str, default: int, *, least: int = 0) -> int:
        number = self.value(section, key, default, _parse_decimal_or_hexadecimal)
        if not least <= number < 2**31:
            fix = f"Use a value from {least} to {2**31 - 1:,}"
            raise self.error(section, key, f"{number:,} is out of range", fix)
        return number

    def real(self, section: str, key: str, default: float) -> float:
        return self.value(section, key, default, parse_float)

    def flag(self, section: str, key: str, *, default: bool) -> bool:
        return self.value(section, key, default, parse_switch)

    def choice(self, section: str, key: str, default: str, choices: Collection[str]) -> str:
        return self.value(section, key, default, lambda text: parse_choice(choices, text))

    def value(self, section: str, key: str, default: T, parse: Callable[[str], T]) -> T:
        self._asked.add((section, key.lower()))
        settings = self._sections.get(section, {}).get(key.lower(), [])
        given = [setting for setting in settings if setting.text]
        for other in given[1:]:
            given[0].check_repeat(other)
        return given[0].read(parse, key) if given else default

    def unasked(self) -> dict[str, list[str]]:
        """Return, by section, the keys that nothing has asked for."""
        names = {
            shortened(section): [
                shortened(settings[0].key)
                for key, settings in keys.items()
                if (section, key) not in self._asked
            ]
            for section, keys in self._sections.items()
        }
        return {section: keys for section, keys in names.items() if keys}


def _parse_decimal_or_hexadecimal(text: str) -> int:
    if _OCTAL.fullmatch(text):
        raise InputError(f"DRAMsim3 reads {quoted(text)} as octal", fix="Drop the leading zero")
    return parse_int(text)
