"""Runs kernels on fresh machines, and reports progress across all the runs of one layer."""

from collections.abc import Sequence
from typing import NamedTuple

from des_sim.engines.base import Progress
from des_sim.engines.gpu.kernel import GpuKernel
from des_sim.engines.gpu.machine import GpuMachine
from des_sim.engines.gpu.spec import GpuSpec
from des_sim.engines.gpu.tally import Tally, take_tally
from des_sim.events.schedule import Schedule
from des_sim.mapping.buffers import Buffer
from des_sim.mapping.progress import WorkMeter
from des_sim.memory.dram.spec import DramSpec


class Outcome(NamedTuple):
    tally: Tally
    stay_cycles: list[int]  # Of the last kernel's blocks, summed by wave.


class Runner:
    def __init__(self, schedule: Schedule, progress: Progress | None, all_work: int) -> None:
        self._schedule, self._meter = schedule, WorkMeter(progress, all_work)

    def run(
        self,
        gpu: GpuSpec,
        dram: DramSpec,
        kernels: Sequence[GpuKernel],
        resident: Sequence[Buffer],
        *,
        drain_below: int,
        work: int,
    ) -> Outcome:
        machine = GpuMachine(gpu, dram, self._schedule)
        if progress := self._meter.begin(work):
            total = sum(kernel.warp_instructions for kernel in kernels)

            def heartbeat() -> None:
                progress(sum(machine.sms.instructions().values()) / total)

            machine.kernel.heartbeat = heartbeat
        for buffer in resident:
            machine.l2.preload(*buffer)
        machine.run(kernels, drain_below=drain_below)
        persistent = kernels[-1].persistent
        stay_cycles = machine.sms.tile_cycles if persistent else machine.dispatcher.stay_cycles
        outcome = Outcome(take_tally(machine), stay_cycles.tolist())
        machine.kernel.arena.recycle()
        return outcome
