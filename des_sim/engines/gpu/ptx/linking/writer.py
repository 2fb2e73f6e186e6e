"""Writes the statements that stand for one of the source."""

import itertools
from collections.abc import Sequence

from des_sim.engines.gpu.ptx.ops import constant_bits
from des_sim.engines.gpu.ptx.syntax import (
    TYPE_BITS,
    Float,
    Group,
    Integer,
    Label,
    Not,
    Operand,
    Register,
    Sink,
    Statement,
)

WORD_BYTES = 4


def words(name: str, size_bytes: int) -> list[Register]:
    """Return the registers that hold so many bytes of a parameter."""
    return [Register(f"{name}+{offset}", "b32") for offset in range(0, size_bytes, WORD_BYTES)]


class Writer:
    def __init__(self, prefix: str, model: Statement) -> None:
        """`prefix` keeps new names apart from those of other writers."""
        self.body: list[Statement | Label] = []
        self.model = model  # What is written gets its origin.
        self._names = (f"{prefix}::{number}" for number in itertools.count())

    def add(self, mnemonic: str, *operands: Operand, guard: Register | Not | None = None) -> None:
        opcode, *modifiers = mnemonic.split(".")
        self.body.append(Statement(opcode, tuple(modifiers), operands, self.model.origin, guard))

    def new_label(self) -> Label:
        return Label(next(self._names))

    def new_register(self, type_name: str) -> Register:
        return Register(next(self._names), type_name)

    def copy(self, targets: Sequence[Register], sources: Sequence[Register]) -> None:
        for target, source in zip(targets, sources, strict=False):
            self.add("mov.b32", target, source)

    def store(self, held: Sequence[Register], offset: int, type_name: str, value: Operand) -> None:
        """Put a value into words, at an offset in bytes."""
        bits, word = self._check(held, offset, type_name), offset // WORD_BYTES
        if isinstance(value, Integer | Float):
            value = Integer(constant_bits(value, type_name))
        if isinstance(value, Sink):
            return
        if type_name == "pred":
            self.add("selp.b32", held[word], Integer(1), Integer(0), value)
        elif bits == 64:
            self.add("mov.b64", Group((held[word], held[word + 1])), value)
        elif bits == 32:
            self.add("mov.b32", held[word], value)
        else:
            place = Integer(offset % WORD_BYTES * 8), Integer(bits)
            self.add("bfi.b32", held[word], value, held[word], *place)

    def load(self, held: Sequence[Register], offset: int, type_name: str, result: Operand) -> None:
        bits, word = self._check(held, offset, type_name), offset // WORD_BYTES
        extending = "s32" if type_name.startswith("s") else "u32"
        if isinstance(result, Sink):
            return
        if type_name == "pred":
            self.add("setp.ne.b32", result, held[word], Integer(0))
        elif bits == 64:
            self.add("mov.b64", result, Group((held[word], held[word + 1])))
        elif bits == 32:
            self.add(f"mov.{extending}", result, held[word])
        else:
            place = Integer(offset % WORD_BYTES * 8), Integer(bits)
            self.add(f"bfe.{extending}", result, held[word], *place)

    def _check(self, held: Sequence[Register], offset: int, type_name: str) -> int:
        bits = TYPE_BITS[type_name]
        size_bytes = max(bits // 8, 1)
        if bits > 64:
            raise self.model.refusal(f"is not supported on a parameter with .{type_name}")
        if offset % min(size_bytes, WORD_BYTES):
            raise self.model.refusal("is misaligned within a parameter")
        if not 0 <= offset <= len(held) * WORD_BYTES - size_bytes:
            raise self.model.refusal("reaches outside a parameter")
        return bits
