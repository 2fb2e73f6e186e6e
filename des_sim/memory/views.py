"""How the L2 slices and the crossbars look to whoever watches them."""

import functools
from collections.abc import Callable, Sequence

import numpy as np

from des_sim.events.jit import Record, Records
from des_sim.events.kernel import Note
from des_sim.events.recorder import Batch
from des_sim.events.view import Described, Filter, Folded, Namer, Tree, View, make_slices, touching
from des_sim.memory.crossbar import Crossbar
from des_sim.memory.global_memory import DeviceBuffer, GlobalMemory
from des_sim.memory.slices import CacheSlices, SliceEvent
from des_sim.workload.element_types import type_name

_VERBS = {
    SliceEvent.READ_HIT: "hits on a read of",
    SliceEvent.READ_MISS: "misses on a read of",
    SliceEvent.WRITE: "takes a write of",
    SliceEvent.ATOMIC: "takes an atomic on",
}


def sectors_text(sectors: int, address: int) -> str:
    return f"{sectors.bit_count()} sector(s) of line {address:#x}"


def buffers_tree(
    memory: GlobalMemory, read: Callable[[DeviceBuffer], Records] = lambda buffer: buffer.data
) -> Tree:
    """`read` gives a buffer's bytes."""

    def folded(buffer: DeviceBuffer) -> Folded:
        like = memory.arrays.get(buffer.name, buffer.data)
        summary = f"{array_summary(like)} at {buffer.address:#x}"
        return Folded(summary, lambda: read(buffer).view(like.dtype).reshape(like.shape))

    return {name: folded(buffer) for name, buffer in memory.buffers.items()}


def array_summary(array: Records) -> str:
    return f"{'x'.join(map(str, array.shape)) or '1'} {type_name(array.dtype)}"


def cache_tree(cache: Record) -> Tree:
    counters = cache["counters"]
    return {
        "read_sectors": int(counters["reads"]),
        "read_miss_sectors": int(counters["read_misses"]),
        "write_sectors": int(counters["writes"]),
    }


class SlicesView(View):
    component: CacheSlices

    def with_address(self, addresses: range) -> Filter:
        line_bytes = 1 << int(self.component.state["map"]["line_shift"][0])
        return Filter(test=touching(addresses, "subject", line_bytes))

    def describe(self, event: Record, notes: Sequence[Note], cycle: int) -> Described:
        kind, address = SliceEvent(event["kind"]), int(event["subject"])
        text = f"{_VERBS[kind]} {sectors_text(int(event['detail']), address)}"
        return Described(kind.name.lower(), text, {"address": address})

    def tree(self, cycle_at: Callable[[int], int]) -> Tree:
        slices = enumerate(self.component.state)
        return {"counters": self.counters} | {
            number: functools.partial(_slice_tree, part) for number, part in slices
        }

    def counters(self) -> dict[str, int]:
        return {f"{self.name}_{name}": count for name, count in self.component.counters().items()}

    def work(self) -> dict[str, float]:
        return {self.name: int(self.component.state["port_busy_cycles"].sum())}

    def track_name(self, track: int) -> str:
        return "accesses"

    def slices(self, batch: Batch, namer: Namer) -> Records:
        names = np.array([namer(kind.name.lower().replace("_", " ")) for kind in SliceEvent])
        events = batch.events
        return make_slices(events, self.period_ps, track=0, cycles=1, name=names[events["kind"]])


def _slice_tree(part: Record) -> Tree:
    busy = {name: int(part[name]) for name in ("port_busy_cycles", "writes_in_flight")}
    return cache_tree(part["cache"]) | busy


class CrossbarView(View):
    component: Crossbar

    PARTS = ("output",)

    def part(self, name: str, number: int | None) -> Filter | None:
        if number not in range(len(self.component.outbound.state)):
            return None
        return Filter(test=lambda events: events["unit"] == number)

    def describe(self, event: Record, notes: Sequence[Note], cycle: int) -> Described:
        sender, _ = self.component.inbound.ends(int(event["subject"]))
        receiver = self._receiver(int(event["unit"]))
        text = f"carries a message from {sender} to {receiver}, in {event['extra']} cycle(s)"
        return Described("grant", text, {"sender": sender, "receiver": receiver})

    def tree(self, cycle_at: Callable[[int], int]) -> Tree:
        inbound, outbound = self.component.inbound.state, self.component.outbound.state
        return {
            "inputs": len(inbound),
            "outputs": len(outbound),
            "inbound_messages": int(inbound["count"].sum()),
            "counters": {
                "messages": int(outbound["messages"].sum()),
                "waited_cycles": int(inbound["waited_cycles"].sum()),
            },
        }

    def track_name(self, track: int) -> str:
        return f"to {self._receiver(track)}"

    def slices(self, batch: Batch, namer: Namer) -> Records:
        events, name = batch.events, namer("message")
        return make_slices(
            events, self.period_ps, track=events["unit"], cycles=events["extra"], name=name
        )

    def _receiver(self, port: int) -> str:
        return self.component.outbound.ends(port)[1]
