"""Builds the SMs from their spec, loads kernels into them and reads their counters."""

from collections.abc import Iterable

import numpy as np

from des_sim.engines.gpu.access import GRID_DIMENSIONS
from des_sim.engines.gpu.isa import FRACTION_BITS, GENERAL_REGISTERS, Action, Pipe
from des_sim.engines.gpu.kernel import GpuKernel
from des_sim.engines.gpu.line_requests import set_up_lists
from des_sim.engines.gpu.sm.advance import advance
from des_sim.engines.gpu.sm.scoreboard_arrays import ScoreboardArrays
from des_sim.engines.gpu.sm.state import MAX_STRIDE_CYCLES, NONE, SM, Cause, SmEvent
from des_sim.engines.gpu.sm.warp_policies import PRIORITY
from des_sim.engines.gpu.spec import MAX_BLOCKS, MAX_WARPS, GpuSpec
from des_sim.engines.gpu.streams.source import StreamedKernel
from des_sim.engines.gpu.timing import sub_cores_per_tensor_group
from des_sim.events.clock import NEVER, Clock
from des_sim.events.cycle import CycleComponent
from des_sim.events.kernel import Kernel, Wait
from des_sim.events.span import INT, span_of
from des_sim.memory.cache import CacheArrays
from des_sim.memory.dram.spec import DramSpec
from des_sim.memory.slices import slice_map

Launch = GpuKernel | StreamedKernel

_CAUSE_OF_PIPE = {Pipe.TENSOR: Cause.TENSOR, Pipe.LOAD_STORE: Cause.LOAD_STORE}


class Sms(CycleComponent):
    """The owner wires `requests`, `replies`, `dispatches` and `completions`."""

    view = "des_sim.engines.gpu.views.choice:view_of"
    event_kinds = SmEvent

    def __init__(
        self, kernel: Kernel, name: str, clock: Clock, gpu: GpuSpec, dram: DramSpec
    ) -> None:
        state = kernel.arena.zeros((gpu.sms,), SM)
        super().__init__(kernel, name, clock, state, advance)
        # One reply may complete a load of every warp.
        self.max_events_per_cycle = 2 * (gpu.sub_cores_per_sm + 1 + MAX_BLOCKS) + MAX_WARPS
        self.gpu = gpu
        self._l1 = CacheArrays(kernel.arena, state["l1"], gpu.l1)
        self.launches: list[tuple[int, Launch]] = []  # Of this run, each with its time.
        # What the last kernel's blocks spent on their first tiles, their second, and so on.
        self.tile_cycles = np.zeros(0, INT)
        self._scoreboards = ScoreboardArrays(kernel.arena, state)
        latencies = {
            "shared_latency_cycles": gpu.shared_memory.latency_cycles,
            "l1_latency_cycles": gpu.l1.latency_cycles,
            "miss_latency_cycles": gpu.load_store.miss_latency_cycles or gpu.l1.latency_cycles,
            "bypass_latency_cycles": gpu.load_store.bypass_latency_cycles or gpu.l1.latency_cycles,
        }
        self._feedback_cycles = min(MAX_STRIDE_CYCLES, *latencies.values())
        set_up_lists(state["load_store"]["lines"], gpu.l1)
        state["number"] = np.arange(gpu.sms)
        state["warps"]["barrier"] = state["warps"]["arrived"] = NONE
        state["warps"]["sub_core"] = np.arange(MAX_WARPS) % gpu.sub_cores_per_sm
        state["sub_cores"]["wake_cycle"] = state["sub_cores"]["queue_head_cycle"] = NEVER
        state["sub_cores"]["queue_full_cycle"] = NEVER
        state["sub_cores"]["last_position"] = state["sub_cores"]["last_warp"] = NONE
        config = state["config"]
        config["sub_cores"] = gpu.sub_cores_per_sm
        config["scheduler"] = PRIORITY.code(gpu.warp_scheduler)
        config["tensor_sharers"] = sub_cores_per_tensor_group(gpu)
        config["queue_depth"] = gpu.load_store.queue
        config["feedback_cycles"] = self._feedback_cycles
        config["barrier_latency_cycles"] = gpu.barrier_latency_cycles
        config["cache_global_memory"] = gpu.load_store.cache_global_memory
        config["slice_map"] = slice_map(gpu.l2, dram)
        for name, cycles in latencies.items():
            config[name] = cycles

    def load(self, kernel: Launch) -> None:
        """Give the idle SMs their next kernel. L1 is emptied, as it is not coherent."""
        gpu, footprint, launch = self.gpu, kernel.footprint, self.state["launch"]
        if isinstance(kernel, StreamedKernel):
            self.launches.clear()
            launch["instruction_cycles"] = span_of(kernel.instruction_cycles)
        self.launches.append((self.kernel.now_ps, kernel))
        most_on_one_sm = kernel.blocks if kernel.packed else -(-kernel.blocks // gpu.sms)
        resident = min(footprint.blocks_per_sm(gpu), most_on_one_sm)
        launch["warps_per_block"] = footprint.warps
        launch["block_slots"] = resident
        if isinstance(kernel, GpuKernel):
            self._load_generated(kernel)
        registers = GENERAL_REGISTERS + footprint.registers_per_thread
        self._scoreboards.start_kernel(resident * footprint.warps, registers)
        self._l1.invalidate(self._l1_ways(resident * footprint.shared_bytes))

    def _load_generated(self, kernel: GpuKernel) -> None:
        launch, span = self.state["launch"], self.kernel.arena.span
        launch["code"] = span(kernel.code)
        launch["words"] = launch["instruction_cycles"] = 0
        launch["accesses"] = span(kernel.accesses)
        launch["views"] = span(kernel.views)
        launch["iterations"] = kernel.iterations
        launch["tiles"], launch["tile_step"] = kernel.blocks, kernel.launched_blocks(self.gpu)
        self.tile_cycles = np.zeros(-(-kernel.blocks // kernel.launched_blocks(self.gpu)), INT)
        launch["tile_cycles"] = span(self.tile_cycles)
        launch["grid"] = kernel.grid + (1,) * (GRID_DIMENSIONS - len(kernel.grid))
        self._set_stride(
            barriers=Action.BARRIER in kernel.code["action"],
            tensor=Pipe.TENSOR in kernel.code["pipe"],
        )

    def follow(self, kernel: StreamedKernel) -> None:
        """Catch up with blocks that were just read: they may have moved the encoder's arrays."""
        launch, encoder = self.state["launch"], kernel.encoder.state
        launch["code"] = encoder["code"]
        launch["words"] = encoder["pool"]["words"]
        launch["block_streams"] = encoder["pool"]["blocks"]
        count = kernel.encoder.count
        # A header does not count uniform registers and predicates, and may simply be wrong.
        self._scoreboards.widen(count("registers"))
        self._set_stride(barriers=count("barriers") > 0, tensor=count("tensor_instructions") > 0)

    def _set_stride(self, *, barriers: bool, tensor: bool) -> None:
        stride_cycles = self._feedback_cycles
        if barriers:
            stride_cycles = min(stride_cycles, self.gpu.barrier_latency_cycles)
        # Sub-cores that contend for a tensor core see each other within the cycle.
        if tensor and sub_cores_per_tensor_group(self.gpu) > 1:
            stride_cycles = 1
        self.state["launch"]["stride_cycles"] = stride_cycles

    def _l1_ways(self, needed_bytes: int) -> int:
        """Shared memory takes the smallest carve-out that lets the most blocks be resident."""
        gpu = self.gpu
        sizes = [size for size in gpu.shared_memory.carveouts_bytes if size >= needed_bytes]
        left_bytes = gpu.l1.size_bytes - min(sizes, default=0)
        return min(left_bytes // (self._l1.sets * gpu.l1.line_bytes), gpu.l1.ways)

    def instructions(self) -> dict[Pipe, int]:
        counts = self._total("instructions")
        return {pipe: counts[pipe] for pipe in Pipe}

    def held_cycles(self) -> dict[Pipe, int]:
        """Return how long each pipe was held, summed over the sub-cores."""
        held = self._total("pipe_held")
        return {pipe: held[pipe] >> FRACTION_BITS for pipe in Pipe}

    def slot_cycles(self) -> dict[Cause, int]:
        """Return the cycles of all issue slots that were charged to each cause but idleness."""
        cycles = self._total("operand_wait_cycles")
        issued, waited = self._total("instructions"), self._total("pipe_wait_cycles")
        for pipe in Pipe:
            cycles[_CAUSE_OF_PIPE.get(pipe, Cause.ARITHMETIC)] += issued[pipe] + waited[pipe]
        return {cause: cycles[cause] for cause in Cause if cause is not Cause.IDLE}

    def _total(self, field: str) -> list[int]:
        """Return one of the sub-cores' arrays, summed over them all."""
        rows = self.state["sub_cores"][field][:, : self.gpu.sub_cores_per_sm]
        totals: list[int] = np.einsum("ijk->k", rows).tolist()  # Quicker than sum() on these.
        return totals

    def counters(self) -> dict[str, int]:
        l1 = self.state["l1"]["counters"]
        return {
            "shared_bank_conflicts": int(self.state["load_store"]["bank_conflicts"].sum()),
            "l1_read_sectors": int(l1["reads"].sum()),
            "l1_read_hit_sectors": int((l1["reads"] - l1["read_misses"]).sum()),
            "l1_read_miss_sectors": int(l1["read_misses"].sum()),
            "l1_write_sectors": int(l1["writes"].sum()),
        }

    def waits(self) -> Iterable[Wait]:
        from des_sim.engines.gpu.views.warps import waits_of

        return waits_of(self)
