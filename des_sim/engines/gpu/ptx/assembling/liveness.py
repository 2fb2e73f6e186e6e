"""Which places hold something that is still needed, and the removal of work that nothing needs."""

import collections
from typing import NamedTuple

from des_sim.engines.gpu.ptx.assembling.flow import Flow
from des_sim.engines.gpu.ptx.assembling.steps import Code, Place, Step

# Dictionaries serve as sets that keep their order, so that every run gives the same code.
Places = dict[Place, None]


class Live(NamedTuple):
    before: Places
    after: Places


def remove_dead_steps(code: Code) -> None:
    writers: dict[Place, list[Step]] = collections.defaultdict(list)
    steps = [step for block in code for step in block]
    for step in steps:
        for place in step.results:
            writers[place].append(step)
    pending = [step for step in steps if not step.is_pure]
    kept, needed = set(pending), set()
    while pending:
        for place in pending.pop().sources:
            if place not in needed:
                needed.add(place)
                pending += [step for step in writers[place] if step not in kept]
                kept.update(writers[place])
    for step in steps:
        if step not in kept:
            step.remove()
        elif not needed.issuperset(step.results):
            step.results = tuple(place for place in step.results if place in needed)
    for block in code:
        block[:] = [step for step in block if step.statement or step.recipe]


def live_places(code: Code, flow: Flow) -> list[Live]:
    live = [Live({}, {}) for _ in code]
    written: list[set[Place]] = []
    for block, steps in zip(live, code, strict=True):
        written.append(set())
        for step in steps:
            for place in step.sources:
                if place not in written[-1]:
                    block.before[place] = None
            written[-1].update(step.results)
    # A value that is set on some paths only need not be kept on the way to the first of them.
    reached = _first_reached(written, flow)
    rank = {block: index for index, block in enumerate(flow.order)}
    pending = [(index, place) for index, block in enumerate(live) for place in block.before]
    while pending:
        index, place = pending.pop()
        for earlier in flow.predecessors[index]:
            if place not in live[earlier].after and rank[earlier] >= reached.get(place, len(rank)):
                live[earlier].after[place] = None
                if place not in written[earlier] and place not in live[earlier].before:
                    live[earlier].before[place] = None
                    pending.append((earlier, place))
    return live


def _first_reached(written: list[set[Place]], flow: Flow) -> dict[Place, int]:
    """Return the rank in the flow's order of the first block that writes each place."""
    first: dict[Place, int] = {}
    for rank, block in enumerate(flow.order):
        for place in written[block]:
            first.setdefault(place, rank)
    return first


def words_in_use(steps: list[Step], live_after: Places) -> list[int]:
    """Return how much of the register file is taken before each step, and after the last."""
    live = set(live_after)
    words = sum(place.words for place in live)
    counts = [words]
    for step in reversed(steps):
        for place in step.results:
            if place in live:
                live.remove(place)
                words -= place.words
        for place in step.sources:
            if place not in live:
                live.add(place)
                words += place.words
        counts.append(words)
    return counts[::-1]
