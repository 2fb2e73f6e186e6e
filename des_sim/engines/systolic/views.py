"""How the systolic engine's parts look to whoever watches them."""

import functools
from collections.abc import Callable

import numpy as np

from des_sim.engines.systolic.buffer import Buffer
from des_sim.engines.systolic.compute_stages import Epilogue, PeArrays, Running, VectorUnit
from des_sim.engines.systolic.dma_stages import Loader, Storer
from des_sim.engines.systolic.folds import MAPPINGS, fold_cycles
from des_sim.engines.systolic.pipeline import Scheduler
from des_sim.events.view import Bools, Filter, Picture, Tree, View
from des_sim.mapping.arithmetic import ceil_div

_MOST_CHARACTERS = 64  # Along a side of the picture.
_SHADES = np.array(list(".:#"))  # None of a character's PEs are busy, some are, or all are.


class BufferView(View):
    component: Buffer

    def tree(self, cycle_at: Callable[[int], int]) -> Tree:
        names = ("capacity_bytes", "used_bytes", "peak_bytes")
        return {name: getattr(self.component, name) for name in names} | super().tree(cycle_at)


class SchedulerView(View):
    component: Scheduler

    def tree(self, cycle_at: Callable[[int], int]) -> Tree:
        return {"steps_issued": self.component.steps_issued} | super().tree(cycle_at)

    def counters(self) -> dict[str, int]:
        parts = self.component.parts
        return {**parts.counters, **parts.memory.counters()}

    def work(self) -> dict[str, float]:
        parts = self.component.parts
        return {"vector": parts.counters["vector_operations"], **parts.memory.counters()}


class DmaView(View):
    component: Loader | Storer

    def tree(self, cycle_at: Callable[[int], int]) -> Tree:
        moving = self.component.moving.values()
        for_room = [
            w.text
            for buffer in self.component.parts.buffers
            for w in buffer.waits()
            if w.waiter == self.name
        ]
        return {
            "queued_steps": len(self.component.inbox.items),
            "in_flight": len(moving),
            "waits": "; ".join(for_room) or super().tree(cycle_at)["waits"],
            "transfers": {
                number: {"start_cycle": cycle_at(start_ps), "moves": text}
                for number, (text, start_ps) in enumerate(moving)
            },
        }


class _WorkerView(View):
    def with_stall(self, least_cycles: int) -> Filter:
        return Filter(note_test=lambda note: bool(note.name) and note.stall_cycles >= least_cycles)


class VectorView(_WorkerView):
    component: Epilogue | VectorUnit

    def tree(self, cycle_at: Callable[[int], int]) -> Tree:
        unit, work = self.component, self.component.operating
        cycle = (unit.kernel.limit_ps - 1) // self.period_ps
        work = work if work and cycle < work.cycles.stop else None
        return {
            "current": work.name if work else None,
            "operations": work.operations if work else 0,
            "ready_cycle": cycle_at(work.cycles.stop * self.period_ps) if work else None,
            "lanes": unit.parts.spec.vector_lanes,
            "queued_steps": len(unit.inbox.items),
            "layer_operations": unit.parts.counters["vector_operations"],
        } | super().tree(cycle_at)


class ArraysView(_WorkerView):
    component: PeArrays

    def tree(self, cycle_at: Callable[[int], int]) -> Tree:
        parts, recent = self.component.parts, self.component.recent
        grids = [self._busy_pes(array) for array in range(parts.spec.arrays)]
        tile = recent[-1].tile if recent else None
        each = {n: functools.partial(_array_tree, grid) for n, grid in enumerate(grids)}
        return {
            "tile": "x".join(map(str, tile.extent)) if tile else None,
            "tile_origin": ", ".join(map(str, tile.origin)) if tile else None,
            **super().tree(cycle_at),
            "busy_pes": sum(int(grid.sum()) for grid in grids),
            "cycles": dict(parts.causes),
            "wavefront": _picture(grids[0]),
            **({"grid": each} if len(grids) > 1 else {}),
        }

    def work(self) -> dict[str, float]:
        """A tile's products are counted as it starts, so those still to come are taken off."""
        macs = float(self.component.parts.counters["macs"])
        if self.component.recent:
            last = self.component.recent[-1]
            cycles = max(last.outcome.cycles + last.outcome.stall_cycles, 1)
            macs -= last.outcome.counts["macs"] * max(1 - self._elapsed(last) / cycles, 0)
        return {"tensor": macs}

    def _elapsed(self, running: Running) -> int:
        """Return the cycles from a tile's start to the last one that has run."""
        return (self.component.kernel.limit_ps - 1) // self.period_ps - running.start_cycle

    def _busy_pes(self, array: int) -> Bools:
        """Return the PEs that multiply in this cycle. Those of earlier tiles may still be at it."""
        spec, recent = self.component.parts.spec, self.component.recent
        busy = np.zeros((spec.rows, spec.columns), bool)
        if recent:
            last = recent[-1]
            elapsed = self._elapsed(last)
            stalls = last.arrays.stalls_so_far(last.tile, array, elapsed)
            for running in recent:
                step = last.progress_cycle + elapsed - stalls - running.progress_cycle
                self._mark_tile(busy, running, array, step)
        return busy

    def _mark_tile(self, busy: Bools, running: Running, array: int, step: int) -> None:
        spec = self.component.parts.spec
        down, across, streamed = MAPPINGS[spec.dataflow]
        folds, interval = running.arrays.folds_of(running.tile, array)
        # Before it streams, a fold loads what stays in the array.
        step -= fold_cycles(spec.dataflow, spec.rows, spec.columns, 0) - sum(busy.shape) + 2
        for number, extent in enumerate(folds["extent"].tolist()):
            front = step - number * interval
            if 0 <= front < extent[streamed] + sum(busy.shape):
                index = front - np.add.outer(range(extent[down]), range(extent[across]))
                busy[: extent[down], : extent[across]] |= (index >= 0) & (index < extent[streamed])


def _array_tree(busy: Bools) -> Tree:
    return {"busy_pes": int(busy.sum()), "wavefront": _picture(busy)}


def _picture(busy: Bools) -> Picture:
    side = ceil_div(max(busy.shape), _MOST_CHARACTERS)
    some = every = busy
    for axis, length in enumerate(busy.shape):
        some = np.logical_or.reduceat(some, range(0, length, side), axis)
        every = np.logical_and.reduceat(every, range(0, length, side), axis)
    lines = ["".join(row) for row in _SHADES[some.astype(int) + every]]
    scale = f"; a character is {side}x{side} PEs, and : some of them" if side > 1 else ""
    return Picture("\n".join([*lines, f"(# multiplies in this cycle{scale})"]))
