"""The bounded queue that joins transaction components."""

from collections import deque
from collections.abc import Iterable
from typing import Generic, NamedTuple, TypeVar

import simpy

from des_sim.events.kernel import FOREVER_PS, Kernel, Wait

T = TypeVar("T")


class _Waiter(NamedTuple):
    event: simpy.Event
    process: str


class Queue(Generic[T]):
    """First in, first out. A full queue stalls its writer, and an empty one its reader.

    Calls are served as they come, so writers (or readers) that may meet at one instant need a
    queue each and an arbiter, or the result would depend on process order.
    """

    def __init__(self, kernel: Kernel, name: str, capacity: int, *, may_idle: bool = False) -> None:
        """With `may_idle`, a reader that finds it empty has merely nothing to do."""
        if capacity < 1:
            raise ValueError(f"queue {name} needs room for at least one item")
        self.name = name
        self.capacity = capacity
        self.items: deque[T] = deque()
        self.jammed = False  # It then delivers nothing.
        self._full_since_ps = self._first_full_ps = FOREVER_PS
        self.writer = self._reader = ""  # The last of each. One yet to write may name itself.
        self._kernel = kernel
        self._may_idle = may_idle
        self._writers: deque[tuple[_Waiter, T]] = deque()
        self._readers: deque[_Waiter] = deque()
        kernel.connections.append(self)

    def put(self, item: T) -> simpy.Event:
        """Return the event of `item` having entered the queue."""
        waiter = self._waiter()
        self.writer = waiter.process
        self._writers.append((waiter, item))
        self._settle()
        return waiter.event

    def get(self) -> simpy.Event:
        """Return an event whose value is the oldest item."""
        waiter = self._waiter()
        self._reader = waiter.process
        self._readers.append(waiter)
        self._settle()
        return waiter.event

    def offer(self, item: T) -> bool:
        """Put an item in without the cost of an event, if there is room. Return whether it went."""
        if self._writers or len(self.items) == self.capacity:
            return False
        self.items.append(item)
        if len(self.items) == self.capacity:
            self._full_since_ps = self._kernel.now_ps
        if self._readers:
            self._settle()
        return True

    def poll(self) -> T | None:
        """Take the oldest item without the cost of an event, if one can be had."""
        if self._readers or self.jammed or not self.items:
            return None
        item = self._take(self._kernel.now_ps)
        if self._writers:
            self._settle()
        return item

    def waits(self) -> Iterable[Wait]:
        for writer, _ in self._writers:
            text = f"{writer.process} waits for room in {self.name} (full at {self.capacity})"
            yield Wait(writer.process, self._reader, text)
        for reader in self._readers:
            jammed = bool(self.items)
            text = f"{reader.process} waits for an item from {self.name}"
            text += " (jammed)" if jammed else " (empty)"
            yield Wait(reader.process, self.writer, text, self._may_idle and not jammed, jammed)

    def take_first_full_ps(self) -> int:
        """Return when it first filled and stayed so beyond that instant, since the last call."""
        first_ps = min(self._first_full_ps, self._full_since_ps)
        self._full_since_ps = self._first_full_ps = FOREVER_PS
        return first_ps

    def _waiter(self) -> _Waiter:
        return _Waiter(self._kernel.env.event(), self._kernel.active_name)

    def _settle(self) -> None:
        now_ps = self._kernel.now_ps
        while True:
            if self._writers and len(self.items) < self.capacity:
                writer, item = self._writers.popleft()
                self.items.append(item)
                if len(self.items) == self.capacity:
                    self._full_since_ps = now_ps
                writer.event.succeed()
            elif self._readers and self.items and not self.jammed:
                reader = self._readers.popleft()
                reader.event.succeed(self._take(now_ps))
            else:
                return

    def _take(self, now_ps: int) -> T:
        if self._full_since_ps < now_ps:
            self._first_full_ps = min(self._first_full_ps, self._full_since_ps)
        self._full_since_ps = FOREVER_PS
        return self.items.popleft()
