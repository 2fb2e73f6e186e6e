"""One launch of a kernel: its flags, its checks and its values, apart from any timing."""

import collections
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from des_sim.engines.ascend.checker import Access, Checker, Race, VectorClock
from des_sim.engines.ascend.isa import table
from des_sim.engines.ascend.isa.moves import PATH_COUNTERS
from des_sim.engines.ascend.isa.work import Misuse, Trap, Work
from des_sim.engines.ascend.operands import Pipe, Space
from des_sim.engines.ascend.program import Cores, Instruction, Origin, TileKernel
from des_sim.engines.ascend.signals import Flag, Raised
from des_sim.engines.ascend.spec import AscendSpec
from des_sim.engines.ascend.storage import Storage
from des_sim.engines.ascend.sync import TAKE_TURNS, Flags, Sync
from des_sim.engines.ascend.topology import PIPES, CoreId, capacities_bytes, deal_blocks
from des_sim.events.faults import MachineFault
from des_sim.inputs.errors import InputError, Location
from des_sim.memory.global_memory import GlobalMemory
from des_sim.workload.launches import Races

COUNTERS = "macs", "instructions", "vector_operations", *PATH_COUNTERS

Action = Work | Sync
_MOST_REMEMBERED = 1 << 16
_TO_GO_ON = "To list every race and go on, set `races` to warn"


class Issued(NamedTuple):
    """An instruction that the scalar unit has come to."""

    instruction: Instruction


class Begun(NamedTuple):
    """Work or a wait that a pipe has come to."""

    instruction: Instruction
    action: Action


class Executed(NamedTuple):
    """An instruction that a pipe has finished with."""

    core: CoreId
    pipe: Pipe
    instruction: Instruction
    action: Action
    start_cycle: int
    end_cycle: int
    raised: Raised | None  # What a wait has taken, or a set has given.


class Launch:
    def __init__(
        self,
        spec: AscendSpec,
        kernel: TileKernel,
        blocks: int,
        memory: GlobalMemory | None = None,
        observer: Callable[[Executed], None] | None = None,
        *,
        races: Races = Races.FAULT,
    ) -> None:
        """Without `memory` it is only timed: it has no values, and races are not looked for."""
        self.kernel, self.blocks, self.observer = kernel, blocks, observer
        self.has_failed = False  # A core's program has raised, or was interrupted.
        self.shares = deal_blocks(spec, kernel.cores, blocks)
        self.counts = collections.Counter(dict.fromkeys(COUNTERS, 0))
        self.storages = {
            core: Storage(capacities_bytes(spec, core.kind), memory)
            for core in self.shares
            if memory
        }
        self.pipes = [(core, pipe) for core in self.shares for pipe in (Pipe.S, *PIPES[core.kind])]
        self._spec, self._flags, self._checker = spec, Flags(spec, self.shares), Checker()
        self._decoded: dict[tuple[Any, ...], Sequence[tuple[Pipe, Action]]] = {}
        self._warnings: dict[str, None] = {}
        self._races = races
        self._racing: dict[frozenset[Origin], str] = {}

    def raised_flags(self, core: CoreId) -> list[Flag]:
        return [flag for owner, flag in self._flags.left_raised() if owner == core]

    def new_clock(self) -> VectorClock | None:
        return np.zeros(len(self.pipes), np.int64) if self.storages else None

    def decode(self, core: CoreId, instruction: Instruction) -> Sequence[tuple[Pipe, Action]]:
        """Return what an instruction asks of which pipes. Raises InputError or MachineFault."""
        name, operands, _ = instruction
        is_sync = name in table.SYNC_SIGNATURES
        key = name, operands, core if is_sync else core.kind
        try:
            return self._decoded[key]
        except (KeyError, TypeError):  # An operand that cannot be hashed is refused below.
            pass
        try:
            steps = (
                self._flags.steps(core, name, operands)
                if is_sync
                else self._work(core, instruction)
            )
        except (Misuse, Trap) as error:
            raise _blamed(error, core, instruction) from None
        if len(self._decoded) == _MOST_REMEMBERED:
            self._decoded.clear()
        if name not in TAKE_TURNS:
            self._decoded[key] = steps
        return steps

    def _work(self, core: CoreId, instruction: Instruction) -> Sequence[tuple[Pipe, Work]]:
        work = table.plan(self._spec, instruction.name, instruction.operands)
        room = capacities_bytes(self._spec, core.kind)
        for verb, regions in (("reads", work.reads), ("writes", work.writes)):
            for region in regions:
                if region.space is not Space.GM and region.space not in room:
                    lacks = f"which a {core.kind.value} core lacks"
                    raise Misuse(f"{verb} {region.space.value}, {lacks}")
                if self.storages and (beyond := self.storages[core].overflow(region)):
                    raise Trap(f"overflows a buffer: it {verb} {beyond}")
        return [(work.pipe, work)]

    def carry_out(self, pipe: int, clock: VectorClock, instruction: Instruction, work: Work) -> Any:
        """Compute an instruction's values, and raise MachineFault if it races with another."""
        if not (work.writes or work.pipe is Pipe.S):
            return None  # Its valid shape is empty.
        core, operation = self.pipes[pipe][0], table.OPERATIONS[instruction.name]
        races = self._checker.record(core.name, pipe, clock, instruction, work)
        operands = instruction.operands[: len(operation.signature.rstrip("x"))]
        try:
            with np.errstate(all="ignore"):
                result = operation.compute(self.storages[core], *operands)
        except Trap as error:
            raise _blamed(error, core, instruction) from None
        for race in races:
            if result is False and self._is_repeat(race):
                self._warnings[
                    f"{instruction.origin}: both vector cores of a block store the same values in "
                    "the same place. get_subblockid() tells them apart"
                ] = None
            elif self._races is Races.FAULT:
                raise MachineFault(f"{self._race_text(race)}\n  {_TO_GO_ON}")
            elif (lines := frozenset(a.instruction.origin for a in race[:2])) not in self._racing:
                self._racing[lines] = self._race_text(race)
        return result

    def _is_repeat(self, race: Race) -> bool:
        earlier, later, _ = race
        (one, _), (other, _) = self.pipes[earlier.pipe], self.pipes[later.pipe]
        twins = self.kernel.cores is Cores.MIXED and one != other and one in other.vectors
        return twins and earlier[2:] == later[2:] and later.writes

    def _race_text(self, race: Race) -> str:
        def line(access: Access) -> str:
            core, pipe = self.pipes[access.pipe]
            verb, (name, _, origin) = "writes" if access.writes else "reads", access.instruction
            return f"{origin}: {name} {verb} it, on {core.pipe_name(pipe)}"

        (core, first), (other, second) = (self.pipes[each.pipe] for each in race[:2])
        place = self.storages[core].place_name(race.later.region.space, race.address)
        flag = (
            f"a flag between {first.name} and {second.name}"
            if core == other
            else "a cross-core flag"
        )
        return (
            f"race: nothing orders two accesses to {place}\n  {line(race.earlier)}\n"
            f"  {line(race.later)}\n  Order them with {flag}"
        )

    def note_overrun(self, flag: Flag, raised: Raised) -> None:
        self._warnings[
            f"{raised.origin}: {flag.name} is set when it can count no more. It is counted here, "
            "but a chip may lose it"
        ] = None

    def warnings(self) -> Iterator[str]:
        """Once the launch has ended."""
        yield from self._racing.values()
        yield from sorted(self._warnings)
        cores_by_text: dict[str, list[CoreId]] = collections.defaultdict(list)
        for core, flag in self._flags.left_raised():
            cores_by_text[f"{flag.raised[-1].origin}: {flag.name} is left raised"].append(core)
        for text, cores in sorted(cores_by_text.items()):
            others = f" and {len(cores) - 1} more" if len(cores) > 1 else ""
            first = min(core.name for core in cores)
            yield f"{text} at the end of {self.kernel.name}, on {first}{others}"


def _blamed(error: Exception, core: CoreId, instruction: Instruction) -> Exception:
    name, _, origin = instruction
    if isinstance(error, Trap):
        return MachineFault(f"{origin}: on {core.name}, {name} {error}")
    callers = ", ".join(f"from {each}" for each in origin.callers)
    return InputError(
        f"{name} {error}", location=Location(origin.file, origin.line), context=callers
    )
