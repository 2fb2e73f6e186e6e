"""Records a run as a timeline."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from des_sim.report.timeline.chrome import LEAST_SLICE_BYTES, ChromeTrace, Span, Timeline
from des_sim.results.measurement import Method
from des_sim.tools.watch.gauges import Gauges
from des_sim.tools.watch.player import Played, Player
from des_sim.tools.watch.recording import Recording, Take
from des_sim.tools.watch.scene import Scene
from des_sim.tools.watch.tracks import Tracks


class Recorded(NamedTuple):
    chunks: Iterator[bytes]
    remark: str  # What the user must know of it, if anything.


def record(recording: Recording, size_bytes: int, progress: Callable[[Scene], None]) -> Recorded:
    script = recording.script
    player, tracks, gauges = Player(script), Tracks(size_bytes // LEAST_SLICE_BYTES), Gauges()
    parts: dict[int, Span] = {}  # The recorded share of each.
    for take in recording.takes(player, progress):
        span, number = _record_take(take, tracks, gauges), take.scene.origin.place[0]
        parts[number] = parts.get(number, span)._replace(end_ps=span.end_ps)
    trace = ChromeTrace(
        Timeline(
            title=f"{script.workload.name} on {script.arch.name}",
            steps=[s for n, span in parts.items() for s in _spans(span, player.played[n : n + 1])],
            tracks=tracks.tracks,
            names=list(tracks.names),
            slices=tracks.slices,
            counters=gauges.series(),
            arrows=tracks.arrows,
        )
    )
    fits = trace.shrink_to(size_bytes)
    remark = _remark(tracks.slices.resolution_ps, size_bytes, fits=fits)
    if not parts:
        windowed = (recording.start, recording.end) != (None, None)
        why = "nothing is simulated between --from and --to" if windowed else "no step began"
        remark = f"is empty: {why}"
    return Recorded(trace.chunks(remark and f"This timeline {remark}."), remark)


def _record_take(take: Take, tracks: Tracks, gauges: Gauges) -> Span:
    scene, window_ps = take.scene, (take.scene.done_ps, take.end_ps)
    gauges.begin(take)
    while take.goes_on:
        for view, batch in take.by_view(take.advance(gauges.due_ps)):
            tracks.add(scene, view, batch, window_ps)
        if scene.done_ps >= gauges.due_ps or not take.goes_on:
            gauges.sample(take)
    for view in take.views:
        tracks.add(scene, view, None, window_ps)
    start_ps, end_ps = scene.run_times_ps(np.array([window_ps[0], scene.done_ps])).tolist()
    return Span(scene.part.step_name, start_ps, end_ps, {"engine": scene.part.engine})


def _spans(recorded: Span, played: list[Played]) -> Iterator[Span]:
    """What was not simulated is shown as such. `played` is empty if the part did not end."""
    if not played:
        yield recorded
        return
    part, start_us, measurement = played[0]
    once_us = measurement.cycles * 1e6 / part.clock_hz
    once_ps, end_ps = (round((start_us + times * once_us) * 1e6) for times in (1, part.times))
    if measurement.method is Method.SAMPLED:
        sampled_ps = min(recorded.end_ps, once_ps)
        yield recorded._replace(name=f"{recorded.name} (samples)", end_ps=sampled_ps)
        yield Span(f"{recorded.name} (extrapolated)", sampled_ps, once_ps, recorded.facts)
    else:
        yield recorded._replace(end_ps=max(once_ps, recorded.start_ps))
    if part.times > 1:
        yield Span(f"{recorded.name} ({part.times - 1:,} more)", once_ps, end_ps, recorded.facts)


def _remark(resolution_ps: int, size_bytes: int, *, fits: bool) -> str:
    limit = f"{size_bytes / 2**20:,.0f} MiB"
    narrow = "narrow it with --from, --to or --component, or raise --timeline-size"
    if not fits:
        return f"has too many tracks and steps for {limit}, however coarse: {narrow}"
    if not resolution_ps:
        return ""
    merged = f"a track's slices are merged in intervals of {resolution_ps // 1000:,} ns"
    return f"is coarsened to stay under {limit}: {merged}. For every slice, {narrow}"
