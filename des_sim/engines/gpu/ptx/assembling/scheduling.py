"""Orders a block so that long chains start first, and other work fills their waits."""

import functools
import heapq
from collections.abc import Collection
from typing import NamedTuple

from des_sim.engines.gpu.ptx.assembling import hazards
from des_sim.engines.gpu.ptx.assembling.liveness import Places, words_in_use
from des_sim.engines.gpu.ptx.assembling.recipes import stages_of
from des_sim.engines.gpu.ptx.assembling.steps import Place, Step
from des_sim.engines.gpu.streams.opcodes import DEFAULT_KIND, KIND_OF_NAME, Kind


class Cost(NamedTuple):
    """What a compiler assumes, whatever the chip. The SM model decides what it really takes."""

    pipe: str
    interval_cycles: int
    latency_cycles: int


MEMORY_CYCLES = 300
_COSTS = {
    Kind.FP32: Cost("float", 1, 4),
    Kind.FP16: Cost("half", 2, 6),
    Kind.FP64: Cost("double", 4, 12),
    Kind.MATRIX: Cost("tensor", 16, 32),
    **dict.fromkeys((Kind.SLOW_INTEGER, Kind.SPECIAL), Cost("special", 8, 20)),
    **dict.fromkeys((Kind.SHARED_LOAD, Kind.SHARED_ATOMIC, Kind.SHUFFLE), Cost("memory", 4, 30)),
    **dict.fromkeys((Kind.SHARED_STORE, Kind.STORE, Kind.COPY), Cost("memory", 4, 4)),
    **dict.fromkeys((Kind.LOAD, Kind.ATOMIC), Cost("memory", 4, MEMORY_CYCLES)),
}
_INTEGER = Cost("integer", 2, 4)
_MATRIX_STEP = Cost("tensor", 2, 16)  # Volta's, with an eighth of the products of an m16n8k16.


def _cost(opcode: str) -> Cost:
    if ".STEP" in opcode:
        return _MATRIX_STEP
    return _COSTS.get(KIND_OF_NAME.get(opcode.partition(".")[0], DEFAULT_KIND), _INTEGER)


class _Timing(NamedTuple):
    cost: Cost  # The pipe is that of its slowest instruction.
    issue_cycles: int


@functools.lru_cache(maxsize=4096)
def _timing(recipe: str) -> _Timing:
    stages = [[_cost(opcode) for opcode in stage] for stage in stages_of(recipe)]
    if not stages:
        return _Timing(Cost("", 0, 0), 0)
    costs = [cost for stage in stages for cost in stage]
    pipe = max(costs, key=lambda cost: cost.latency_cycles).pipe
    interval_cycles = sum(cost.interval_cycles for cost in costs if cost.pipe == pipe)
    issue_cycles = len(costs) + sum(stage[-1].latency_cycles - 1 for stage in stages[:-1])
    latency_cycles = issue_cycles - 1 + costs[-1].latency_cycles
    return _Timing(Cost(pipe, interval_cycles, latency_cycles), issue_cycles)


def is_slow(step: Step) -> bool:
    return _timing(step.recipe).cost.latency_cycles >= MEMORY_CYCLES


class _Graph:
    def __init__(self, steps: list[Step], late: Collection[Place]) -> None:
        self.timings = [_timing(step.recipe) for step in steps]
        self.followers: list[list[tuple[int, int]]] = [[] for _ in steps]  # With the delays.
        self.unmet: list[int] = []
        self.ready_cycle = [0] * len(steps)
        writers: dict[Place, int] = {}
        for index, earlier in enumerate(hazards.predecessors(steps)):
            awaited = {writers.get(place) for place in steps[index].sources}
            if None in awaited and any(
                p in late and p not in writers for p in steps[index].sources
            ):
                self.ready_cycle[index] = MEMORY_CYCLES
            for other in earlier:
                delay = self.timings[other].cost.latency_cycles if other in awaited else 0
                self.followers[other].append((index, delay))
            self.unmet.append(len(earlier))
            for place in steps[index].results:
                writers[place] = index
        # The cycles from each step to the end of the block.
        self.heights = heights = [timing.cost.latency_cycles for timing in self.timings]
        for index in reversed(range(len(steps))):
            issue_cycles = self.timings[index].issue_cycles
            for follower, delay in self.followers[index]:
                heights[index] = max(heights[index], heights[follower] + max(delay, issue_cycles))


class _Registers:
    """Counts the words that steps take by going ahead of their turn."""

    def __init__(self, steps: list[Step], live_after: Places, budget_words: int) -> None:
        self._in_order = words_in_use(steps, live_after)
        self._room = [0] * len(steps)  # For words beyond those, from each step to the end.
        most = self._in_order[-1]
        for index in reversed(range(len(steps))):
            most = max(most, self._in_order[index])
            self._room[index] = budget_words - most
        self._words = self._in_order[0]
        # A life lasts from a write to the last read of what it wrote.
        self._read_lives: list[list[int]] = []
        self._life_words: list[int] = []
        self._readers_left: list[int] = []
        self._written_words = [sum(place.words for place in step.results) for step in steps]
        lives: dict[Place, int] = {}
        for step in steps:
            for place in step.sources:
                if place not in lives:
                    lives[place] = self._new_life(place)
                self._readers_left[lives[place]] += 1
            self._read_lives.append([lives[place] for place in step.sources])
            for place in step.results:
                lives[place] = self._new_life(place)
        for place in live_after.keys() & lives.keys():
            self._readers_left[lives[place]] += 1

    def _new_life(self, place: Place) -> int:
        self._life_words.append(place.words)
        self._readers_left.append(0)
        return len(self._life_words) - 1

    def _growth(self, index: int) -> int:
        words = self._written_words[index]
        for life in self._read_lives[index]:
            if self._readers_left[life] == 1:
                words -= self._life_words[life]
        return words

    def allow(self, index: int, turn: int) -> bool:
        growth = self._growth(index)
        ahead = self._words - self._in_order[turn]
        return index == turn or growth <= 0 or ahead + growth <= self._room[turn]

    def issue(self, index: int) -> None:
        self._words += self._growth(index)
        for life in self._read_lives[index]:
            self._readers_left[life] -= 1


class _Scheduler:
    """A step goes from `waiting` for its sources to its pipe's queue, or is `held` for room."""

    def __init__(self, graph: _Graph, registers: _Registers) -> None:
        self._graph, self._registers = graph, registers
        self._order: list[int] = []
        self._done = [False] * len(graph.unmet)
        self._turn = self._cycle = 0  # The turn is that of the first step not yet done.
        self._free: list[int] = []
        self._waiting: list[tuple[int, int]] = []
        self._held: list[int] = []
        self._queues: dict[str, list[tuple[int, int]]] = {}
        self._pipe_free_cycle: dict[str, int] = {}

    def run(self) -> list[int]:
        for first, unmet in enumerate(self._graph.unmet):
            if not unmet:
                self._release(first)
        while len(self._order) < len(self._done):
            while self._done[self._turn]:
                self._turn += 1
            if self._free:
                self._issue(heapq.heappop(self._free))
                continue
            self._fill_queues()
            index = self._take_most_urgent()
            if index is None:
                self._cycle = self._next_cycle()
            elif self._registers.allow(index, self._turn):
                self._issue(index)
            else:
                heapq.heappush(self._held, index)
        return self._order

    def _release(self, index: int) -> None:
        if self._graph.timings[index].issue_cycles:
            heapq.heappush(self._waiting, (self._graph.ready_cycle[index], index))
        else:
            heapq.heappush(self._free, index)

    def _fill_queues(self) -> None:
        while self._waiting and self._waiting[0][0] <= self._cycle:
            self._enqueue(heapq.heappop(self._waiting)[1])
        if self._held and self._registers.allow(self._held[0], self._turn):
            self._enqueue(heapq.heappop(self._held))

    def _enqueue(self, index: int) -> None:
        queue = self._queues.setdefault(self._graph.timings[index].cost.pipe, [])
        heapq.heappush(queue, (-self._graph.heights[index], index))

    def _take_most_urgent(self) -> int | None:
        best = None
        for pipe, queue in self._queues.items():
            if queue and self._pipe_free_cycle.get(pipe, 0) <= self._cycle:
                best = queue if best is None or queue[0] < best[0] else best
        return heapq.heappop(best)[1] if best else None

    def _next_cycle(self) -> int:
        cycles = [self._pipe_free_cycle[pipe] for pipe, queue in self._queues.items() if queue]
        return min(cycles + [cycle for cycle, _ in self._waiting[:1]], default=self._cycle)

    def _issue(self, index: int) -> None:
        graph = self._graph
        cost, issue_cycles = graph.timings[index]
        for follower, delay in graph.followers[index]:
            graph.ready_cycle[follower] = max(graph.ready_cycle[follower], self._cycle + delay)
            graph.unmet[follower] -= 1
            if not graph.unmet[follower]:
                self._release(follower)
        if issue_cycles:
            self._pipe_free_cycle[cost.pipe] = self._cycle + cost.interval_cycles
            self._cycle += issue_cycles
            self._registers.issue(index)
        self._done[index] = True
        self._order.append(index)


def schedule(
    steps: list[Step], live_after: Places, late: Collection[Place], budget_words: int
) -> list[Step]:
    """`late` are the places that loads in other blocks may still be filling."""
    if len(steps) < 3:
        return steps
    scheduler = _Scheduler(_Graph(steps, late), _Registers(steps, live_after, budget_words))
    return [steps[index] for index in scheduler.run()]
