"""A buffer, or a block's shared memory, with just the writes that have been issued so far.

They are applied in the interpreter's order, and so with the values that the result has. An atomic
update is done anew, since those that came before it there may not have been issued yet.
"""

import numpy as np

from des_sim.engines.gpu.ptx.running.atomics import redone
from des_sim.engines.gpu.ptx.running.execution import Bytes
from des_sim.engines.gpu.ptx.running.host_memory import peek, poke
from des_sim.engines.gpu.ptx.running.journal import WRITE
from des_sim.engines.gpu.ptx.running.state import NONE
from des_sim.engines.gpu.ptx.watching.progress import Progress
from des_sim.engines.gpu.ptx.watching.replay import Replay, Start
from des_sim.engines.gpu.spec import WARP_LANES
from des_sim.events.jit import Ints, Records, jit
from des_sim.events.span import INT, span_of

_JOURNAL_WRITES = 4096


class Mirror:
    def __init__(
        self, replay: Replay, watched: Bytes, progress: Progress, block: int | None
    ) -> None:
        """`watched` is the replay's own memory: a buffer, or else that of one block."""
        self._replay, self._progress, self._block = replay, progress, block
        self._data = watched.copy()
        self._noted = np.zeros(_JOURNAL_WRITES, WRITE)
        self._journal = journal = replay.execution.launch["journal"]
        journal["host"], journal["size_bytes"] = watched.ctypes.data, len(watched)
        journal["writes"] = span_of(self._noted)
        # From the first write that has not been issued, on. The others are in the data for good.
        self._pending = self._noted[:0].copy()
        self._applied, self._overwritten = np.zeros(0, INT), np.zeros((0, WARP_LANES), INT)

    @classmethod
    def of_buffer(cls, start: Start, progress: Progress, address: int) -> "Mirror":
        replay = Replay(start)
        return cls(replay, replay.execution.memory[address], progress, None)

    @classmethod
    def of_shared(cls, start: Start, progress: Progress, block: int) -> "Mirror":
        replay = Replay(start)
        return cls(replay, replay.begin(block).shared, progress, block)

    def now(self) -> Bytes:
        """It is valid until the next call."""
        _undo(self._pending, self._applied, self._overwritten, self._data.ctypes.data)
        self._settle([])
        noted: list[Records] = []
        while self._replay.goes_on and self._is_behind():
            self._replay.advance()
            if count := self._journal["count"]:
                noted.append(self._noted[:count].view(np.uint8).copy())
            self._journal["count"] = 0
            if sum(map(len, noted)) > max(self._pending.nbytes, self._noted.nbytes):
                self._settle(noted)
                noted = []
        self._applied = np.flatnonzero(self._settle(noted))
        self._overwritten = self._apply(self._applied)
        return self._data

    def _is_behind(self) -> bool:
        """Whether the replay has yet to come to some write that may have been issued."""
        execution, started = self._replay.execution, self._progress.started_blocks
        wanted = range(started) if self._block is None else range(self._block, self._block + 1)
        warps = np.arange(self._progress.warps)
        return execution.started < wanted.stop or any(
            np.any(
                self._progress.issued(np.full_like(warps, block.number), warps)
                >= block.state[0]["warps"]["issued"][warps]
            )
            for block in execution.running
            if block.number in wanted
        )

    def _settle(self, noted: list[Records]) -> Records:
        """Take these in, apply what no pending write precedes, and flag the rest that is issued."""
        if noted:  # As bytes, since NumPy copies records field by field.
            self._pending = np.concatenate([self._pending.view(np.uint8), *noted]).view(WRITE)
        writes = self._pending
        is_issued = self._progress.issued(writes["block"], writes["warp"]) >= writes["issued"]
        count = len(writes) if is_issued.all() else int(is_issued.argmin())
        self._apply(np.arange(count))
        self._pending = writes[count:]
        return is_issued[count:]

    def _apply(self, rows: Ints) -> Ints:
        overwritten = np.empty((len(rows), WARP_LANES), INT)
        ops, host = self._replay.execution.task.code.ops, self._data.ctypes.data
        _apply(self._pending, rows, overwritten, host, ops, self._block is None)
        return overwritten


@jit
def _apply(
    writes: Records, rows: Ints, overwritten: Ints, host: int, ops: Records, is_global: bool
) -> None:
    for index in range(len(rows)):
        write = writes[rows[index]]
        for lane in range(WARP_LANES):
            if write["lanes"] >> lane & 1:
                address, value = host + write["offsets"][lane], write["values"][lane]
                old = overwritten[index, lane] = peek(address, write["size_bytes"])
                if write["atomic_pc"] != NONE:
                    value = redone(ops[write["atomic_pc"]], old, value, is_global)
                poke(address, write["size_bytes"], value)


@jit
def _undo(writes: Records, rows: Ints, overwritten: Ints, host: int) -> None:
    for index in range(len(rows) - 1, -1, -1):
        write = writes[rows[index]]
        for lane in range(WARP_LANES - 1, -1, -1):
            if write["lanes"] >> lane & 1:
                poke(host + write["offsets"][lane], write["size_bytes"], overwritten[index, lane])
