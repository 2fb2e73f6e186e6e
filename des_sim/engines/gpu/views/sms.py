"""How the SMs look to whoever watches them."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from des_sim.engines.gpu.isa import FRACTION_BITS, Pipe
from des_sim.engines.gpu.sm.component import Sms
from des_sim.engines.gpu.sm.state import STALL_BITS, SmEvent
from des_sim.engines.gpu.spec import MAX_BLOCKS, WARP_LANES
from des_sim.engines.gpu.streams.opcodes import KIND_OF_NAME
from des_sim.engines.gpu.views.log import InstructionLog, stall_of
from des_sim.engines.gpu.views.programs import Programs
from des_sim.engines.gpu.views.state import sm_tree, warp_tree
from des_sim.events.jit import Ints, Record, Records
from des_sim.events.kernel import Note
from des_sim.events.recorder import Batch
from des_sim.events.view import (
    NO_PC,
    SLICE,
    Bools,
    Described,
    Filter,
    Instruction,
    Namer,
    Queues,
    Tree,
    View,
    bits,
    is_opcode,
    make_slices,
    take_times_ps,
    touching,
)
from des_sim.memory.views import sectors_text

_L1_VERBS = {
    SmEvent.L1_HIT: "hits in L1 on",
    SmEvent.L1_MISS: "misses L1 on",
    SmEvent.L1_WRITE: "writes through L1",
    SmEvent.L1_BYPASS: "goes round L1 for",
}
ISSUES, _L1_EVENTS = bits(SmEvent.ISSUE), bits(*_L1_VERBS)
BLOCK_EVENTS = bits(SmEvent.BLOCK_START, SmEvent.BLOCK_END)
_PIPES = {pipe.name.lower(): pipe for pipe in Pipe}

# The tracks of an SM: its block slots, L1, and then each pipe of each sub-core.
_L1_TRACK, _FIRST_PIPE_TRACK = MAX_BLOCKS, MAX_BLOCKS + 1


class SmsView(View):
    component: Sms

    PARTS = ("warp", "sub_core", "block", "l1", *_PIPES)

    def __init__(self, component: Sms, programs: Programs | None = None) -> None:
        super().__init__(component)
        self._gpu = component.gpu
        self._programs = programs or Programs(component)
        self._log = InstructionLog(self._programs, self.period_ps)
        self._block_starts_ps = np.zeros((self.instances, MAX_BLOCKS), np.int64)

    def part(self, name: str, number: int | None) -> Filter | None:
        sub_cores, of_warps = self._gpu.sub_cores_per_sm, ~BLOCK_EVENTS
        if name == "warp" and number in range(self._gpu.threads_per_sm // WARP_LANES):
            return Filter(of_warps, lambda events: warps_of(events) == number)
        if name == "sub_core" and number in range(sub_cores):
            return Filter(of_warps, lambda events: warps_of(events) % sub_cores == number)
        if name == "block" and number is not None:
            return Filter(BLOCK_EVENTS, lambda events: events["subject"] == number)
        if name == "l1" and number is None:
            return Filter(_L1_EVENTS)
        if name in _PIPES and number is None:
            kinds = of_warps if _PIPES[name] is Pipe.LOAD_STORE else ISSUES
            return Filter(kinds, functools.partial(self._use_pipe, _PIPES[name]))
        return None

    def opcodes(self) -> Iterable[str]:
        return KIND_OF_NAME

    def with_opcode(self, pattern: str) -> Filter:
        def test(events: Records) -> Bools:
            opcodes = self._programs.field("opcode", events)
            return np.array([is_opcode(name, pattern) for name in self._programs.opcodes])[opcodes]

        return Filter(ISSUES, test)

    def with_pc(self, pc: int) -> Filter:
        return Filter(ISSUES, lambda events: events["place"] == pc)

    def with_stall(self, least_cycles: int) -> Filter:
        return Filter(ISSUES, lambda events: events["extra"] >> STALL_BITS >= least_cycles)

    def with_address(self, addresses: range) -> Filter:
        return Filter(_L1_EVENTS, touching(addresses, "subject", self._gpu.l1.line_bytes))

    def describe(self, event: Record, notes: Sequence[Note], cycle: int) -> Described:
        kind = SmEvent(event["kind"])
        subject, detail, extra = (int(event[name]) for name in ("subject", "detail", "extra"))
        if kind is SmEvent.ISSUE:
            return self._describe_issue(event)
        if kind in _L1_VERBS:
            text = f"warp {extra} {_L1_VERBS[kind]} {sectors_text(detail, subject)}"
            details = {"warp": extra, "address": subject}
        elif kind in (SmEvent.BLOCK_START, SmEvent.BLOCK_END):
            verb = "starts" if kind is SmEvent.BLOCK_START else "ends"
            text, details = f"{verb} block {subject}, in slot {detail}", {"block": subject}
        else:
            what = "the last reply to a load" if kind is SmEvent.LOADED else "an access served"
            text = f"warp {subject} has {what}, complete at cycle {cycle + extra:,}"
            details = {"warp": subject}
        return Described(kind.name.lower(), text, details)

    def tree(self, cycle_at: Callable[[int], int]) -> Tree:
        def of_sm(number: int) -> Tree:
            read_warp = functools.partial(self.warp_tree, number, cycle_at=cycle_at)
            return sm_tree(self.component, number, read_warp)

        sms = {number: functools.partial(of_sm, number) for number in range(self.instances)}
        return {"counters": self.counters} | sms

    def warp_tree(self, sm: int, slot: int, cycle_at: Callable[[int], int]) -> object:
        """For a warp that is live."""
        return warp_tree(self.component, sm, slot, cycle_at)

    def counters(self) -> dict[str, int]:
        issued = self.component.instructions()
        by_pipe = {f"{pipe.name.lower()}_instructions": count for pipe, count in issued.items()}
        return {"warp_instructions": sum(issued.values())} | by_pipe | self.component.counters()

    def work(self) -> dict[str, float]:
        held = {pipe.name.lower(): cycles for pipe, cycles in self.component.held_cycles().items()}
        return {**held, "load_store": int(self.component.state["load_store"]["busy_cycles"].sum())}

    def queues(self) -> Iterator[Queues]:
        count = self._gpu.sub_cores_per_sm
        cores = self.component.state["sub_cores"][:, :count]
        yield Queues(
            f"{self.name}.load_store_queue",
            self._gpu.load_store.queue,
            depths=cores["queue_count"].flatten,
            take_first_full_ps=lambda: take_times_ps(cores["queue_full_cycle"], self.period_ps),
            ends=lambda index: f"in {self.name_of(index // count)}.sub_core[{index % count}]",
        )

    def track_name(self, track: int) -> str:
        if track < _FIRST_PIPE_TRACK:
            return "l1" if track == _L1_TRACK else f"block slot {track}"
        sub_core, pipe = divmod(track - _FIRST_PIPE_TRACK, len(Pipe))
        return f"sub_core[{sub_core}].{Pipe(pipe).name.lower()}"

    def slices(self, batch: Batch, namer: Namer) -> Records:
        events = batch.events
        accesses = _of_kinds(events, _L1_EVENTS)
        names = np.array([namer(kind.name.lower().replace("_", " ")) for kind in SmEvent])
        parts = (
            self._pipe_slices(_of_kinds(events, ISSUES), namer),
            self._block_slices(_of_kinds(events, BLOCK_EVENTS), namer),
            make_slices(
                accesses, self.period_ps, track=_L1_TRACK, cycles=1, name=names[accesses["kind"]]
            ),
        )
        return np.concatenate([part.view(np.int64) for part in parts]).view(SLICE)

    def open_slices(self, namer: Namer, now_ps: int) -> Records:
        blocks = self.component.state["blocks"]
        watched = self.component.probes["kinds"][:, np.newaxis] & BLOCK_EVENTS != 0
        places = np.argwhere(watched & (blocks["resident"] != 0)).tolist()
        starts_ps, name = self._block_starts_ps, namer("block")
        return np.array([(*at, starts_ps[*at], now_ps, name, NO_PC) for at in places], SLICE)

    def instructions(self, batch: Batch) -> Iterator[Instruction]:
        return self._log.add(batch.events)

    def open_instructions(self) -> Iterable[Instruction]:
        return self._log.rest()

    def _use_pipe(self, pipe: Pipe, events: Records) -> Bools:
        """All but an issue happens in the load/store unit."""
        chosen: Bools = events["kind"] != SmEvent.ISSUE
        issues = ~chosen
        chosen[issues] = self._programs.field("pipe", events[issues]) == pipe
        return chosen

    def _describe_issue(self, event: Record) -> Described:
        row = int(self._programs.rows_of(np.atleast_1d(event))[0])
        instruction = self._programs.code[row]
        stall_cycles, reason = stall_of(int(event["extra"]))
        details = {
            "warp": int(event["subject"]),
            "sub_core": int(event["unit"]),
            "pc": int(event["place"]),
            "opcode": self._programs.opcodes[instruction["opcode"]],
            "pipe": Pipe(instruction["pipe"]).name.lower(),
            "stall_cycles": stall_cycles,
            "stall_reason": reason,
        }
        text = f"warp {details['warp']} issues {self._programs.text(row)} at pc {event['place']:#x}"
        stall = f", after a stall of {stall_cycles:,} ({reason})" if stall_cycles else ""
        return Described("issue", text + stall, details)

    def _pipe_slices(self, issues: Records, namer: Namer) -> Records:
        """Each lasts as long as the instruction holds its pipe."""
        rows, code = self._programs.rows_of(issues), self._programs.code
        names = np.array([namer(opcode) for opcode in self._programs.opcodes], np.int64)
        slices = make_slices(
            issues,
            self.period_ps,
            track=_FIRST_PIPE_TRACK + issues["unit"] * len(Pipe) + code["pipe"][rows],
            cycles=np.maximum(code["interval"][rows] >> FRACTION_BITS, 1),
            name=names[code["opcode"][rows]],
        )
        slices["pc"] = issues["place"]
        return slices

    def _block_slices(self, events: Records, namer: Namer) -> Records:
        ended, name = [], namer("block")
        for time_ps, _, sm, _, kind, _, slot, _, _ in events.tolist():
            if kind == SmEvent.BLOCK_START:
                self._block_starts_ps[sm, slot] = time_ps
            else:
                ended.append((sm, slot, self._block_starts_ps[sm, slot], time_ps, name, NO_PC))
        return np.array(ended, SLICE)


def _of_kinds(events: Records, kinds: int) -> Records:
    return events.compress(kinds >> events["kind"] & 1)


def warps_of(events: Records) -> Ints:
    return np.where(_L1_EVENTS >> events["kind"] & 1, events["extra"], events["subject"])
