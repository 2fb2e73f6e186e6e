"""Which part each moment of a run is charged to."""

import collections
from collections.abc import Collection

from des_sim.events.kernel import Kernel

WAITING = "global_memory"  # For lines from DRAM.


class Ledger:
    """Notes which causes are at work together, and for how long."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._active: frozenset[str] = frozenset()
        self._since_ps = 0
        self._times_ps: collections.Counter[frozenset[str]] = collections.Counter()

    def toggle(self, cause: str) -> None:
        """Say that it begins, or that it ends."""
        self._settle()
        self._active ^= {cause}

    def busy_ps(self, cause: str) -> int:
        self._settle()
        return sum(time_ps for active, time_ps in self._times_ps.items() if cause in active)

    def charged_ps(self, causes: Collection[str], in_turns: Collection[str]) -> dict[str, int]:
        """Charge each moment to the cause at work that is the busiest over the whole run.

        Those that take turns are as busy as all of them together.
        """
        load_ps = {cause: self.busy_ps(cause) for cause in causes}
        load_ps |= dict.fromkeys(in_turns, sum(load_ps[cause] for cause in in_turns))
        ranked = sorted(causes, key=lambda cause: -load_ps[cause])
        charged = dict.fromkeys(causes, 0)
        for active, time_ps in self._times_ps.items():
            charged[next((cause for cause in ranked if cause in active), WAITING)] += time_ps
        return charged

    def _settle(self) -> None:
        now_ps = self._kernel.now_ps
        self._times_ps[self._active] += now_ps - self._since_ps
        self._since_ps = now_ps
