"""Runs a layer on the Ascend engine: lowers it, then simulates it whole or by samples."""

import functools
from collections.abc import Sequence

from des_sim.engines.ascend.extrapolation import Traffic, extrapolate
from des_sim.engines.ascend.lowering.layers import LoweredLayer, lower
from des_sim.engines.ascend.runner import Runner
from des_sim.engines.ascend.sampling import Run, plan_sample
from des_sim.engines.ascend.spec import AscendSpec
from des_sim.engines.ascend.tally import COUNTER, measurement_of, weighted_sum
from des_sim.engines.base import Job, Progress, RunOptions, unheeded_sparsity
from des_sim.mapping.buffers import Buffer, needed_bytes, resident_ranges
from des_sim.memory.dram.spec import DramSpec
from des_sim.results.measurement import Measurement, Method
from des_sim.workload.layers import DType, Start
from des_sim.workload.ops import Elementwise

_WARP_INSTRUCTIONS_PER_WORK = 200  # As much effort to simulate, which is what engines share.

# A layer is planned before it is run, and often run in several starting states.
_lower_once = functools.lru_cache(maxsize=256)(lower)
_plan_once = functools.lru_cache(maxsize=256)(plan_sample)


class AscendEngine:
    def __init__(self, spec: AscendSpec, dram: DramSpec) -> None:
        self._spec, self._dram = spec, dram

    def plan(self, job: Job, options: RunOptions) -> int:
        return _WARP_INSTRUCTIONS_PER_WORK * _work(self._planned(job, options)[1])

    def unheeded_keys(self, job: Job) -> dict[str, str]:
        return unheeded_sparsity(job, "an Ascend has no sparse kernels")

    def warm_up(self) -> None:
        job = Job(op=Elementwise(input=(1,)), dtype=DType.FP32, start=Start.COLD, drain=True)
        self.run(job, RunOptions())

    def run(self, job: Job, options: RunOptions, progress: Progress | None = None) -> Measurement:
        spec, (layer, samples) = self._spec, self._planned(job, options)
        resident = resident_ranges(job.start, layer.buffers, spec.l2.size_bytes)
        drains = job.drain or layer.buffers.output.size_bytes > spec.l2.size_bytes
        runner = Runner(spec, self._dram, options.schedule, progress, _work(samples))
        if all(len(runs) == 1 for runs in samples):
            # Scratch memory lies above the output, and is of no use once the layer ends.
            method, drain_below = Method.SIMULATED, layer.scratch.address * drains
            tally = runner.simulate(
                [runs[0] for runs in samples], resident, drain_below=drain_below
            )
        else:
            method, traffic = Method.SAMPLED, self._traffic(job, layer, resident, drains)
            kernels = zip(samples, traffic, strict=True)
            tally = weighted_sum((extrapolate(runner, *each), 1) for each in kernels)
        tally[COUNTER, "macs"] = job.macs
        return measurement_of(tally, method, layer.mapping)

    def _planned(self, job: Job, options: RunOptions) -> tuple[LoweredLayer, list[list[Run]]]:
        layer = _lower_once(self._spec, job.op, job.dtype, job.tiling)
        return layer, [_plan_once(self._spec, each, exact=options.exact) for each in layer.kernels]

    def _traffic(
        self, job: Job, layer: LoweredLayer, resident: Sequence[Buffer], drains: bool
    ) -> list[Traffic]:
        """Return each kernel's. A second one reads what the first has left in scratch memory."""
        buffers, scratch, l2_bytes = layer.buffers, layer.scratch, self._spec.l2.size_bytes
        present_bytes = sum(each.size_bytes for each in resident)
        missing_bytes = max(needed_bytes(job.op, job.dtype, buffers) - present_bytes, 0)
        main = Traffic(buffers.read, resident, missing_bytes, buffers.output.size_bytes, drains)
        if len(layer.kernels) == 1:
            return [main]
        kept = [scratch] if scratch.size_bytes <= l2_bytes else []
        return [
            main._replace(written_bytes=scratch.size_bytes, drains=False),
            main._replace(
                reads=kept, resident=kept, missing_bytes=0 if kept else scratch.size_bytes
            ),
        ]


def _work(samples: Sequence[Sequence[Run]]) -> int:
    return sum(run.work for runs in samples for run in runs)
