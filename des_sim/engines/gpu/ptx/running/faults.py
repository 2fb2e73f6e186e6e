"""Puts what went wrong in a kernel into words: the thread, the line and the address."""

from collections.abc import Iterator
from pathlib import Path

from des_sim.engines.gpu.ptx.compiling.diagnostics import shown
from des_sim.engines.gpu.ptx.running.addresses import space_of, window_of
from des_sim.engines.gpu.ptx.running.execution import Block, Execution
from des_sim.engines.gpu.ptx.running.kinds import Access, Space
from des_sim.engines.gpu.ptx.running.printing import Thread
from des_sim.engines.gpu.ptx.running.shape import coordinates
from des_sim.engines.gpu.ptx.running.state import NONE, Status
from des_sim.engines.gpu.ptx.source_text import users_lines
from des_sim.engines.gpu.spec import WARP_LANES
from des_sim.engines.gpu.streams.lanes import first_lane
from des_sim.events.faults import Deadlock, MachineFault
from des_sim.inputs.errors import quoted, shortened
from des_sim.memory.global_memory import GlobalMemory

_MOST_PLACES = 4
_ENDLESS = Status.PAST_LIMIT, Status.PAST_WORK_LIMIT, Status.STALLED
_SPINNING_POLLS = 256
_INDEX_RANGE, _NEAR_ELEMENTS = 2**32, 2**24


class Incident:
    def __init__(self, execution: Execution, block: Block, memory: GlobalMemory) -> None:
        self._execution, self._block, self._memory = execution, block, memory
        self._task, self._state = execution.task, execution.launch["incident"]
        self._lane = first_lane(int(self._state["lanes"]))

    def fault(self, status: Status) -> MachineFault:
        if status is Status.DEADLOCK:
            return Deadlock(self._deadlock())
        text = self.text(status)
        if status is Status.SKIPPED_BARRIER:
            return Deadlock(f"{text}. `races: warn` lets it run")
        if status not in _ENDLESS:
            return MachineFault(text)
        if waiting := self._waiting():
            text += f". Meanwhile {waiting}"
        kind = Deadlock if self._is_spinning(status) else MachineFault
        return kind(f"{text}. If it does end, raise instruction_limit")

    def text(self, status: Status) -> str:
        warp = int(self._state["warp"])
        if warp * WARP_LANES + self._lane >= self._task.shape.threads:
            cause = f"has only {self._lane} threads, for an instruction that needs all 32 lanes"
            return f"warp {warp} of {self._block_name()} {cause}, at {self._place()}"
        thread = self._thread(warp, self._lane)
        return f"{thread} of {self._block_name()} {self._cause(status)}, at {self._place()}"

    def _cause(self, status: Status) -> str:
        number = int(self._state["address"])
        match status:
            case Status.OUT_OF_BOUNDS | Status.MISALIGNED:
                return self._access(status)
            case Status.SKIPPED_BARRIER:
                return "never reaches a barrier that others wait at, and goes on to work after it"
            case Status.PAST_LIMIT | Status.PAST_WORK_LIMIT | Status.STALLED:
                return self._endless(status)
            case Status.ASSERTION_FAILED:
                thread = Thread(self._execution, self._block, self._lane)
                condition, file, line = thread.sources
                where = f"{thread.string_at(file)}:{line & 0xFFFFFFFF}"
                return f"fails the assertion {thread.string_at(condition)!r} ({where})"
            case Status.BAD_BARRIER:
                return (
                    f"names barrier {number} for {self._state['width_bytes']} threads, where there "
                    f"are barriers 0 to 15, for multiples of {WARP_LANES} up to the block's size"
                )
            case Status.BAD_TARGET:
                return f"branches to target {number}, which is past the end of the list"
            case Status.PART_OF_A_WARP:
                return "takes no part in an instruction that needs all 32 lanes of its warp"
        return "executes a trap"

    def _is_spinning(self, status: Status) -> bool:
        polls = self._block.state[0]["warps"][self._state["warp"]]["repeated_polls"]
        return status is Status.STALLED or bool(polls > _SPINNING_POLLS)

    def _endless(self, status: Status) -> str:
        task = self._task
        limit = f"the limit of {task.instruction_limit:,} instructions"
        if task.work_limit == task.instruction_limit:
            executed = self._block.state[0]["warps"][self._state["warp"]]["executed"]
            limit = f"the default instruction limit (its warp has executed {executed:,})"
        if not self._is_spinning(status):
            return f"is in a warp that has run past {limit}"
        left = task.shape.blocks - self._execution.started
        held_up = f" ({left:,} block(s) cannot start until one ends)" * bool(left)
        return f"has polled memory past {limit}, and nothing writes it{held_up}"

    def _access(self, status: Status) -> str:
        generic, size_bytes = int(self._state["address"]), int(self._state["width_bytes"])
        space = Space(self._state["space"] or space_of(generic))
        address = (generic - window_of(space)) % 2**64
        is_atomic = self._task.code.ops["kind"][self._state["pc"]] == Access.ATOMIC
        verb = "updates" if is_atomic else "writes" if self._state["is_write"] else "reads"
        what = f"{verb} {size_bytes} byte{'s' * (size_bytes > 1)} at {space.name.lower()} address"
        if status is Status.MISALIGNED:
            where = f", and {self._in_buffer(address)}" * (space is Space.GLOBAL)
            cause = f"it is no multiple of {size_bytes}{where}"
            return f"{what} {address:#x}, which is misaligned: {cause}"
        is_negative = space is not Space.GLOBAL and 2**31 <= address < 2**32
        signed = f" ({address - 2**32:,})" * is_negative
        around = self._surroundings(space, address)
        return f"{what} {address:#x}{signed}, which is out of bounds: {around}"

    def _surroundings(self, space: Space, address: int) -> str:
        task = self._task
        if space is Space.SHARED:
            size = f"the block has {task.shared_bytes:,} bytes of shared memory"
            dynamic = f", of which shared_bytes gives {task.shape.shared_bytes:,}"
            is_dynamic = any(each.variable.is_extern for each in task.program.shared_variables)
            return size + dynamic * (is_dynamic or task.shape.shared_bytes > 0)
        if space is Space.LOCAL:
            return f"the thread has {task.program.local_bytes:,} bytes of local memory and stack"
        if space is Space.PARAM:
            return f"the parameters take {len(task.parameters):,} bytes"
        return self._wrapped(address) or self._in_buffer(address)

    def _wrapped(self, address: int) -> str:
        """As x[threadIdx.x - 1] does, which lands nearer to some other buffer."""
        size_bytes = int(self._state["width_bytes"])
        for buffer in self._memory.buffers.values():
            index = (address - buffer.address) // size_bytes - _INDEX_RANGE
            if -_NEAR_ELEMENTS < index < 0:
                name = quoted(buffer.name)
                return f"that is element {index:,} of buffer {name}, by an unsigned index"
        return ""

    def _in_buffer(self, address: int) -> str:
        if buffer := self._memory.nearest(address):
            size = f"{quoted(buffer.name)}, which has {len(buffer.data):,}"
            return f"that is byte {address - buffer.address:,} of buffer {size}"
        return "no buffer is near it"

    def _deadlock(self) -> str:
        stuck = "is stuck at a barrier that some threads never reach"
        return f"{self._block_name()} {stuck}: {self._waiting()}"

    def _waiting(self) -> str:
        places: dict[tuple[int, str], list[str]] = {}
        for pc, what, thread in self._waits():
            places.setdefault((pc, what), []).append(thread)
        return "; ".join(
            f"{threads[0]} "
            + (f"and {len(threads) - 1} more wait" if len(threads) > 1 else "waits")
            + f" {what}, at {self._place(pc)}"
            for (pc, what), threads in list(places.items())[:_MOST_PLACES]
        )

    def _waits(self) -> Iterator[tuple[int, str, str]]:
        state = self._block.state[0]
        for number, warp in enumerate(state["warps"][: self._task.shape.warps]):
            for lane in range(WARP_LANES):
                if warp["meeting"] >> lane & 1:
                    yield warp["pcs"][lane], "for lanes of its warp", self._thread(number, lane)
                elif warp["barrier"] != NONE and warp["live"] >> lane & 1:
                    barrier = state["barriers"][warp["barrier"]]
                    awaited = barrier["awaited"] or state["live_warps"]
                    what = (
                        f"at barrier {warp['barrier']} with {barrier['warps']} of {awaited} warps"
                    )
                    yield warp["barrier_pc"], what, self._thread(number, lane)

    def _thread(self, warp: int, lane: int) -> str:
        return f"thread {coordinates(warp * WARP_LANES + lane, self._task.shape.block)}"

    def _block_name(self) -> str:
        return f"block {coordinates(self._block.number, self._task.shape.grid)}"

    def _place(self, pc: int | None = None) -> str:
        origin = self._task.code.statements[self._state["pc"] if pc is None else pc].origin
        ptx, lines = f"{origin.location} ({shortened(origin.text)})", users_lines(origin)[::-1]
        source = ", inlined at ".join(f"{shown(Path(each.file))}:{each.number}" for each in lines)
        return f"{source}, which is {ptx}" if source else ptx
