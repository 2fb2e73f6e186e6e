"""A timeline as JSON in the Chrome trace format, which Perfetto opens."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

from des_sim.events.jit import Records
from des_sim.events.view import NO_PC
from des_sim.inputs.errors import shortened
from des_sim.report.timeline.arrows import Arrow, make_room
from des_sim.report.timeline.slices import NO_FACTS, Slices

LEAST_SLICE_BYTES = 90

_ROWS_AT_ONCE = 1 << 14
_SLICE = '{"ph":"X",%s,"ts":%d.%03d,"dur":%d.%03d,"name":%s,"args":{"cycle":%d%s}},\n'
_MERGED = ',"count":%d,"busy_percent":%d'
_PC = ',"pc":"%#x"'
# Perfetto points an arrow at whichever slice starts later, so it gets an instant to point at.
_ARROW = (
    '{"ph":"s",%s,"ts":%d.%03d,"name":"flag","cat":"flag","id":%d},\n'
    '{"ph":"i",%s,"ts":%d.%03d,"name":"taken","s":"t","args":{"arrow":%d}},\n'
    '{"ph":"f",%s,"ts":%d.%03d,"name":"flag","cat":"flag","id":%d,"bp":"e"},\n'
)
_FRAME_BYTES = 2000

_WORKLOAD, _COUNTERS = "workload", "bandwidth and queues"


class Track(NamedTuple):
    """Perfetto calls these a process and a thread."""

    group: str
    name: str
    group_order: int
    order: int


class Span(NamedTuple):
    name: str
    start_ps: int
    end_ps: int
    facts: Mapping[str, Any]


@attrs.frozen(kw_only=True)
class Timeline:
    """A slice's track and name are indices into the lists here."""

    title: str
    steps: Sequence[Span]
    tracks: Sequence[Track]
    names: Sequence[str]
    slices: Slices
    counters: Mapping[str, Sequence[tuple[int, float]]]  # Each value holds from its time on.
    arrows: Sequence[Arrow] = ()  # They are left out once slices are merged.


class ChromeTrace:
    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        groups = {_WORKLOAD: -2, _COUNTERS: -1}
        groups |= {track.group: track.group_order for track in timeline.tracks}
        self._pids = {name: 1 + n for n, name in enumerate(sorted(groups, key=groups.__getitem__))}
        # Perfetto takes a thread's number to be unique among all processes' and threads'.
        ordered = sorted(range(len(timeline.tracks)), key=lambda n: timeline.tracks[n][2:])
        self._tids = (len(groups) + 1 + np.argsort(ordered)).tolist()
        self._places = [
            f'"pid":{self._pids[track.group]},"tid":{tid}'
            for track, tid in zip(timeline.tracks, self._tids, strict=True)
        ]
        self._names = [json.dumps(name) for name in (*timeline.names, "mixed")]
        self._facts = {
            number: f",{timeline.names[number][1:-1]}"
            for number in set(np.unique(timeline.slices.rows["facts"]).tolist()) - {NO_FACTS}
        } | {NO_FACTS: ""}
        events = *self._names_of_tracks(), *self._steps(), *self._counters()
        self._head = "".join(_line(event) for event in events).encode()

    def shrink_to(self, size_bytes: int) -> bool:
        """Coarsen the slices until the file is sure to be smaller. Return whether it is."""
        while len(self._head) + self._most_slice_bytes() + _FRAME_BYTES > size_bytes:
            if not self._timeline.slices.coarsen():
                return False
        return True

    def chunks(self, remark: str) -> Iterator[bytes]:
        about = json.dumps({"title": shortened(self._timeline.title), "remark": remark})
        yield f'{{"displayTimeUnit":"ns","otherData":{about},"traceEvents":[\n'.encode()
        yield self._head
        rows = self._timeline.slices.rows
        if self._facts.keys() != {NO_FACTS} and not self._timeline.slices.resolution_ps:
            make_room(rows, self._arrows)
        for first in range(0, len(rows), _ROWS_AT_ONCE):
            yield "".join(self._slice_lines(rows[first : first + _ROWS_AT_ONCE])).encode()
        for first in range(0, len(self._arrows), _ROWS_AT_ONCE):
            yield "".join(self._arrow_lines(first)).encode()
        pid = self._pids[_WORKLOAD]
        yield f"{json.dumps(_metadata('thread_name', pid, pid, name='steps'))}\n]}}\n".encode()

    @property
    def _arrows(self) -> Sequence[Arrow]:
        return () if self._timeline.slices.resolution_ps else self._timeline.arrows

    def _arrow_lines(self, first: int) -> Iterator[str]:
        """Perfetto ties each end to the slice that it lies in."""
        rows, arrows = self._timeline.slices.rows, self._arrows[first : first + _ROWS_AT_ONCE]
        ends = rows[np.array(arrows)][["track", "end_ps"]].tolist()
        for number, pair in enumerate(ends, first + 1):
            source, target = (
                (self._places[track], *divmod(_nanoseconds(end_ps) - 1, 1000), number)
                for track, end_ps in pair
            )
            yield _ARROW % (*source, *target, *target)

    def _most_slice_bytes(self) -> int:
        rows = self._timeline.slices.rows
        if not len(rows):
            return 0
        latest_us, merged = int(rows["end_ps"].max()) // 10**6, rows["count"] > 1
        longest_us = int((rows["end_ps"] - rows["start_ps"]).max()) // 10**6
        place, cycle = max(self._places, key=len), rows["cycle"].max()
        each = len(_SLICE % (place, latest_us + 1, 0, longest_us + 1, 0, "", cycle, ""))
        names = np.array([len(name) for name in self._names])[rows["name"]].sum()
        counts = merged.sum() * len(_MERGED % (rows["count"].max(), 100))
        pcs = (rows["pc"] != NO_PC).sum() * len(_PC % rows["pc"].max())
        numbers, uses = np.unique(rows["facts"], return_counts=True)
        facts = uses @ [len(self._facts[number]) for number in numbers.tolist()]
        arrows = len(self._arrows) * len(
            _ARROW % (3 * (place, latest_us + 1, 0, len(self._arrows)))
        )
        return int(len(rows) * each + names + counts + pcs + facts + arrows)

    def _slice_lines(self, rows: Records) -> Iterator[str]:
        for start_ps, end_ps, busy_ps, cycle, count, track, name, pc, facts in rows.tolist():
            start_ns, end_ns = _nanoseconds(start_ps), _nanoseconds(end_ps)
            if count > 1:
                more = _MERGED % (count, 100 * busy_ps // max(end_ps - start_ps, 1))
            else:
                more = self._facts[facts] + ("" if pc == NO_PC else _PC % pc)
            times = *divmod(start_ns, 1000), *divmod(end_ns - start_ns, 1000)
            yield _SLICE % (self._places[track], *times, self._names[name], cycle, more)

    def _names_of_tracks(self) -> Iterator[dict[str, Any]]:
        for name, pid in self._pids.items():
            yield _metadata("process_name", pid, pid, name=name)
            yield _metadata("process_sort_index", pid, pid, sort_index=pid)
        for track, tid in zip(self._timeline.tracks, self._tids, strict=True):
            yield _metadata("thread_name", self._pids[track.group], tid, name=track.name)

    def _steps(self) -> Iterator[dict[str, Any]]:
        pid = self._pids[_WORKLOAD]
        for name, start_ps, end_ps, facts in self._timeline.steps:
            start_ns, end_ns = _nanoseconds(start_ps), _nanoseconds(end_ps)
            times = {"ts": start_ns / 1000, "dur": (end_ns - start_ns) / 1000}
            yield {"ph": "X", "pid": pid, "tid": pid, **times, "name": name, "args": facts}

    def _counters(self) -> Iterator[dict[str, Any]]:
        pid = self._pids[_COUNTERS]
        for name, values in self._timeline.counters.items():
            for time_ps, value in values:
                place = {"pid": pid, "tid": pid, "ts": _nanoseconds(time_ps) / 1000}
                yield {"ph": "C", **place, "name": name, "args": {"value": value}}


def _nanoseconds(time_ps: int) -> int:
    """Perfetto keeps whole nanoseconds, and drops slices that its own rounding makes overlap."""
    return (time_ps + 500) // 1000


def _metadata(kind: str, pid: int, tid: int, **arguments: object) -> dict[str, Any]:
    return {"ph": "M", "pid": pid, "tid": tid, "name": kind, "args": arguments}


def _line(event: Mapping[str, object]) -> str:
    return json.dumps(event, separators=(",", ":")) + ",\n"
