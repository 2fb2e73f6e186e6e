"""What the engine's components share. Each step passes through them in turn:

    scheduler -> DMA in -> PE arrays -> vector unit -> DMA out

Loads run ahead of the arrays as far as the buffers have room, which is what double-buffers them.
In attention the vector unit also hands tiles of scores back to the arrays.
None marks the end of the steps.
"""

import collections
from collections.abc import Generator, Iterable, Sequence
from typing import Any, NamedTuple, Protocol

import simpy

from des_sim.engines.systolic.buffer import Buffer
from des_sim.engines.systolic.spec import SystolicSpec
from des_sim.engines.systolic.steps import Step, Transfer
from des_sim.events.clock import Clock
from des_sim.events.kernel import Kernel, Process, TransactionComponent
from des_sim.events.queue import Queue

STEPS_AHEAD = 16


class Memory(Protocol):
    def start(
        self, transfer: Transfer, *, writing: bool
    ) -> Generator[simpy.Event, Any, simpy.Event]: ...

    def counters(self) -> dict[str, int]: ...


class Loaded(NamedTuple):
    """A step whose loads have been started, and the room that it gives back in each buffer."""

    step: Step
    arrivals: list[simpy.Event]
    freed_bytes: list[int]
    stored: simpy.Event | None  # To be triggered once its spilled sums are in memory.
    drained_cycle: int = 0  # When the last of its sums has left the arrays.


class Parts(NamedTuple):
    """What the components share."""

    kernel: Kernel
    clock: Clock
    spec: SystolicSpec
    buffers: Sequence[Buffer]
    memory: Memory
    counters: collections.Counter[str]
    causes: collections.Counter[str]  # What the unit that sets the pace spent its cycles on.


class Operating(NamedTuple):
    """The vector unit's latest work."""

    name: str
    operations: int
    cycles: range


class Stage(TransactionComponent):
    def __init__(self, parts: Parts, name: str, capacity: int) -> None:
        super().__init__(parts.kernel, name, parts.clock)
        self.parts = parts
        self.inbox: Queue[Any] = Queue(parts.kernel, f"{name}.steps", capacity)
        # Kept only while it is watched. A transfer has its words, and when it began.
        self.operating: Operating | None = None
        self.moving: dict[simpy.Event, tuple[str, int]] = {}

    def feeds(self, following: "Stage") -> "Stage":
        following.inbox.writer = self.name
        return following


class Scheduler(TransactionComponent):
    view = "des_sim.engines.systolic.views:SchedulerView"

    def __init__(self, parts: Parts, steps: Iterable[Step], loader: Stage) -> None:
        super().__init__(parts.kernel, "scheduler", parts.clock)
        self.steps_issued = 0
        self.parts, self._steps, self._loader = parts, steps, loader

    def run(self) -> Process:
        if launch_cycles := self.parts.spec.launch_cycles:
            self.note("launches the layer", "launch", launch_cycles)
        yield self.busy(launch_cycles)
        for step in self._steps:
            yield self._loader.inbox.put(step)
            self.steps_issued += 1
        yield self._loader.inbox.put(None)
