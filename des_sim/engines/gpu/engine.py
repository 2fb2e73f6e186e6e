"""Runs a layer on the GPU: lowers it, then simulates it whole or by samples."""

import functools
import math

from des_sim.engines.base import Job, Progress, RunOptions, unheeded_sparsity
from des_sim.engines.gpu import tally as tallies
from des_sim.engines.gpu.extrapolation import KernelSample, extrapolate, hold_to_bounds
from des_sim.engines.gpu.kernel import GpuKernel
from des_sim.engines.gpu.lowering.layers import LoweredLayer, lower
from des_sim.engines.gpu.runs import Runner
from des_sim.engines.gpu.sampling import Sample, plan_sample
from des_sim.engines.gpu.scale_model import ScaleModel, choose_divisor
from des_sim.engines.gpu.spec import GpuSpec
from des_sim.engines.gpu.work import grid_of
from des_sim.mapping.buffers import needed_bytes, resident_ranges
from des_sim.mapping.sampling import EXACT_WORK_LIMIT, SAMPLE_WORK
from des_sim.memory.dram.spec import DramSpec
from des_sim.results.measurement import Measurement, Method
from des_sim.workload.layers import DType, Start
from des_sim.workload.ops import Elementwise

# A layer is planned before it is run, and often run in several starting states.
lower_once = functools.lru_cache(maxsize=256)(lower)


class GpuEngine:
    def __init__(self, gpu: GpuSpec, dram: DramSpec) -> None:
        self._gpu = gpu
        self._dram = dram
        # A long workload's layers are all planned first, and would overflow lower_once.
        self._lower = functools.cache(functools.partial(lower_once, gpu, dram))

    def plan(self, job: Job, options: RunOptions) -> int:
        return sum(each.sample.work for each in self._samples(self._lowered(job), options))

    def unheeded_keys(self, job: Job) -> dict[str, str]:
        return unheeded_sparsity(job, "a GPU has no sparse kernels")

    def warm_up(self) -> None:
        op = Elementwise(input=(1,))
        self.run(Job(op=op, dtype=DType.FP32, start=Start.WARM, drain=True), RunOptions())

    def run(self, job: Job, options: RunOptions, progress: Progress | None = None) -> Measurement:
        gpu, dram, layer = self._gpu, self._dram, self._lowered(job)
        samples, output_bytes = self._samples(layer, options), layer.buffers.output.size_bytes
        resident = resident_ranges(job.start, layer.buffers, gpu.l2.size_bytes)
        drain = job.drain or output_bytes > gpu.l2.size_bytes
        # Scratch memory lies above the output, and is of no use once the layer ends.
        drain_below = layer.buffers.scratch_address if drain else 0
        work = sum(each.sample.work for each in samples)
        runner = Runner(options.schedule, progress, work)
        if all(sample.is_whole for sample in samples):
            method = Method.SIMULATED
            tally = runner.run(
                gpu, dram, layer.kernels, resident, drain_below=drain_below, work=work
            ).tally
        else:
            method = Method.SAMPLED
            tally = extrapolate(gpu, runner, layer, samples, resident, drain_below)
            read_bytes = needed_bytes(job.op, job.dtype, layer.buffers) - sum(
                part.size_bytes for part in resident
            )
            write_bytes = output_bytes if drain else 0
            hold_to_bounds(tally, gpu, dram, read_bytes=read_bytes, write_bytes=write_bytes)
        return Measurement(
            method=method,
            cycles=tally[tallies.CYCLES],
            counters={"macs": job.macs, **tallies.counters_of(tally)},
            breakdown=tallies.breakdown_of(tally, gpu),
            busy_cycles=tallies.busy_cycles_of(tally, gpu, dram),
            mapping=layer.mapping,
        )

    def _lowered(self, job: Job) -> LoweredLayer:
        return self._lower(job.op, job.dtype, job.tiling)

    def _samples(self, layer: LoweredLayer, options: RunOptions) -> list[KernelSample]:
        gpu, dram, all_bytes = self._gpu, self._dram, layer.buffers.size_bytes
        whole = [_whole(gpu, dram, kernel, all_bytes, 1) for kernel in layer.kernels]
        if options.exact or sum(each.sample.work for each in whole) <= EXACT_WORK_LIMIT:
            return whole
        return [self._sampled(each, all_bytes) for each in whole]

    def _sampled(self, whole: KernelSample, all_bytes: int) -> KernelSample:
        gpu, dram, kernel = self._gpu, self._dram, whole.model.kernel
        divisor = choose_divisor(gpu, dram, kernel)
        budget = SAMPLE_WORK // math.ceil(divisor / 2)
        if divisor > 1 and whole.sample.work <= budget:
            return whole
        model, sample = _whole(gpu, dram, kernel, all_bytes, divisor)
        return KernelSample(model, plan_sample(sample.grid, budget))


@functools.lru_cache(maxsize=512)
def _whole(
    gpu: GpuSpec, dram: DramSpec, kernel: GpuKernel, all_bytes: int, divisor: int
) -> KernelSample:
    model = ScaleModel(gpu, dram, kernel, divisor)
    grid = grid_of(gpu, model, all_bytes)
    return KernelSample(model, Sample(grid, grid.whole))
