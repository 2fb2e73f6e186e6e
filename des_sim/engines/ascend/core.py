"""A core's components: the scalar unit, and the pipes whose queues it feeds."""

from collections.abc import Generator, Iterable
from typing import Any, NamedTuple

import numpy as np
import simpy

from des_sim.engines.ascend.checker import VectorClock
from des_sim.engines.ascend.isa.work import Work
from des_sim.engines.ascend.l2 import L2
from des_sim.engines.ascend.launch import Action, Begun, Executed, Issued, Launch
from des_sim.engines.ascend.occupancy import BITS, Occupancy
from des_sim.engines.ascend.operands import Pipe, Space
from des_sim.engines.ascend.program import Instruction, Origin, Program
from des_sim.engines.ascend.signals import Flag, Raised
from des_sim.engines.ascend.spec import AscendSpec
from des_sim.engines.ascend.sync import Await, Raise
from des_sim.engines.ascend.topology import PIPES, CoreId
from des_sim.events.kernel import Process, TransactionComponent, Wait
from des_sim.events.queue import Queue

END = Instruction("end", (), Origin("the end of the kernel", 0))


class Order(NamedTuple):
    action: Action
    instruction: Instruction
    clock: VectorClock | None  # The scalar unit's, as it issued this.


class Unit(TransactionComponent):
    """Does one thing at a time, in order."""

    view = "des_sim.engines.ascend.views.pipes:PipeView"
    launch: Launch
    occupancy: Occupancy

    def __init__(self, core: CoreId, pipe: Pipe, l2: L2) -> None:
        super().__init__(l2.kernel, core.pipe_name(pipe), l2.clock)
        self.core, self.pipe = core, pipe
        self.current: tuple[Instruction, Action, int] | None = None  # With its first cycle.
        self.last_work: Instruction | None = None
        self._l2, self._bit = l2, BITS[pipe]
        self._vector_clock: VectorClock | None = None  # Others keep it, so it is never changed.
        self._index = 0
        self._finished_cycle = 0  # Of all its work so far.
        self._awaited: tuple[Flag, Instruction] | None = None

    def join(self, launch: Launch, occupancy: Occupancy) -> None:
        self.launch, self.occupancy, self.last_work = launch, occupancy, None
        self._vector_clock = launch.new_clock()
        self._index = launch.pipes.index((self.core, self.pipe))

    def waits(self) -> Iterable[Wait]:
        if self._awaited:
            flag, instruction = self._awaited
            place = instruction.origin.file if instruction is END else instruction.origin
            text = f"{place}: {self.name} waits for {flag.name}"
            yield Wait(self.name, flag.raiser, text, idle=flag.capacity is None)

    def perform(self, action: Action, instruction: Instruction) -> Generator[simpy.Event, Any, Any]:
        start_cycle, result, raised = self.cycle, None, None
        self.current = instruction, action, start_cycle
        if self.recorder and isinstance(action, Work | Await):
            self.note("", subject=Begun(instruction, action))
        if isinstance(action, Work):
            self.last_work = instruction
            result = yield from self._work(action, instruction)
        elif isinstance(action, Await):
            raised = yield from self._take(action.flag, instruction)
        else:
            if self._finished_cycle > start_cycle:
                yield self.busy(self._finished_cycle - start_cycle)
            if isinstance(action, Raise):
                seen_cycle = self.cycle + action.latency_cycles
                raised = Raised(seen_cycle, self._vector_clock, instruction.origin, self.name)
                action.set(raised)
        self.current = None
        if self.recorder or self.launch.observer:
            self._report(action, instruction, start_cycle, raised)
        return result

    def _report(
        self, action: Action, instruction: Instruction, start_cycle: int, raised: Raised | None
    ) -> None:
        if not action.mnemonic:
            return
        cycles = start_cycle, self.cycle
        executed = Executed(self.core, self.pipe, instruction, action, *cycles, raised)
        if self.launch.observer:
            self.launch.observer(executed)
        self.note("", subject=executed)

    def _work(self, work: Work, instruction: Instruction) -> Generator[simpy.Event, Any, Any]:
        launch, result, start_cycle = self.launch, None, self.cycle
        if self._vector_clock is not None:
            self._vector_clock = self._vector_clock.copy()
            self._vector_clock[self._index] += 1
            result = launch.carry_out(self._index, self._vector_clock, instruction, work)
        for name, count in work.counts.items():
            launch.counts[name] += count
        self.occupancy.toggle(self._bit, start_cycle)
        writing = bool(work.writes) and work.writes[0].space is Space.GM
        if writing or (work.reads and work.reads[0].space is Space.GM):
            regions = work.writes if writing else work.reads
            answer = yield self._l2.request(self.number, regions, writing=writing)
            yield self.busy(max(start_cycle + work.cycles, answer.cycle, self.cycle) - self.cycle)
            for event in answer.awaited:
                if not event.processed:
                    yield event
        else:
            yield self.busy(work.cycles)
        end_cycle = self.cycle
        self.occupancy.toggle(self._bit, end_cycle)
        self._finished_cycle = end_cycle + work.latency_cycles
        return result

    def _take(self, flag: Flag, instruction: Instruction) -> Generator[simpy.Event, Any, Raised]:
        self._awaited = flag, instruction
        while not flag.raised:
            flag.waiters.append(self.kernel.env.event())
            yield flag.waiters[-1]
        self._awaited = None
        raised = flag.raised.popleft()
        if raised.cycle > self.cycle:
            yield self.busy(raised.cycle - self.cycle)
        if flag.capacity and len(flag.raised) >= flag.capacity:
            surplus = flag.raised[flag.capacity - 1]
            if surplus.cycle <= self.cycle:
                self.launch.note_overrun(flag, surplus)
        self._learn(raised.clock)
        return raised

    def _learn(self, clock: VectorClock | None) -> None:
        if clock is not None and self._vector_clock is not None:
            self._vector_clock = np.maximum(self._vector_clock, clock)


class QueuedPipe(Unit):
    def __init__(self, core: CoreId, pipe: Pipe, l2: L2, depth: int) -> None:
        super().__init__(core, pipe, l2)
        self.inbox: Queue[Order] = Queue(self.kernel, f"{self.name}.queue", depth, may_idle=True)
        self.inbox.writer = core.pipe_name(Pipe.S)
        self.drained = Flag(f"{pipe.name} to finish", self.name)

    def run(self) -> Process:
        known = None
        while True:
            order = self.inbox.poll() or (yield self.inbox.get())
            if order.clock is not known:
                self._learn(known := order.clock)
            yield from self.perform(order.action, order.instruction)


class Scalar(Unit):
    """Runs the program. It does what is asked of its own pipe, and queues the rest."""

    def __init__(self, spec: AscendSpec, core: CoreId, l2: L2) -> None:
        super().__init__(core, Pipe.S, l2)
        self.pipes = {pipe: QueuedPipe(core, pipe, l2, spec.queue) for pipe in PIPES[core.kind]}
        self.started = self.kernel.env.event()  # Its value is the event to trigger at the end.
        self.instructions = 0
        self.blocks_done = 0
        self.program: Program | None = None
        self._spec = spec
        self._fed: dict[QueuedPipe, None] = {}  # Since they were last drained.

    def join(self, launch: Launch, occupancy: Occupancy) -> None:
        super().join(launch, occupancy)
        self.instructions = self.blocks_done = 0
        for pipe in self.pipes.values():
            pipe.join(launch, occupancy)

    def run(self) -> Process:
        while True:
            ended = yield self.started
            self.started = self.kernel.env.event()
            share = self.launch.shares[self.core]
            for block in share.blocks:
                self.program = self.launch.kernel.program(share.first._replace(block=block))
                yield from self._run_program(self.program)
                yield from self._drain(END)
                self.blocks_done += 1
            self.occupancy.toggle(0, self.cycle)
            ended.succeed()

    def _run_program(self, program: Program) -> Process:
        launch, answer, issue_cycles = self.launch, None, self._spec.scalar.issue_cycles
        while True:
            if launch.has_failed:
                yield self.kernel.env.event()
            try:
                instruction = program.send(answer)
            except StopIteration:
                return
            except BaseException:
                # SimPy first lets the other cores have this instant, and their code may spin too.
                launch.has_failed = True
                raise
            steps, answer, cycle = launch.decode(self.core, instruction), None, self.cycle
            self.instructions += 1
            if self.recorder:
                self.note("", subject=Issued(instruction))
            self.occupancy.toggle(self._bit, cycle)
            yield self.busy(issue_cycles)
            self.occupancy.toggle(self._bit, cycle + issue_cycles)
            for name, action in steps:
                if pipe := self.pipes.get(name):
                    order, self._fed[pipe] = Order(action, instruction, self._vector_clock), None
                    if not pipe.inbox.offer(order):
                        yield pipe.inbox.put(order)
                elif name is Pipe.S:
                    answer = yield from self.perform(action, instruction)
                else:
                    self.current = instruction, action, cycle + issue_cycles
                    yield from self._drain(instruction)
                    self.current = None
                    self._report(action, instruction, cycle + issue_cycles, None)

    def _drain(self, instruction: Instruction) -> Process:
        for pipe in self._fed:
            marker = Raise("", "", pipe.drained.set, self._spec.flag_latency_cycles)
            yield pipe.inbox.put(Order(marker, instruction, self._vector_clock))
        for pipe in self._fed:
            yield from self._take(pipe.drained, instruction)
        self._fed.clear()
