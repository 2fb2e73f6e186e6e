"""An instruction with its guard and operands."""

import functools
import re

from des_sim.engines.gpu.ptx.reading.labels import Body, Labels
from des_sim.engines.gpu.ptx.reading.names import Names
from des_sim.engines.gpu.ptx.reading.operands import Element, OperandReader, undeclared
from des_sim.engines.gpu.ptx.reading.scanner import Scanner
from des_sim.engines.gpu.ptx.syntax import (
    TYPE_BITS,
    Address,
    Integer,
    Label,
    Operand,
    Origin,
    Register,
    Statement,
    Symbol,
)
from des_sim.inputs.errors import InputError
from des_sim.results.code_profile import Line

_MNEMONIC = re.compile(r"[a-z]\w*+(?:\s*+\.\w++(?:::\w++)*+)*+", re.A)
# An operand's text and what ends it, if it has no more than one pair of brackets.
_OPERAND = re.compile(r"\s*+([^,;{}()\[\]]++|\[[^,;\]]*+\]|\{[^;{}]*+\})\s*+([,;])", re.A)
_TAKING_ADDRESSES = ("mov", "cvta")


@functools.lru_cache(maxsize=4096)
def _split(mnemonic: str) -> tuple[str, tuple[str, ...]]:
    opcode, *modifiers = "".join(mnemonic.split()).split(".")
    return opcode, tuple(modifiers)


class InstructionReader:
    """Adds instructions to a body."""

    def __init__(self, scanner: Scanner, names: Names, labels: Labels, body: Body) -> None:
        self._scanner = scanner
        self._names = names
        self._labels = labels
        self._body = body
        self._operands = OperandReader(scanner, names)
        self._known: dict[str, Operand] = {}  # Most operands have come before, so this saves time.

    def forget_operands(self) -> None:
        """Call this whenever a name may have changed its meaning."""
        self._known.clear()

    def read(self, source: tuple[Line, ...]) -> None:
        scanner = self._scanner
        start, line = scanner.start, Line(scanner.file, scanner.line)
        guard = self._operands.guard() if scanner.accept("@") else None
        mnemonic = _MNEMONIC.match(scanner.text, scanner.start)
        if mnemonic is None:
            raise scanner.unexpected("an instruction")
        opcode, modifiers = _split(mnemonic[0])
        written, end = self._read_operands(mnemonic.end(), opcode == "call")
        scanner.move_to(end)
        origin = Origin(line, " ".join(scanner.text[start:end].split()), source)
        operands = tuple(
            [self._element(x, opcode, origin) if isinstance(x, Element) else x for x in written]
        )
        for index, operand in enumerate(operands):
            if isinstance(operand, Label):
                self._labels.use(index, operand.name, origin.location)
        self._body.append(Statement(opcode, modifiers, operands, origin, guard))

    def _read_operands(self, position: int, in_call: bool) -> tuple[list[Operand | Element], int]:
        """Return them, and where the statement ends."""
        scanner = self._scanner
        operands: list[Operand | Element] = []
        while True:
            found = _OPERAND.match(scanner.text, position)
            if found and found[1] in self._known:
                operands.append(self._known[found[1]])
                position, ending = found.end(), found[2]
            else:
                scanner.move_to(position)
                if operands or scanner.token != ";":
                    operands.append(operand := self._operands.operand(in_call))
                    if found and found.end() == scanner.end and not isinstance(operand, Element):
                        self._known[found[1]] = operand
                position, ending = scanner.end, scanner.token
            if ending == ";":
                return operands, position
            if ending != ",":
                raise self._not_ended(operands[-1])

    def _not_ended(self, last: Operand | Element) -> InputError:
        if isinstance(last, Label) and self._scanner.token in ("[", "+"):
            return undeclared(last.name, self._scanner.location)
        return self._scanner.unexpected("';'")

    def _element(self, element: Element, opcode: str, origin: Origin) -> Operand:
        symbol, index, size_bytes = element
        if index is None:
            is_address = opcode in _TAKING_ADDRESSES
            return symbol if is_address else Address(Symbol(symbol.name), symbol.offset_bytes)
        address = Register(self._names.unique("%element"), "u64")
        modifiers = ("lo", "s64") if TYPE_BITS[index.type] == 64 else ("wide", "s32")
        sources = (index, Integer(size_bytes), symbol)
        self._body.append(Statement("mad", modifiers, (address, *sources), origin))
        return address if opcode in _TAKING_ADDRESSES else Address(address)
