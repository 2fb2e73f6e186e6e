"""Writing the statements that take the place of one, with their invariant parts moved out."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import attrs

from des_sim.engines.gpu.ptx.dataflow import writes
from des_sim.engines.gpu.ptx.program import BasicBlock, Program
from des_sim.engines.gpu.ptx.syntax import Integer, Operand, Register, Statement

_PREFIX = "%wmma#"  # No name in a file can be like this.
_Step = tuple[str, tuple[Operand, ...]]


class Rewriter:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._writers: dict[Register, list[Statement]] = defaultdict(list)
        for block in program.blocks:
            for statement in block.statements:
                for register in writes(statement):
                    self._writers[register].append(statement)
        self._registers = 0
        self._known: dict[_Step, Register] = {}
        # What is worked out right after a statement, or for None at the kernel's start.
        self._hoisted: dict[Statement | None, list[_Step]] = defaultdict(list)
        self._steps: list[_Step] = []

    def rewrite(self, opcode: str, write: "Callable[[Rewriter, Statement], None]") -> Program:
        """Return the program with what `write` emits for each statement that has `opcode`."""
        replacements = {}
        for block in self._program.blocks:
            for statement in block.statements:
                if statement.opcode == opcode:
                    self._steps = []
                    write(self, statement)
                    replacements[statement] = _statements(self._steps, statement)
        return attrs.evolve(
            self._program,
            blocks=tuple(
                self._rebuilt(block, replacements, is_entry=index == self._program.entry)
                for index, block in enumerate(self._program.blocks)
            ),
        )

    def _rebuilt(
        self, block: BasicBlock, replacements: dict[Statement, list[Statement]], *, is_entry: bool
    ) -> BasicBlock:
        statements = []
        if is_entry:
            first = (*block.statements, *replacements)[0]
            statements += _statements(self._hoisted[None], attrs.evolve(first, guard=None))
        for statement in block.statements:
            statements += replacements.get(statement, [statement])
            statements += _statements(self._hoisted[statement], attrs.evolve(statement, guard=None))
        return block._replace(statements=tuple(statements))

    def emit(self, mnemonic: str, *operands: Operand) -> None:
        self._steps.append((mnemonic, operands))

    def fresh(self, type_name: str = "b32") -> Register:
        self._registers += 1
        return Register(f"{_PREFIX}{self._registers}", type_name)

    def compute(self, mnemonic: str, *sources: Operand, type_name: str = "b32") -> Register:
        result = self.fresh(type_name)
        self.emit(mnemonic, result, *sources)
        return result

    def hoist(self, mnemonic: str, *sources: Operand) -> Register:
        """Like `compute`, but only once, as soon as the sources are known, if that is possible."""
        step = (mnemonic, sources)
        if step in self._known:
            return self._known[step]
        anchors = {anchor for source in sources for anchor in self._sources_of(source)}
        if len(anchors) > 1:
            result = self.compute(mnemonic, *sources)
            self._writers[result] = list(anchors)
            return result
        home = anchors.pop() if anchors else None
        result = self._known[step] = self.fresh()
        self._writers[result] = [home] if home else []
        self._hoisted[home].append((mnemonic, (result, *sources)))
        return result

    def _sources_of(self, operand: Operand) -> list[Statement]:
        return self._writers[operand] if isinstance(operand, Register) else []

    def constant(self, operand: Operand) -> Operand:
        """Return the number that a register always holds, or else the operand itself."""
        seen = set()
        value: Operand | None = operand
        while isinstance(value, Register) and value not in seen:
            seen.add(value)
            writers = self._writers[value]
            copied = {each.operands[-1] if _is_copy(each, value) else None for each in writers}
            if len(copied) != 1:
                return operand
            value = copied.pop()
        return value if isinstance(value, Integer) else operand


def _is_copy(statement: Statement, register: Register) -> bool:
    return statement.opcode == "mov" and statement.operands[0] == register


def _statements(steps: Sequence[_Step], like: Statement) -> list[Statement]:
    parts = [(mnemonic.split("."), operands) for mnemonic, operands in steps]
    return [
        attrs.evolve(like, opcode=opcode, modifiers=tuple(modifiers), operands=operands)
        for (opcode, *modifiers), operands in parts
    ]
