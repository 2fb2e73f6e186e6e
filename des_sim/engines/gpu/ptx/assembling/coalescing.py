"""Removes each copy whose source and result can share a place."""

import collections

from des_sim.engines.gpu.ptx.assembling.flow import Flow
from des_sim.engines.gpu.ptx.assembling.liveness import live_places
from des_sim.engines.gpu.ptx.assembling.steps import Code, Place, Step

_Conflicts = dict[Place, set[Place]]


class _Groups:
    def __init__(self) -> None:
        self.parents: dict[Place, Place] = {}

    def find(self, place: Place) -> Place:
        root = place
        while root in self.parents:
            root = self.parents[root]
        while place is not root:
            self.parents[place], place = root, self.parents[place]
        return root

    def join(self, kept: Place, other: Place) -> None:
        if kept is not other:
            self.parents[other] = kept


def coalesce(code: Code, flow: Flow) -> None:
    deepest_first = sorted(range(len(code)), key=lambda block: -len(flow.loops[block]))
    copies = [step for block in deepest_first for step in code[block] if step.is_copy]
    conflicts, merged = _conflicts(code, flow, copies), _Groups()
    for copy in copies:
        result, source = merged.find(copy.results[0]), merged.find(copy.sources[-1])
        if result is not source:
            smaller, larger = sorted((result, source), key=lambda place: len(conflicts[place]))
            if any(merged.find(other) is larger for other in conflicts[smaller]):
                continue
            merged.join(larger, smaller)
            conflicts[larger] |= conflicts.pop(smaller)
            larger.words, larger.is_variable = max(result.words, source.words), True
        copy.remove()
    changed = merged.parents.keys()
    for steps in code:
        for step in steps:
            if not changed.isdisjoint(step.results):
                step.results = tuple(dict.fromkeys(map(merged.find, step.results)))
            if not changed.isdisjoint(step.sources):
                step.sources = tuple(dict.fromkeys(map(merged.find, step.sources)))


def _conflicts(code: Code, flow: Flow, copies: list[Step]) -> _Conflicts:
    """One is written while the other is live. Only places that copies connect are compared."""
    related = _Groups()
    for copy in copies:
        related.join(related.find(copy.results[0]), related.find(copy.sources[-1]))
    family = {
        place: related.find(place) for copy in copies for place in copy.results + copy.sources
    }
    conflicts: _Conflicts = {place: set() for place in family}
    for steps, block in zip(code, live_places(code, flow), strict=True):
        live: _Conflicts = collections.defaultdict(set)
        for place in family.keys() & block.after.keys():
            live[family[place]].add(place)
        for step in reversed(steps):
            written = [place for place in step.results if place in family]
            for place in written:
                for other in live[family[place]]:
                    if other is not place and not (step.is_copy and other is step.sources[-1]):
                        conflicts[place].add(other)
                        conflicts[other].add(place)
            for place in written:
                live[family[place]].discard(place)
            for place in step.sources:
                if place in family:
                    live[family[place]].add(place)
    return conflicts
