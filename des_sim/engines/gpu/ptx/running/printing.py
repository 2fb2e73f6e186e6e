"""printf, and the strings that a thread points to."""

import re
import struct
from collections.abc import Iterator

from des_sim.engines.gpu.ptx.running.execution import Block, Execution
from des_sim.engines.gpu.ptx.running.kinds import LOCAL_BASE, SHARED_BASE
from des_sim.engines.gpu.spec import WARP_LANES

_CONVERSION = re.compile(r"%([-+ #0]*)(\*|\d{0,3})(?:\.(\*|\d{0,3}))?(hh|h|ll|l|z|j|t)?([a-zA-Z%])")
_LONGEST_BYTES = 1 << 16
_WIDEST = 999


class Thread:
    """One lane of an incident, with its op's sources and the memory that it sees."""

    def __init__(self, execution: Execution, block: Block, lane: int) -> None:
        incident = execution.launch["incident"]
        warp, op = int(incident["warp"]), execution.task.code.ops[incident["pc"]]
        places = op["sources"][: op["source_count"]]
        self.sources: list[int] = block.registers[warp, places + lane].tolist()
        self._memory = execution.memory | {
            SHARED_BASE: block.shared,
            LOCAL_BASE: block.local[warp, lane],
        }

    def bytes_at(self, address: int) -> bytes:
        """Return those that follow, or none if it points nowhere."""
        for start, data in self._memory.items():
            if 0 <= address - start < len(data):
                return data[address - start :][:_LONGEST_BYTES].tobytes()
        return b""

    def string_at(self, address: int) -> str:
        return self.bytes_at(address).partition(b"\0")[0].decode(errors="replace")


def printed(execution: Execution, block: Block) -> Iterator[str]:
    """Yield what each lane of the incident prints."""
    lanes = int(execution.launch["incident"]["lanes"])
    for lane in range(WARP_LANES):
        if lanes >> lane & 1:
            thread = Thread(execution, block, lane)
            text, arguments = thread.sources
            yield _CONVERSION.sub(_Arguments(thread, arguments).convert, thread.string_at(text))


class _Arguments:
    def __init__(self, thread: Thread, address: int) -> None:
        self._thread, self._data, self._offset_bytes = thread, thread.bytes_at(address), 0

    def convert(self, found: re.Match[str]) -> str:
        flags, width, precision, length, letter = found.groups()
        if letter not in "diuoxXfFeEgGaAcsp":
            return "%" if letter == "%" else found[0]
        width = str(max(min(self._next("i"), _WIDEST), -_WIDEST)) if width == "*" else width
        precision = str(min(abs(self._next("i")), _WIDEST)) if precision == "*" else precision
        form = f"%{flags}{width}" + ("" if precision is None else f".{precision}")
        if letter in "sp":
            pointer = self._next("Q")
            shown: str = self._thread.string_at(pointer) if letter == "s" else hex(pointer)
            return f"{form}s" % shown
        if letter == "c":
            return f"{form}c" % (self._next("i") & 0xFF)
        if letter in "fFeEgGaA":
            value = struct.unpack("<d", struct.pack("<Q", self._next("Q")))[0]
            return str(f"{form}s" % value.hex() if letter in "aA" else (form + letter) % value)
        code = "q" if length in ("l", "ll", "z", "j", "t") else "i"
        return (form + letter) % self._next(code if letter in "di" else code.upper())

    def _next(self, code: str) -> int:
        size_bytes = struct.calcsize(f"<{code}")
        start = self._offset_bytes + -self._offset_bytes % size_bytes
        self._offset_bytes = start + size_bytes
        data = self._data[start : start + size_bytes]
        return int.from_bytes(data, "little", signed=code.islower())
