"""Executes blocks as the dispatcher asks for them, and hands over their streams in order."""

import sys

import numpy as np

from des_sim.engines.gpu.ptx.running import specials
from des_sim.engines.gpu.ptx.running.execution import Block, Execution, Task
from des_sim.engines.gpu.ptx.running.faults import Incident
from des_sim.engines.gpu.ptx.running.kinds import LOCAL_BASE, SHARED_BASE
from des_sim.engines.gpu.ptx.running.printing import printed
from des_sim.engines.gpu.ptx.running.state import ISSUED, Status
from des_sim.engines.gpu.ptx.syntax import Special
from des_sim.engines.gpu.streams import pool
from des_sim.engines.gpu.streams.encoder import Encoder
from des_sim.events.jit import Records, jit
from des_sim.memory.global_memory import GlobalMemory
from des_sim.workload.launches import Races

_BATCH_PAGES = 256
# Before a block's streams grow past this, it has to show that it ends.
_TRUSTED_PAGES = 1 << 14
_MOST_PRINTED_CHARACTERS = 1 << 20  # As in CUDA, whose buffer has that size.


class ExecutedBlocks:
    def __init__(self, task: Task, memory: GlobalMemory, encoder: Encoder, races: Races) -> None:
        self.task, self.memory = task, memory
        self._encoder, self._races = encoder, races
        self._pool = encoder.state["pool"]
        encoder.forget_instructions()
        encoder.start_kernel(SHARED_BASE, LOCAL_BASE)
        self.issued = _decoded(task, encoder)
        self._execution = Execution(task, {b.address: b.data for b in memory.buffers.values()})
        self._execution.record_into(encoder, self.issued)
        self._ended: dict[int, int] = {}  # The handles of blocks that wait for an earlier one.
        self._ready = self._printed_characters = 0
        self._warnings: dict[object, str] = {}
        self.failure: tuple[Execution, Block, Status] | None = None  # Kept for the debugger.

    @property
    def share_read(self) -> float:
        return self._ready / self.task.shape.blocks

    def read_ahead(self) -> None:
        """Raises MachineFault."""
        ready, first_page, is_trusted = self._ready, self._pages_taken(), False
        while not self._execution.has_ended:
            pages = self._pages_taken() - first_page
            if self._ready > ready and pages >= _BATCH_PAGES:
                return
            if pages >= _TRUSTED_PAGES and not is_trusted:
                self._rehearse()
                is_trusted = True
            self._encoder.make_room()
            self._handle(*self._execution.advance())

    def warnings(self) -> list[str]:
        warnings, name = list(self._warnings.values()), self.task.program.name
        if any(Special(clock) in self.task.code.slots.places for clock in specials.CLOCKS):
            warnings.append(f"in {name}, %clock counts a warp's instructions, and not its stalls")
        if self._printed_characters > _MOST_PRINTED_CHARACTERS:
            warnings.append(f"{name} printed more than {_MOST_PRINTED_CHARACTERS:,} characters")
        return warnings

    def _pages_taken(self) -> int:
        return int(self._pool["pages_taken"][0])

    def _handle(self, status: Status, block: Block) -> None:
        if status is Status.ENDED:
            self._ended[block.number] = int(block.state["handle"][0])
            while self._ready in self._ended:
                _make_ready(self._pool, self._ended.pop(self._ready))
                self._ready += 1
        elif status is Status.PRINTING:
            self._print(block)
        elif self._is_fault(status):
            self._fail(self._execution, block, status)
        elif status is Status.SKIPPED_BARRIER:
            pc = int(self._execution.launch["incident"]["pc"])
            self._warnings.setdefault(
                pc, Incident(self._execution, block, self.memory).text(status)
            )

    def _is_fault(self, status: Status) -> bool:
        if status is Status.SKIPPED_BARRIER:
            return self._races is Races.FAULT
        return status not in (Status.PAUSED, Status.ENDED, Status.PRINTING)

    def _fail(self, execution: Execution, block: Block, status: Status) -> None:
        self.failure = execution, block, status
        raise Incident(execution, block, self.memory).fault(status)

    def _print(self, block: Block) -> None:
        text = "".join(printed(self._execution, block))
        self._printed_characters += max(len(text), 1)
        self._execution.launch["is_silent"] = self._printed_characters > _MOST_PRINTED_CHARACTERS
        sys.stderr.write(text)

    def _rehearse(self) -> None:
        """Run on to the end of the oldest block without recording it, lest it be endless."""
        twin = self._execution.fork(self.memory.private_copy())
        twin.launch["is_silent"] = 1
        for status, block in twin.statuses():
            if self._is_fault(status):
                self._fail(twin, block, status)
            if status is Status.ENDED and block.number == self._ready:
                return


@jit
def _make_ready(pools: Records, handle: int) -> None:
    pool.make_ready(pools[0], handle)


def _decoded(task: Task, encoder: Encoder) -> Records:
    rows = []
    for each in task.code.machine:
        opcode = encoder.opcode_index(each.opcode)
        rows.append((encoder.add_decoded(opcode, each.results, each.waits), opcode))
    issued = np.zeros(len(rows), ISSUED)
    issued["instruction"], issued["opcode"] = np.array(rows).T
    return issued
