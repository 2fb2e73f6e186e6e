"""What a compiler is given, and what it gives back."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol


class Unit(NamedTuple):
    path: Path  # This and the folders are absolute.
    text: str
    include: tuple[Path, ...]
    defines: Mapping[str, str]
    options: tuple[str, ...]
    sm_version: int
    instances: tuple[str, ...] = ()  # Of templates, as in reduce<float, 256>.

    def numbered_text(self) -> str:
        """Return the text with a line that says which file it is from."""
        name = os.fspath(self.path).replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
        return f'#line 1 "{name}"\n{self.text}\n\n'


class Output(NamedTuple):
    ptx: str
    instances: Sequence[str]  # The mangled name of each.


class Compiler(Protocol):
    @property
    def identity(self) -> str:
        """It changes whenever the output might."""

    @property
    def sm_versions(self) -> Sequence[int]: ...

    def compile(self, unit: Unit, folder: Path) -> Output:
        """`folder` is empty, and is to be left so. Raises ToolFailure."""

    def advice(self, unit: Unit) -> str:
        """Return a fix for an error that says little, if this compiler has a known limit there."""


def nearest_version(wanted: int | None, known: Sequence[int]) -> int:
    """Return the newest that is no newer, or else the oldest."""
    return max((each for each in known if each <= (wanted or 0)), default=min(known))
