"""Makes a step of each kernel that a machine runs, and tells how far they have come."""

import contextlib
from collections.abc import Callable, Iterator

import attrs

from des_sim.engines.base import Part, RunOptions
from des_sim.events.faults import MachineFault
from des_sim.events.kernel import Kernel
from des_sim.inputs.errors import quoted
from des_sim.results.measurement import Measurement
from des_sim.results.result import KERNEL_OP, Step
from des_sim.system.runner import RunProgress
from des_sim.system.steps import make_step


@attrs.define(kw_only=True)
class KernelSteps:
    engine: str
    clock_hz: int
    events: Kernel  # The machine's.
    count: int
    options: RunOptions
    progress: RunProgress | None
    _finished: int = attrs.field(default=0, init=False)

    def report(self, name: str, share: float) -> None:
        """`share` is of the kernel that is running."""
        if self.progress:
            self.progress((self._finished + share) / self.count, name)

    def measure(self, name: str, run: Callable[[], Measurement]) -> Step:
        with self._running(name):
            measurement = self.options.follower.measure(Part(name, self.engine, self.clock_hz), run)
        return make_step(name, KERNEL_OP, self.engine, self.clock_hz, [(measurement, 1)])

    def run_unseen(self, name: str, run: Callable[[], Measurement]) -> None:
        """For a kernel whose values are needed, and no more."""
        schedule = self.events.schedule
        self.events.schedule = attrs.evolve(schedule, watcher=None)
        with self._running(name):
            run()
        self.events.schedule = schedule

    @contextlib.contextmanager
    def _running(self, name: str) -> Iterator[None]:
        try:
            yield
        except MachineFault as fault:
            fault.args = (f"in kernel {quoted(name)}: {fault}",)
            raise
        self.report(name, 1)
        self._finished += 1
