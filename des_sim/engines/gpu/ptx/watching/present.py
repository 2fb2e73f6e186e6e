"""A launch's registers and memory as they are at the machine's present cycle."""

import functools

import numpy as np

from des_sim.engines.gpu.ptx.running.execution import Bytes
from des_sim.engines.gpu.ptx.watching.mirror import Mirror
from des_sim.engines.gpu.ptx.watching.progress import Progress
from des_sim.engines.gpu.ptx.watching.replay import Start, WarpReplay
from des_sim.engines.gpu.ptx.watching.warp_values import Moment

_KEPT_REPLAYS = 32  # Of each kind. Following one on is cheap, and starting one anew is not.


class Present:
    """The machine only runs forward, and so do these replays."""

    def __init__(self, start: Start, progress: Progress) -> None:
        self.start, self._progress = start, progress
        kept = functools.lru_cache(_KEPT_REPLAYS)
        self._warps = kept(functools.partial(WarpReplay, start))
        self._shared = kept(functools.partial(Mirror.of_shared, start, progress))
        self._buffers = kept(functools.partial(Mirror.of_buffer, start, progress))

    def warp(self, block: int, warp: int) -> Moment:
        """Its block must have started."""
        replay = self._warps(block, warp)
        issued = int(self._progress.issued(np.array([block]), np.array([warp]))[0])
        replay.run_to(issued)
        return Moment(replay.block, warp, replay.last)

    def shared(self, block: int) -> Bytes:
        return self._shared(block).now()

    def buffer(self, address: int) -> Bytes:
        return self._buffers(address).now()
