"""Chooses how a layer is run, and says what that costs to simulate."""

import functools
import itertools
import math
from collections.abc import Iterator

from des_sim.engines.base import Job
from des_sim.engines.systolic import input_fetch
from des_sim.engines.systolic.attention_plan import AttentionPlan
from des_sim.engines.systolic.bank_stalls import estimate_stalls
from des_sim.engines.systolic.machine import ArrayPlan, SystolicMachine, Tally
from des_sim.engines.systolic.problem import Problem
from des_sim.engines.systolic.product import Product, product_of
from des_sim.engines.systolic.product_plan import ProductPlan
from des_sim.engines.systolic.spec import Memory, SystolicSpec
from des_sim.engines.systolic.steps import Plan
from des_sim.engines.systolic.stream_plans import NormalizePlan, StreamPlan
from des_sim.engines.systolic.tiling import Supply, Tiling, promising_tilings
from des_sim.engines.systolic.vector_plans import MatrixVectorPlan, PoolPlan
from des_sim.memory.dram.spec import DramSpec
from des_sim.workload.model_ops import Attention, Normalize
from des_sim.workload.ops import Elementwise, Pool, Stream

# What each costs the simulator, in the unit of `mapping.sampling`.
_WORK_PER_STEP = 1000
_WORK_PER_BURST = 6
_WORK_PER_BANKED_LANE_CYCLE = 0.2

_TRIAL_WORK = 600_000
_WORTHWHILE_GAIN = 1.005

_DRAM_EFFICIENCY = 0.85
_DRAM_LATENCIES_PER_TRANSFER = 5  # Two links each way, and about one more in the device.


class Planner:
    def __init__(self, spec: SystolicSpec, dram: DramSpec) -> None:
        self._spec = spec
        self._dram = dram
        # Every layer is planned before any is run, so a bounded cache would miss each time.
        self.plan = functools.cache(self._make_plan)
        self.trial = functools.cache(self._run_trial)

    def _make_plan(self, job: Job) -> Plan:
        problem = Problem(self._spec, job)
        if isinstance(job.op, Elementwise | Stream):
            return StreamPlan(problem, job.op)
        if isinstance(job.op, Normalize):
            return NormalizePlan(problem, job.op)
        specs = self._spec.ways_to_run(job.dtype)
        if isinstance(job.op, Attention):
            plans = [AttentionPlan(Problem(spec, job), job.op, self._supply()) for spec in specs]
            return min(plans, key=lambda plan: plan.tiling.cycles)
        product = product_of(job.op)
        input_fetch.check_size(product)
        if isinstance(job.op, Pool):
            return PoolPlan(problem, product, self._supply().burst_bytes)
        if not problem.uses_arrays:
            return MatrixVectorPlan(next(self._promising_plans(problem, product)))
        ways = [self._promising_plans(Problem(spec, job), product) for spec in specs]
        firsts = sorted(map(next, ways), key=lambda plan: plan.tiling.cycles)
        return self._quickest(itertools.chain(firsts, *ways))

    def _promising_plans(self, problem: Problem, product: Product) -> Iterator[ProductPlan]:
        stalls = functools.partial(estimate_stalls, problem, product)
        for tiling in _distinct(promising_tilings(problem, product, self._supply(), stalls)):
            yield ProductPlan(problem, product, tiling)

    def _quickest(self, plans: Iterator[ProductPlan]) -> ProductPlan:
        """Estimates are roughest for small layers, whose few rival plans are cheap to try."""
        best = next(plans)
        if not self.is_small(best):
            return best

        def cycles(plan: ProductPlan) -> int:
            return sum(self.trial(plan).causes.values())

        def to_beat() -> float:
            """A gain within DRAM's noise is not worth a rival's extra traffic."""
            return cycles(best) / _WORTHWHILE_GAIN - self._supply().latency_cycles / 4

        for plan in plans:
            # Without banks, the time that a plan computes for is known.
            may_win = self._spec.has_banks or plan.tiling.compute_cycles < to_beat()
            if may_win and self.is_small(plan) and cycles(plan) < to_beat():
                best = plan
        return best

    def _run_trial(self, plan: Plan) -> Tally:
        return SystolicMachine(self._dram, plan, [*map(range, plan.counts)]).run()

    def is_small(self, plan: Plan) -> bool:
        return math.prod(plan.counts) * self.step_work(plan) <= _TRIAL_WORK

    def peak_bytes_per_cycle(self) -> float:
        dma = self._spec.dma
        dram = self._dram.peak_bytes_per_second / self._spec.clock_hz
        return min(
            dma.bytes_per_cycle or math.inf, math.inf if dma.memory is Memory.IDEAL else dram
        )

    def _supply(self) -> Supply:
        peak, dram = self.peak_bytes_per_cycle(), self._dram
        if self._spec.dma.memory is Memory.IDEAL:
            return Supply(peak, latency_cycles=0, burst_bytes=1)
        latency_cycles = _DRAM_LATENCIES_PER_TRANSFER * dram.latency_ps * self._spec.clock_hz / 1e12
        return Supply(_DRAM_EFFICIENCY * peak, latency_cycles, dram.burst_bytes)

    def step_work(self, plan: Plan) -> float:
        spec, work = plan.problem.spec, 0.0
        if spec.dma.memory is Memory.DRAM:
            work += _WORK_PER_BURST * plan.traffic_bytes / self._dram.burst_bytes
        if spec.has_banks and isinstance(plan, ArrayPlan):
            lanes = spec.arrays * (spec.rows + spec.columns)
            work += _WORK_PER_BANKED_LANE_CYCLE * lanes * plan.tiling.compute_cycles
        return _WORK_PER_STEP + work / math.prod(plan.counts)


def _distinct(tilings: Iterator[Tiling]) -> Iterator[Tiling]:
    seen = set()
    for tiling in tilings:
        if tiling not in seen:
            seen.add(tiling)
            yield tiling
