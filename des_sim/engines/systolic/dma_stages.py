"""The two ends of the pipeline: DMA into the buffers, and out of them."""

import functools

import simpy

from des_sim.engines.systolic.folds import INPUT, OUTPUT, WEIGHT
from des_sim.engines.systolic.pipeline import STEPS_AHEAD, Loaded, Parts, Stage
from des_sim.engines.systolic.steps import Transfer
from des_sim.events.kernel import Process


class Loader(Stage):
    """A tile larger than its buffer passes through it, so it takes all the room that there is."""

    view = "des_sim.engines.systolic.views:DmaView"

    def __init__(self, parts: Parts, following: Stage) -> None:
        super().__init__(parts, "dma.in", 1)
        self._following = self.feeds(following)
        self._taken_bytes = [0, 0]  # Since each buffer was last emptied.
        self._sums_bytes: dict[object, int] = {}
        self._spilled: dict[object, simpy.Event] = {}

    def run(self) -> Process:
        while step := (yield self.inbox.get()):
            loaded = Loaded(step, [], [0, 0, 0], self.kernel.env.event() if step.spills else None)
            yield from self._load_operands(loaded)
            yield from self._prepare_sums(loaded)
            yield self._following.inbox.put(loaded)
        yield self._following.inbox.put(None)

    def _load_operands(self, loaded: Loaded) -> Process:
        for operand in (INPUT, WEIGHT):
            buffer, transfer = self.parts.buffers[operand], loaded.step.loads[operand]
            room_bytes = buffer.capacity_bytes - self._taken_bytes[operand]
            if size_bytes := min(loaded.step.room_bytes[operand], room_bytes):
                yield from buffer.take(size_bytes)
                self._taken_bytes[operand] += size_bytes
            if transfer:
                yield from self._start(transfer, loaded)
            if loaded.step.empties[operand]:
                loaded.freed_bytes[operand], self._taken_bytes[operand] = (
                    self._taken_bytes[operand],
                    0,
                )

    def _prepare_sums(self, loaded: Loaded) -> Process:
        step, buffer = loaded.step, self.parts.buffers[OUTPUT]
        if step.output_key not in self._sums_bytes:
            self._sums_bytes[step.output_key] = min(step.output_bytes, buffer.capacity_bytes)
            yield from buffer.take(self._sums_bytes[step.output_key])
        if step.reload:
            yield self._spilled.pop(step.output_key)
            yield from self._start(step.reload, loaded)
        if loaded.stored:
            self._spilled[step.output_key] = loaded.stored
        if step.frees_output:
            loaded.freed_bytes[OUTPUT] = self._sums_bytes.pop(step.output_key)

    def _start(self, transfer: Transfer, loaded: Loaded) -> Process:
        self.parts.counters.update(transfer.counts)
        arrival = yield from self.parts.memory.start(transfer, writing=False)
        loaded.arrivals.append(arrival)
        _note_transfer(self, "load", transfer, arrival)


class Storer(Stage):
    """It ends when the last output has reached memory."""

    view = "des_sim.engines.systolic.views:DmaView"

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts, "dma.out", STEPS_AHEAD)
        parts.buffers[OUTPUT].freed_by = self.name

    def run(self) -> Process:
        done = None
        while loaded := (yield self.inbox.get()):
            if store := loaded.step.store:
                self.parts.counters.update(store.counts)
                done = yield from self.parts.memory.start(store, writing=True)
                _note_transfer(self, "store", store, done)
                done.callbacks.append(functools.partial(self._free, loaded))
                if loaded.stored:
                    done.callbacks.append(loaded.stored.trigger)
            else:
                self._free(loaded)
        if done:
            yield done

    def _free(self, loaded: Loaded, _: simpy.Event | None = None) -> None:
        self.parts.buffers[OUTPUT].free(loaded.freed_bytes[OUTPUT])


def _note_transfer(stage: Stage, verb: str, transfer: Transfer, done: simpy.Event) -> None:
    """The end is noted even if the watching began after the start."""
    if not stage.kernel.schedule.watcher:
        return
    what = next(iter(transfer.counts)).rsplit("_", 2)[0].replace("_", " ")
    text, start_ps = (
        f"{transfer.size_bytes + transfer.on_chip_bytes:,} B of {what} data",
        stage.kernel.now_ps,
    )
    stage.note(f"starts to {verb} {text}")
    stage.moving[done] = text, start_ps

    def end(_: simpy.Event) -> None:
        stage.moving.pop(done, None)
        stage.note(f"ends the {verb} of {text}", f"{verb} {what}", start_ps=start_ps)

    done.callbacks.append(end)
