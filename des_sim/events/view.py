"""How a component looks to whoever watches it: the debugger, the timeline and the meter.

A view only reads. This one serves any component; a subclass adds what it knows of its own kind.
"""

import fnmatch
import linecache
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np
import numpy.typing as npt

from des_sim.events.clock import NEVER
from des_sim.events.cycle import EVERY_KIND, CycleComponent
from des_sim.events.jit import Ints, Record, Records, record
from des_sim.events.kernel import FOREVER_PS, Component, Note
from des_sim.events.recorder import Batch, Recorder

Bools: TypeAlias = npt.NDArray[np.bool_]
# Keys are names or numbers. A value is a number, a text, a NumPy array, a Tree, a Folded, a Lookup,
# a WithMore, or a function that returns one of those.
Tree: TypeAlias = dict[Any, Any]
# A name, a number, or an index with several axes or a range.
Key: TypeAlias = str | int | tuple[int | slice, ...]
# Gives each distinct text a number.
Namer: TypeAlias = Callable[[str], int]

NEVER_PS = np.iinfo(np.int64).max
NO_PC = -1
_LISTED_AROUND = 3

# A stretch of time on one of an instance's tracks.
SLICE = record(instance="i8", track="i8", start_ps="i8", end_ps="i8", name="i8", pc="i8")


class Picture(str):
    """Lines of text to be shown as they are."""

    def __repr__(self) -> str:
        return str(self)


class Folded(NamedTuple):
    """Its owner shows only its summary, so it is read only by a path that names it."""

    summary: str
    content: Callable[[], Any]


class Lookup(NamedTuple):
    """Has more keys than could be listed, such as addresses."""

    usage: str
    at: Callable[[Key], Any]  # Raises LookupError, with the reason.
    whole: Callable[[], Any] | None = None  # What is shown without a key, if not the usage.


class WithMore(NamedTuple):
    """Is shown as its value. A path may also go on to names that are many, or costly to read."""

    value: Any
    more: Callable[[], Tree]


class Filter(NamedTuple):
    """Picks out some of a component's events."""

    kinds: int = EVERY_KIND  # A bit for each.
    test: Callable[[Records], Bools] | None = None  # Sees only events of those kinds.
    note_test: Callable[[Note], bool] | None = None  # For a transaction component.
    # For a part that has parts of its own: takes the place of the view's `part`.
    part: "Callable[[str, int | None], Filter | None] | None" = None


class Described(NamedTuple):
    kind: str
    text: str
    details: dict[str, Any]


class Instruction(NamedTuple):
    """A row of the instruction log. Times are the kernel's."""

    instance: int
    text: str
    issue_ps: int
    complete_ps: int | None
    stall_cycles: int
    stall_reason: str
    warp: int | None = None
    pipe: str = ""
    pc: int | None = None


class Annotation(NamedTuple):
    """More about a slice. An arrow goes from the slice that sends a key to each that takes it."""

    facts: Mapping[str, object]
    sends: Hashable = None
    takes: tuple[Hashable, ...] = ()


class Queues(NamedTuple):
    """Queues of one kind and capacity."""

    name: str
    capacity: int
    depths: Callable[[], Ints]
    # When each first filled since the last call, or NEVER_PS.
    take_first_full_ps: Callable[[], Ints]
    ends: Callable[[int], str]  # Says what one of them joins.
    jam: Callable[[int], None] | None = None
    family: str = ""  # Of those that are too many to show one by one, unless they are asked for.


class View:
    PARTS: ClassVar[tuple[str, ...]] = ()  # What may follow an instance's name, as in `.warp[2]`.
    LEADING_PARTS: ClassVar[tuple[str, ...]] = ()  # Those of them that need no name before them.
    HIDES: ClassVar[tuple[str, ...]] = ()  # Components that a timeline has only if they are named.

    aliases: tuple[str, ...] = ()  # Other selectors that take it in, in lower case.
    core: int | None = None  # As `--core-id` counts.
    group: tuple[str, int] | None = None  # Shared with others on a timeline: its name and rank.

    def __init__(self, component: Any) -> None:
        self.component: Component = component
        self.name: str = component.name
        self.period_ps: int = component.clock.period_ps
        self.kinds = component.event_kinds if isinstance(component, CycleComponent) else None
        self.instances = len(component.probes) if self.kinds else 1

    def name_of(self, instance: int) -> str:
        return self.name if self.instances == 1 else f"{self.name}[{instance}]"

    def watch(self, recorder: Recorder, kinds: int | Ints) -> None:
        if not isinstance(self.component, CycleComponent):
            self.component.recorder = recorder if np.any(kinds) else None
        elif self.kinds:
            self.component.watch(recorder, kinds)

    def keep_state(self) -> None:
        """Called before the machine runs, if its state may be read later."""

    def part(self, name: str, number: int | None) -> Filter | None:
        """Return the events of one of PARTS, or None if there is no such one."""
        return None

    def opcodes(self) -> Iterable[str]:
        """Return all that `with_opcode` may find."""
        return self.kinds.__members__ if self.kinds else ()

    def with_opcode(self, pattern: str) -> Filter | None:
        kinds = [kind for kind in self.kinds or () if is_opcode(kind.name, pattern)]
        return Filter(bits(*kinds)) if kinds else None

    def with_pc(self, pc: int) -> Filter | None:
        return None

    def with_line(self, file: str, line: int) -> Filter | None:
        """`file` is the end of a source's path, or empty for any."""
        return None

    def with_stall(self, least_cycles: int) -> Filter | None:
        return None

    def with_address(self, addresses: range) -> Filter | None:
        return None

    def describe(self, event: Record, notes: Sequence[Note], cycle: int) -> Described:
        """`cycle` is the event's, as the user counts them."""
        note = notes[event["subject"]]
        stall = f", after {note.stall_cycles:,} waiting for {note.stall_reason}"
        return Described("note", note.text + stall * bool(note.stall_cycles), {})

    def roots(self, cycle_at: Callable[[int], int]) -> Tree:
        """Return what it adds to the names that paths start from."""
        return {self.name: lambda: self.tree(cycle_at)}

    def tree(self, cycle_at: Callable[[int], int]) -> Tree:
        """Return its state. `cycle_at` turns the kernel's time into the user's cycles."""
        waits = [wait.text for wait in self._waits() if wait.waiter == self.name and not wait.idle]
        return {"waits": "; ".join(waits)}

    def counters(self) -> dict[str, int]:
        """Return those that a step's result has too, so far."""
        return {}

    def work(self) -> dict[str, float]:
        """Return DRAM's bytes, and what each resource of `utilization` has done, in any unit."""
        return {}

    def queues(self) -> Iterable[Queues]:
        """Return those inside it. The kernel knows those between components."""
        return ()

    def track_name(self, track: int) -> str:
        return self.name

    def slices(self, batch: Batch, namer: Namer) -> Records:
        """Return its events as SLICEs. Each track's come in order."""
        notes = [note for note in notes_of(batch) if note.name]
        return np.array([(0, 0, n.start_ps, n.end_ps, namer(n.name), NO_PC) for n in notes], SLICE)

    def open_slices(self, namer: Namer, now_ps: int) -> Records:
        """Return what has begun and not ended, once the watching stops."""
        return np.zeros(0, SLICE)

    def annotations(self, batch: Batch | None) -> Sequence[Annotation]:
        """Return one for each of a batch's first slices, if any. None stands for the open ones."""
        return ()

    def instructions(self, batch: Batch) -> Iterator[Instruction]:
        """Yield the instructions whose completion is known, from events in order of time."""
        for note in () if self.kinds else notes_of(batch):
            if note.name:
                stall = note.stall_cycles, note.stall_reason
                yield Instruction(0, note.name, note.start_ps, note.end_ps, *stall)

    def open_instructions(self) -> Iterable[Instruction]:
        """Return the others, once the watching stops."""
        return ()

    def _waits(self) -> Iterator[Any]:
        for part in (self.component, *self.component.kernel.connections):
            yield from part.waits()


def notes_of(batch: Batch) -> list[Note]:
    return [batch.notes[key] for key in batch.events["subject"].tolist()]


def bits(*kinds: int) -> int:
    return sum(1 << kind for kind in set(kinds))


def is_opcode(opcode: str, pattern: str) -> bool:
    """HMMA matches HMMA.884.F32 too."""
    return any(fnmatch.fnmatchcase(opcode.upper(), pattern.upper() + end) for end in ("", ".*"))


def names_file(given: str, path: str) -> bool:
    """`given` is the end of a path, or empty for any."""
    wanted = PurePath(given).parts
    return not wanted or PurePath(path).parts[-len(wanted) :] == wanted


def source_listing(file: str, line: int) -> list[str]:
    """Return a heading, and the lines round one, which is marked."""
    linecache.checkcache(file)
    near = range(max(line - _LISTED_AROUND, 1), line + _LISTED_AROUND + 1)
    texts = {number: text for number in near if (text := linecache.getline(file, number))}
    rows = [f"{'->' if n == line else '  '} {n:5}  {text}".rstrip() for n, text in texts.items()]
    return [f"{PurePath(file).name}:", *rows] if rows else [f"{file}:{line} cannot be read"]


def touching(addresses: range, field: str, size_bytes: int) -> Callable[[Records], Bools]:
    """Return a test for events whose `field` is the address of so many bytes."""
    return lambda events: (
        (events[field] > addresses.start - size_bytes) & (events[field] < addresses.stop)
    )


def make_slices(events: Records, period_ps: int, *, track: Any, cycles: Any, name: Any) -> Records:
    """Return a slice that begins at each event."""
    slices = np.empty(len(events), SLICE)
    slices["instance"], slices["start_ps"] = events["instance"], events["time_ps"]
    slices["end_ps"] = events["time_ps"] + np.asarray(cycles, np.int64) * period_ps
    slices["track"], slices["name"], slices["pc"] = track, name, NO_PC
    return slices


def take_times_ps(cycles: Ints, period_ps: int, lag_ps: int = 0) -> Ints:
    """Clear the cycles at which some queues filled, and return them as times."""
    times_ps = np.where(cycles < NEVER, cycles * period_ps + lag_ps, NEVER_PS).ravel()
    cycles[...] = NEVER
    return times_ps


def as_time_ps(time_ps: int) -> int:
    return NEVER_PS if time_ps == FOREVER_PS else time_ps
