"""Which of a machine's events are wanted: those of sm[3].warp[2], say, or of one opcode."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from des_sim.events.cycle import EVERY_KIND
from des_sim.events.jit import Ints
from des_sim.events.machine_view import MachineView
from des_sim.events.recorder import Batch
from des_sim.events.view import Bools, Filter, Queues, View
from des_sim.inputs.errors import InputError, quoted, shortened, suggestion

_NAME = r"[a-z_]\w*"
_INDEX = r"\[(?:\*|\d{1,9}(?:-\d{1,9})?)\]"
_SELECTOR = re.compile(rf"{_NAME}(?:{_INDEX})?(?:\.{_NAME}(?:{_INDEX})?)*", re.ASCII)


class Choice(NamedTuple):
    """Events of some instances of one component that pass every filter."""

    view: View
    instances: range
    filters: tuple[Filter, ...] = ()

    @property
    def kinds(self) -> int:
        kinds = EVERY_KIND
        for each in self.filters:
            kinds &= each.kinds
        return kinds

    def find(self, batch: Batch) -> Ints:
        """Return the indices of the events that are chosen."""
        events, notes = batch
        chosen = events["source"] == self.view.component.number
        if len(self.instances) < self.view.instances:
            instances = events["instance"]
            chosen &= (instances >= self.instances.start) & (instances < self.instances.stop)
        if self.kinds != EVERY_KIND:
            chosen &= self.kinds >> events["kind"] & 1 != 0
        found = np.flatnonzero(chosen)
        for each in self.filters:
            if each.test and len(found):
                found = found[
                    each.test(events if len(found) == len(events) else events.take(found))
                ]
            if each.note_test and len(found):
                found = found[[each.note_test(notes[key]) for key in events["subject"][found]]]
        return found


def everything(machine: MachineView) -> list[Choice]:
    return [Choice(view, range(view.instances)) for view in machine.views]


def select(machine: MachineView, selector: str) -> list[Choice]:
    """Raises InputError if this machine has no such part. `dma` stands for dma.in and its like."""
    names = _split(selector)
    for count in range(len(names), 0, -1):
        name = ".".join(name for name, _ in names[:count])
        views = [view for view in machine.views if view.name.lower() == name]
        if views and not any(index for _, index in names[: count - 1]):
            return [_choice(views[0], names[count - 1][1], names[count:])]
    if owners := [view for view in machine.views if names[0][0] in view.LEADING_PARTS]:
        return [_choice(owners[0], "", names)]
    text = selector.strip().lower()
    if family := [each for each in everything(machine) if _belongs(each.view, text)]:
        return family
    given = ".".join(name for name, _ in names)
    known = _offered(machine.views, given)
    fix = min(
        (suggestion(text, known) for text in (names[0][0], given)), key=lambda s: "?" not in s
    )
    raise InputError(f"there is no component {quoted(selector)}", fix=fix)


def _belongs(view: View, family: str) -> bool:
    return family in view.aliases or view.name.startswith(f"{family}.")


def _offered(views: Sequence[View], given: str) -> list[str]:
    """Of the cores' many pipes, only those near to what was given."""
    names = [view.name for view in views if not view.group]
    grouped = [(view.group[0], view.name) for view in views if view.group]
    if pipes := [name for group, name in grouped if given.startswith(f"{group}.")]:
        return pipes
    cores = [group for group, _ in grouped if group.startswith(given.partition(".")[0] + ".")]
    every = [group.partition(".")[0] for group, _ in grouped]
    return list(dict.fromkeys(cores or names + every))


def narrowed(choices: Iterable[Choice], filter_of: Callable[[View], Filter | None]) -> list[Choice]:
    filters = ((choice, filter_of(choice.view)) for choice in choices)
    return [choice._replace(filters=(*choice.filters, more)) for choice, more in filters if more]


def kinds_of(choices: Iterable[Choice]) -> dict[int, Ints]:
    """Return the probes to set, by component and instance."""
    kinds: dict[int, Ints] = {}
    for choice in choices:
        each = kinds.setdefault(choice.view.component.number, np.zeros(choice.view.instances, int))
        each[choice.instances.start : choice.instances.stop] |= choice.kinds
    return kinds


def chosen(choices: Iterable[Choice], batch: Batch) -> Bools:
    mask, sources = np.zeros(len(batch.events), bool), sources_of(batch)
    for choice in choices if sources else ():
        if choice.view.component.number in sources:
            mask[choice.find(batch)] = True
    return mask


def sources_of(batch: Batch) -> set[int]:
    """Return the numbers of the components that have events in it."""
    return set(np.flatnonzero(np.bincount(batch.events["source"])).tolist())


def select_queues(machine: MachineView, selector: str) -> list[tuple[Queues, range]]:
    """A component's name stands for all the queues in it and to it, and nothing for all."""
    names = _split(selector) if selector else [("", "")]
    name, index = ".".join(name for name, _ in names), names[-1][1]
    if any(index for _, index in names[:-1]):
        raise InputError(f"{quoted(selector)} is no queue", fix=f"Put the number last: {name}[0]")
    found = [queues for queues in machine.queues if queues.name.lower() == name] or [
        queues
        for queues in machine.queues
        if name in ("", queues.family.lower())
        or queues.name.lower().startswith(f"{name}.")
        or queues.name.endswith(f"_to_{name}")
    ]
    if not found:
        fix = suggestion(name, list(dict.fromkeys(q.family or q.name for q in machine.queues)))
        raise InputError(f"there is no queue {quoted(selector)}", fix=fix)
    return [(queues, _numbers(queues.name, index, len(queues.depths()))) for queues in found]


def queue_name(queues: Queues, index: int) -> str:
    return queues.name if len(queues.depths()) == 1 else f"{queues.name}[{index}]"


def _split(selector: str) -> list[tuple[str, str]]:
    """Return each name, and what is in its brackets."""
    if not _SELECTOR.fullmatch(text := selector.strip().lower()):
        fix = "Write it like sm[3], sm[0-7].tensor or dram[2].bank[5]"
        raise InputError(f"{quoted(selector)} names no part of a machine", fix=fix)
    return [(name, rest[:-1]) for name, _, rest in (p.partition("[") for p in text.split("."))]


def _numbers(name: str, index: str, count: int) -> range:
    if index in ("", "*"):
        return range(count)
    first, _, last = index.partition("-")
    numbers = range(int(first), int(last or first) + 1)
    if not numbers or numbers.stop > count:
        raise InputError(f"there is no {name}[{index}]", fix=f"Use 0 to {count - 1}")
    return numbers


def _choice(view: View, index: str, parts: Sequence[tuple[str, str]]) -> Choice:
    filters: list[Filter] = []
    for name, number in parts:
        if name not in view.PARTS:
            fix = suggestion(name, view.PARTS) if view.PARTS else "It has no parts"
            raise InputError(f"{view.name} has no part {quoted(name)}", fix=fix)
        usable = number.isdigit() or not number
        part_of = (filters and filters[-1].part) or view.part
        if not (found := usable and part_of(name, int(number) if number else None)):
            fix = f"Write {name}" if view.part(name, None) else f"Give one number, as in {name}[0]"
            given = f"{name}[{shortened(number)}]" if number else name
            raise InputError(f"{view.name} has no {given}", fix=fix)
        filters.append(found)
    return Choice(view, _numbers(view.name, index, view.instances), tuple(filters))
