"""A pipe's events: what they say, how they are picked out, and their slices of a timeline."""

import functools
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence

import numpy as np

from des_sim.engines.ascend.core import QueuedPipe, Unit
from des_sim.engines.ascend.isa import table
from des_sim.engines.ascend.isa.work import Work
from des_sim.engines.ascend.launch import Begun, Executed, Issued
from des_sim.engines.ascend.program import CoreKind, Origin
from des_sim.engines.ascend.regions import Region, first_shared_byte
from des_sim.engines.ascend.signals import Raised
from des_sim.engines.ascend.spec import VECTOR_CORES_PER_CORE
from des_sim.engines.ascend.sync import Await, Raise
from des_sim.engines.ascend.views import words
from des_sim.events import view
from des_sim.events.jit import Record, Records
from des_sim.events.kernel import Note
from des_sim.events.machine_view import of_queue
from des_sim.events.recorder import Batch
from des_sim.events.view import Annotation, Described, Filter, Namer, Queues, Tree, View

_MNEMONICS = """
    MOV_OUT_TO_UB MOV_OUT_TO_L1 MOV_UB_TO_OUT MOV_L1_TO_OUT LOAD_L1_TO_L0A LOAD_L1_TO_L0B
    FIX_L0C_TO_OUT FIX_L0C_TO_L1 LOAD_3D SET_2D LD ST MMAD
    VABS VADD VADDS VAXPY VBRCB VCADD VCI VCMAX VCMIN VCONV VCOPY VDIV VECTORDUP VEXP VGATHER VLN
    VLRELU VMAX VMAXS VMIN VMINS VMUL VMULS VNCHWCONV VREC VREDUCEV2 VRELU VRSQRT VSQRT VSUB
    SET_FLAG WAIT_FLAG BAR SET_CROSS_CORE WAIT_FLAG_DEV SET_INTRA_BLOCK WAIT_INTRA_BLOCK
    GET_BUF RLS_BUF SET_UNIT_FLAG WAIT_UNIT_FLAG"""
OPCODES = (*_MNEMONICS.split(), *table.OPERATIONS, *table.SYNC_SIGNATURES)

# A flag that more cores must set has an arrow only from the last, or all would join all.
_MOST_ARROWS_TO_A_WAIT = 2

_is_opcode = functools.lru_cache(1024)(view.is_opcode)


class PipeView(View):
    component: Unit

    def __init__(self, unit: Unit) -> None:
        super().__init__(unit)
        core, pipe = unit.core, unit.pipe
        self.core = core.number
        within = 0 if core.kind is CoreKind.CUBE else 1 + core.sub_number
        self.group = core.name, (1 + VECTOR_CORES_PER_CORE) * core.number + within
        short = pipe.name.lower()
        self.aliases = "cores", pipe.value.lower(), short, f"{core.name}.{short}"

    def roots(self, cycle_at: Callable[[int], int]) -> Tree:
        return {}  # The host's has them, core by core.

    def queues(self) -> Iterator[Queues]:
        if isinstance(self.component, QueuedPipe):
            family = f"{self.component.pipe.value}.queue"
            yield of_queue(self.component.inbox)._replace(family=family)

    def opcodes(self) -> Iterable[str]:
        return OPCODES

    def with_opcode(self, pattern: str) -> Filter:
        def test(begun: Begun | Executed) -> bool:
            names = begun.action.mnemonic, begun.instruction.name
            return any(_is_opcode(name, pattern) for name in names)

        return _on_beginning(test)

    def with_line(self, file: str, line: int) -> Filter:
        def is_there(place: Origin) -> bool:
            return place.line == line and view.names_file(file, place.file)

        def test(begun: Begun | Executed) -> bool:
            origin = begun.instruction.origin
            return any(map(is_there, (origin, *origin.callers)))

        return _on_beginning(test)

    def with_address(self, addresses: range) -> Filter:
        def test(begun: Begun | Executed) -> bool:
            work = begun.action
            return isinstance(work, Work) and any(
                first_shared_byte(region, Region(region.space, addresses.start, len(addresses)))
                is not None
                for region in (*work.reads, *work.writes)
            )

        return _on_beginning(test)

    def with_stall(self, least_cycles: int) -> Filter:
        return Filter(
            note_test=lambda note: (
                isinstance(note.subject, Executed)
                and words.stall_cycles(note.subject) >= least_cycles
            )
        )

    def describe(self, event: Record, notes: Sequence[Note], cycle: int) -> Described:
        subject = notes[event["subject"]].subject
        instruction = subject.instruction
        origin = instruction.origin
        details = {"instruction": instruction.name, "file": origin.file, "line": origin.line}
        if isinstance(subject, Issued):
            return Described("issue", f"issues {words.source_text(instruction)}", details)
        details |= {"opcode": subject.action.mnemonic, **words.facts(instruction, subject.action)}
        if isinstance(subject, Begun):
            return Described("start", words.beginning_text(*subject), details)
        details["cycles"] = subject.end_cycle - subject.start_cycle
        details["stall_cycles"] = words.stall_cycles(subject)
        return Described("end", words.ending_text(subject), details)

    def track_name(self, track: int) -> str:
        return self.component.pipe.value

    def slices(self, batch: Batch, namer: Namer) -> Records:
        return self._slices(_executed(batch), namer)

    def open_slices(self, namer: Namer, now_ps: int) -> Records:
        return self._slices(self._unfinished(now_ps // self.period_ps), namer)

    def annotations(self, batch: Batch | None) -> list[Annotation]:
        return [*map(_annotation, _executed(batch) if batch else self._unfinished(0))]

    def instructions(self, batch: Batch) -> Iterator[view.Instruction]:
        return map(self._row, _executed(batch))

    def open_instructions(self) -> Iterable[view.Instruction]:
        rows = map(self._row, self._unfinished(self.component.cycle))
        return [row._replace(complete_ps=None) for row in rows]

    def _unfinished(self, end_cycle: int) -> list[Executed]:
        unit = self.component
        if not (unit.current and unit.current[1].mnemonic):
            return []
        return [Executed(unit.core, unit.pipe, *unit.current, end_cycle, None)]

    def _slices(self, executed: Sequence[Executed], namer: Namer) -> Records:
        period_ps = self.period_ps
        rows = [
            (0, 0, start * period_ps, end * period_ps, namer(action.mnemonic), view.NO_PC)
            for _, _, _, action, start, end, _ in executed
        ]
        return np.array(rows, view.SLICE)

    def _row(self, executed: Executed) -> view.Instruction:
        stall_cycles = words.stall_cycles(executed)
        return view.Instruction(
            instance=0,
            text=f"{executed.action.mnemonic} ({words.source_text(executed.instruction)})",
            issue_ps=executed.start_cycle * self.period_ps,
            complete_ps=executed.end_cycle * self.period_ps,
            stall_cycles=stall_cycles,
            stall_reason=words.awaited(executed.action) * bool(stall_cycles),
            pipe=executed.pipe.value,
        )


def _on_beginning(test: Callable[[Begun | Executed], bool]) -> Filter:
    """A set and a barrier have only their end."""

    def note_test(note: Note) -> bool:
        subject = note.subject
        only = isinstance(subject, Executed) and not isinstance(subject.action, Work | Await)
        return (only or isinstance(subject, Begun)) and test(subject)

    return Filter(note_test=note_test)


def _executed(batch: Batch) -> list[Executed]:
    return [note.subject for note in view.notes_of(batch) if isinstance(note.subject, Executed)]


def _annotation(executed: Executed) -> Annotation:
    _, _, instruction, action, _, _, raised = executed
    facts, flag = words.facts(instruction, action), words.flag_name(action)
    if raised is None:
        return Annotation(facts)
    if isinstance(action, Raise):
        return Annotation(facts, sends=_arrow_key(raised, flag))
    sets = raised.sets if 0 < len(raised.sets) <= _MOST_ARROWS_TO_A_WAIT else [raised]
    return Annotation(facts, takes=tuple(_arrow_key(each, flag) for each in sets))


def _arrow_key(raised: Raised, flag: str) -> Hashable:
    return raised.pipe, raised.cycle, raised.origin, flag
