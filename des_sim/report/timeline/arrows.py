"""Arrows between slices, and the room that Perfetto needs to tie them to the right ones."""

import collections
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from des_sim.events.jit import Records
from des_sim.events.view import NO_PC
from des_sim.report.timeline.slices import NO_FACTS

_NS = 1000


class Arrow(NamedTuple):
    """Rows of slices. It goes from the end of one to the end of the other, which is later."""

    source: int
    target: int


def make_room(rows: Records, arrows: Sequence[Arrow]) -> None:
    """Give each slice that has facts a whole nanosecond at least, and keep arrows going forward.

    What follows on its track starts that much later, and still ends on time if it can. A GPU's
    instructions, which have a pc, come too thick for that.
    """
    sources = collections.defaultdict(list)
    for source, target in arrows:
        sources[target].append(source)
    own = np.flatnonzero((rows["facts"] != NO_FACTS) & (rows["pc"] == NO_PC))
    own = own[np.argsort(rows["end_ps"][own], kind="stable")]
    starts, ends = (((rows[field] + _NS // 2) // _NS).tolist() for field in ("start_ps", "end_ps"))
    free_ns: dict[int, int] = {}
    for row, track in zip(own.tolist(), rows["track"][own].tolist(), strict=True):
        starts[row] = max(starts[row], free_ns.get(track, 0))
        after_sources = (ends[source] + 1 for source in sources.get(row, ()))
        ends[row] = free_ns[track] = max(ends[row], starts[row] + 1, *after_sources)
    rows["start_ps"], rows["end_ps"] = _NS * np.array(starts), _NS * np.array(ends)
