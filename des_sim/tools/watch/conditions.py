"""Reads a condition to stop on, as `break` and `run(until=...)` take it."""

import fnmatch
import math
import operator
import re
from collections.abc import Callable, Sequence
from typing import Any

import attrs

from des_sim.events.view import Filter, Key, View, WithMore, is_opcode
from des_sim.inputs.errors import InputError, quoted, suggestion
from des_sim.tools.watch import paths, selection
from des_sim.tools.watch.event import Event
from des_sim.tools.watch.scene import Scene
from des_sim.tools.watch.selection import Choice

_FILTERS = {  # With examples.
    "opcode": "HMMA",
    "pc": "0x40",
    "line": "kernel.cpp:19",
    "stall": "200",
    "address": "0x1000-0x1fff",
}
KEYWORDS = ("component", "layer", "kernel", *_FILTERS, "full", "queue", "cycle")
_COMPARISON = re.compile(r"(?:counter\s+)?([^<>=!]+?)\s*(>=|<=|==|!=|>|<|=)\s*(\S+)")
_WITHIN = re.compile(r"(\S+)(?:\s+(?:in|on)\s+(\S+))?")
_OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "=": operator.eq,
    "!=": operator.ne,
}
_LARGEST = 2**62
_EXAMPLES = "HMMA", "LDG", "VABS", "TLOAD"


@attrs.frozen
class Condition:
    text: str

    def check(self, scene: Scene) -> object:
        """Raise InputError if it could never hold on this machine."""
        return None


@attrs.frozen
class AtCycle(Condition):
    cycle: int


@attrs.frozen
class AtLayer(Condition):
    pattern: str

    def matches(self, name: str) -> bool:
        return name == self.pattern or fnmatch.fnmatchcase(name, self.pattern)


@attrs.frozen
class OnEvent(Condition):
    selector: str = ""
    filter_of: Callable[[View], Filter | None] | None = None
    opcode: str = ""
    test: Callable[[Event], object] | None = None

    @property
    def sees_all(self) -> bool:
        return not (self.selector or self.filter_of)

    def accepts(self, event: Event) -> bool:
        return self.test is None or bool(self.test(event))

    def check(self, scene: Scene) -> list[Choice]:
        """Return the events on which it stops."""
        machine = scene.machine
        parts = selection.select(machine, self.selector) if self.selector else None
        choices = parts or selection.everything(machine)
        if self.opcode:
            opcodes = dict.fromkeys(name for each in choices for name in each.view.opcodes())
            _check_opcode(self.opcode, list(opcodes))
        if self.filter_of and not (choices := selection.narrowed(choices, self.filter_of)):
            where = self.selector or f"engine {quoted(scene.part.engine)}"
            raise InputError(f"no event of {where} has such a thing as {quoted(self.text)}")
        return choices


@attrs.frozen
class OnFull(Condition):
    selector: str

    def check(self, scene: Scene) -> list[tuple[Any, range]]:
        return selection.select_queues(scene.machine, self.selector)


@attrs.frozen
class OnValue(Condition):
    keys: tuple[Key, ...] = attrs.field(eq=False)  # A range cannot be hashed.
    comparison: str
    number: float

    def check(self, scene: Scene) -> float | None:
        """Return the value now. A warp that is not there has none."""
        value = paths.find(paths.tree_of(scene), self.keys)
        value = value.value if isinstance(value, WithMore) else value
        if not (value is None or isinstance(value, int | float)):
            names = ", ".join(str(key) for key in value) if isinstance(value, dict) else ""
            fix = f"Go on to one of {names}" if names and 0 not in value else "Name a number"
            raise InputError(f"{paths.path_of(self.keys)} is no number", fix=fix)
        return value

    def only_rises(self, scene: Scene) -> bool:
        """Whether, once it holds, it holds for the rest of the scene."""
        is_counter = "counters" in self.keys or self.keys[0] in scene.machine.counters()
        return is_counter and self.comparison in (">", ">=")

    def holds(self, value: float | None) -> bool:
        return value is not None and _OPERATORS[self.comparison](value, self.number)


def parse(text: str, layer_names: Sequence[str] | None) -> Condition:
    """`layer_names` is None where they are not known ahead."""
    text = text.strip()
    word, rest = [*text.split(maxsplit=1), "", ""][:2]
    keyword = word.lower()
    if keyword in ("layer", "kernel") and rest:
        return at_layer(text, rest, layer_names)
    if text in (layer_names or ()):
        return AtLayer(text, text)
    if compared := _COMPARISON.fullmatch(text):
        path, comparison, number = compared.groups()
        if path == "cycle" and comparison in (">=", "==", "=", ">"):
            return AtCycle(text, whole_number(number) + (comparison == ">"))
        return OnValue(text, tuple(paths.keys_of(path)), comparison, _real_number(number))
    if keyword in ("full", "queue"):
        return OnFull(text, " ".join(w for w in rest.split() if w not in ("full", "queue")))
    if keyword == "cycle":
        return AtCycle(text, whole_number(rest))
    if keyword in _FILTERS:
        return _filtered(text, keyword, rest)
    if keyword == "component" and rest:
        return OnEvent(text, rest)
    if rest or not text or keyword in KEYWORDS:
        fix = suggestion(word, KEYWORDS) if keyword not in KEYWORDS else f"Give the {word}'s name"
        raise InputError(f"{quoted(text)} is no condition", fix=fix)
    if word.isupper():
        return _filtered(text, "opcode", word)
    return OnEvent(text, text)


def whole_number(text: str) -> int:
    """Take 12000, 12,000, 12_000, 1.2e4 and 0x2ee0."""
    number = _real_number(text)
    if number != int(number) or not 0 <= number < _LARGEST:
        raise InputError(f"{quoted(text)} is no whole number from 0 to 2^62")
    return int(number)


def _real_number(text: str) -> float:
    plain = text.strip().replace(",", "")
    for read in (int, lambda digits: int(digits, 0), float):
        try:
            if math.isfinite(number := read(plain)):
                return number
        except (ValueError, OverflowError):
            pass
    raise InputError(f"{quoted(text)} is no number", fix="Write it like 12000 or 0x2ee0")


def at_layer(text: str, pattern: str, names: Sequence[str] | None) -> AtLayer:
    if len(pattern) > 1 and pattern[0] == pattern[-1] in "'\"" and pattern not in (names or ()):
        pattern = pattern[1:-1]
    # A kernel's name is mangled, so any part of it will do.
    condition = AtLayer(text, f"*{pattern}*" if names is None else pattern)
    if names is not None and not any(map(condition.matches, names)):
        fix = suggestion(pattern, names)
        fix = fix if fix.endswith("?") else f"The first is {quoted(names[0])}"
        raise InputError(f"there is no layer {quoted(pattern)}", fix=fix)
    return condition


def _filtered(text: str, keyword: str, rest: str) -> OnEvent:
    if not (found := _WITHIN.fullmatch(rest)):
        example = _FILTERS[keyword]
        fix = f"Write it like: {keyword} {example}, or {keyword} {example} in sm[0]"
        raise InputError(f"{quoted(text)} is no condition", fix=fix)
    value, selector = found[1], found[2] or ""
    if keyword == "opcode":
        return OnEvent(text, selector, lambda view: view.with_opcode(value), value)
    if keyword == "pc":
        pc = whole_number(value)
        return OnEvent(text, selector, lambda view: view.with_pc(pc))
    if keyword == "line":
        file, _, number = value.rpartition(":")
        line = whole_number(number)
        return OnEvent(text, selector, lambda view: view.with_line(file, line))
    if keyword == "stall":
        cycles = whole_number(value)
        return OnEvent(text, selector, lambda view: view.with_stall(cycles))
    first, _, last = value.partition("-")
    if not (addresses := range(whole_number(first), whole_number(last or first) + 1)):
        raise InputError(f"the addresses {quoted(value)} run backwards", fix="Put the lower first")
    return OnEvent(text, selector, lambda view: view.with_address(addresses))


def _check_opcode(pattern: str, opcodes: Sequence[str]) -> None:
    base = pattern.partition(".")[0]
    if not any(is_opcode(name, base) for name in opcodes):
        fix = suggestion(base, opcodes) if opcodes else ""
        if not fix.endswith("?") and len(opcodes) >= 10:
            fix = f"Try one like {' or '.join(name for name in _EXAMPLES if name in opcodes)}"
        raise InputError(f"there is no opcode {quoted(pattern)} here", fix=fix)
