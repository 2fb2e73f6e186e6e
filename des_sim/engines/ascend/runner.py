"""Makes a layer's runs, each on a fresh machine, and reports how far they have come."""

import contextlib
from collections.abc import Sequence

from des_sim.engines.ascend.launch import Launch
from des_sim.engines.ascend.machine import AscendMachine
from des_sim.engines.ascend.program import Cores, Place, Program
from des_sim.engines.ascend.sampling import Run
from des_sim.engines.ascend.spec import AscendSpec
from des_sim.engines.ascend.tally import Tally, tally_of, weighted_sum
from des_sim.engines.base import Progress
from des_sim.events.schedule import Schedule
from des_sim.mapping.arithmetic import ceil_div
from des_sim.mapping.buffers import Buffer
from des_sim.mapping.progress import WorkMeter
from des_sim.memory.dram.spec import DramSpec

_DRAIN_BYTES_PER_CHANNEL = 1 << 16  # A longer drain takes longer in proportion.


class _Nothing:
    name, cores = "drain", Cores.VECTOR

    def program(self, place: Place) -> Program:
        yield from ()


class Runner:
    def __init__(
        self,
        spec: AscendSpec,
        dram: DramSpec,
        schedule: Schedule,
        progress: Progress | None,
        work: int,
    ) -> None:
        self.spec, self.dram, self._schedule = spec, dram, schedule
        self._meter = WorkMeter(progress, work)

    def simulate(
        self,
        runs: Sequence[Run],
        resident: Sequence[Buffer],
        *,
        drain_below: int = 0,
        dirty_share: float = 0,
    ) -> Tally:
        """Make the runs one after another, and return their sum."""
        tallies = []
        with self._machine() as machine:
            if dirty_share:
                machine.l2.soil(dirty_share)
            for address, size_bytes in resident:
                machine.l2.preload(address, size_bytes)
            for run in runs:
                measured = machine.run(
                    Launch(self.spec, run.portion, run.portion.blocks(self.spec)),
                    drain_below=drain_below * (run is runs[-1]),
                    progress=self._meter.begin(run.work),
                )
                tallies.append((tally_of(measured), 1))
        return weighted_sum(tallies)

    def drain_cycles(self, size_bytes: int) -> int:
        """Return how long so many dirty bytes take to reach DRAM."""
        most_bytes = min(_DRAIN_BYTES_PER_CHANNEL * self.dram.channels, self.spec.l2.size_bytes)
        timed_bytes = min(size_bytes, most_bytes)
        with self._machine() as machine:
            machine.l2.preload(0, timed_bytes, dirty=True)
            timed = machine.run(Launch(self.spec, _Nothing(), 1), drain_below=timed_bytes)
        drained_bytes = min(int(timed.counters["dram_write_bytes"]), timed_bytes)
        return ceil_div(timed.breakdown["drain"] * size_bytes, drained_bytes)

    def _machine(self) -> contextlib.AbstractContextManager[AscendMachine]:
        return contextlib.closing(AscendMachine(self.spec, self.dram, self._schedule))
