"""The process that runs one core's part of a kernel, seen as a program of instructions."""

import codecs
import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

from des_sim.engines.ascend.program import (
    RAISE_LIMIT,
    Instruction,
    Limits,
    Place,
    Program,
)
from des_sim.engines.ascend.pto import wire
from des_sim.engines.ascend.pto.origins import Origins
from des_sim.events.faults import MachineFault

_LARGEST_TILE_BUFFER_BYTES = 1 << 20
_SIGNAL_CAUSES = {
    signal.SIGFPE: "divided a whole number by zero",
    signal.SIGABRT: "aborted",
    signal.SIGILL: "ran into a trap",
    signal.SIGTRAP: "ran into a trap",
}


class CoreProcess:
    """It runs ahead until its pipe is full, or it needs to see what the engine has done."""

    def __init__(self, program: Path, memory_file: int, origins: Origins, place: Place) -> None:
        self._origins, self._place = origins, place
        self._process = subprocess.Popen(
            [program],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pass_fds=[memory_file],
            start_new_session=True,  # Ctrl-C is the simulator's, which may only pause.
        )

    def instructions(self, request: bytes, limits: Limits) -> Program:
        assert self._process.stdout
        self._send(request)
        printed = codecs.getincrementaldecoder("utf-8")("replace")
        most, issued = limits.instructions, 0
        answer, calls = None, ""
        for line in self._process.stdout:
            if not line.endswith(b"\n"):
                break
            name, *fields = line[:-1].decode(errors="replace").split("\t")
            if name == wire.WAIT:
                self._send(wire.answer(answer))
            elif name == wire.PRINT:
                sys.stderr.write(printed.decode(bytes(map(int, fields[0].split()))))
            elif name == wire.END:
                return
            elif name.startswith("!"):
                raise self._fault(fields[0], _cause(name, fields[1], limits.time_s))
            elif (issued := issued + 1) > most:
                fix = RAISE_LIMIT.format("instruction_limit")
                raise self._fault(fields[0], f"has issued {most:,} instructions. {fix}")
            else:
                calls, operands = fields[0], tuple(map(wire.operand, fields[1:]))
                answer = yield Instruction(name, operands, self._origins.of(calls))
        self.close()
        status = self._process.returncode
        how = f"exited with status {status}" if status >= 0 else f"was ended by signal {-status}"
        raise self._fault(calls, how + (" after this line" if calls else ""))

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        for pipe in filter(None, (self._process.stdin, self._process.stdout)):
            pipe.close()

    def _send(self, words: bytes) -> None:
        assert self._process.stdin
        with contextlib.suppress(BrokenPipeError):  # Its last lines say why it has ended.
            while words:
                words = words[os.write(self._process.stdin.fileno(), words) :]

    def _fault(self, calls: str, cause: str) -> MachineFault:
        origin, place = self._origins.of(calls), self._place
        number = f" {place.sub_block}" if place.sub_blocks > 1 else ""
        core = f"block {place.block}'s {place.kind.value} core{number}"
        return MachineFault(f"{origin if origin.line else origin.file}: on {core}, it {cause}")


def _cause(event: str, details: str, time_limit_s: float) -> str:
    if event == wire.STUCK:
        fix = RAISE_LIMIT.format("time_limit")
        return f"has run for {time_limit_s:g} s without an instruction. {fix}"
    if event == wire.FAULT:
        return details
    number, address = map(int, details.split())
    if number in _SIGNAL_CAUSES:
        return _SIGNAL_CAUSES[signal.Signals(number)]
    if address < _LARGEST_TILE_BUFFER_BYTES:
        return (
            f"crashed on address {address:#x}: a null pointer, or one into a tile. "
            "A tile's elements are reached with GetValue and SetValue"
        )
    return "crashed: it used a bad pointer or ran out of stack"
