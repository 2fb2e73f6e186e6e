"""Gives places their entries of the scoreboard."""

import collections
import heapq

import attrs

from des_sim.engines.gpu.isa import GENERAL_REGISTERS
from des_sim.engines.gpu.ptx.assembling.liveness import Live
from des_sim.engines.gpu.ptx.assembling.steps import Code, Place, Step

SCRATCH = GENERAL_REGISTERS  # Links the stages of a recipe.
MOST_ENTRIES = 400
# An entry rests while so many others are handed out, since a write waits for the one before it.
_RESTING = 4


@attrs.define(eq=False)
class _Run:
    """Neighbouring entries, as the results of one instruction need."""

    offsets: dict[Place, int]
    first_step: int = -1
    last_step: int = -1

    @property
    def length(self) -> int:
        return max(self.offsets.values()) + 1


def assign_entries(code: Code, live: list[Live]) -> dict[Place, int]:
    """May add moves to the code, where a place is part of two different vectors."""
    runs: dict[Place, _Run] = {}
    for steps in code:
        steps[:] = [each for step in steps for each in _join_results(step, runs)]
    _find_spans(code, live, runs)
    entries, pool = {}, _Pool()
    for run in sorted(dict.fromkeys(runs.values()), key=lambda run: run.first_step):
        first = pool.take(run)
        entries.update({place: first + offset for place, offset in run.offsets.items()})
    return entries


def _join_results(step: Step, runs: dict[Place, _Run]) -> list[Step]:
    results = step.results
    if len(results) < 2:
        return [step]
    known = [runs[place] for place in results if place in runs]
    if len(known) == len(results) and all(run is known[0] for run in known):
        return [step]
    stand_ins = {place: Place(place.words) for place in results if place in runs}
    step.results = results = tuple(stand_ins.get(place, place) for place in results)
    # What is written only here is ready all at once, and can share an entry.
    apart = any(place.is_variable for place in results)
    run = _Run({place: index * apart for index, place in enumerate(results)})
    runs.update(dict.fromkeys(results, run))
    return [step, *(Step(None, "MOV", (old,), (new,)) for old, new in stand_ins.items())]


def _find_spans(code: Code, live: list[Live], runs: dict[Place, _Run]) -> None:
    position = 0
    for steps, block in zip(code, live, strict=True):
        for places in (block.before, *(step.sources + step.results for step in steps), block.after):
            for place in places:
                run = runs.get(place) or runs.setdefault(place, _Run({place: 0}))
                if run.first_step < 0:
                    run.first_step = position
                run.last_step = position
            position += 1


class _Pool:
    def __init__(self) -> None:
        self._next = SCRATCH + 1
        self._taken: list[tuple[int, int, int]] = []  # The last step, the first entry, the length.
        self._free: dict[int, collections.deque[int]] = collections.defaultdict(collections.deque)

    def take(self, run: _Run) -> int:
        while self._taken and self._taken[0][0] < run.first_step:
            _, first, length = heapq.heappop(self._taken)
            self._free[length].append(first)
        length = run.length
        free, is_full = self._free[length], self._next + length > SCRATCH + MOST_ENTRIES
        if len(free) > (0 if is_full else _RESTING):
            first = free.popleft()
        elif is_full:
            # More is live than any register file holds. Sharing stands in for the spills.
            first = SCRATCH + 1 + run.first_step % (MOST_ENTRIES - length)
        else:
            first, self._next = self._next, self._next + length
        heapq.heappush(self._taken, (run.last_step, first, length))
        return first
