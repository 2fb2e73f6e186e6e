"""Rules by which an instruction takes on the work of those that feed it, or does less than usual.

A feeder stays only if something else needs it.
"""

from collections.abc import Callable

from des_sim.engines.gpu.ptx.assembling.arithmetic import is_integer, types_of
from des_sim.engines.gpu.ptx.assembling.recipes import recipe_of
from des_sim.engines.gpu.ptx.assembling.steps import Choice, Value
from des_sim.engines.gpu.ptx.assembling.values import Values
from des_sim.engines.gpu.ptx.syntax import TYPE_BITS, Statement

_ROUNDINGS = {"rn", "rz", "rm", "rp", "sat"}
_LOGIC_INPUTS = 3
_WORD = 2**32 - 1


class Fusing:
    def __init__(self, values: Values) -> None:
        self._values = values
        self._rules: dict[str, Callable[[Statement, str, Choice], Choice]] = {
            **dict.fromkeys(("add", "sub"), self._sum),
            **dict.fromkeys(("and", "or", "xor"), self._logic),
            **dict.fromkeys(("shl", "shr"), _shift),
            **dict.fromkeys(("div", "rem"), _division),
            **dict.fromkeys(("mul", "mad"), _product),
            "setp": _comparison,
            "cvt": _conversion,
            "mov": self._pack,
        }

    def choose(self, statement: Statement, operands: tuple[Value, ...]) -> Choice:
        plain = Choice(recipe_of(statement.opcode, statement.modifiers), operands)
        rule = self._rules.get(statement.opcode)
        types = types_of(statement.modifiers)
        if rule is None or not types or not operands or "cc" in statement.modifiers:
            return plain
        return rule(statement, types[-1], plain)

    def address(self, value: Value, can_scale: bool) -> Value:
        """An access adds a constant for nothing."""
        if value.base and self._values.is_current(value.base):
            value = value.base
        if can_scale and self._can_absorb(value, "shl") and value.operands[1].number in (2, 3, 4):
            return value.operands[0]
        return value

    def _can_absorb(self, value: Value, form: str, *, alone: bool = False) -> bool:
        if value.form != form or (alone and value.uses > 1):
            return False
        return all(map(self._values.is_current, value.operands))

    def _sum(self, statement: Statement, dtype: str, plain: Choice) -> Choice:
        if len(plain.operands) != 2 or not _ROUNDINGS.isdisjoint(statement.modifiers):
            return plain
        if not is_integer(dtype):
            feeders = {"fmul": recipe_of("fma", statement.modifiers)}
        elif TYPE_BITS[dtype] > 32:
            feeders = {"wide": "IMAD.WIDE", "shl": "LEA LEA.HI.X", "add": plain.recipe}
        else:
            feeders = {"mul": "IMAD", "shl": "LEA", "shr": "LEA.HI", "add": plain.recipe}
        for form, recipe in feeders.items():
            for term, other in (plain.operands, plain.operands[::-1]):
                feeder = term.operands[0] if term.form == "neg" and term.uses == 1 else term
                if self._can_absorb(feeder, form, alone=form not in ("wide", "shl")):
                    inputs = feeder.operands[:1] if form in ("shl", "shr") else feeder.operands
                    return Choice(recipe, (*inputs, other))
        return plain._replace(form="add" if is_integer(dtype) else "")

    def _logic(self, _: Statement, dtype: str, plain: Choice) -> Choice:
        if dtype == "pred" and len(plain.operands) == 2:
            for feeder, other in (plain.operands, plain.operands[::-1]):
                kind, _colon, recipe = feeder.form.partition(":")
                if kind == "setp" and self._can_absorb(feeder, feeder.form, alone=True):
                    return Choice(recipe, (*feeder.operands, other))
        mask = plain.operands[-1].number
        if TYPE_BITS[dtype] > 32 and mask is not None and mask >> 32 & _WORD in (0, _WORD):
            return plain._replace(recipe="LOP3.LUT")
        inputs = dict.fromkeys(plain.operands)
        for feeder in plain.operands:
            if self._can_absorb(feeder, "logic", alone=True):
                wider = {each: None for each in (*inputs, *feeder.operands) if each is not feeder}
                if len(wider) <= _LOGIC_INPUTS and sum(not each.places for each in wider) < 2:
                    inputs = wider
        return Choice(plain.recipe, tuple(inputs), "logic")

    def _pack(self, _: Statement, dtype: str, plain: Choice) -> Choice:
        """Only parts smaller than a register come this far."""
        if len(plain.operands) == 1:
            return plain
        return self.pack(plain.operands, max(TYPE_BITS[dtype] // 32, 1))

    def pack(self, parts: tuple[Value, ...], words: int) -> Choice:
        if all(self._can_absorb(part, "half", alone=True) for part in parts):
            return Choice("F2FP.PACK_AB " * words, tuple(part.operands[0] for part in parts))
        return Choice("PRMT " * (len(parts) - words), parts)


def _shift(statement: Statement, dtype: str, plain: Choice) -> Choice:
    amount = plain.operands[-1].number
    if amount is None or len(plain.operands) != 2:
        return plain
    if amount >= 32:
        return plain._replace(recipe="SHF")
    return plain._replace(form=statement.opcode)


def _division(statement: Statement, dtype: str, plain: Choice) -> Choice:
    divisor = plain.operands[-1].number
    if divisor is None or not is_integer(dtype):
        return plain
    if divisor & divisor - 1:
        recipe = f"{recipe_of('mul', ('hi', dtype))}, SHF"
    else:
        recipe = "SHF" if dtype[0] == "u" else "SHF, LEA.HI, SHF"
    return Choice(recipe + (", IMAD" if statement.opcode == "rem" else ""), plain.operands[:1])


def _product(statement: Statement, dtype: str, plain: Choice) -> Choice:
    if statement.opcode == "mad" or len(plain.operands) != 2:
        return plain
    if not is_integer(dtype):
        return plain._replace(form="fmul" if _ROUNDINGS.isdisjoint(statement.modifiers) else "")
    if TYPE_BITS[dtype] > 32 and "lo" in statement.modifiers:
        is_narrow = [each.form == "widen" or each.number is not None for each in plain.operands]
        if all(is_narrow):
            return plain._replace(recipe="IMAD.WIDE", form="wide")
        return plain._replace(recipe="IMAD.WIDE.U32 IMAD, IADD3") if any(is_narrow) else plain
    return plain._replace(form={"IMAD": "mul", "IMAD.WIDE": "wide"}.get(plain.recipe, ""))


def _comparison(_: Statement, __: str, plain: Choice) -> Choice:
    return plain._replace(form=f"setp:{plain.recipe}") if len(plain.operands) == 2 else plain


def _conversion(statement: Statement, dtype: str, plain: Choice) -> Choice:
    result = types_of(statement.modifiers)[0]
    if dtype == "f32" and result in ("f16", "bf16"):
        return plain._replace(form="half")
    return plain._replace(form="widen") if dtype == "s32" and result in ("s64", "u64") else plain
