"""Where a kernel's time went, by its instructions and its source lines."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple


class Line(NamedTuple):
    file: str
    number: int


class LineCost(NamedTuple):
    """A line of a GPU kernel's source, or of its PTX if there is no line info."""

    file: str
    line: int
    text: str
    cycles: int  # Its share of the step's breakdown. A wait falls to the line that waits.
    warp_instructions: int
    shared_bank_conflicts: int
    global_sectors: int
    uncoalesced_sectors: int  # Beyond those that would hold its bytes, were they side by side.


class Site(NamedTuple):
    """A machine instruction of the kernel. A helper that is called twice has each of its twice."""

    lines: tuple[Line, ...]  # Its outermost caller's first, and its own last.
    pipe: str
    mnemonic: str
    instruction: str  # As the source names it.
    is_work: bool  # Rather than a flag or a barrier.


class Cost(NamedTuple):
    calls: int
    cycles: int
    running_cycles: int  # In which any of the calls was under way.


class CoreProfile(NamedTuple):
    name: str
    number: int
    sites: Mapping[Site, Cost]
    lines: Mapping[Line, Cost]  # A call's line includes all that it calls.


class CodeProfile(NamedTuple):
    clock_hz: int
    cores: Sequence[CoreProfile]
