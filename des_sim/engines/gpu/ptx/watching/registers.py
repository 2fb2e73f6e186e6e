"""A kernel's registers: their names, and the types in which they are best shown."""

import collections
import functools
from collections.abc import Iterator, Sequence

from des_sim.engines.gpu.ptx import dataflow
from des_sim.engines.gpu.ptx.decoding.code import Code
from des_sim.engines.gpu.ptx.syntax import TYPE_BITS, Address, Operand, Register, Special, Statement

_FLOATS = {"f16": "fp16", "bf16": "bf16", "f32": "fp32", "tf32": "fp32", "f64": "fp64"}
_FLOATS |= {"f16x2": "fp16", "bf16x2": "bf16"}
_COPIES = ("mov", "selp", "shfl")
_SCOPE = "::"  # Follows the name of a device function in those of its registers.


class Registers:
    def __init__(self, code: Code) -> None:
        self._code = code
        self.places = {
            k: at for k, at in code.slots.places.items() if isinstance(k, Register | Special)
        }

    def named(self, pc: int) -> dict[str, Register | Special]:
        """Return those that can be seen from an op: its function's hide the kernel's."""
        return self._by_scope[""] | self._by_scope.get(self._scope_at(pc), {})

    def type_of(self, register: Register | Special) -> str:
        """Return the name of an element type. Untyped bits are shown as what they are used as."""
        if isinstance(register, Special):
            return f"uint{size_bits(register)}"
        kind, bits = register.type, min(size_bits(register), 64)
        if kind == "pred":
            return "bool"
        if kind[0] in "su":
            return f"{'u' * (kind[0] == 'u')}int{16 if kind.endswith('x2') else bits}"
        return _FLOATS.get(kind) or self._uses.get(register) or f"int{bits}"

    def operands(self, pc: int) -> list[Register]:
        statement = self._code.statements[pc]
        every = dict.fromkeys((*dataflow.writes(statement), *dataflow.reads(statement)))
        return [register for register in every if register in self.places and _is_written(register)]

    def awaited(self, pc: int, entries: Sequence[int]) -> list[str]:
        """Name the operands that these entries of the scoreboard stand for."""
        operands = self.operands(pc)
        return [own_name(each) for each in operands if self._entries(each).intersection(entries)]

    def _entries(self, register: Register) -> set[int]:
        """A statement that issues nothing passes its sources on."""
        code, entries, seen, left = self._code, set[int](), {register}, [register]
        while left:
            for pc in self._writers.get(left.pop(), ()):
                first, count = (int(code.ops[n][pc]) for n in ("first_issued", "issued_count"))
                if count:
                    entries.update(code.machine[first + count - 1].results)
                else:
                    sources = set(dataflow.reads(code.statements[pc])) - seen
                    seen |= sources
                    left += sources
        return entries

    def _scope_at(self, pc: int) -> str:
        for statement in self._code.statements[pc::-1]:
            for register in (*dataflow.reads(statement), *dataflow.writes(statement)):
                if own_name(register).startswith("%"):
                    return register.name.rpartition(_SCOPE)[0]
        return ""

    @functools.cached_property
    def _by_scope(self) -> dict[str, dict[str, Register | Special]]:
        scopes: dict[str, dict[str, Register | Special]] = {"": {}}
        for register in self.places:
            scope, _, name = register.name.rpartition(_SCOPE)
            if _is_written(register):
                scopes.setdefault(scope, {})[name] = register
        return scopes

    @functools.cached_property
    def _writers(self) -> dict[Register, list[int]]:
        writers = collections.defaultdict(list)
        for pc, statement in enumerate(self._code.statements):
            for register in dataflow.writes(statement):
                writers[register].append(pc)
        return writers

    @functools.cached_property
    def _uses(self) -> dict[Register, str]:
        """What a register is used as holds for those that it is copied from and to as well."""
        uses: dict[Register, str] = {}
        linked = collections.defaultdict(list)
        for statement in self._code.statements:
            for register, name in _typed_operands(statement):
                uses.setdefault(register, name)
            for first, second in _alike(statement):
                linked[first].append(second)
                linked[second].append(first)
        left = list(uses)
        while left:
            known = left.pop()
            for register in (each for each in linked[known] if each not in uses):
                uses[register] = uses[known]
                left.append(register)
        return uses


def size_bits(register: Register | Special) -> int:
    if isinstance(register, Special):
        return 64 if register.name in ("%clock64", "%globaltimer", "%gridid") else 32
    return TYPE_BITS[register.type]


def own_name(register: Register) -> str:
    return register.name.rpartition(_SCOPE)[2]


def _is_written(register: Register | Special) -> bool:
    """In the PTX, that is. Those that linking adds are numbered."""
    return not register.name.rpartition(_SCOPE)[2].isdigit()


def _typed_operands(statement: Statement) -> Iterator[tuple[Register, str]]:
    """Yield the registers that it takes for floats, or for pointers."""
    operands, types = (
        statement.operands,
        [each for each in statement.modifiers if each in TYPE_BITS],
    )
    # With several types, the last is that of all the operands that are left.
    for operand, kind in zip(operands, types + types[-1:] * len(operands), strict=False):
        is_address = isinstance(operand, Address) or statement.opcode == "cvta"
        for register in dataflow.found_in([operand], Register):
            if is_address and size_bits(register) == 64:
                yield register, "uint64"
            elif not is_address and kind in _FLOATS and size_bits(register) >= TYPE_BITS[kind]:
                yield register, _FLOATS[kind]


def _alike(statement: Statement) -> Iterator[tuple[Register, Register]]:
    if statement.opcode in _COPIES and statement.operands:
        sources: Sequence[Operand] = statement.operands[1 : 3 if statement.opcode == "selp" else 2]
        for result in dataflow.writes(statement):
            for source in dataflow.found_in(sources, Register):
                if size_bits(source) == size_bits(result) or size_bits(source) == 16:
                    yield result, source
