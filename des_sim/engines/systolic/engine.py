"""Runs a layer on the systolic engine: plans its tiles, then simulates them all or by samples."""

import collections
import functools
import math
from collections.abc import Sequence

import attrs

from des_sim.engines.base import Job, Progress, RunOptions, unheeded_sparsity
from des_sim.engines.systolic import sampling
from des_sim.engines.systolic.folds import INPUT, OUTPUT, WEIGHT
from des_sim.engines.systolic.head_start import head_start_bytes
from des_sim.engines.systolic.machine import BUFFER_NAMES, ArrayPlan, SystolicMachine, Tally
from des_sim.engines.systolic.planner import Planner
from des_sim.engines.systolic.problem import Problem
from des_sim.engines.systolic.spec import SystolicSpec
from des_sim.engines.systolic.steps import Plan, Totals
from des_sim.mapping.progress import WorkMeter
from des_sim.mapping.sampling import WeightedRuns
from des_sim.memory.dram.spec import DramSpec
from des_sim.results.measurement import Measurement, Method
from des_sim.workload.layers import DType, Start
from des_sim.workload.ops import Conv


class SystolicEngine:
    def __init__(self, spec: SystolicSpec, dram: DramSpec) -> None:
        self._planner = Planner(spec, dram)
        self._spec, self._dram = spec, dram
        self._short_runs = functools.cache(sampling.plan_sample)

    def plan(self, job: Job, options: RunOptions) -> int:
        plan = self._planner.plan(job)
        if options.verify and isinstance(plan, ArrayPlan):
            from des_sim.engines.systolic.verification import check_size

            check_size(plan)
        steps = sum(math.prod(map(len, trips)) for trips, _ in self._sample(plan, options))
        return round(steps * self._planner.step_work(plan))

    def unheeded_keys(self, job: Job) -> dict[str, str]:
        given = [key for key, value in attrs.asdict(job.tiling).items() if value is not None]
        keys = dict.fromkeys(given, "a systolic array's scheduler picks the tiling")
        if not self._spec.skips_sparse_weights:
            keys |= unheeded_sparsity(job, "skips_sparse_weights is off")
        return keys

    def warm_up(self) -> None:
        op = Conv(input=(1, 2, 2), filters=1, kernel=(1, 1), stride=(2, 2))
        self.run(Job(op=op, dtype=DType.INT8, start=Start.COLD, drain=True), RunOptions())

    def run(self, job: Job, options: RunOptions, progress: Progress | None = None) -> Measurement:
        plan = self._planner.plan(job)
        sample, verifier = self._sample(plan, options), None
        if options.verify and isinstance(plan, ArrayPlan):
            from des_sim.engines.systolic.verification import Verifier

            verifier = Verifier(plan)

        meter = WorkMeter(progress, len(sample))

        def run_part(trips: Sequence[Sequence[int]]) -> Tally:
            if options == RunOptions() and len(sample) == 1 and self._planner.is_small(plan):
                return self._planner.trial(plan)  # It may have been run already.
            machine = SystolicMachine(self._dram, plan, trips, options.schedule, verifier)
            return machine.run(meter.begin(1))

        tallies = [run_part(trips) for trips, _ in sample]
        tally = Tally(
            sampling.combine(sample, [each.counters for each in tallies]),
            sampling.combine(sample, [each.causes for each in tallies]),
            tuple(map(max, zip(*(each.peaks_bytes for each in tallies), strict=True))),
        )
        if len(sample) > 1:
            tally = _completed(plan, tally)
        if verifier:
            tally.counters["verified_outputs"] = verifier.check()
        return self._measurement(plan, tally, sampled=len(sample) > 1)

    def _sample(self, plan: Plan, options: RunOptions) -> WeightedRuns:
        if options.exact or options.verify:
            return sampling.whole(plan.counts)
        return self._short_runs(plan, self._planner.step_work(plan))

    def _measurement(self, plan: Plan, tally: Tally, *, sampled: bool) -> Measurement:
        spec, counters, causes = plan.problem.spec, tally.counters, tally.causes
        dram_bytes = counters["dram_read_bytes"] + counters["dram_write_bytes"]
        array_macs = counters["macs"] if plan.problem.uses_arrays else 0
        busy_cycles = {
            "tensor": array_macs / (spec.arrays * spec.rows * spec.columns),
            "vector": counters["vector_operations"] / spec.vector_lanes,
            "dram": dram_bytes / self._planner.peak_bytes_per_cycle(),
        }
        if sampled:  # Extrapolation must not beat a peak rate.
            for unit, cause in (("vector", "vector"), ("dram", "global_memory")):
                causes[cause] += max(math.ceil(busy_cycles[unit]) - sum(causes.values()), 0)
        return Measurement(
            method=Method.SAMPLED if sampled else Method.SIMULATED,
            cycles=spec.launch_cycles + sum(causes.values()),
            counters={**counters, "macs": counters["macs"] - plan.problem.job.extra_macs},
            breakdown={"launch": spec.launch_cycles, **causes},
            busy_cycles=busy_cycles,
            mapping={**plan.mapping, **_peaks(plan, tally)},
        )


def _completed(plan: Plan, tally: Tally) -> Tally:
    """Put into an extrapolated tally what short runs cannot show."""
    problem = plan.problem
    counters, causes, size = tally.counters, tally.causes, problem.word_bytes
    inputs, starts = plan.holdings[INPUT], problem.starts_with
    if plan.uneven_loops and not (inputs.is_whole and starts[INPUT]):
        dram_words = int(inputs.operand_bytes // size * (1 - problem.global_shares[INPUT]))
        missing_words = dram_words - counters["input_read_words"]
        if inputs.loads_once or missing_words > 0:
            counters["input_read_words"] += missing_words
            counters["dram_read_bytes"] += missing_words * size
    if plan.totals:
        _settle(problem, plan.totals, counters)
    head_bytes = head_start_bytes(plan)
    for buffer in (INPUT, WEIGHT):
        counters[problem.traffic_counters[buffer]] -= head_bytes[buffer] // size
    if any(head_bytes):
        moved_bytes = counters["dram_read_bytes"] + counters["dram_write_bytes"]
        causes["global_memory"] -= causes["global_memory"] * sum(head_bytes) // moved_bytes
        counters["dram_read_bytes"] -= sum(head_bytes)
    peaks_bytes = (
        0 if holding.is_whole and is_there else max(peak_bytes, holding.band_bytes)
        for peak_bytes, holding, is_there in zip(
            tally.peaks_bytes, plan.holdings, (*starts, False), strict=True
        )
    )
    return Tally(counters, causes, tuple(peaks_bytes))


def _settle(problem: Problem, totals: Totals, counters: dict[str, int]) -> None:
    """Make the counts of words exact. Bytes keep what the sample lost to whole bursts."""
    moved = [*totals.loaded_words, problem.job.op.output_elements]
    stays = (*problem.starts_whole, problem.kept_output_bytes)
    exact: dict[str, int] = collections.defaultdict(int)
    for name, words, is_there, share in zip(
        problem.traffic_counters, moved, stays, problem.global_shares, strict=True
    ):
        exact[name] += 0 if is_there else words - int(words * share)
    for name, words in exact.items():
        way = "dram_write_bytes" if name == problem.traffic_counters[OUTPUT] else "dram_read_bytes"
        counters[way] += (words - counters[name]) * problem.word_bytes
    counters.update(exact, macs=totals.macs)


def _peaks(plan: Plan, tally: Tally) -> dict[str, int]:
    """What is on chip at the start, or stays there at the end, adds to what the tiles took."""
    problem = plan.problem
    standing = [
        holding.operand_bytes * starts
        for holding, starts in zip(plan.holdings, problem.starts_with, strict=False)
    ]
    standing.append(problem.kept_output_bytes)
    return {
        f"{name}_peak_bytes": min(peak_bytes + standing_bytes, buffer.size_bytes)
        for name, peak_bytes, standing_bytes, buffer in zip(
            BUFFER_NAMES, tally.peaks_bytes, standing, problem.spec.buffers, strict=True
        )
    }
