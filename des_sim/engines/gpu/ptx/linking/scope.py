"""What the names of one function stand for in the program."""

from des_sim.engines.gpu.ptx.linking.layout import Home, Layout
from des_sim.engines.gpu.ptx.linking.writer import Writer, words
from des_sim.engines.gpu.ptx.running.addresses import window_of
from des_sim.engines.gpu.ptx.running.kinds import Space
from des_sim.engines.gpu.ptx.syntax import (
    Address,
    Function,
    Group,
    Integer,
    Label,
    Not,
    Operand,
    Register,
    Statement,
    Symbol,
    Variable,
)
from des_sim.inputs.errors import quoted

STACK_POINTER = Register("::sp", "u64")  # A local address. The stack grows upwards.
_SPACES = "global", "const", "shared", "local", "param"
_MAX_PASSED_BYTES = 32 << 10


class Scope:
    """The kernel's names stay as they are. A device function's become FUNCTION::NAME."""

    def __init__(self, function: Function, layout: Layout, writer: Writer) -> None:
        self.function, self._layout, self._writer = function, layout, writer
        self._prefix = "" if function.is_kernel else f"{function.name}::"
        self.frame_pointer = Register(f"{function.name}::fp", "u64")
        declared = (*function.parameters, *function.results, *function.variables)
        self._passed = {
            each.name: each
            for each in declared
            if isinstance(each, Variable) and each.space == "param" and not self.home_of(each.name)
        }

    def home_of(self, name: str) -> Home | None:
        return self._layout.home_of(self.function, name)

    def words_of(self, operand: Operand | None) -> list[Register] | None:
        """Return the registers that hold a parameter, unless it is in memory or no parameter."""
        variable = self._passed.get(operand.name) if isinstance(operand, Symbol) else None
        if variable is None:
            return None
        if variable.size_bytes > _MAX_PASSED_BYTES:
            raise self._writer.model.refusal(f"passes more than {_MAX_PASSED_BYTES:,} bytes")
        return words(self._prefix + variable.name, variable.size_bytes)

    def guard_of(self, statement: Statement) -> Register | Not | None:
        guard = statement.guard and self.resolved(statement.guard)
        assert guard is None or isinstance(guard, Register | Not)
        return guard

    def resolved(self, operand: Operand, is_generic: bool = False) -> Operand:
        """It may write a statement that works an address out."""
        match operand:
            case Register(name, type_name) if self._prefix:
                return Register(self._prefix + name, type_name)
            case Not(predicate) if self._prefix:
                return Not(Register(self._prefix + predicate.name, predicate.type))
            case Label(name):
                return Label(self._prefix + name)
            case Group(items):
                return Group(tuple(self.resolved(item) for item in items))
            case Address(Register() as base, offset_bytes) if self._prefix:
                return Address(Register(self._prefix + base.name, base.type), offset_bytes)
            case Address(Symbol() as base, offset_bytes):
                return self.address_of(base, offset_bytes, is_generic)
            case Symbol():
                return self._pointer_to(operand)
        return operand

    def address_of(self, symbol: Symbol, offset_bytes: int, is_generic: bool = False) -> Address:
        home = self.home_of(symbol.name)
        if home is None and symbol.name in self._passed:
            raise self._writer.model.refusal(f"cannot take the address of {quoted(symbol.name)}")
        if home is None:
            cause = f"uses {quoted(symbol.name)}, which this file declares but does not define"
            raise self._writer.model.refusal(cause)
        offset_bytes += home.address + symbol.offset_bytes
        offset_bytes += window_of(Space[home.space.upper()]) if is_generic else 0
        return Address(self.frame_pointer if home.is_in_frame else None, offset_bytes)

    def _pointer_to(self, symbol: Symbol) -> Operand:
        address = self.address_of(symbol, 0)
        if address.base is None:
            return Integer(address.offset_bytes)
        pointer = self._writer.new_register("u64")
        self._writer.add("add.u64", pointer, address.base, Integer(address.offset_bytes))
        return pointer


def names_no_space(statement: Statement) -> bool:
    return not any(each.startswith(_SPACES) for each in statement.modifiers)
