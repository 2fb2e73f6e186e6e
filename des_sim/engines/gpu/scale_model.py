"""A scale model: a fraction of the SMs, L2 and DRAM, which runs that fraction of each wave.

Fewer blocks share less. So that each block costs DRAM as much time as on the whole GPU, the model's
DRAM is faster, and its L2 larger, by as much as its blocks need more data.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import attrs
import numpy as np

from des_sim.engines.gpu.kernel import GpuKernel, Tensor
from des_sim.engines.gpu.sampling import Run
from des_sim.engines.gpu.spec import GpuSpec
from des_sim.mapping.arithmetic import ceil_div
from des_sim.mapping.buffers import Buffer
from des_sim.memory.dram.spec import DramSpec

# With fewer, chance meetings in the crossbar and in DRAM are not those of a large machine.
_FEWEST_SMS = 16
_FEWEST_CHANNELS = 8
_FEWEST_BLOCKS = 8
_LEAST_L2_BYTES = 6 * 2**20  # A sample can afford to fill this much, so it needs no model.
_CHANNEL_TOLERANCE = 0.03
_FASTEST_DRAM_HZ = 10**11


class Setting(NamedTuple):
    """The machine for one run, and how that run compares with the one that it stands for."""

    gpu: GpuSpec
    dram: DramSpec
    resident: Sequence[Buffer]
    real_blocks: int
    read_scale: Fraction
    dram_speedup: Fraction


def choose_divisor(gpu: GpuSpec, dram: DramSpec, kernel: GpuKernel) -> int:
    """Return how many times smaller than the GPU its model is."""

    def is_even(divisor: int) -> bool:
        channels = dram.channels / divisor
        rounding = abs(round(channels) / channels - 1)
        return gpu.sms % divisor == 0 and rounding <= _CHANNEL_TOLERANCE

    most = min(
        gpu.sms // _FEWEST_SMS,
        gpu.l2.size_bytes // _LEAST_L2_BYTES,
        dram.channels // _FEWEST_CHANNELS,
        kernel.blocks // _FEWEST_BLOCKS,
    )
    return max(filter(is_even, range(1, most + 1)), default=1)


class ScaleModel:
    """With a divisor of 1 it is the GPU itself."""

    def __init__(self, gpu: GpuSpec, dram: DramSpec, kernel: GpuKernel, divisor: int) -> None:
        self.kernel, self.divisor = kernel, divisor
        self._gpu, self._dram = gpu, dram
        self._real_wave = kernel.wave_blocks(gpu)
        self.wave_blocks = self._real_wave // divisor
        waves, tail = divmod(kernel.blocks, self._real_wave)
        # A partial wave stays one.
        self.blocks = waves * self.wave_blocks + min(ceil_div(tail, divisor), self.wave_blocks - 1)

    def setting(self, run: Run, resident: Sequence[Buffer], whole: Sequence[Buffer]) -> Setting:
        """Of the ranges that are `resident` in L2, those in `whole` are entire buffers."""
        gpu, dram, divisor = self._gpu, self._dram, self.divisor
        waves, tail = divmod(run.blocks, self.wave_blocks)
        real_tail = self.kernel.blocks % self._real_wave if tail else 0
        real_blocks = waves * self._real_wave + real_tail
        if divisor == 1:
            return Setting(gpu, dram, resident, run.blocks, Fraction(1), Fraction(1))
        kept = [part for part in resident if part in whole]
        read_scale, scale = self._data_scales(run, real_blocks, kept)
        channels = round(dram.channels / divisor)
        clock_hz = min(round(dram.clock_hz * dram.channels / channels / scale), _FASTEST_DRAM_HZ)
        kept_bytes = min(sum(part.size_bytes for part in kept), gpu.l2.size_bytes)
        set_bytes = channels * gpu.l2.slices_per_channel * gpu.l2.ways * gpu.l2.line_bytes
        l2_bytes = kept_bytes + round((gpu.l2.size_bytes - kept_bytes) / scale)
        l2 = attrs.evolve(gpu.l2, size_bytes=max(round(l2_bytes / set_bytes), 1) * set_bytes)
        return Setting(
            attrs.evolve(gpu, sms=gpu.sms // divisor, l2=l2),
            attrs.evolve(dram, channels=channels, clock_hz=max(clock_hz, dram.clock_hz // 2)),
            [p if p in kept else Buffer(p.address, p.size_bytes // divisor) for p in resident],
            real_blocks,
            read_scale,
            divisor / scale,
        )

    def _data_scales(
        self, run: Run, real_blocks: int, kept: Sequence[Buffer]
    ) -> tuple[Fraction, Fraction]:
        """Return how many times more the real run reads from DRAM, and moves in all."""
        tensors = [t for t in self.kernel.tensors if (t.address, t.size_bytes) not in kept]
        inputs = [tensor for tensor in tensors if tensor.is_input]
        # Data is shared among as many waves as L2 can hold.
        wave_bytes = self._data_bytes(tensors, min(self._real_wave, real_blocks), run.iterations)
        waves = max(self._gpu.l2.size_bytes // max(math.ceil(wave_bytes), 1), 1)
        blocks = min(waves * self.wave_blocks, run.blocks)
        real_blocks = min(waves * self._real_wave, real_blocks)

        def scale(some: Sequence[Tensor]) -> Fraction:
            real, model = (self._data_bytes(some, n, run.iterations) for n in (real_blocks, blocks))
            return Fraction(real) / model if model else Fraction(real_blocks, blocks)

        return scale(inputs), scale(tensors)

    def _data_bytes(self, tensors: Sequence[Tensor], blocks: int, iterations: int) -> Fraction:
        """Return how much of the tensors the first blocks touch between them."""
        grid, total = self.kernel.grid, Fraction(0)
        for tensor in tensors:
            rest, part = np.arange(blocks), np.zeros(blocks, np.int64)
            for dimension, length in enumerate(grid):
                rest, place = np.divmod(rest, min(length, blocks))
                if dimension in tensor.dimensions:
                    part = part * min(length, blocks) + place
            parts = math.prod(grid[dimension] for dimension in set(tensor.dimensions))
            share = Fraction(iterations, self.kernel.iterations) if tensor.is_input else 1
            total += Fraction(tensor.size_bytes * len(np.unique(part)), parts) * share
        return total
