"""The components that a chunk of iterations passes through, from memory to the core.

A chunk is a few cycles of work, so their times are not rounded to whole cycles.
"""

import collections
import operator
from collections.abc import Callable, Generator
from typing import Any, NamedTuple

import numpy as np
import simpy

from des_sim.engines.base import Progress
from des_sim.engines.cpu.chunks import Chunk, Chunks, Counts
from des_sim.engines.cpu.ledger import WAITING, Ledger
from des_sim.engines.cpu.nest import Nest
from des_sim.engines.cpu.turns import Turns
from des_sim.events.clock import Clock
from des_sim.events.jit import Ints, Records
from des_sim.events.kernel import Kernel, Process, TransactionComponent
from des_sim.events.queue import Queue
from des_sim.memory.dma_streams import DmaStreams
from des_sim.memory.protocol import RUN

_BURSTS = 4  # Into which the lines in flight are divided. A burst's places come free together.
_CHUNKS_PER_REPORT = 256


class Shared(NamedTuple):
    kernel: Kernel
    clock: Clock
    nest: Nest
    memory: DmaStreams
    turns: Turns
    ledger: Ledger


class Item(NamedTuple):
    chunk: Chunk
    arrived: simpy.Event | None  # Of its last line from DRAM.


class Work(NamedTuple):
    """What a stage does to each chunk."""

    name: str
    cause: str
    cycles_of: Callable[[Chunk], float]
    takes_turns: bool
    level: int = 0  # Whose counts it keeps, and which of them it shows.
    figures: tuple[str, ...] = ()


class Part(TransactionComponent):
    view = "des_sim.engines.cpu.views:PartView"

    def __init__(self, shared: Shared, name: str) -> None:
        super().__init__(shared.kernel, name, shared.clock)
        self.shared = shared
        self.chunk: Chunk | None = None  # The latest that it has taken up.

    def _runs(self, lines: Ints) -> Records:
        runs, line_bytes = np.zeros(len(lines), RUN), self.shared.nest.line_bytes
        runs["address"], runs["size_bytes"], runs["rows"] = lines * line_bytes, line_bytes, 1
        return runs


class Prefetcher(Part):
    """Asks DRAM for the lines that will miss, in order. It never guesses wrong."""

    view = "des_sim.engines.cpu.views:PrefetcherView"

    def __init__(self, shared: Shared, chunks: Chunks, most_lines: int, out: Queue[Item]) -> None:
        super().__init__(shared, "prefetcher")
        self._chunks, self._most_lines, self._out = chunks, most_lines, out
        self.bursts: collections.deque[tuple[simpy.Event, int]] = collections.deque()
        self._lines = 0  # In `bursts`, of which the first may have arrived.

    def run(self) -> Process:
        for chunk in self._chunks:
            self.chunk, arrived, lines = chunk, None, chunk.read_lines
            if len(lines):
                self.note(f"asks memory for {len(lines)} line(s)", subject=chunk)
                runs, step = self._runs(lines), max(self._most_lines // _BURSTS, 1)
                for first in range(0, len(runs), step):
                    arrived = yield from self._ask(runs[first : first + step])
            yield self._out.put(Item(chunk, arrived))

    def _ask(self, runs: Records) -> Generator[simpy.Event, Any, simpy.Event]:
        self.shared.ledger.toggle(WAITING)
        while self._lines + len(runs) > self._most_lines:
            yield self.bursts[0][0]
            self._lines -= self.bursts.popleft()[1]
        arrived = yield from self.shared.memory.start_runs(runs, writing=False)
        self.shared.ledger.toggle(WAITING)
        self.bursts.append((arrived, len(runs)))
        self._lines += len(runs)
        return arrived


class Stage(Part):
    """Works on a chunk at a time, such as by moving its lines over a level's link."""

    view = "des_sim.engines.cpu.views:StageView"

    def __init__(self, shared: Shared, work: Work, source: Queue[Item], out: Queue[Item]) -> None:
        super().__init__(shared, work.name)
        self.work, self._source, self._out = work, source, out
        self._counts = Counts(0, 0, 0, 0)

    def figures(self) -> dict[str, int]:
        """Return its counts so far."""
        counts = self._counts
        every = {**counts._asdict(), "hits": counts.loads - counts.misses}
        return {name: every[name] for name in self.work.figures}

    def counters(self) -> dict[str, int]:
        return {f"{self.name}_{name}": count for name, count in self.figures().items()}

    def run(self) -> Process:
        work, turns = self.work, self.shared.turns
        while True:
            item = self._source.poll() or (yield self._source.get())
            if item.arrived:
                yield item.arrived
            cycles = work.cycles_of(item.chunk)
            if takes_turn := cycles and work.takes_turns:
                yield turns.take(self.number)
            self._take_up(item.chunk)
            if cycles:
                yield from self._serve(item.chunk, cycles)
            if takes_turn:
                turns.give_back()
            if not self._out.offer(item):
                yield self._out.put(item)

    def _take_up(self, chunk: Chunk) -> None:
        self.chunk = chunk
        self._counts = Counts(*map(operator.add, self._counts, chunk.counts[self.work.level]))

    def _serve(self, chunk: Chunk, cycles: float) -> Process:
        now_ps, time_ps = self.kernel.now_ps, max(round(cycles * self.clock.period_ps), 1)
        if self.recorder:
            text = f"takes {cycles:,.4g} cycle(s)"
            self.note(text, self.work.cause, end_ps=now_ps + time_ps, subject=chunk)
        self.shared.ledger.toggle(self.work.cause)
        yield self.kernel.env.timeout(time_ps)
        self.shared.ledger.toggle(self.work.cause)


class Core(Stage):
    view = "des_sim.engines.cpu.views:CoreView"

    def __init__(self, shared: Shared, work: Work, source: Queue[Item], out: Queue[Item]) -> None:
        super().__init__(shared, work, source, out)
        self._iterations = 0
        self.watched: dict[int, range] = {}  # The iterations of each note, by its time.

    def figures(self) -> dict[str, int]:
        flops = self._iterations * len(self.shared.nest.kernel.operations)
        return {"iterations": self._iterations, "flops": flops}

    def counters(self) -> dict[str, int]:
        return self.figures()

    def _take_up(self, chunk: Chunk) -> None:
        self.chunk = chunk
        self._iterations += chunk.iterations
        if self.recorder:
            self.watched[self.kernel.now_ps] = range(chunk.first, chunk.first + chunk.iterations)


class Writeback(Part):
    """Sends DRAM the dirty lines that each finished chunk has pushed out. It ends the run."""

    def __init__(
        self, shared: Shared, source: Queue[Item], iterations: int, progress: Progress | None
    ) -> None:
        super().__init__(shared, "writeback")
        self._source, self._iterations, self._progress = source, iterations, progress

    def run(self) -> Process:
        done, chunks, written = 0, 0, None
        while done < self._iterations:
            chunk = self.chunk = (yield self._source.get()).chunk
            if len(lines := chunk.written_lines):
                self.note(f"writes {len(lines)} line(s) to memory", subject=chunk)
                written = yield from self.shared.memory.start_runs(self._runs(lines), writing=True)
            done, chunks = done + chunk.iterations, chunks + 1
            if self._progress and chunks % _CHUNKS_PER_REPORT == 0:
                self._progress(done / self._iterations)
        if written:
            yield written
