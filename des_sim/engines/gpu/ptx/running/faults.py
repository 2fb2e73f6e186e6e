"""Puts what went wrong in a kernel into words: the thread, the line and the address."""

from collections.abc import Iterator

from des_sim.engines.gpu.ptx.running.addresses import space_of, window_of
from des_sim.engines.gpu.ptx.running.execution import Block, Execution
from des_sim.engines.gpu.ptx.running.kinds import Access, Space
from des_sim.engines.gpu.ptx.running.printing import Thread
from des_sim.engines.gpu.ptx.running.shape import coordinates
from des_sim.engines.gpu.ptx.running.state import NONE, Status
from des_sim.engines.gpu.spec import WARP_LANES
from des_sim.engines.gpu.streams.lanes import first_lane
from des_sim.events.faults import Deadlock, MachineFault
from des_sim.inputs.errors import quoted, shortened
from des_sim.memory.global_memory import GlobalMemory

_MOST_PLACES = 4


class Incident:
    def __init__(self, execution: Execution, block: Block, memory: GlobalMemory) -> None:
        self._execution, self._block, self._memory = execution, block, memory
        self._task, self._state = execution.task, execution.launch["incident"]
        self._lane = first_lane(int(self._state["lanes"]))

    def fault(self, status: Status) -> MachineFault:
        if status is Status.DEADLOCK:
            return Deadlock(self._deadlock())
        kind = Deadlock if status in (Status.STALLED, Status.SKIPPED_BARRIER) else MachineFault
        fix = ". `races: warn` lets it run" * (status is Status.SKIPPED_BARRIER)
        return kind(self.text(status) + fix)

    def text(self, status: Status) -> str:
        warp = int(self._state["warp"])
        if warp * WARP_LANES + self._lane >= self._task.shape.threads:
            cause = f"has only {self._lane} threads, for an instruction that needs all 32 lanes"
            return f"warp {warp} of {self._block_name()} {cause}, at {self._place()}"
        thread = self._thread(warp, self._lane)
        return f"{thread} of {self._block_name()} {self._cause(status)}, at {self._place()}"

    def _cause(self, status: Status) -> str:
        number, limit = int(self._state["address"]), self._task.instruction_limit
        match status:
            case Status.OUT_OF_BOUNDS | Status.MISALIGNED:
                return self._access(status)
            case Status.SKIPPED_BARRIER:
                return "never reaches a barrier that others wait at, and goes on to work after it"
            case Status.PAST_LIMIT:
                return (
                    f"is in a warp that has run past the limit of {limit:,} instructions "
                    "(if it does end, raise instruction_limit)"
                )
            case Status.STALLED:
                left = self._task.shape.blocks - self._execution.started
                return (
                    f"has polled memory past the limit of {limit:,} instructions for each warp, "
                    "and nothing writes it"
                ) + f" ({left:,} block(s) cannot start until one ends)" * bool(left)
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

    def _access(self, status: Status) -> str:
        generic, size_bytes = int(self._state["address"]), int(self._state["width_bytes"])
        space = Space(self._state["space"] or space_of(generic))
        address = (generic - window_of(space)) % 2**64
        is_atomic = self._task.code.ops["kind"][self._state["pc"]] == Access.ATOMIC
        verb = "updates" if is_atomic else "writes" if self._state["is_write"] else "reads"
        how = "out of bounds" if status is Status.OUT_OF_BOUNDS else "misaligned"
        return (
            f"{verb} {size_bytes} byte(s) at {space.name.lower()} address {address:#x}, "
            f"which is {how}: {self._surroundings(space, address)}"
        )

    def _surroundings(self, space: Space, address: int) -> str:
        task = self._task
        if space is Space.SHARED:
            dynamic = f", of which shared_bytes gives {task.shape.shared_bytes:,}"
            return f"the block has {task.shared_bytes:,} bytes of shared memory{dynamic}"
        if space is Space.LOCAL:
            return f"the thread has {task.program.local_bytes:,} bytes of local memory and stack"
        if space is Space.PARAM:
            return f"the parameters take {len(task.parameters):,} bytes"
        if buffer := self._memory.nearest(address):
            size = f"{quoted(buffer.name)}, which has {len(buffer.data):,}"
            return f"that is byte {address - buffer.address:,} of buffer {size}"
        return "no buffer is near it"

    def _deadlock(self) -> str:
        places: dict[tuple[int, str], list[str]] = {}
        for pc, what, thread in self._waits():
            places.setdefault((pc, what), []).append(thread)
        shown = [
            f"{threads[0]}" + f" and {len(threads) - 1} more" * (len(threads) > 1) + " wait(s) "
            f"{what}, at {self._place(pc)}"
            for (pc, what), threads in list(places.items())[:_MOST_PLACES]
        ]
        return f"{self._block_name()} is stuck at a barrier that some threads never reach: " + (
            "; ".join(shown)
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
        source = ", inlined at ".join(f"{line.file}:{line.number}" for line in origin.source[::-1])
        return f"{origin.location} ({shortened(origin.text)})" + f", from {source}" * bool(source)
