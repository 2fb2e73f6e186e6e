"""How arguments and results get from one function to another: through registers that all share."""

from collections.abc import Sequence

from des_sim.engines.gpu.ptx.linking.scope import Scope
from des_sim.engines.gpu.ptx.linking.writer import WORD_BYTES, Writer, words
from des_sim.engines.gpu.ptx.syntax import TYPE_BITS, Operand, Register, Symbol, Variable

ARGUMENTS, RESULTS = "::argument", "::result"
_MOST_WORDS = 1 << 13

Formals = Sequence[Variable | Register]


def as_operands(formals: Formals) -> list[Operand]:
    return [Symbol(each.name) if isinstance(each, Variable) else each for each in formals]


class Passing:
    def __init__(self, scope: Scope, writer: Writer) -> None:
        self._scope, self._writer = scope, writer

    def send(self, bank: str, formals: Formals, actuals: Sequence[Operand]) -> None:
        for index, (formal, actual) in enumerate(zip(formals, actuals, strict=True)):
            shared = _words_for(bank, index, formal)
            if (held := self._scope.words_of(actual)) is not None:
                self._writer.copy(shared, held)
            elif isinstance(actual, Symbol):
                self._through_memory("ld", actual, formal, shared)
            else:
                self._writer.store(shared, 0, formal.type, self._scope.resolved(actual))

    def receive(self, bank: str, formals: Formals, actuals: Sequence[Operand]) -> None:
        for index, (formal, actual) in enumerate(zip(formals, actuals, strict=True)):
            shared = _words_for(bank, index, formal)
            if (held := self._scope.words_of(actual)) is not None:
                self._writer.copy(held, shared)
            elif isinstance(actual, Symbol):
                self._through_memory("st", actual, formal, shared)
            else:
                self._writer.load(shared, 0, formal.type, self._scope.resolved(actual))

    def value_of(self, actual: Operand, type_name: str) -> Operand:
        if (held := self._scope.words_of(actual)) is None:
            return self._scope.resolved(actual)
        value = self._writer.new_register(type_name)
        self._writer.load(held, 0, type_name, value)
        return value

    def _through_memory(
        self, opcode: str, symbol: Symbol, formal: Variable | Register, shared: list[Register]
    ) -> None:
        home, writer = self._scope.home_of(symbol.name), self._writer
        if home is None or not isinstance(formal, Variable):
            raise writer.model.refusal("can pass only parameters, registers and numbers")
        step_bytes = min(formal.align_bytes, WORD_BYTES)
        type_name = f"b{8 * step_bytes}"
        for offset in range(0, min(formal.size_bytes, len(shared) * WORD_BYTES), step_bytes):
            piece, address = writer.new_register("b32"), self._scope.address_of(symbol, offset)
            if opcode == "ld":
                writer.add(f"ld.{home.space}.{type_name}", piece, address)
                writer.store(shared, offset, type_name, piece)
            else:
                writer.load(shared, offset, type_name, piece)
                writer.add(f"st.{home.space}.{type_name}", address, piece)


def _words_for(bank: str, index: int, formal: Variable | Register) -> list[Register]:
    size_bytes = formal.size_bytes if isinstance(formal, Variable) else TYPE_BITS[formal.type] // 8
    return words(f"{bank}{index}", min(max(size_bytes, 1), _MOST_WORDS * WORD_BYTES))
