"""What each register holds, as a program is read in the order of its flow."""

import collections
from collections.abc import Hashable, Sequence

from des_sim.engines.gpu.ptx.assembling.flow import Flow
from des_sim.engines.gpu.ptx.assembling.steps import Code, Place, Step, Value, places_of
from des_sim.engines.gpu.ptx.syntax import TYPE_BITS, Register


def words_of(register: Register) -> int:
    return 0 if register.type == "pred" else -(-TYPE_BITS.get(register.type, 32) // 32)


class Values:
    """A register names a value, unless what it holds depends on the path: then it is a variable."""

    def __init__(self, code: Code, flow: Flow) -> None:
        self.flow = flow
        self.block = flow.order[0]
        self.uses = collections.Counter(r for steps in code for step in steps for r in step.reads)
        self._variables = {
            register: Place(words_of(register), is_variable=True)
            for register in _find_variables(code, flow)
        }
        self._named: dict[Register, Value] = {}
        self._current: dict[Place, Value] = {}  # Of the variables.
        self._known: dict[Hashable, Value] = {}

    def enter(self, block: int) -> None:
        if self.flow.predecessors[block] != [self.block]:
            self._current = {}
        self.block = block

    def read(self, register: Register) -> Value:
        place = self._variables.get(register)
        if place is None:
            return self._named.get(register) or self.constant(None)
        if place not in self._current:
            self._current[place] = Value((place,), self.block, varies=True)
        return self._current[place]

    def write(self, register: Register, block: int) -> Value:
        """Return a new value, which a step in `block` is to make."""
        place = self._variables.get(register)
        value = Value((place or Place(words_of(register)),), block, varies=place is not None)
        if place:
            self._current[place] = value
        self.name(register, value)
        return value

    def name(self, register: Register, value: Value) -> None:
        self._named[register] = value
        value.uses += self.uses[register]

    def is_variable(self, register: Register) -> bool:
        return register in self._variables

    def is_current(self, value: Value) -> bool:
        return not value.varies or self._current.get(value.places[0]) is value

    def constant(self, identity: Hashable, number: int | None = None) -> Value:
        key = ("constant", identity)
        if key not in self._known:
            self._known[key] = Value(number=number)
        return self._known[key]

    def view(self, form: str, parts: Sequence[Value]) -> Value:
        key = (form, *parts)
        if key not in self._known or not self.recall(key):
            blocks = [part.block for part in parts if part.block is not None]
            self._known[key] = Value(
                places_of(parts),
                self.latest(blocks) if blocks else None,
                varies=any(part.varies for part in parts),
                form=form,
                operands=tuple(parts),
            )
        return self._known[key]

    def latest(self, blocks: Sequence[int]) -> int:
        """Of blocks that all dominate this one."""
        found = blocks[0]
        for block in blocks[1:]:
            found = block if self.flow.dominates(found, block) else found
        return found

    def recall(self, key: Hashable) -> Value | None:
        """Return what the same work gave before, if that has been done on every path to here."""
        value = self._known.get(key)
        if value is None or value.block is None:
            return value
        return value if self.flow.dominates(value.block, self.block) else None

    def remember(self, key: Hashable, value: Value) -> None:
        if not value.varies:
            self._known[key] = value

    def cheapest_block(self, operands: Sequence[Value]) -> int:
        """Return the block before the outermost loop in which none of them changes, or this."""
        loops = self.flow.loops
        for header in loops[self.block]:
            if header != self.flow.order[0] and all(
                each.block is None or not (each.varies or header in loops[each.block])
                for each in operands
            ):
                return self.flow.dominator[header]
        return self.block


def _find_variables(code: Code, flow: Flow) -> list[Register]:
    """These are written more than once, and read where it is not plain which write came last."""
    writes = collections.Counter(r for steps in code for step in steps for r in step.writes)
    found: dict[Register, None] = {}
    seen: set[Register] = set()
    for block in flow.order:
        fresh: set[Register] = set()
        for step in code[block]:
            for register in step.reads:
                if register not in fresh and writes[register] > (register in seen):
                    found[register] = None
            if _is_guarded(step):
                found.update((register, None) for register in step.writes if writes[register] > 1)
            fresh.update(step.writes)
            seen.update(step.writes)
    return list(found)


def _is_guarded(step: Step) -> bool:
    return step.statement is not None and step.statement.guard is not None
