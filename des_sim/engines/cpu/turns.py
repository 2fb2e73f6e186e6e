"""How the transfers that do not overlap take turns."""

import simpy
from simpy.events import NORMAL, EventPriority

from des_sim.events.kernel import Kernel


class _Settled(simpy.Event):
    """Happens after all else at this instant."""

    def __init__(self, env: simpy.Environment) -> None:
        super().__init__(env)
        self._ok, self._value = True, None
        env.schedule(self, EventPriority(NORMAL + 1))


class Turns:
    """One holder at a time. Of those that ask, the lowest rank wins."""

    def __init__(self, kernel: Kernel) -> None:
        self._env = kernel.env
        self._asking: dict[int, simpy.Event] = {}
        self._is_free = True

    def take(self, rank: int) -> simpy.Event:
        self._asking[rank] = granted = self._env.event()
        self._offer()
        return granted

    def give_back(self) -> None:
        self._is_free = True
        self._offer()

    def _offer(self) -> None:
        if self._is_free and self._asking:
            self._is_free = False
            _Settled(self._env).callbacks.append(self._grant)

    def _grant(self, _: simpy.Event) -> None:
        self._asking.pop(min(self._asking)).succeed()
