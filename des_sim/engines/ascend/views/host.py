"""The host's view, which holds the state of every core."""

import functools
from collections.abc import Callable, Iterator

from des_sim.engines.ascend.core import END, QueuedPipe, Scalar, Unit
from des_sim.engines.ascend.isa.work import Work
from des_sim.engines.ascend.machine import Host
from des_sim.engines.ascend.views import contents, words
from des_sim.events.view import Folded, Picture, Tree, View
from des_sim.memory.views import buffers_tree

_MOST_LISTED_ORDERS = 8

_CycleAt = Callable[[int], int]


class HostView(View):
    HIDES = ("dram",)  # Its commands would outnumber the instructions a hundred to one.

    component: Host

    def roots(self, cycle_at: _CycleAt) -> Tree:
        launch = self.component.launch
        cores: Tree = {}
        for core, scalar in self.component.scalars.items():
            outer, inner = core.name.split(".")
            state = _Core(scalar, core in launch.shares, cycle_at)
            cores.setdefault(outer, {})[inner] = state.tree
        storage = next(iter(launch.storages.values()), None)
        buffers = {"buffers": lambda: buffers_tree(storage.memory)} if storage else {}
        return {**super().roots(cycle_at), **buffers, "cores": self._overview, **cores}

    def tree(self, cycle_at: _CycleAt) -> Tree:
        launch = self.component.launch
        return {
            "kernel": launch.kernel.name,
            "runs_on": launch.kernel.cores.value,
            "blocks": launch.blocks,
            "cores_in_use": len(launch.shares),
        }

    def counters(self) -> dict[str, int]:
        host = self.component
        issued = sum(scalar.instructions for scalar in host.running)
        return {**host.launch.counts, "instructions": issued, **host.l2.counters()}

    def work(self) -> dict[str, float]:
        counts, l2 = self.component.launch.counts, self.component.l2.counters()
        return {
            "tensor": counts["macs"],
            "vector": counts["vector_operations"],
            "l2": l2["l2_read_bytes"] + l2["l2_write_bytes"],
        }

    def _overview(self) -> Tree:
        """How many pipes of each kind are at each instruction."""
        doing: dict[str, dict[str, int]] = {}
        for scalar in self.component.running:
            for unit in (scalar, *scalar.pipes.values()):
                if unit.current and (name := unit.current[1].mnemonic):
                    counts = doing.setdefault(unit.pipe.value, {})
                    counts[name] = counts.get(name, 0) + 1
        texts = {
            pipe: ", ".join(f"{count} at {name}" for name, count in counts.items())
            for pipe, counts in sorted(doing.items())
        }
        return {"in_use": len(self.component.running), **texts}


class _Core:
    def __init__(self, scalar: Scalar, is_used: bool, cycle_at: _CycleAt) -> None:
        self._scalar, self._is_used, self._cycle_at = scalar, is_used, cycle_at

    def tree(self) -> Tree | None:
        """One that the launch leaves out has no state."""
        scalar = self._scalar
        if not self._is_used:
            return None
        launch, core = scalar.launch, scalar.core
        blocks, storage = launch.shares[core].blocks, launch.storages.get(core)
        flags = [
            flag.name + f" ({len(flag.raised)} times)" * (len(flag.raised) > 1)
            for flag in launch.raised_flags(core)
        ]
        pipes = {
            unit.pipe.value: Folded(self._summary(unit), functools.partial(self._pipe, unit))
            for unit in (scalar, *scalar.pipes.values())
        }
        return {
            "block": blocks[scalar.blocks_done] if scalar.blocks_done < len(blocks) else None,
            "instructions": scalar.instructions,
            **pipes,
            "flags": "; ".join(sorted(flags)),
            **(contents.spaces_tree(storage) if storage else {}),
        }

    def _summary(self, unit: Unit) -> str:
        parts = [_current_text(unit), (awaited := self._awaited(unit)) and f"waits for {awaited}"]
        if isinstance(unit, QueuedPipe) and unit.inbox.items:
            parts.append(f"{len(unit.inbox.items)} queued")
        return "; ".join(filter(None, parts))

    def _pipe(self, unit: Unit) -> Tree:
        current, last = unit.current, unit.last_work
        storage = unit.launch.storages.get(unit.core)
        tree = {
            "current": _current_text(unit),
            "since_cycle": self._cycle_at(unit.clock.time_ps(current[2])) if current else None,
            "waits_for": self._awaited(unit),
            "operands_of": words.source_text(last) if last else None,
            **(contents.operands_tree(storage, last) if last else {}),
        }
        if isinstance(unit, QueuedPipe):
            tree |= {"queued": len(unit.inbox.items), "queue": Picture("\n".join(_orders(unit)))}
        return tree

    def _awaited(self, unit: Unit) -> str:
        if isinstance(unit, Scalar):
            for pipe in unit.pipes.values():
                if any(wait.waiter == unit.name for wait in pipe.inbox.waits()):
                    return f"room in the queue of {pipe.pipe.value}"
        for wait in unit.waits():
            return wait.text.rpartition(" waits for ")[2]
        if not (unit.current and unit.current[1].mnemonic):
            return ""
        _, action, start_cycle = unit.current
        cycle = (unit.kernel.limit_ps - 1) // unit.clock.period_ps
        at_work = isinstance(action, Work) and cycle <= start_cycle + action.cycles
        return "" if at_work else words.awaited(action)


def _current_text(unit: Unit) -> str:
    if not (unit.current and (name := unit.current[1].mnemonic)):
        return ""
    return f"{name} ({words.source_text(unit.current[0])})"


def _orders(pipe: QueuedPipe) -> Iterator[str]:
    orders = list(pipe.inbox.items)
    for order in orders[:_MOST_LISTED_ORDERS]:
        if order.instruction is END:
            yield END.origin.file
        else:
            what = f"{order.action.mnemonic or 'BAR'} {words.flag_name(order.action)}".rstrip()
            yield f"{what} ({words.source_text(order.instruction)})"
    if len(orders) > _MOST_LISTED_ORDERS:
        yield f"and {len(orders) - _MOST_LISTED_ORDERS} more"
