"""The middle of the pipeline: the PE arrays and the vector unit."""

import abc
import collections
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from des_sim.engines.systolic.arrays import Arrays, Outcome
from des_sim.engines.systolic.attention_tiling import SCORE_TILES
from des_sim.engines.systolic.folds import INPUT, WEIGHT
from des_sim.engines.systolic.pipeline import STEPS_AHEAD, Operating, Parts, Stage
from des_sim.engines.systolic.steps import Step, Tile
from des_sim.events.kernel import Process, Wait
from des_sim.events.queue import Queue
from des_sim.mapping.arithmetic import ceil_div

_TILES_REMEMBERED = 64  # For the picture of the wavefront, in which earlier tiles still drain.


class Running(NamedTuple):
    """A tile that has entered the arrays. `progress_cycle` leaves out all stalls before it."""

    tile: Tile
    start_cycle: int
    progress_cycle: int
    outcome: Outcome
    arrays: Arrays


class _PaceSetter(Stage):
    """The unit that does a layer's main work. Each of its cycles is charged to one cause."""

    def __init__(self, parts: Parts, name: str, following: Stage) -> None:
        super().__init__(parts, name, STEPS_AHEAD)
        self._following = self.feeds(following)
        self._charged_cycle = parts.spec.launch_cycles
        self._stalls: dict[str, int] = {}  # Since it last worked.
        self._drained_cycle = 0
        self.awaits_load = False
        for operand in (INPUT, WEIGHT):
            parts.buffers[operand].freed_by = name

    @abc.abstractmethod
    def work(self, step: Step) -> Process:
        """Do a step whose operands are in the buffers."""

    def run(self) -> Process:
        # Operands' room is freed here, so only that for sums can keep a step from arriving.
        while loaded := (yield self.inbox.get()):
            self._stalls["output_buffer"] = self.charge("output_buffer")
            self.awaits_load = True
            for arrival in loaded.arrivals:
                if not arrival.processed:
                    yield arrival
            self.awaits_load = False
            self._stalls["global_memory"] = self.charge("global_memory")
            yield from self.work(loaded.step)
            if cycles := loaded.step.control_cycles:
                self.note(f"pauses for {cycles:,} cycles of control", "control", cycles)
                yield self.busy(cycles)
                self.charge("control")
            for operand in (INPUT, WEIGHT):
                self.parts.buffers[operand].free(loaded.freed_bytes[operand])
            yield self._following.inbox.put(loaded._replace(drained_cycle=self._drained_cycle))
            self._stalls["vector"] = self.charge("vector" if loaded.step.tile else "output_buffer")
        yield self._following.inbox.put(None)

    def charge(self, cause: str) -> int:
        """Put the cycles since the last charge down to `cause`, and return them."""
        cycles = self.cycle - self._charged_cycle
        self.parts.causes[cause] += cycles
        self._charged_cycle += cycles
        return cycles

    def waits(self) -> Iterable[Wait]:
        if self.awaits_load:
            yield Wait(self.name, "dma.reads", f"{self.name} waits for a load")

    def note_work(self, text: str, name: str, cycles: int) -> None:
        stall_cycles = sum(self._stalls.values())
        reason = max(self._stalls, key=self._stalls.__getitem__) if stall_cycles else ""
        self.note(text, name, cycles, stall_cycles=stall_cycles, stall_reason=reason)


class PeArrays(_PaceSetter):
    view = "des_sim.engines.systolic.views:ArraysView"

    def __init__(self, parts: Parts, arrays: Sequence[Arrays], following: "Epilogue") -> None:
        """`arrays` has them as each of the layer's products finds them."""
        super().__init__(parts, "array", following)
        self._arrays = arrays
        if len(arrays) > 1:
            self._scores: Queue[Step] = Queue(parts.kernel, "array.scores", SCORE_TILES)
            self._scores.writer, following.results = following.name, self._scores
        self.recent: collections.deque[Running] = collections.deque(maxlen=_TILES_REMEMBERED)

    def work(self, step: Step) -> Process:
        assert step.tile
        if step.takes_back:
            yield self._scores.get()
            self._stalls["vector"] += self.charge("vector")
        outcome = self._arrays[step.tile.product].run(step.tile)
        if step.unmasked_macs is not None:
            outcome = outcome._replace(counts=outcome.counts | {"macs": step.unmasked_macs})
        self.parts.counters.update(outcome.counts)
        cycles = outcome.cycles + outcome.stall_cycles + step.is_last * outcome.tail_cycles
        if self.kernel.schedule.watcher:
            self._note_tile(step.tile, outcome, cycles)
        yield self.busy(cycles)
        self._drained_cycle = self.cycle + outcome.tail_cycles
        self.charge("compute")
        self.parts.causes["compute"] -= outcome.stall_cycles
        self.parts.causes["bank_conflict"] += outcome.stall_cycles

    def _note_tile(self, tile: Tile, outcome: Outcome, cycles: int) -> None:
        progress_cycle = self.cycle - self.parts.causes["bank_conflict"]
        arrays = self._arrays[tile.product]
        self.recent.append(Running(tile, self.cycle, progress_cycle, outcome, arrays))
        if self.recorder:
            name = "tile " + "x".join(map(str, tile.extent))
            place = ", ".join(f"{axis}={at}" for axis, at in zip("mnk", tile.origin, strict=True))
            stalled = outcome.stall_cycles
            stalls = f", {stalled:,} of them bank conflicts" if stalled else ""
            self.note_work(f"starts {name} at {place}: {cycles:,} cycles{stalls}", name, cycles)


def _start_operations(unit: Stage, step: Step, name: str) -> int:
    """Return their cycles."""
    parts = unit.parts
    parts.counters["vector_operations"] += step.vector_operations
    parts.counters["macs"] += step.vector_macs
    # It is pipelined, so its latency shows only where something waits for the result.
    latency_cycles = parts.spec.vector.latency_cycles if step.is_last or step.hands_back else 0
    cycles = ceil_div(step.vector_operations, parts.spec.vector_lanes) + latency_cycles
    if parts.kernel.schedule.watcher:
        span = range(unit.cycle, unit.cycle + cycles)
        unit.operating = Operating(name, step.vector_operations, span)
    return cycles


def _vector_text(step: Step, cycles: int) -> str:
    return f"starts {step.vector_operations:,} operations: {cycles:,} cycles"


class VectorUnit(_PaceSetter):
    """As it runs a layer of its own."""

    view = "des_sim.engines.systolic.views:VectorView"

    def __init__(self, parts: Parts, following: Stage) -> None:
        super().__init__(parts, "vector", following)

    def work(self, step: Step) -> Process:
        cycles = _start_operations(self, step, "operations")
        if self.recorder:
            self.note_work(_vector_text(step, cycles), "operations", cycles)
        yield self.busy(cycles)
        self.charge("vector")


class Epilogue(Stage):
    """The vector unit as it applies bias and activation to finished sums, or softmax to scores."""

    view = "des_sim.engines.systolic.views:VectorView"
    results: Queue[Step]  # Back to the arrays, in a layer that has any.

    def __init__(self, parts: Parts, following: Stage) -> None:
        super().__init__(parts, "vector", STEPS_AHEAD)
        self._following = self.feeds(following)

    def run(self) -> Process:
        while loaded := (yield self.inbox.get()):
            if loaded.step.hands_back and loaded.drained_cycle > self.cycle:
                yield self.busy(loaded.drained_cycle - self.cycle)
            if loaded.step.vector_operations:
                name = "softmax" if loaded.step.hands_back else "epilogue"
                cycles = _start_operations(self, loaded.step, name)
                if self.recorder:
                    self.note(_vector_text(loaded.step, cycles), name, cycles)
                yield self.busy(cycles)
            if loaded.step.hands_back:
                yield self.results.put(loaded.step)
            yield self._following.inbox.put(loaded)
        yield self._following.inbox.put(None)
