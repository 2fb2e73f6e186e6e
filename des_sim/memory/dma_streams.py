"""How a transaction component reads and writes DRAM, through a DMA port."""

import collections
from collections.abc import Generator, Iterable
from typing import Any

import simpy

from des_sim.events.clock import Clock
from des_sim.events.jit import Records
from des_sim.events.kernel import Kernel, Process, TransactionComponent, Wait
from des_sim.events.link import Links
from des_sim.events.port import Port
from des_sim.events.span import span_of
from des_sim.memory.dma import MAX_TRANSFERS, READS, WRITES, DmaPort
from des_sim.memory.dram.component import Dram
from des_sim.memory.dram.spec import DramSpec


class DmaStreams:
    def __init__(
        self, kernel: Kernel, clock: Clock, spec: DramSpec, bytes_per_cycle: int | None
    ) -> None:
        self._dram = Dram(kernel, "dram", spec, spec.burst_bytes)
        port = DmaPort(kernel, "dma.port", clock, self._dram, bytes_per_cycle)
        self._reads = _Stream(kernel, "dma.reads", port, READS, spec.latency_ps)
        self._writes = _Stream(kernel, "dma.writes", port, WRITES, spec.latency_ps)

    def start_runs(
        self, runs: Records, *, writing: bool
    ) -> Generator[simpy.Event, Any, simpy.Event]:
        """Return the event of the RUNs having been moved. Reads end in order, and so do writes."""
        return (self._writes if writing else self._reads).start(runs)

    def counters(self) -> dict[str, int]:
        return self._dram.counters()


class _Stream(TransactionComponent):
    """Hands transfers to the port, and waits for their ends. Each way takes one DRAM latency."""

    def __init__(
        self, kernel: Kernel, name: str, port: DmaPort, number: int, latency_ps: int
    ) -> None:
        super().__init__(kernel, name, port.clock)
        self._sender, self._receiver = Port(self), Port(self, may_idle=True)
        self._port_name = port.name
        there, buffer = port.endpoints, 2 * MAX_TRANSFERS
        self._commands = Links(self._sender.endpoints, there, latency_ps=latency_ps, buffer=buffer)
        self._completions = Links(
            there, self._receiver.endpoints, latency_ps=latency_ps, buffer=buffer
        )
        state = port.state["streams"][:, number]
        state["commands"] = self._commands.of_readers
        state["completions"] = self._completions.of_writers
        self._places = state["transfers"]["runs"][0]
        self._started = 0
        self._in_flight: collections.deque[tuple[simpy.Event, Records]] = collections.deque()

    def start(self, runs: Records) -> Generator[simpy.Event, Any, simpy.Event]:
        if len(self._in_flight) == MAX_TRANSFERS:
            yield self._in_flight[0][0]
        done = self.kernel.env.event()
        self._in_flight.append((done, runs))
        self._places[self._started % MAX_TRANSFERS] = span_of(runs)
        self._started += 1
        yield from self._sender.send(self._commands, 0)
        return done

    def run(self) -> Process:
        while True:
            yield from self._receiver.receive(self._completions)
            self._in_flight.popleft()[0].succeed()

    def waits(self) -> Iterable[Wait]:
        if count := len(self._in_flight):
            text = f"{self.name} waits for {self._port_name} to end {count} transfer(s)"
            yield Wait(self.name, self._port_name, text)
