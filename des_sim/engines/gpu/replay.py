"""Runs a program's streamed kernels in turn on one machine, which keeps L2 between them."""

from collections.abc import Callable

from des_sim.engines.gpu import tally as tallies
from des_sim.engines.gpu.lowering.fit import check_fits
from des_sim.engines.gpu.machine import GpuMachine
from des_sim.engines.gpu.spec import WARP_LANES, GpuSpec
from des_sim.engines.gpu.streams.encoder import Encoder
from des_sim.engines.gpu.streams.source import StreamedKernel
from des_sim.engines.gpu.streams.words import ADDRESS_LIMIT
from des_sim.events.schedule import Schedule
from des_sim.inputs.errors import InputError
from des_sim.memory.dram.spec import DramSpec
from des_sim.results.measurement import Measurement, Method
from des_sim.workload.traces import HostCopy


class Replay:
    def __init__(self, gpu: GpuSpec, dram: DramSpec, schedule: Schedule | None = None) -> None:
        self.encoder = Encoder(gpu)
        self.machine = GpuMachine(gpu, dram, schedule)
        self.machine.kernel.lead_in_ps = self.machine.host.clock.time_ps(
            gpu.dispatch_latency_cycles
        )
        self._gpu = gpu
        self._dram = dram
        self._tally: tallies.Tally = {}

    def copy(self, copy: HostCopy) -> None:
        """A copy takes no time, and passes through L2."""
        if bits := self._gpu.traces.copy_address_bits:
            address = copy.address % min(1 << bits, ADDRESS_LIMIT)
            self.machine.l2.preload(address, min(copy.size_bytes, ADDRESS_LIMIT - address))

    def run(self, kernel: StreamedKernel, heartbeat: Callable[[], None] | None) -> Measurement:
        self._check_fits(kernel)

        def beat() -> None:
            self.encoder.trim()
            if heartbeat:
                heartbeat()

        self.machine.kernel.heartbeat = beat
        self.machine.run([kernel])
        tally, gpu = self._tally_of_last_kernel(), self._gpu
        footprint = kernel.footprint
        return Measurement(
            method=Method.SIMULATED,
            cycles=tally[tallies.CYCLES],
            counters=self._counters(tally),
            breakdown=tallies.breakdown_of(tally, gpu),
            busy_cycles=tallies.busy_cycles_of(tally, gpu, self._dram),
            mapping={
                "grid": list(kernel.grid),
                "blocks": kernel.blocks,
                "warps_per_block": footprint.warps,
                "registers_per_thread": footprint.registers_per_thread,
                "shared_bytes": footprint.shared_bytes,
                "blocks_per_sm": footprint.blocks_per_sm(gpu),
            },
        )

    @property
    def forced_barriers(self) -> int:
        """How often every warp of a block was left waiting, and all were let go."""
        return int(self.machine.sms.state["forced_barriers"].sum())

    def close(self) -> None:
        self.machine.kernel.arena.recycle()

    def _check_fits(self, kernel: StreamedKernel) -> None:
        try:
            check_fits(self._gpu, kernel.footprint)
        except InputError as error:
            error.fix = error.fix if error.arch_key else "Check the trace's header"
            error.location = kernel.origins[error.arch_key.partition(".")[0] or "registers_per_sm"]
            raise

    def _tally_of_last_kernel(self) -> tallies.Tally:
        """A kernel lasts for its launch delay, and then from its first block to its last."""
        before, self._tally = self._tally, tallies.take_tally(self.machine)
        tally = {name: count - before.get(name, 0) for name, count in self._tally.items()}
        fence_cycles = tally[".drain"] // (self._gpu.sms * self._gpu.sub_cores_per_sm)
        tally[tallies.CYCLES] += 1 - fence_cycles - 2 * self._gpu.dispatch_latency_cycles
        tally[".drain"] = 0
        return tally

    def _counters(self, tally: tallies.Tally) -> dict[str, float]:
        count, active_cycles = self.encoder.count, max(tally["sm_active_cycles"], 1)
        warp_slots = self._gpu.threads_per_sm // WARP_LANES
        return {
            "macs": count("macs"),
            "thread_instructions": count("thread_instructions"),
            "ipc": count("thread_instructions") / tally[tallies.CYCLES],
            "sm_ipc": tally["warp_instructions"] / active_cycles,
            "occupancy": tally["warp_active_cycles"] / (active_cycles * warp_slots),
            **tallies.counters_of(tally),
            "shared_bank_conflicts": count("shared_bank_conflicts"),
        }
