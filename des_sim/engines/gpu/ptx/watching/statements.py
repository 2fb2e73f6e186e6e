"""Which statement and which lines a kernel's machine instructions come from."""

import functools
import re
from collections.abc import Callable
from pathlib import PurePath
from typing import Any

import numpy as np

from des_sim.engines.gpu.ptx.decoding.code import Code
from des_sim.engines.gpu.ptx.line_costs import own_line
from des_sim.engines.gpu.ptx.source_text import file_of
from des_sim.engines.gpu.ptx.syntax import Origin
from des_sim.engines.gpu.sm.state import PC_STEP_BYTES
from des_sim.events.view import Bools, is_opcode, names_file, source_listing
from des_sim.results.code_profile import Line

PTX_FILE = "ptx"  # Stands for the PTX, whatever its file is called.

_MNEMONIC = re.compile(r"(?:@\S+\s+)?([^\s;]*)")
_LONGEST_CHARACTERS = 100
_LISTED_AROUND = 5
_ENDS_A_BASIC_BLOCK = ("bra", "brx", "exit", "trap")


class Statements:
    """A pc is an op's, and an index a machine instruction's."""

    def __init__(self, code: Code) -> None:
        self.code = code
        self.pcs: list[int] = code.pcs_of_machine.tolist()

    def origin(self, pc: int) -> Origin:
        return self.code.statements[pc].origin

    def instruction_text(self, index: int) -> str:
        return f"{self.code.machine[index].opcode} ({self.text(self.pcs[index])})"

    def text(self, pc: int) -> str:
        return f"{_cut(self.origin(pc).text)} at {self.place(pc)}"

    def place(self, pc: int) -> str:
        """The PTX's line, the innermost that the user wrote, and that one's callers."""
        origin = self.origin(pc)
        depth = origin.source.index(own_line(origin)) + 1 if origin.source else 0
        return ", from ".join(map(_line_text, (origin.ptx, *reversed(origin.source[:depth]))))

    def details(self, pc: int) -> dict[str, Any]:
        origin = self.origin(pc)
        line = own_line(origin)
        return {
            "instruction": origin.text,
            "ptx_line": origin.ptx.number,
            "file": line.file,
            "line": line.number,
        }

    def with_opcode(self, pattern: str) -> Bools:
        """Return a flag for each machine instruction. The name may be the machine's or PTX's."""
        matches = functools.cache(lambda name: is_opcode(name, pattern))
        flags = np.array([matches(each.opcode) for each in self.code.machine], bool)
        flags |= self._completing(self._pcs_where(lambda each: matches(mnemonic(each))))
        return flags

    def with_line(self, file: str, number: int) -> Bools:
        """Return a flag for each machine instruction.

        A line that issues nothing gets the instruction with which it takes effect.
        """
        pcs = self._pcs_where(_line_test(file, number))
        flags = self._completing(pcs)
        if not flags.any():
            flags[[self._carrier(pc) for pc in pcs]] = True
        return flags

    def listing(self, pc: int) -> str:
        """The source round a statement, and then the statements in the order of execution."""
        origin, count = self.origin(pc), len(self.code.statements)
        near = range(max(pc - _LISTED_AROUND, 0), min(pc + _LISTED_AROUND + 1, count))
        rows = [
            (each, *self._row(each)) for each in near if each == pc or not self._only_prepares(each)
        ]
        width = max(len(issued) for _, _, issued in rows)
        lines = [
            f"{'->' if each == pc else '  '} {self.origin(each).ptx.number:5}  "
            f"{address:7} {issued:{width}}  {_cut(self.origin(each).text)}"
            for each, address, issued in rows
        ]
        line = own_line(origin)
        file = file_of(line, origin.ptx.file)
        source = source_listing(str(file), line.number) if file else []
        return "\n".join([*source, f"{PurePath(origin.ptx.file).name}, as issued:", *lines])

    def _pcs_where(self, test: Callable[[Origin], bool]) -> list[int]:
        return [pc for pc, each in enumerate(self.code.statements) if test(each.origin)]

    def _completing(self, pcs: list[int]) -> Bools:
        """Flag the last machine instruction of each, with which it takes effect."""
        first, count = (self.code.ops[name][pcs] for name in ("first_issued", "issued_count"))
        flags = np.zeros(len(self.pcs), bool)
        flags[(first + count - 1)[count > 0]] = True
        return flags

    def _row(self, pc: int) -> tuple[str, str]:
        first, count = (int(self.code.ops[name][pc]) for name in ("first_issued", "issued_count"))
        if not count:
            return "", "-"
        more = f" +{count - 1}" * (count > 1)
        return hex(first * PC_STEP_BYTES), self.code.machine[first + count - 1].opcode + more

    def _only_prepares(self, pc: int) -> bool:
        """A statement may have become several ops."""
        is_followed = pc + 1 < len(self.code.ops) and self.origin(pc + 1) == self.origin(pc)
        return is_followed and not self.code.ops["issued_count"][pc]

    def _carrier(self, pc: int) -> int:
        """The next instruction, or the one before if the next may be reached another way too."""
        following = int(self.code.ops["first_issued"][pc])
        end = self.pcs[following] if following < len(self.pcs) else len(self.code.ops)
        starts = self._block_starts
        is_cut_off = following and not starts.isdisjoint(range(pc + 1, end + 1))
        if is_cut_off and starts.isdisjoint(range(self.pcs[following - 1] + 1, pc + 1)):
            return following - 1
        return min(following, len(self.pcs) - 1)

    @functools.cached_property
    def _block_starts(self) -> set[int]:
        code, starts = self.code, {self.code.entry_pc, *self.code.targets.tolist()}
        for pc, statement in enumerate(code.statements):
            if statement.opcode in _ENDS_A_BASIC_BLOCK:
                starts.add(pc + 1)
            if statement.opcode == "bra":
                starts.add(int(code.ops["immediate"][pc]))
        return starts


def mnemonic(origin: Origin) -> str:
    """As it was written, whatever it has been rewritten as."""
    found = _MNEMONIC.match(origin.text)
    return found[1] if found else ""


def _line_test(file: str, number: int) -> Callable[[Origin], bool]:
    def is_there(origin: Origin) -> bool:
        if file.lower() == PTX_FILE:
            return origin.ptx.number == number
        lines = (*origin.source, origin.ptx) if file or not origin.source else origin.source
        return any(line.number == number and names_file(file, line.file) for line in lines)

    return is_there


def _line_text(line: Line) -> str:
    return f"{PurePath(line.file).name}:{line.number}"


def _cut(text: str) -> str:
    text = text.removesuffix(";")
    return text if len(text) <= _LONGEST_CHARACTERS else f"{text[:_LONGEST_CHARACTERS]}..."
