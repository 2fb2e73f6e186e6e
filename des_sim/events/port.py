"""How a transaction component talks to cycle components, whose every edge is a link."""

from collections.abc import Generator, Iterable
from typing import Any

import simpy

from des_sim.events.clock import NEVER
from des_sim.events.jit import Records, jit
from des_sim.events.kernel import Component, Wait
from des_sim.events.link import Links, front, pop, push, room_cycle
from des_sim.events.wakeup import Alarm, Endpoints

NOTHING = -1


class Port:
    """A transaction component's end of its links. A message here is an address and a tag."""

    def __init__(self, owner: Component, *, may_idle: bool = False) -> None:
        """With `may_idle`, an owner that waits for a message has merely nothing to do."""
        self._may_idle = may_idle
        self.endpoints = Endpoints(owner, 1)
        self._owner = owner
        self._alarm = Alarm(self.endpoints, 0, 1)
        self._awaited: Links | None = None
        # Ahead of the links, whose many lines could crowd it out of a deadlock report.
        owner.kernel.connections.insert(0, self)

    def send(
        self, links: Links, index: int, *, kind: int = 0, address: int = 0, tag: int = 0
    ) -> Generator[simpy.Event, Any, None]:
        """Send on one of `links`, first waiting for room if there is none."""
        yield from self._reach_edge()
        while due_cycle := _try_send(links.state, index, self._owner.cycle, kind, address, tag):
            yield self._sleep(due_cycle)
        self.endpoints.wake_neighbours()

    def receive(self, links: Links) -> Generator[simpy.Event, Any, tuple[int, int]]:
        """Wait for a message, and return its link's index and its tag. The lowest link wins."""
        yield from self._reach_edge()
        self._awaited = links
        while True:
            index, tag, due_cycle = _try_receive(links.state, self._owner.cycle)
            if index != NOTHING:
                self._awaited = None
                self.endpoints.wake_neighbours()
                return int(index), int(tag)
            yield self._sleep(due_cycle)

    def ask_all(
        self, links: Links, answers: Links, *, kind: int, address: int
    ) -> Generator[simpy.Event, Any, None]:
        """Send one message on each of `links`, and wait for one on each of `answers`.

        The links must be empty, as they are if this is their only use.
        """
        yield from self._reach_edge()
        while due_cycle := _try_send_all(links.state, self._owner.cycle, kind, address):
            yield self._sleep(due_cycle)
        self.endpoints.wake_neighbours()
        self._awaited = answers
        while due_cycle := _try_receive_all(answers.state, self._owner.cycle):
            yield self._sleep(due_cycle)
        self._awaited = None
        self.endpoints.wake_neighbours()

    def waits(self) -> Iterable[Wait]:
        if self._awaited:
            name, writer = self._owner.name, self._awaited.writer.owner.name
            yield Wait(name, writer, f"{name} waits for a message from {writer}", self._may_idle)

    def _reach_edge(self) -> Generator[simpy.Event, Any, None]:
        """Between edges, what the next one brings is known only if a neighbour has run ahead."""
        kernel = self._owner.kernel
        if early_ps := -kernel.now_ps % self._owner.clock.period_ps:
            yield kernel.env.timeout(early_ps)

    def _sleep(self, due_cycle: int) -> simpy.Event:
        self.endpoints.wake_cycles[0] = due_cycle
        return self._alarm.wait(int(due_cycle))


@jit
def _try_send(links: Records, index: int, cycle: int, kind: int, address: int, tag: int) -> int:
    """Return 0 once sent, or else the cycle at which to try again."""
    room = room_cycle(links[index], 1)
    if room > cycle:
        return room
    message = push(links[index], cycle)
    message["kind"] = kind
    message["address"] = address
    message["tag"] = tag
    return 0


@jit
def _try_receive(links: Records, cycle: int) -> tuple[int, int, int]:
    """Return a link's index and its message's tag, or NOTHING and the cycle of the next arrival."""
    due_cycle = NEVER
    for index in range(len(links)):
        link = links[index]
        if link["arrival_cycle"] <= cycle:
            tag = int(front(link)["tag"])
            pop(link, cycle)
            return index, tag, cycle
        due_cycle = min(due_cycle, link["arrival_cycle"])
    return NOTHING, 0, due_cycle


@jit
def _try_send_all(links: Records, cycle: int, kind: int, address: int) -> int:
    room = 0
    for index in range(len(links)):
        room = max(room, room_cycle(links[index], 1))
    if room > cycle:
        return room
    for index in range(len(links)):
        _try_send(links, index, cycle, kind, address, 0)
    return 0


@jit
def _try_receive_all(links: Records, cycle: int) -> int:
    """Return 0 once every link has given a message, or else the cycle at which to try again."""
    due_cycle = 0
    for index in range(len(links)):
        due_cycle = max(due_cycle, links[index]["arrival_cycle"])
    if due_cycle > cycle:
        return due_cycle
    for index in range(len(links)):
        pop(links[index], cycle)
    return 0
