"""Chooses what each statement issues, given the statements that feed it."""

from collections.abc import Hashable, Sequence

from des_sim.engines.gpu.ptx import dataflow
from des_sim.engines.gpu.ptx.assembling import accesses, arithmetic
from des_sim.engines.gpu.ptx.assembling.flow import Flow
from des_sim.engines.gpu.ptx.assembling.fusing import Fusing
from des_sim.engines.gpu.ptx.assembling.hazards import is_jump, is_timer
from des_sim.engines.gpu.ptx.assembling.recipes import recipe_of
from des_sim.engines.gpu.ptx.assembling.steps import Choice, Code, Place, Step, Value, places_of
from des_sim.engines.gpu.ptx.assembling.values import Values, words_of
from des_sim.engines.gpu.ptx.program import Program
from des_sim.engines.gpu.ptx.syntax import (
    TYPE_BITS,
    Address,
    Float,
    Group,
    Integer,
    Not,
    Operand,
    Register,
    Special,
    Statement,
)

_CONSTANT_SPECIALS = ("%ntid", "%nctaid", "%gridid", "%nsmid", "%dynamic_smem", "%total_smem")
_SCALING_SM_VERSIONS = range(75, 90)  # An access to shared memory can scale its index.
_COUNTING_SM_VERSION = 80  # From here on, lanes that add 1 to one shared word do so together.


_QUICK_CONVERSION_SM_VERSION = 86  # From here on, a word becomes a float in the integer pipe.


def select(program: Program, flow: Flow, sm_version: int) -> Code:
    code = [
        [
            Step(each, reads=dataflow.reads(each), writes=dataflow.writes(each))
            for each in block.statements
        ]
        for block in program.blocks
    ]
    selector = _Selector(code, flow, sm_version)
    for block in flow.order:
        selector.select_block(block)
    return code


class _Selector:
    def __init__(self, code: Code, flow: Flow, sm_version: int) -> None:
        self._code = code
        self._values = Values(code, flow)
        self._fusing = Fusing(self._values)
        self._sm_version = sm_version

    def select_block(self, block: int) -> None:
        self._values.enter(block)
        steps, self._code[block] = self._code[block], []
        for step in steps:
            assert step.statement
            self._select(step, step.statement)
            self._code[block].append(step)

    def _select(self, step: Step, statement: Statement) -> None:
        operands = self._operands(statement)
        opcode, space = statement.opcode, accesses.space_of(statement.modifiers)
        if any(map(is_timer, statement.operands)):
            self._issue(step, Choice("CS2R", ()), is_pure=False)
        elif opcode in ("ld", "ldu") and space in ("param", "const"):
            self._load_constant(step, statement, operands)
        elif opcode not in arithmetic.OPCODES:
            self._select_effect(step, statement, operands)
        elif not self._select_free(step, statement, operands):
            self._select_arithmetic(step, statement, operands)

    def _operands(self, statement: Statement) -> tuple[Value, ...]:
        found: list[Value] = []
        for operand in statement.operands[dataflow.has_result(statement) :]:
            for item in operand.items if isinstance(operand, Group) else (operand,):
                found.append(self._value_of(item, statement))
        if statement.opcode in ("addc", "subc", "madc"):
            found.append(self._values.read(dataflow.CARRY))
        return tuple(found)

    def _value_of(self, operand: Operand, statement: Statement) -> Value:
        values = self._values
        if isinstance(operand, Register):
            return values.read(operand)
        if isinstance(operand, Integer):
            return values.constant(operand.value, operand.value)
        if isinstance(operand, Float):
            return values.constant(operand.bits, operand.bits)
        if isinstance(operand, Not):
            return values.view("not", [values.read(operand.predicate)])
        if isinstance(operand, Address):
            if not isinstance(operand.base, Register):
                return values.constant(operand.offset_bytes, operand.offset_bytes)
            is_shared = accesses.space_of(statement.modifiers) == "shared"
            scales = is_shared and statement.opcode in ("ld", "st", "atom", "red")
            scales &= self._sm_version in _SCALING_SM_VERSIONS
            return self._fusing.address(values.read(operand.base), scales)
        is_read = isinstance(operand, Special) and not operand.name.startswith(_CONSTANT_SPECIALS)
        if is_read and not is_timer(operand):
            return self._add_work(operand, Choice("S2R", ()))
        return values.constant(operand)

    def _load_constant(self, step: Step, statement: Statement, operands: Sequence[Value]) -> None:
        if places_of(operands):
            self._issue(step, Choice(recipe_of("ld", statement.modifiers), tuple(operands)))
        else:
            identity = (statement.modifiers, *statement.operands[1:], *operands)
            parts = range(len(step.writes))
            self._copy(step, [self._values.constant((identity, part)) for part in parts])

    def _select_effect(self, step: Step, statement: Statement, operands: tuple[Value, ...]) -> None:
        opcode = statement.opcode
        if opcode == "atom" and not any(self._values.uses[each] for each in step.writes):
            opcode = "red"
        recipe = recipe_of(opcode, statement.modifiers)
        adds_one = [each.number for each in operands[1:]] == [1]
        counts = opcode == "red" and recipe == "ATOMS.ADD" and adds_one
        if counts and self._sm_version >= _COUNTING_SM_VERSION:
            recipe = "ATOMS.POPC.INC.32"
        elif opcode in ("ld", "ldu", "st", "atom", "red", "mma"):
            if opcode == "st":
                operands = (*operands[:1], *self._packed(statement, operands[1:]))
            operands = self._in_registers(statement, operands)
        self._issue(step, Choice(recipe, operands, "load" * (opcode == "ld")), is_pure=False)

    def _packed(self, statement: Statement, parts: tuple[Value, ...]) -> tuple[Value, ...]:
        """A store takes whole registers, so the narrow elements of a vector are put together."""
        width_bytes = accesses.width_bytes(statement.modifiers)
        per_word = 4 * len(parts) // max(width_bytes, 4)
        if per_word < 2 or not places_of(parts):
            return parts
        words = (parts[first : first + per_word] for first in range(0, len(parts), per_word))
        return tuple(
            word[0].operands[0]
            if _is_reunion(word)
            else self._add_work(("pack", *word), self._fusing.pack(word, 1))
            for word in words
        )

    def _in_registers(self, statement: Statement, operands: Sequence[Value]) -> tuple[Value, ...]:
        """Data cannot be a constant, except zero, and only an address of 32 bits can."""
        first, words = 0, 1
        if statement.opcode != "mma":
            first = int(accesses.space_of(statement.modifiers) in ("shared", "local"))
            words = 2 - first
        return tuple(
            self._materialise(each, words if index == 0 else 1) if index >= first else each
            for index, each in enumerate(operands)
        )

    def _materialise(self, value: Value, words: int = 1) -> Value:
        if value.places or value.number == 0:
            return value
        return self._add_work(("register", value), Choice("MOV " * words, ()), words)

    def _select_free(self, step: Step, statement: Statement, operands: Sequence[Value]) -> bool:
        """Return whether the statement only gives new names to what is there."""
        if not step.writes or not operands:
            return False
        form = _free_form(statement, operands)
        if form != "" and len(step.writes) == 1 and all(o.number is not None for o in operands):
            identity = (statement.opcode, statement.modifiers, *operands)
            self._copy(step, [self._values.constant(identity)])
            return True
        if form is None:
            return False
        if len(step.writes) > 1:
            parts = range(len(step.writes))
            self._copy(step, [self._values.view(f"part {part}", operands) for part in parts])
        elif form:
            self._copy(step, [self._values.view(form, operands)])
        else:
            operands[0].uses -= 1
            self._copy(step, operands[:1])
        return True

    def _copy(self, step: Step, sources: Sequence[Value]) -> None:
        values = self._values
        for register, source in zip(step.writes, sources, strict=True):
            if not values.is_variable(register) and not source.varies:
                values.name(register, source)
                continue
            own = step if len(sources) == 1 else Step(None)
            own.recipe = "MOV MOV" if words_of(register) > 1 else "MOV"
            own.sources = source.places
            own.is_copy = bool(source.places)
            if step.statement and step.statement.guard and values.is_variable(register):
                own.sources += self._guard(step.statement) + values.read(register).places
                own.is_copy = False
            own.results = values.write(register, values.block).places
            if own is not step:
                self._code[values.block].append(own)

    def _select_arithmetic(
        self, step: Step, statement: Statement, operands: tuple[Value, ...]
    ) -> None:
        values, key = self._values, (statement.opcode, statement.modifiers, *operands)
        is_simple = len(step.writes) == 1 and not self._needs_guard(step)
        if is_simple and (known := values.recall(key)):
            self._copy(step, [known])
            return
        choice = self._fusing.choose(statement, operands)
        if statement.opcode in ("div", "rem") and len(choice.operands) == 2:
            choice = self._divide(statement, choice)
        if choice.recipe in ("I2F.F32.S32", "I2F.F32.U32") and self._converts_quickly(statement):
            choice = choice._replace(recipe=choice.recipe.replace("I2F", "I2FP"))
        choice = self._with_one_constant(choice)
        is_named = is_simple and not values.is_variable(step.writes[0])
        block = values.cheapest_block(choice.operands) if is_named else values.block
        if block == values.block:
            self._issue(step, choice)
        else:
            result = values.write(step.writes[0], block)
            result.form, result.operands = choice.form, choice.operands
            self._add_step(block, choice, result)
        if is_simple:
            result = values.read(step.writes[0])
            values.remember(key, result)
            if statement.opcode == "add" and len(operands) == 2 and not result.varies:
                for base, offset in (operands, operands[::-1]):
                    if offset.number is not None:
                        result.base = base.base or base

    def _needs_guard(self, step: Step) -> bool:
        """Arithmetic is done for every lane, unless some must keep an older value."""
        assert step.statement
        return bool(step.statement.guard) and any(map(self._values.is_variable, step.writes))

    def _converts_quickly(self, statement: Statement) -> bool:
        is_directed = "rm" in statement.modifiers or "rp" in statement.modifiers
        return self._sm_version >= _QUICK_CONVERSION_SM_VERSION and not is_directed

    def _divide(self, statement: Statement, plain: Choice) -> Choice:
        """Divisions by one number share its reciprocal."""
        operands, accuracy = plain.operands, ".".join(statement.modifiers[:-1])
        if accuracy in arithmetic.FLOAT_DIVISIONS:
            if operands[1].number is not None:
                return Choice("FMUL", operands[:1])
            shared, own = arithmetic.FLOAT_DIVISIONS[accuracy]
            reciprocal = self._add_work((accuracy, operands[1]), Choice(shared, operands[1:]))
            return Choice(own, (operands[0], reciprocal))
        if not plain.recipe.startswith(arithmetic.RECIPROCAL):
            return plain
        is_signed = any(each[0] == "s" for each in arithmetic.types_of(statement.modifiers))
        before, after = ("IABS LOP3.LUT, ", ", ISETP, IADD3") if is_signed else ("", "")
        work = Choice("IABS, " * is_signed + arithmetic.RECIPROCAL, operands[1:])
        reciprocal = self._add_work(("reciprocal", is_signed, operands[1]), work)
        return Choice(before + arithmetic.QUOTIENT + after, (*operands, reciprocal))

    def _with_one_constant(self, choice: Choice) -> Choice:
        """An instruction has room for no more."""
        constants = [each for each in choice.operands if not each.places and each.number != 0]
        if len(constants) < 2 or choice.recipe.startswith(("LOP3", "SHF")):
            return choice
        moved = self._materialise(constants[0])
        operands = tuple(moved if each is constants[0] else each for each in choice.operands)
        return choice._replace(operands=operands)

    def _issue(self, step: Step, choice: Choice, is_pure: bool = True) -> None:
        values, statement = self._values, step.statement
        assert statement
        step.recipe, step.is_pure = choice.recipe, is_pure
        step.sources = places_of(choice.operands)
        is_guarded = self._needs_guard(step) if is_pure else bool(statement.guard)
        if is_guarded:
            kept = [values.read(each) for each in step.writes if values.is_variable(each)]
            step.sources = tuple(
                dict.fromkeys(self._guard(statement) + step.sources + places_of(kept))
            )
        results = [values.write(register, values.block) for register in step.writes]
        step.results = places_of(results)
        if not self._needs_guard(step) and (len(results) == 1 or choice.form == "load"):
            for result in results:
                result.form, result.operands = choice.form, choice.operands

    def _guard(self, statement: Statement) -> tuple[Place, ...]:
        return self._value_of(statement.guard, statement).places if statement.guard else ()

    def _add_work(self, key: Hashable, choice: Choice, words: int = 1) -> Value:
        """Return the result of work that no statement names, done once and outside loops."""
        value = self._values.recall(key)
        if value is None:
            block = self._values.cheapest_block(choice.operands)
            value = Value((Place(words),), block)
            self._add_step(block, choice, value)
            self._values.remember(key, value)
        return value

    def _add_step(self, block: int, choice: Choice, result: Value) -> None:
        steps = self._code[block]
        position = len(steps) - bool(steps and is_jump(steps[-1].statement))
        steps.insert(position, Step(None, choice.recipe, result.places, places_of(choice.operands)))


def _is_reunion(parts: Sequence[Value]) -> bool:
    """Return whether they were all unpacked from one value."""
    wholes = {each.operands if each.form.startswith("part") else () for each in parts}
    return len(wholes) == 1 and () not in wholes


def _free_form(statement: Statement, operands: Sequence[Value]) -> str | None:
    """Return the kind of view that it gives, "" for the value itself, and None if it is work."""
    opcode, types = statement.opcode, arithmetic.types_of(statement.modifiers)
    if opcode == "cvta" or (opcode == "mov" and len(operands) == 1):
        return ""
    if not types:
        return None
    if opcode == "mov":
        fills_registers = TYPE_BITS[types[0]] >= 32 * len(operands)
        is_free = _is_reunion(operands) or fills_registers or not places_of(operands)
        return "pack" if is_free else None
    if opcode in ("neg", "not") or (opcode == "abs" and not arithmetic.is_integer(types[0])):
        return opcode
    if opcode == "cvt" and all(map(arithmetic.is_integer, types)):
        if "sat" in statement.modifiers:
            return None
        if TYPE_BITS[types[0]] <= TYPE_BITS[types[-1]]:
            return f"narrow {types[0]}"
        is_extended = TYPE_BITS[types[-1]] < 32 and operands[0].form == "load"
        return "widen" if types[-1] == "u32" or is_extended else None
    return None
