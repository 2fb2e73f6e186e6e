"""Runs a launch again from its start, untimed. It takes the same course as the first time."""

import functools
import weakref

from des_sim.engines.gpu.ptx import dataflow
from des_sim.engines.gpu.ptx.running.execution import Block, Bytes, Execution, Task
from des_sim.engines.gpu.ptx.running.state import Status
from des_sim.engines.gpu.ptx.syntax import Register
from des_sim.engines.gpu.spec import WARP_LANES
from des_sim.events.jit import Record
from des_sim.memory.global_memory import GlobalMemory

_HARMLESS = (Status.PAUSED, Status.ENDED, Status.PRINTING, Status.SKIPPED_BARRIER)


class Start:
    """A launch, with global memory as it finds it. Make it before any block has run."""

    def __init__(self, task: Task, memory: GlobalMemory) -> None:
        self.task = task
        self._addresses = [buffer.address for buffer in memory.buffers.values()]
        self._kept = GlobalMemory({name: len(each.data) for name, each in memory.buffers.items()})
        weakref.finalize(self, self._kept.close)
        for name, buffer in memory.buffers.items():
            self._kept.buffers[name].data[:] = buffer.data

    def buffers(self) -> dict[int, Bytes]:
        """Return a copy of each, by address."""
        return dict(zip(self._addresses, self._kept.private_copy().values(), strict=True))

    @functools.cached_property
    def dead_places(self) -> list[int]:
        """Of the registers that are always written before they are read.

        A shuffle's sources are not among them, since it may read a lane that never wrote.
        """
        program, code = self.task.program, self.task.code
        needed = dataflow.live_out(program.blocks)[program.entry]
        for statement in reversed(program.blocks[program.entry].statements):
            dataflow.step_back(needed, statement)
        for statement in code.statements:
            if statement.opcode == "shfl":
                needed.update(dataflow.reads(statement))
        places = code.slots.places.items()
        return [place for key, place in places if isinstance(key, Register) and key not in needed]


class Replay:
    def __init__(self, start: Start) -> None:
        self.execution = Execution(start.task, start.buffers())
        self.has_failed = False

    @property
    def goes_on(self) -> bool:
        return not (self.has_failed or self.execution.has_ended)

    def advance(self) -> tuple[Status, Block]:
        """Run for a while, but never from one block on into the first statement of a new one."""
        execution = self.execution
        status, block = execution.advance(0) if execution.starts_another else execution.advance()
        self.has_failed = status not in _HARMLESS
        return status, block

    def begin(self, number: int) -> Block:
        """Run up to the start of a block, which an earlier run has come to."""
        while self.execution.started <= number:
            assert self.goes_on
            _, block = self.advance()
        return block


class WarpReplay:
    """Follows one warp forward."""

    def __init__(self, start: Start, block: int, warp: int) -> None:
        self._replay = Replay(start)
        self.block, self.number = self._replay.begin(block), warp
        # The pc of the last statement that issued anything, and the lanes that came to it.
        self.last: tuple[int, int] | None = None
        self._ops, self._limit = start.task.code.ops, start.task.instruction_limit
        self._most_issued = int(self._ops["issued_count"].max())
        self._state: Record = self.block.state[0]["warps"][warp]
        # What an earlier block left there would pass for a result.
        self.block.registers[warp].reshape(-1, WARP_LANES)[
            [place // WARP_LANES for place in start.dead_places]
        ] = 0
        self._is_held = self._run(0)

    def run_to(self, issued: int) -> None:
        """Execute every statement that needs no more than so many machine instructions."""
        state, counts = self._state, self._ops["issued_count"]
        while self._is_held and counts[state["pc"]] <= issued - state["issued"]:
            before, last = int(state["issued"]), (int(state["pc"]), int(state["active"]))
            # Never too far, and the last few go one by one.
            ops = min(max((issued - before) // self._most_issued - 2, 1), self._limit)
            self._is_held = self._run(ops)
            if state["issued"] > before:
                self.last = last if ops == 1 or state["live"] else self._last_exit()

    def _last_exit(self) -> tuple[int, int]:
        """Lanes stay just past the statement at which they left, and the lowest left first."""
        pcs = self._state["pcs"].tolist()
        return max(pcs) - 1, sum(1 << lane for lane, pc in enumerate(pcs) if pc == max(pcs))

    def _run(self, ops: int) -> bool:
        """Let it execute so many. Return whether it is then about to execute another.

        It is held by the limit on a warp's instructions, which a plain run tests anyway.
        """
        replay, incident = self._replay, self._replay.execution.launch["incident"]
        self._state["executed"] = self._limit - ops
        while True:
            status, block = replay.advance()
            if block is self.block and status is Status.PAST_LIMIT:
                return bool(incident["warp"] == self.number)
            if replay.has_failed or (block is self.block and status is Status.ENDED):
                return False
