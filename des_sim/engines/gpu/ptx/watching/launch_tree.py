"""What a launch of PTX adds to the machine's paths: buffers, blocks, and values in its warps."""

import functools
from collections.abc import Callable

from des_sim.engines.gpu.ptx.running.execution import Bytes
from des_sim.engines.gpu.ptx.running.shape import coordinates
from des_sim.engines.gpu.ptx.running.source import ExecutedBlocks
from des_sim.engines.gpu.ptx.watching import contents
from des_sim.engines.gpu.ptx.watching.fault import Fault
from des_sim.engines.gpu.ptx.watching.present import Present
from des_sim.engines.gpu.ptx.watching.progress import Progress
from des_sim.engines.gpu.ptx.watching.replay import Start
from des_sim.engines.gpu.ptx.watching.warp_values import WarpValues
from des_sim.engines.gpu.sm.component import Sms
from des_sim.engines.gpu.sm.state import PC_STEP_BYTES
from des_sim.engines.gpu.views.state import warp_tree
from des_sim.engines.gpu.views.warps import late_entries
from des_sim.events.view import Key, Lookup, Tree, WithMore
from des_sim.memory.global_memory import DeviceBuffer
from des_sim.memory.views import buffers_tree

_CycleAt = Callable[[int], int]


class LaunchTree:
    def __init__(
        self, sms: Sms, source: ExecutedBlocks, values: WarpValues, progress: Progress
    ) -> None:
        self._sms, self._source, self._values, self._progress = sms, source, values, progress
        self._shape = source.task.shape
        self._kept: Present | None = None

    def keep_start(self) -> None:
        self._kept = Present(Start(self._source.task, self._source.memory), self._progress)

    def roots(self, cycle_at: _CycleAt) -> Tree:
        blocks = f"{self._shape.blocks:,}, as in block[0].warp[0]"
        address = "Give an address, a type and a shape, as in global[0x100000000].fp32[8]"
        fault = self._fault()
        return {
            "buffers": lambda: buffers_tree(self._source.memory, self._buffer),
            "global": Lookup(address, functools.partial(self._at_address, address)),
            "block": Lookup(blocks, functools.partial(self._block, cycle_at)),
            **({"fault": fault.tree} if fault else {}),
        }

    def warp_in_slot(self, number: int, slot: int, cycle_at: _CycleAt) -> WithMore:
        """For a warp that is live."""
        sm, values = self._sms.state[number], self._values
        shown = warp_tree(self._sms, number, slot, cycle_at)
        index, warp = shown["pc"] // PC_STEP_BYTES, slot % self._progress.warps
        late = late_entries(sm, slot, self._sms.clock.cycle_at(self._sms.kernel.limit_ps))
        shown["registers"] = " ".join(values.registers.awaited(values.statements.pcs[index], late))
        del shown["next"]  # It is long, and so goes last.
        shown["next"] = values.statements.instruction_text(index)
        return WithMore(shown, functools.partial(self._values_of, shown["block"], warp))

    @property
    def _present(self) -> Present:
        assert self._kept
        return self._kept

    def _fault(self) -> Fault | None:
        failure = self._source.failure
        return Fault(failure, self._values, lambda: self._present.start) if failure else None

    def _buffer(self, buffer: DeviceBuffer) -> Bytes:
        if fault := self._fault():
            return fault.execution.memory[buffer.address]
        return self._present.buffer(buffer.address)

    def _at_address(self, usage: str, address: Key) -> Lookup:
        if not isinstance(address, int):
            raise LookupError(usage)
        buffer = self._source.memory.nearest(address)
        if buffer is None or not 0 <= address - buffer.address < len(buffer.data):
            raise LookupError("No buffer lies there. `print buffers` has their addresses")
        span = range(address - buffer.address, len(buffer.data))
        return contents.typed_node(functools.partial(self._buffer, buffer), span, usage)

    def _block(self, cycle_at: _CycleAt, number: Key) -> Tree:
        if not isinstance(number, int) or number >= self._shape.blocks:
            raise LookupError(f"Use block[0] to block[{self._shape.blocks - 1}]")
        shown = {"index": str(coordinates(number, self._shape.grid))}
        fault, place = self._fault(), self._progress.place_of(number)
        if fault and fault.block.number == number:
            return shown | fault.block_tree()
        warps = range(self._progress.warps)
        if place is None or number >= self._progress.started_blocks:
            return shown | {"state": "waiting", "shared": None, "warp": dict.fromkeys(warps)}
        return shown | {
            "state": "running" if self._progress.is_resident(number) else "ended",
            "sm": place[0],
            "shared": self._shared(number),
            "warp": {
                warp: functools.partial(self._warp_of_block, number, warp, *place, cycle_at)
                for warp in warps
            },
        }

    def _warp_of_block(
        self, block: int, warp: int, sm: int, first_slot: int, cycle_at: _CycleAt
    ) -> WithMore:
        slot = first_slot + warp
        if self._progress.is_resident(block) and not self._sms.state["warps"][sm, slot]["exited"]:
            return self.warp_in_slot(sm, slot, cycle_at)
        shown = {"block": block, "waits_for": "nothing: it has exited"}
        return WithMore(shown, functools.partial(self._values_of, block, warp))

    def _shared(self, block: int) -> Lookup:
        return self._values.shared(lambda: self._present.shared(block))

    def _values_of(self, block: int, warp: int) -> Tree:
        return self._values.tree(self._present.warp(block, warp), self._shared(block))
