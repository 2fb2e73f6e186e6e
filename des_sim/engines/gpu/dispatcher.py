"""The block dispatcher: deals blocks round the SMs until they are full, then replaces each.

Like a cycle component it runs a window ahead, since a trace may have millions of short blocks.
"""

import numpy as np

from des_sim.engines.gpu.sm.blocks import dispatch_tag
from des_sim.engines.gpu.sm.component import Launch, Sms
from des_sim.engines.gpu.spec import MAX_BLOCKS, GpuSpec
from des_sim.engines.gpu.streams import pool
from des_sim.engines.gpu.streams.source import StreamedKernel
from des_sim.events.clock import NEVER
from des_sim.events.jit import Record, Records, inline, jit, record
from des_sim.events.kernel import Kernel, Process, TransactionComponent, Wait
from des_sim.events.link import LINK, Links, front, pop, push
from des_sim.events.queue import Queue
from des_sim.events.span import INT, SPAN, items, span_of
from des_sim.events.wakeup import Alarm, Endpoints

_RUNNING = record(number="i8", handle="i8", start_cycle="i8")

# Where a block was sent, and when it arrives. Until then the handle is NONE.
PLACEMENT = record(sm="i2", slot="i2", handle="i4", cycle="i8")

_DEALER = record(
    blocks="i8",
    started="i8",
    ended="i8",
    block_slots="i8",  # Of each SM.
    packed="i8",
    cycle="i8",  # Of the launch, or of the last completion.
    dispatches=SPAN,
    completions=SPAN,
    running=SPAN,  # By SM and slot.
    stay_cycles=SPAN,  # Empty for a streamed kernel.
    pool=SPAN,  # Empty for a generated one.
    placements=SPAN,  # Empty unless it is watched.
    latency_cycles="i8",
)


class Dispatcher(TransactionComponent):
    """Runs kernels from `launches` one at a time, and puts each in `finished` when it is done."""

    def __init__(self, kernel: Kernel, name: str, gpu: GpuSpec, sms: Sms) -> None:
        super().__init__(kernel, name, sms.clock)
        self.launches: Queue[Launch] = Queue(kernel, f"{name}.launches", 1)
        self.finished: Queue[Launch] = Queue(kernel, f"{name}.finished", 1)
        # The time that the last kernel's blocks held their slots, summed by wave.
        self.stay_cycles = np.zeros(0, INT)
        self._gpu = gpu
        self._sms = sms
        self._pool: Records = np.zeros(0, pool.POOL)
        self._endpoints = here = Endpoints(self, 1)
        self._alarm = Alarm(here, 0, 1)
        latency_ps, there = self.clock.time_ps(gpu.dispatch_latency_cycles), sms.endpoints
        dispatches = Links(here, there, latency_ps=latency_ps, buffer=gpu.blocks_per_sm)
        completions = Links(there, here, latency_ps=latency_ps, buffer=gpu.blocks_per_sm)
        sms.state["dispatches"] = dispatches.of_readers
        sms.state["completions"] = completions.of_writers
        self._state = state = np.zeros(1, _DEALER)
        self._placements: Records = np.zeros(0, PLACEMENT)
        state["latency_cycles"] = gpu.dispatch_latency_cycles
        state["dispatches"] = dispatches.of_writers
        state["completions"] = completions.of_readers
        state["running"] = kernel.arena.span(kernel.arena.zeros((gpu.sms, MAX_BLOCKS), _RUNNING))

    def run(self) -> Process:
        while True:
            launched: Launch = yield self.launches.get()
            self._load(launched)
            self._endpoints.alarms = [self._alarm]
            while due_cycle := self._deal(launched):
                self._endpoints.wake_cycles[0] = due_cycle
                yield self._alarm.wait(due_cycle)
            self._endpoints.alarms = []  # The next launch may come at any time.
            yield self.busy(int(self._state["cycle"][0]) - self.cycle)
            yield self.finished.put(launched)

    def note_placements(self, blocks: int) -> Records:
        """Return an array that will get the PLACEMENTs of the next kernel's first blocks."""
        self._placements = np.zeros(blocks, PLACEMENT)
        self._state["placements"] = span_of(self._placements)
        return self._placements

    def waits(self) -> list[Wait]:
        running = int(self._state["started"][0] - self._state["ended"][0])
        text = f"{self.name} waits for {running} block(s) to end"
        return [Wait(self.name, "", text)] if running else []

    def _load(self, launched: Launch) -> None:
        self._sms.load(launched)
        state, slots = self._state, launched.footprint.blocks_per_sm(self._gpu)
        state["blocks"], state["block_slots"] = launched.blocks, slots
        state["packed"], state["cycle"] = launched.packed, self.cycle
        state["started"] = state["ended"] = 0
        if isinstance(launched, StreamedKernel):
            self._pool, waves = launched.encoder.state["pool"], 0
        else:
            self._pool, waves = self._pool[:0], -(-launched.blocks // (self._gpu.sms * slots))
            state["blocks"] = launched.launched_blocks(self._gpu)
        self.stay_cycles = np.zeros(waves, INT)
        state["stay_cycles"] = span_of(self.stay_cycles)
        state["pool"] = span_of(self._pool)

    def _deal(self, launched: Launch) -> int:
        """Run a window, and return the next cycle with work, or 0 once every block has ended."""
        until = self.clock.cycle_at(self._endpoints.horizon_ps(self.kernel.now_ps))
        while (due_cycle := int(_advance(self._state, until))) == _STARVED:
            assert isinstance(launched, StreamedKernel)
            try:
                launched.source.read_ahead()
            finally:  # A machine that has failed may still be looked at.
                self._sms.follow(launched)
        self._endpoints.wake_neighbours()
        return due_cycle


_STARVED = -1  # The next block has yet to be read.


@jit
def _advance(dealers: Records, until: int) -> int:
    dealer = dealers[0]
    completions = items(dealer["completions"], LINK)
    sms, slots = len(completions), dealer["block_slots"]
    while dealer["started"] < min(dealer["blocks"], sms * slots):
        if _is_starved(dealer):
            return _STARVED
        if dealer["packed"]:
            sm, slot = divmod(dealer["started"], slots)
        else:
            slot, sm = divmod(dealer["started"], sms)
        _start(dealer, sm, slot)
    while dealer["ended"] < dealer["blocks"]:
        sm, cycle = 0, NEVER
        for index in range(sms):
            sm = index if completions[index]["arrival_cycle"] < cycle else sm
            cycle = min(cycle, completions[index]["arrival_cycle"])
        if cycle >= until:
            return cycle
        if _is_starved(dealer):
            return _STARVED
        slot = int(front(completions[sm])["tag"])
        pop(completions[sm], cycle)
        dealer["cycle"] = cycle
        _end(dealer, sm, slot)
        if dealer["started"] < dealer["blocks"]:
            _start(dealer, sm, slot)
    return 0


@inline
def _is_starved(dealer: Record) -> bool:
    pools = items(dealer["pool"], pool.POOL)
    wanted = len(pools) > 0 and dealer["started"] < dealer["blocks"]
    return bool(wanted and pools[0]["first_ready"] == pool.NONE)


@jit
def _start(dealer: Record, sm: int, slot: int) -> None:
    pools = items(dealer["pool"], pool.POOL)
    block = items(dealer["running"], _RUNNING)[sm * MAX_BLOCKS + slot]
    block["number"] = dealer["started"]
    block["handle"] = pool.take_ready(pools[0]) if len(pools) else pool.NONE
    block["start_cycle"] = dealer["cycle"]
    dealer["started"] += 1
    if block["number"] < dealer["placements"]["length"]:
        placed = items(dealer["placements"], PLACEMENT)[block["number"]]
        placed["sm"], placed["slot"], placed["handle"] = sm, slot, block["handle"]
        placed["cycle"] = dealer["cycle"] + dealer["latency_cycles"]
    # The ring has a place for each slot, and its credit is back before the slot's block is.
    message = push(items(dealer["dispatches"], LINK)[sm], dealer["cycle"])
    message["address"] = block["number"]
    message["tag"] = dispatch_tag(slot, block["handle"])


@inline
def _end(dealer: Record, sm: int, slot: int) -> None:
    block = items(dealer["running"], _RUNNING)[sm * MAX_BLOCKS + slot]
    dealer["ended"] += 1
    if block["handle"] == pool.NONE:
        wave = block["number"] // (dealer["completions"]["length"] * dealer["block_slots"])
        items(dealer["stay_cycles"], INT)[wave] += dealer["cycle"] - block["start_cycle"]
    else:
        pool.release(items(dealer["pool"], pool.POOL)[0], block["handle"])
