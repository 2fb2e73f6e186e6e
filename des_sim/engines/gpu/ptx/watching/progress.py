"""How far the SMs have got with each block and warp of a launch."""

import bisect

import numpy as np

from des_sim.engines.gpu.dispatcher import Dispatcher
from des_sim.engines.gpu.sm.component import Sms
from des_sim.engines.gpu.streams import pool, words
from des_sim.engines.gpu.streams.source import StreamedKernel
from des_sim.events.clock import NEVER
from des_sim.events.jit import Ints, Record, Records, jit, record
from des_sim.events.span import INT, items

EVERYTHING = 1 << 60  # What a warp has issued once it has exited.
_MOST_BLOCKS = 1 << 26  # More than anyone could watch.

# How far a warp slot's stream has been counted.
_COUNTED = record(block="i8", cursor="i8", issued="i8")


class Progress:
    """Make it before the kernel is launched."""

    def __init__(self, sms: Sms, dispatcher: Dispatcher, kernel: StreamedKernel) -> None:
        self.warps = kernel.footprint.warps  # Of a block.
        self._sms = sms
        self._placements = dispatcher.note_placements(min(kernel.blocks, _MOST_BLOCKS))
        self._counted = np.zeros(sms.state["warps"].shape, _COUNTED)
        self._counted["block"] = -1

    @property
    def started_blocks(self) -> int:
        """They start in order."""
        next_cycle = self._sms.clock.cycle_at(self._sms.kernel.limit_ps)
        return int(np.searchsorted(self._dealt()["cycle"], next_cycle))

    def place_of(self, block: int) -> tuple[int, int] | None:
        """Return its SM and its first warp slot, if it has been sent to one."""
        dealt = self._dealt()
        if block >= len(dealt):
            return None
        return int(dealt["sm"][block]), int(dealt["slot"][block]) * self.warps

    def stay_cycles(self, block: int) -> range:
        """Return those in which its slot is no other block's."""
        own, later = self._placements[block], self._dealt()[block + 1 :]
        cycles = later["cycle"][(later["sm"] == own["sm"]) & (later["slot"] == own["slot"])]
        return range(own["cycle"], cycles[0] if len(cycles) else NEVER)

    def is_resident(self, block: int) -> bool:
        placed = self._placements[block]
        there = self._sms.state["blocks"][placed["sm"], placed["slot"]]
        return bool(there["resident"] and there["number"] == block)

    def issued(self, blocks: Ints, warps: Ints) -> Ints:
        """Return how many machine instructions each of these warps has issued."""
        counts = np.zeros(len(blocks), INT)
        started = self._placements[: self.started_blocks]
        blocks, warps = np.ascontiguousarray(blocks), np.ascontiguousarray(warps)
        _count(self._sms.state, started, self._counted, blocks, warps, counts)
        return counts

    def _dealt(self) -> Records:
        handles = self._placements["handle"]
        count = bisect.bisect(range(len(handles)), False, key=lambda n: handles[n] == pool.NONE)
        return self._placements[:count]


@jit
def _count(
    sms: Records, started: Records, counted: Records, blocks: Ints, warps: Ints, counts: Ints
) -> None:
    for index in range(len(blocks)):
        if blocks[index] < len(started):
            placed = started[blocks[index]]
            number, slot = int(placed["sm"]), int(placed["slot"])
            sm, counts[index] = sms[number], EVERYTHING
            block = sm["blocks"][slot]
            slot = slot * sm["launch"]["warps_per_block"] + warps[index]
            is_there = block["resident"] and block["number"] == blocks[index]
            if is_there and not sm["warps"][slot]["exited"]:
                tally = counted[number, slot]
                if tally["block"] != blocks[index]:
                    streams = items(sm["launch"]["block_streams"], pool.BLOCK_STREAMS)
                    tally["cursor"] = streams[int(placed["handle"])]["warps"][warps[index]]["start"]
                    tally["block"], tally["issued"] = blocks[index], 0
                counts[index] = _catch_up(sm, sm["warps"][slot], tally)


@jit
def _catch_up(sm: Record, warp: Record, tally: Record) -> int:
    while tally["cursor"] != warp["cursor"] and tally["cursor"]:
        tally["cursor"] = words.after(items(sm["launch"]["words"], INT), tally["cursor"])
        tally["issued"] += 1
    return int(tally["issued"])
