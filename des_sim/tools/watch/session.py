"""What `Simulation` and the debugger's prompt have in common."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from typing import Any

import attrs

from des_sim.events.view import Folded, Key, Tree
from des_sim.inputs.errors import InputError, quoted
from des_sim.memory.views import array_summary
from des_sim.tools.watch import conditions, interrupts, paths
from des_sim.tools.watch.conditions import AtCycle, Condition, OnEvent, OnValue
from des_sim.tools.watch.cursor import Cursor
from des_sim.tools.watch.event import Event
from des_sim.tools.watch.lookout import Hit
from des_sim.tools.watch.player import Script
from des_sim.tools.watch.scene import Scene
from des_sim.tools.watch.search import Search, go_back
from des_sim.tools.watch.survey import check_somewhere

# A path may begin with these, or with a register, and then goes on from the current warp.
_OF_THE_WARP = ("warp", "last", "listing", "shared", "local")
_ONE_WARP = re.compile(r"(sm|(sm\.)?block)\[\d+\]\.warp\[\d+\]", re.IGNORECASE)


class Session:
    def __init__(self, script: Script) -> None:
        self.script = script
        self.cursor = Cursor(script)
        self.title = f"{quoted(script.workload.name)} on {quoted(script.arch.name)}"
        self.focus = ""
        self._confinements = {"": OnEvent("")}

    @property
    def position(self) -> str:
        scene, cycle = self.cursor.scene, self.cursor.cycle
        if scene is None:
            return f"ended at cycle {cycle:,}"
        count = f" of {len(self.script.layer_names):,}" if self.script.layer_names else ""
        step = f"{quoted(scene.part.step_name)} (step {scene.origin.steps:,}{count})"
        return f"cycle {cycle:,}, in {step} on {scene.part.engine}"

    @property
    def scene(self) -> Scene:
        if self.cursor.scene is None:
            raise InputError("the run has ended, and its machine is gone", fix="Go back to see it")
        return self.cursor.scene

    @property
    def has_faulted_warp(self) -> bool:
        scene = self.cursor.scene
        return bool(scene and scene.error and "fault" in paths.tree_of(scene))

    def condition(self, text: str) -> Condition:
        condition = conditions.parse(text, self.script.layer_names)
        if isinstance(condition, OnValue):
            condition = attrs.evolve(condition, keys=tuple(self._in_full(list(condition.keys))))
        check_somewhere(self.script, self.cursor.scene, condition.check)
        return condition

    def confinement(self, selector: str) -> OnEvent:
        if selector not in self._confinements:
            confined = OnEvent(selector, selector)
            check_somewhere(self.script, self.cursor.scene, confined.check)
            self._confinements[selector] = confined
        return self._confinements[selector]

    def read(self, path: str) -> Any:
        keys = self._in_full(paths.keys_of(path))
        if keys == ["cycle"]:
            return self.cursor.cycle
        if self.cursor.scene is None and keys and keys[0] in (left := self._left_at_the_end()):
            return paths.read(paths.find(left | {"queues": dict}, keys))
        tree = paths.tree_of(self.scene)
        return paths.read(paths.find(tree, keys)) if keys else list(tree)

    def step(self, count: int, selector: str) -> Event | None:
        wanted = self.confinement(selector)
        with self._interruptible():
            hit = Search(self.cursor, [wanted], count).run()
        return hit.event if hit else None

    def back(self, count: int, selector: str) -> Event | None:
        wanted = self.confinement(selector)
        with self._interruptible():
            go_back(self.cursor, wanted, count)
        return self.cursor.event

    def run(self, stops: Sequence[Condition]) -> Hit | None:
        cursor = self.cursor
        with self._interruptible():
            behind = [s for s in stops if isinstance(s, AtCycle) and s.cycle < cursor.cycle]
            if behind:
                cursor.replay((0, 0))
            return Search(cursor, behind or stops).run()

    def _left_at_the_end(self) -> Tree:
        player = self.cursor.player
        buffers = {
            name: Folded(array_summary(array), array.view)
            for name, array in player.result.buffers.items()
        }
        return {"counters": lambda: player.origin.counters} | (
            {"buffers": buffers} if buffers else {}
        )

    def _in_full(self, keys: list[Key]) -> list[Key]:
        if not (keys and (keys[0] in _OF_THE_WARP or str(keys[0]).startswith("%"))):
            return keys
        return paths.keys_of(self.current_warp()) + keys[keys[0] == "warp" :]

    def current_warp(self) -> str:
        """Return the path of the one at fault, or else in focus, or else of the last event."""
        event = self.cursor.event
        if self.has_faulted_warp:
            return "fault"
        if _ONE_WARP.fullmatch(self.focus):
            return self.focus.lower().replace("sm.block", "block")
        if event and "warp_in_block" in event.details:
            return f"block[{event.details['block']}].warp[{event.details['warp_in_block']}]"
        if event and "warp" in event.details:
            return f"{event.component}.warp[{event.details['warp']}]"
        fix = "Stop at an event of a GPU's warp, or name one, as in sm[0].warp[2]"
        raise InputError("there is no current warp", fix=fix)

    @contextlib.contextmanager
    def _interruptible(self) -> Iterator[None]:
        with interrupts.deferred() as self.cursor.poll:
            yield
