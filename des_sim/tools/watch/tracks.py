"""Files the slices of each scene under tracks that last for the whole run."""

import json
from collections.abc import Hashable, Sequence

import numpy as np

from des_sim.events.jit import Ints, Records
from des_sim.events.recorder import Batch
from des_sim.events.view import NEVER_PS, Annotation, View
from des_sim.report.timeline.arrows import Arrow
from des_sim.report.timeline.chrome import Track
from des_sim.report.timeline.slices import NO_FACTS, ROW, Slices
from des_sim.tools.watch.scene import Scene

_INSTANCE_BITS = 20
_UNSEEN = -1

_compact_json = json.JSONEncoder(separators=(",", ":")).encode


class Tracks:
    def __init__(self, most_slices: int) -> None:
        self.slices = Slices(most_slices)
        self.tracks: list[Track] = []
        self.names: dict[str, int] = {}
        self._numbers: dict[tuple[str, str], Ints] = {}  # By instance and the view's own number.
        self._engines: dict[str, int] = {}
        self._senders: dict[Hashable, int] = {}  # Rows, by their arrows' keys.
        self._takers: list[tuple[Hashable, int]] = []

    def number_of(self, name: str) -> int:
        return self.names.setdefault(name, len(self.names))

    @property
    def arrows(self) -> list[Arrow]:
        """Those of which both ends were recorded."""
        return [Arrow(self._senders[key], row) for key, row in self._takers if key in self._senders]

    def add(
        self, scene: Scene, view: View, batch: Batch | None, window_ps: tuple[int, int]
    ) -> None:
        """Without a batch, add the slices that are still open."""
        namer = self.number_of
        slices = view.slices(batch, namer) if batch else view.open_slices(namer, scene.done_ps)
        if not len(slices):
            return
        rows, starts_ps = np.empty(len(slices), ROW), np.maximum(slices["start_ps"], window_ps[0])
        ends_ps = np.minimum(slices["end_ps"], min(window_ps[1], NEVER_PS))
        rows["start_ps"], rows["end_ps"] = map(scene.run_times_ps, (starts_ps, ends_ps))
        rows["busy_ps"] = rows["end_ps"] - rows["start_ps"]
        rows["cycle"], rows["count"] = scene.cycles_at(starts_ps), 1
        rows["track"] = self._tracks_of(scene, view, slices)
        rows["name"], rows["pc"] = slices["name"], slices["pc"]
        rows["facts"] = NO_FACTS
        if not self.slices.resolution_ps and (annotations := view.annotations(batch)):
            distinct = {id(each): each for each in annotations}
            numbers = {key: namer(_compact_json(each.facts)) for key, each in distinct.items()}
            rows["facts"][: len(annotations)] = [numbers[id(each)] for each in annotations]
            self._note_arrows(scene, annotations)
        self.slices.add(rows)

    def _note_arrows(self, scene: Scene, annotations: Sequence[Annotation]) -> None:
        """Until slices are merged, each keeps the row that it comes to."""
        for row, (_, sends, takes) in enumerate(annotations, len(self.slices)):
            if sends is not None:
                self._senders[scene.origin.place, sends] = row
            self._takers += [((scene.origin.place, key), row) for key in takes]

    def _tracks_of(self, scene: Scene, view: View, slices: Records) -> Ints:
        key, places = (scene.part.engine, view.name), (slices["instance"], slices["track"])
        numbers = self._numbers.get(key, np.zeros((view.instances, 0), np.int64))
        if (more := int(slices["track"].max()) + 1 - numbers.shape[1]) > 0:
            numbers = np.pad(numbers, ((0, 0), (0, more)), constant_values=_UNSEEN)
            self._numbers[key] = numbers
        unseen = numbers[places] == _UNSEEN
        for instance, track in set(zip(*(axis[unseen].tolist() for axis in places), strict=True)):
            numbers[instance, track] = len(self.tracks)
            self.tracks.append(self._new_track(scene, view, instance, track))
        return np.asarray(numbers[places])

    def _new_track(self, scene: Scene, view: View, instance: int, track: int) -> Track:
        """Components of a single track share their engine's group. Those upstream come first."""
        engine, number, name = scene.part.engine, view.component.number, view.name_of(instance)
        rank = self._engines.setdefault(engine, len(self._engines)) << 2 * _INSTANCE_BITS
        if view.group:
            group, order = view.group
            return Track(f"{engine}.{group}", view.track_name(track), rank + 1 + order, number)
        if view.kinds is None:
            return Track(engine, name, rank, -number)
        rank += (len(scene.machine.views) - number << _INSTANCE_BITS) + instance
        group = name if engine == view.name else f"{engine}.{name}"
        return Track(group, view.track_name(track), rank, track)
