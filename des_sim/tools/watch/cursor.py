"""A place in a run, which can be moved either way.

A machine only runs forward, and the events of one instant happen together. So the machine is
always at the end of an instant, and the cursor goes through that instant's events one by one. To
go back, or to where a long stretch turned out to have something of interest, the run is played
again up to there.
"""

import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from des_sim.events.cycle import EVERY_KIND
from des_sim.events.kernel import FOREVER_PS
from des_sim.events.recorder import EVENT, Batch
from des_sim.tools.watch import event as events
from des_sim.tools.watch.event import Event
from des_sim.tools.watch.pace import Pace
from des_sim.tools.watch.player import MaySkip, Player, Script
from des_sim.tools.watch.scene import Scene

_NO_EVENTS = Batch(np.zeros(0, EVENT), [])
_STRETCH_SECONDS = 0.05

Place = tuple[int, int]


class Mark(NamedTuple):
    """What comes before it: earlier scenes, earlier instants, and so many events of its own."""

    place: Place
    time_ps: int
    events: int


class Cursor:
    def __init__(self, script: Script) -> None:
        self.script = script
        self.poll: Callable[[], None] = lambda: None  # Called where the run may be interrupted.
        self.event: Event | None = None  # The one that it is at, if it is at one.
        self.instant = _NO_EVENTS  # In order.
        self.passed = 0  # Of the instant's events.
        self.announces = False  # Whether the beginning of the step is still to come.
        self.replay_seconds = 0.0  # About what it would take to get here again.
        self._watches_all = False
        self.player = Player(script)
        self.next_scene()

    @property
    def scene(self) -> Scene | None:
        return self.player.scene

    @property
    def cycle(self) -> int:
        if self.event or not self.scene:
            return self.event.cycle if self.event else self.player.origin.cycle
        return self.scene.cycle_at(self._time_ps)

    @property
    def mark(self) -> Mark:
        """Just before the event that it is at."""
        scene = self.scene
        if scene is None:
            return Mark(self.player.origin.place, 0, 0)
        if self.announces or (self.event and self.event.kind == "begin"):
            return Mark(scene.origin.place, -1, 0)
        if len(self.instant.events):
            before = max(self.passed - bool(self.event), 0)
            return Mark(scene.origin.place, scene.done_ps - 1, before)
        return Mark(scene.origin.place, scene.done_ps, 0)

    @property
    def _time_ps(self) -> int:
        """All events before it have been passed."""
        assert self.scene
        return self.scene.done_ps - (self.passed < len(self.instant.events))

    def has_reached(self, time_ps: int) -> bool:
        return self._time_ps >= time_ps

    def next_scene(self, may_skip: MaySkip | None = None) -> None:
        last, began = self.scene, time.perf_counter()
        if not (last and last.error):
            self._clear()
        scene = self.player.next_scene(may_skip)
        self._clear()
        self._watches_all = False
        for view in scene.machine.views if scene else ():
            view.keep_state()
        self.announces = bool(scene and scene.begins_step)
        self.replay_seconds += time.perf_counter() - began
        if scene and scene.part.key is not None and scene.origin.place[1] == 0:
            self.replay_seconds = time.perf_counter() - began  # Earlier parts will be skipped.

    def announce(self) -> Event:
        assert self.scene
        self.announces, self.event = False, events.beginning(self.scene)
        return self.event

    def pass_to(self, index: int) -> Event:
        """Go to one of the instant's events."""
        assert self.scene
        self.passed = index + 1
        self.event = events.recorded(self.scene, self.instant, self.instant.events[index])
        return self.event

    def run_instant(self) -> None:
        """Run the next instant at which anything may happen, with every probe on."""
        scene = self.scene
        assert scene
        if not self._watches_all:
            scene.machine.watch(dict.fromkeys(range(len(scene.machine.views)), EVERY_KIND))
        self._clear()
        self._watches_all = True
        batch = scene.advance(scene.next_ps + 1)
        self.instant = batch.in_order() if len(batch.events) else _NO_EVENTS

    def watch(self, kinds: dict[int, np.ndarray]) -> None:
        assert self.scene
        self.scene.machine.watch(kinds)
        self._watches_all = False

    def run_stretch(self, pace: Pace, limit_ps: int) -> Batch:
        assert self.scene
        self.poll()
        self._clear()
        began = time.perf_counter()
        batch = pace.advance(self.scene, limit_ps)
        self.replay_seconds += time.perf_counter() - began
        return batch

    def run_to(self, limit_ps: int) -> None:
        """Run unwatched up to a time, or to the end of the scene."""
        scene, pace = self.scene, Pace(_STRETCH_SECONDS)
        assert scene
        self.watch({})
        while not scene.ended and scene.done_ps < limit_ps:
            self.run_stretch(pace, limit_ps)

    def replay(self, place: Place, time_ps: int = -1) -> None:
        """Start again, and stop before a time of a scene: by default, before its beginning."""
        self.player.close()
        self.player, self.replay_seconds = Player(self.script), 0.0
        self.next_scene(lambda _, number, __: number < place[0])
        while self.scene and self.scene.origin.place < place:
            self.run_to(FOREVER_PS)
            self.next_scene(lambda _, number, __: number < place[0])
        if time_ps >= 0:
            self.announces = False
            self.run_to(time_ps)

    def _clear(self) -> None:
        self.event, self.instant, self.passed, self.announces = None, _NO_EVENTS, 0, False
