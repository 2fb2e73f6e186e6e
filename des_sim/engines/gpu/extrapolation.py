"""Simulates the samples of a layer's kernels, and extends their tallies to the whole."""

import collections
import functools
import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import NamedTuple

import attrs

from des_sim.engines.gpu.kernel import GpuKernel
from des_sim.engines.gpu.lowering.layers import LoweredLayer
from des_sim.engines.gpu.runs import Runner
from des_sim.engines.gpu.sampling import Grid, Run, Sample
from des_sim.engines.gpu.scale_model import ScaleModel
from des_sim.engines.gpu.spec import GpuSpec, WarpScheduler
from des_sim.engines.gpu.tally import CYCLES, ONCE_PER_KERNEL, Tally, busy_cycles_of
from des_sim.mapping.buffers import Buffer
from des_sim.memory.dram.spec import DramSpec

# A loop only reads. Write-backs during it are those that the drain would otherwise have made.
_SET_BY_THE_EPILOGUE = ("dram_write_bytes", ".drain")
_SET_BY_READS = ("dram_read_bytes", "dram_activates", "dram_row_hits")


class KernelSample(NamedTuple):
    model: ScaleModel
    sample: Sample  # Of the model's grid.

    @property
    def is_whole(self) -> bool:
        return self.model.divisor == 1 and self.sample.is_whole


def extrapolate(
    gpu: GpuSpec,
    runner: Runner,
    layer: LoweredLayer,
    samples: Sequence[KernelSample],
    resident: Sequence[Buffer],
    drain_below: int,
) -> Tally:
    total: collections.Counter[str] = collections.Counter()
    whole = (*layer.buffers.read, layer.buffers.output, layer.scratch)
    for model, sample in samples:
        if sample.loop_timings:
            # What is only partly resident helps once, and must not be multiplied up.
            resident = [part for part in resident if part in whole]
        simulate = functools.partial(_simulate, runner, model, sample.grid, resident, whole)
        if model.kernel is layer.set_up:
            total.update(_whole_kernel(gpu, model.kernel, sample, simulate, drain_below=0))
            continue
        total.update(_whole_kernel(gpu, model.kernel, sample, simulate, drain_below))
        # The kernels of a split GEMM are sampled apart, so their hand-over in L2 is set up here.
        resident = [layer.scratch] if layer.scratch.size_bytes <= gpu.l2.size_bytes else []
    return dict(total)


class _Scaled(NamedTuple):
    """What a run would have counted on the whole GPU."""

    blocks: int
    tally: dict[str, Fraction]
    stay_cycles: list[int]  # On the model.


def _simulate(
    runner: Runner,
    model: ScaleModel,
    grid: Grid,
    resident: Sequence[Buffer],
    whole: Sequence[Buffer],
    run: Run,
    *,
    drain_below: int = 0,
    packed: bool = False,
) -> _Scaled:
    cut = attrs.evolve(model.kernel, blocks=run.blocks, iterations=run.iterations, packed=packed)
    on = model.setting(run, resident, whole)
    counts, stay_cycles = runner.run(
        on.gpu, on.dram, [cut], on.resident, drain_below=drain_below, work=grid.work(run)
    )
    scales = {
        **dict.fromkeys(counts, Fraction(on.real_blocks, run.blocks)),
        **dict.fromkeys(_SET_BY_READS, on.read_scale),
        **dict.fromkeys((CYCLES, "kernels"), Fraction(1)),
        ".drain": model.divisor * on.dram_speedup,
    }
    tally = {name: count * scales[name] for name, count in counts.items()}
    # A faster DRAM makes up for reads that are not shared, and must not shorten the drain.
    drain_cycles = Fraction(counts[".drain"], on.gpu.sms * on.gpu.sub_cores_per_sm)
    tally[CYCLES] += drain_cycles * (on.dram_speedup - 1)
    return _Scaled(on.real_blocks, tally, stay_cycles)


def _whole_kernel(
    gpu: GpuSpec,
    kernel: GpuKernel,
    sample: Sample,
    simulate: Callable[..., _Scaled],
    drain_below: int,
) -> Tally:
    base = simulate(sample.base, drain_below=drain_below)
    scale = Fraction(kernel.blocks, base.blocks)
    total = {
        name: count if name in ONCE_PER_KERNEL else count * scale
        for name, count in base.tally.items()
    }
    total[CYCLES] = base.tally[CYCLES] + sample.missing_wave_cycles(base.stay_cycles)
    for timing in sample.loop_timings:
        # Under round-robin an SM's blocks end together, so the first SMs to finish take the tail.
        packed = timing.follows_a_wave and gpu.warp_scheduler is WarpScheduler.LOOSE_ROUND_ROBIN
        shorter, longer = (
            simulate(run, packed=packed).tally for run in (timing.shorter, timing.longer)
        )
        for name in total:
            if name not in _SET_BY_THE_EPILOGUE:
                total[name] += timing.times * (longer[name] - shorter[name])
    return {name: max(round(count), 0) for name, count in total.items()}


def hold_to_bounds(
    tally: Tally, gpu: GpuSpec, dram: DramSpec, *, read_bytes: int, write_bytes: int
) -> None:
    """Extrapolation must not claim less traffic than the layer needs, or beat a peak rate."""
    tally["dram_read_bytes"] = max(tally["dram_read_bytes"], read_bytes)
    tally["dram_write_bytes"] = max(tally["dram_write_bytes"], write_bytes)
    busiest = max(busy_cycles_of(tally, gpu, dram).values())
    tally[CYCLES] = max(tally[CYCLES], tally["kernels"] * gpu.launch_cycles + math.ceil(busiest))
