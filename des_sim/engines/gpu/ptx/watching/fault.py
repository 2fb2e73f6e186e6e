"""The block in which the interpreter met a fault, as it was left."""

import functools
from collections.abc import Callable

from des_sim.engines.gpu.ptx.running.execution import Block, Execution
from des_sim.engines.gpu.ptx.running.shape import coordinates
from des_sim.engines.gpu.ptx.running.state import NONE, Status
from des_sim.engines.gpu.ptx.watching.contents import lanes_text
from des_sim.engines.gpu.ptx.watching.replay import Start, WarpReplay
from des_sim.engines.gpu.ptx.watching.warp_values import Moment, WarpValues
from des_sim.engines.gpu.spec import WARP_LANES
from des_sim.engines.gpu.streams.lanes import first_lane
from des_sim.events.jit import Record
from des_sim.events.view import Key, Lookup, Tree, WithMore


class Fault:
    def __init__(
        self,
        failure: tuple[Execution, Block, Status],
        values: WarpValues,
        start: Callable[[], Start],
    ) -> None:
        self.execution, self.block, self._status = failure
        self._values, self._start, self._task = values, start, self.execution.task
        self._warps = self.block.state[0]["warps"][: self._task.shape.warps]
        self._shared = values.shared(lambda: self.block.shared)
        incident = self.execution.launch["incident"]
        self._warp, self._lanes = int(incident["warp"]), int(incident["lanes"])
        if self._status is Status.DEADLOCK:  # It is no one warp's, so take the first that waits.
            self._warp = next(number for number, warp in enumerate(self._warps) if warp["live"])
            self._lanes = int(self._warps["live"][self._warp])

    def tree(self) -> WithMore:
        lane, shape = first_lane(self._lanes), self._task.shape
        pc, _ = self._place(self._warp) or (self._task.code.entry_pc, 0)
        shown = {
            "kind": self._status.name.lower().replace("_", " "),
            "block": self.block.number,
            "warp": self._warp,
            "lane": lane,
            "block_index": str(coordinates(self.block.number, shape.grid)),
            "thread_index": str(coordinates(self._warp * WARP_LANES + lane, shape.block)),
            "statement": self._values.statements.text(pc),
        }
        return WithMore(shown, functools.partial(self._more, self._warp))

    def block_tree(self) -> Tree:
        warps = {
            number: functools.partial(self._warp_tree, number) for number in range(len(self._warps))
        }
        return {"state": "faulted", "shared": self._shared, "warp": warps}

    def _warp_tree(self, number: int) -> WithMore:
        warp, place = self._warps[number], self._place(number)
        shown = {
            "live_lanes": lanes_text(int(warp["live"])),
            "waits_for": _awaited(warp),
            "statement": self._values.statements.text(place[0]) if place else None,
        }
        return WithMore(shown, functools.partial(self._more, number))

    def _place(self, number: int) -> tuple[int, int] | None:
        """Return the statement at which a warp stands, and its lanes there."""
        warp = self._warps[number]
        if number == self._warp and self._status is not Status.DEADLOCK:
            pc = int(self.execution.launch["incident"]["pc"])
            return pc, int(warp["active"]) if warp["pc"] == pc else self._lanes
        if warp["barrier"] != NONE:
            return int(warp["barrier_pc"]), int(warp["live"])
        if warp["meeting"]:
            return int(warp["pcs"][first_lane(int(warp["meeting"]))]), int(warp["meeting"])
        return (int(warp["pc"]), int(warp["active"])) if warp["active"] else None

    def _more(self, number: int) -> Tree:
        moment = Moment(self.block, number, self._place(number))
        usage = "Give a number of machine instructions, as in before[1].last"
        before = Lookup(usage, functools.partial(self._before, number, usage))
        return self._values.tree(moment, self._shared) | {"before": before}

    def _before(self, number: int, usage: str, count: Key) -> WithMore:
        """The warp as it was so many machine instructions earlier."""
        issued = int(self._warps["issued"][number])
        if not isinstance(count, int) or not 0 < count <= issued:
            raise LookupError(f"Use 1 to {issued}" if issued else "It has issued nothing")
        replay = WarpReplay(self._start(), self.block.number, number)
        replay.run_to(issued - count + 1)
        moment = Moment(replay.block, number, replay.last)
        tree = self._values.tree(moment, self._values.shared(lambda: replay.block.shared))
        return WithMore(tree["last"], lambda: tree)


def _awaited(warp: Record) -> str:
    if warp["barrier"] != NONE:
        return f"barrier {warp['barrier']}"
    return "other lanes" if warp["meeting"] else ""
