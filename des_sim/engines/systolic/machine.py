"""A systolic engine on the event kernel, for one run of one plan."""

import collections
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from des_sim.engines.systolic import pipeline
from des_sim.engines.systolic.arrays import Arrays, Observer
from des_sim.engines.systolic.attention_plan import AttentionPlan
from des_sim.engines.systolic.buffer import Buffer
from des_sim.engines.systolic.compute_stages import Epilogue, PeArrays, VectorUnit
from des_sim.engines.systolic.dma_stages import Loader, Storer
from des_sim.engines.systolic.global_buffer import WithGlobalBuffer, with_shares_on_chip
from des_sim.engines.systolic.head_start import head_start_bytes, without_first_loads
from des_sim.engines.systolic.ideal_memory import IdealMemory
from des_sim.engines.systolic.product_plan import ProductPlan
from des_sim.engines.systolic.spec import Memory
from des_sim.engines.systolic.steps import Plan
from des_sim.events.clock import Clock
from des_sim.events.kernel import Kernel
from des_sim.events.schedule import Schedule
from des_sim.memory.dram.spec import DramSpec

ArrayPlan = ProductPlan | AttentionPlan

BUFFER_NAMES = ("input", "weight", "output")
CAUSES = (
    "compute",
    "bank_conflict",
    "vector",
    "control",
    "global_memory",
    "output_buffer",
    "drain",
)
COUNTERS = (
    "macs",
    "folds",
    "vector_operations",
    "input_read_words",
    "weight_read_words",
    "bias_read_words",
    "metadata_read_bytes",
    "partial_sum_read_words",
    "partial_sum_write_words",
    "output_write_words",
    "input_buffer_read_words",
    "weight_buffer_read_words",
    "output_buffer_write_words",
)


class Tally(NamedTuple):
    counters: dict[str, int]
    causes: dict[str, int]  # They sum to the cycles after the launch.
    peaks_bytes: tuple[int, ...]


class SystolicMachine:
    def __init__(
        self,
        dram: DramSpec,
        plan: Plan,
        trips: Sequence[Sequence[int]],
        schedule: Schedule | None = None,
        observer: Observer | None = None,
    ) -> None:
        self.kernel = kernel = Kernel(schedule)
        problem = plan.problem
        spec, clock = problem.spec, Clock.from_hz(problem.spec.clock_hz)
        buffers = [
            Buffer(kernel, f"{name}_buffer", clock, size_bytes)
            for name, size_bytes in zip(BUFFER_NAMES, problem.capacities_bytes, strict=True)
        ]
        memory: pipeline.Memory
        if spec.dma.memory is Memory.IDEAL:
            memory = IdealMemory(kernel, clock, spec.dma.bytes_per_cycle)
        else:
            # Imported here, since it takes a good part of a small run's time.
            from des_sim.engines.systolic.dram_memory import DramMemory

            memory = DramMemory(kernel, clock, dram, spec.dma.bytes_per_cycle)
        if spec.global_buffer:
            memory = WithGlobalBuffer(kernel, clock, spec.global_buffer, memory)
        counters, causes = (
            collections.Counter(dict.fromkeys(names, 0)) for names in (COUNTERS, CAUSES)
        )
        self._parts = parts = pipeline.Parts(kernel, clock, spec, buffers, memory, counters, causes)
        self._storer = Storer(parts)
        outlet = self._storer
        self._worker: PeArrays | VectorUnit
        if isinstance(plan, ArrayPlan):
            arrays = [Arrays(problem, product, chunk, observer) for product, chunk in plan.products]
            self._worker = PeArrays(parts, arrays, Epilogue(parts, outlet))
        else:
            self._worker = VectorUnit(parts, outlet)
        loader = Loader(parts, self._worker)
        self._steps, steps = math.prod(map(len, trips)), plan.steps(trips)
        if self._steps == math.prod(plan.counts):  # A sample would multiply the head start.
            steps = without_first_loads(steps, head_start_bytes(plan))
        if any(problem.global_shares):
            steps = with_shares_on_chip(steps, problem.global_shares)
        self._scheduler = pipeline.Scheduler(parts, steps, loader)

    def run(self, progress: Callable[[float], None] | None = None) -> Tally:
        if progress:
            self.kernel.heartbeat = lambda: progress(
                min(self._scheduler.steps_issued / self._steps, 1)
            )
        self.kernel.run(self._storer)
        self._worker.charge("drain")
        parts = self._parts
        counters = {**parts.counters, **parts.memory.counters()}
        self.kernel.arena.recycle()
        peaks_bytes = tuple(buffer.peak_bytes for buffer in parts.buffers)
        return Tally(counters, dict(parts.causes), peaks_bytes)
