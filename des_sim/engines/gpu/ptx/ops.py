"""A statement as the interpreter sees it, and what every unit needs to decode one.

A warp's registers are one array of int64, with 32 neighbouring elements for each register. An
operand is the index of lane 0's. Constants and special registers lie there too. A writer extends
its value to 64 bits as it likes, but a signed integer by its sign and an unsigned one by zeros;
a reader takes only the bits of its own type. A predicate is 0 or 1.
"""

import enum
from collections.abc import Collection, Mapping
from typing import NamedTuple, TypeVar

import numpy as np

from des_sim.engines.gpu.ptx.syntax import (
    TYPE_BITS,
    Float,
    Group,
    Integer,
    Operand,
    Register,
    Sink,
    Special,
    Statement,
)
from des_sim.engines.gpu.spec import WARP_LANES
from des_sim.events.jit import record

T = TypeVar("T")

MAX_RESULTS, MAX_SOURCES = 8, 24
ALL_LANES = (1 << WARP_LANES) - 1
# Operands that every kernel has. An operand that an op does not name is one of these.
ZERO, DISCARD = 0, WARP_LANES


class Unit(enum.IntEnum):
    ARITHMETIC = 0
    MEMORY = 1
    CONTROL = 2
    WARP = 3
    MATRIX = 4


class Op(NamedTuple):
    """The numbers from `kind` to `immediate` mean what the unit says."""

    unit: Unit
    kind: int
    results: tuple[int, ...] = ()
    sources: tuple[int, ...] = ()
    dtype: int = 0
    source_dtype: int = 0
    variant: int = 0
    rounding: int = 0
    flags: int = 0
    immediate: int = 0


OP = record(
    **dict.fromkeys(("unit", "kind", "dtype", "source_dtype", "variant", "rounding"), "i8"),
    flags="i8",
    immediate="i8",
    result_count="i8",
    source_count="i8",
    guard="i8",  # ZERO if it has none.
    guard_value="i8",  # What that must hold.
    first_issued="i8",  # Its machine instructions.
    issued_count="i8",
    merged_bytes="i8",  # As in Assembled.
    after_barriers="i8",  # A bit for each barrier in the code that leads to it.
    work="i8",  # What it counts for against the default limit.
    results=("i4", MAX_RESULTS),
    sources=("i4", MAX_SOURCES),
)


def op_row(op: Op) -> tuple[object, ...]:
    """Return an OP, without a guard or machine instructions."""
    return (
        *(op.unit, op.kind, op.dtype, op.source_dtype, op.variant, op.rounding),
        *(op.flags, op.immediate, len(op.results), len(op.sources), ZERO, 0, 0, 0, 0, 0, 0),
        op.results + (DISCARD,) * (MAX_RESULTS - len(op.results)),
        op.sources + (ZERO,) * (MAX_SOURCES - len(op.sources)),
    )


class Slots:
    """Gives each register, special register and constant of a kernel its place."""

    def __init__(self) -> None:
        self.places: dict[Register | Special | int | None, int] = {0: ZERO, None: DISCARD}

    def of(self, key: Register | Special | int) -> int:
        return self.places.setdefault(key, len(self.places) * WARP_LANES)


class Decoding:
    """One statement on its way to an Op. Every method raises InputError if it does not fit."""

    def __init__(self, statement: Statement, slots: Slots) -> None:
        self.statement = statement
        self.opcode = statement.opcode
        self.slots = slots
        self.left = list(statement.modifiers)  # A unit takes those that it understands.

    def take(self, *names: str) -> str | None:
        """Take the first modifier that is one of `names`."""
        found = next((each for each in self.left if each in names), None)
        if found is not None:
            self.left.remove(found)
        return found

    def choose(self, meanings: Mapping[str, T], default: T | None = None) -> T:
        found = self.take(*meanings)
        if found is not None:
            return meanings[found]
        if default is None:
            self.refuse_others_than(meanings)
        assert default is not None
        return default

    def take_type(self, names: Collection[str]) -> str:
        return self.choose({name: name for name in names})

    def refuse_others_than(self, names: Collection[str]) -> None:
        choices = ", ".join(f".{name}" for name in names)
        raise self.statement.refusal(f"is supported only with one of {choices}")

    def finish(self) -> None:
        if self.left:
            raise self.statement.refusal(f"is not supported with .{self.left[0]}")

    def operands(self, *counts: int) -> tuple[Operand, ...]:
        operands = self.statement.operands
        if len(operands) not in counts:
            wanted = " or ".join(map(str, counts))
            raise self.statement.refusal(f"takes {wanted} operand(s), and has {len(operands)}")
        return operands

    def items(self, operand: Operand, *counts: int) -> tuple[Operand, ...]:
        """A lone operand stands for a group of one."""
        items = operand.items if isinstance(operand, Group) else (operand,)
        if len(items) not in counts:
            wanted = " or ".join(map(str, counts))
            raise self.statement.refusal(f"needs {wanted} value(s) where it has {len(items)}")
        return items

    def result(self, operand: Operand) -> int:
        (item,) = self.items(operand, 1)
        if isinstance(item, Sink):
            return DISCARD
        if not isinstance(item, Register):
            raise self.statement.refusal("can put its result only in a register")
        return self.slots.of(item)

    def source(self, operand: Operand, type_name: str) -> int:
        (item,) = self.items(operand, 1)
        if isinstance(item, Integer | Float):
            return self.slots.of(constant_bits(item, type_name))
        if not isinstance(item, Register | Special):
            raise self.statement.refusal("needs a register or a number for a source")
        return self.slots.of(item)

    def number(self, operand: Operand) -> int:
        if not isinstance(operand, Integer):
            raise self.statement.refusal("needs a constant where it has something else")
        return operand.value


def constant_bits(constant: Integer | Float, type_name: str) -> int:
    """Return what a register would hold. An integer is its own bits, unless a float is due."""
    if isinstance(constant, Integer) and type_name not in ("f32", "f64"):
        bits = int(constant.value != 0) if type_name == "pred" else constant.value
    elif isinstance(constant, Float) and TYPE_BITS[constant.type] == TYPE_BITS.get(type_name):
        bits = constant.bits
    else:
        with np.errstate(over="ignore"):
            value = np.dtype(f"f{max(TYPE_BITS.get(type_name, 32) // 8, 2)}").type(constant.value)
        bits = int.from_bytes(value.tobytes(), "little")
    return (bits + 2**63) % 2**64 - 2**63
