"""Rewrites a function's body without symbols or parameters.

What is left of a call is `call FUNCTION`, without a guard. A device function ends in its only ret.
"""

from collections.abc import Mapping

import attrs

from des_sim.engines.gpu.ptx.linking import call_graph
from des_sim.engines.gpu.ptx.linking.call_graph import Call, CallGraph
from des_sim.engines.gpu.ptx.linking.layout import FRAME_ALIGN_BYTES, Layout
from des_sim.engines.gpu.ptx.linking.passing import ARGUMENTS, RESULTS, Passing, as_operands
from des_sim.engines.gpu.ptx.linking.scope import STACK_POINTER, Scope, names_no_space
from des_sim.engines.gpu.ptx.linking.writer import Writer
from des_sim.engines.gpu.ptx.syntax import (
    TYPE_BITS,
    Address,
    Function,
    Group,
    Integer,
    Label,
    Not,
    Operand,
    Origin,
    Register,
    Statement,
    Symbol,
)
from des_sim.results.code_profile import Line

_PARAM = "param", "param::func"


class Rewriter:
    def __init__(
        self, function: Function, graph: CallGraph, layout: Layout, pointers: Mapping[str, int]
    ) -> None:
        self._function, self._graph, self._layout = function, graph, layout
        self._pointers = pointers
        place = Line(function.location.source, function.location.line or 0)
        nothing = Statement("ret", (), (), Origin(place, function.name))
        self.writer = Writer(function.name, next(call_graph.statements_of(function), nothing))
        self._scope = Scope(function, layout, self.writer)
        self._passing = Passing(self._scope, self.writer)
        self._end = self.writer.new_label()

    def rewrite(self) -> list[Statement | Label]:
        self._begin()
        for each in self._function.body or ():
            if isinstance(each, Label):
                label = self._scope.resolved(each)
                assert isinstance(label, Label)
                self.writer.body.append(label)
            else:
                self.writer.model = each
                self._rewrite(each)
        self._finish()
        return self.writer.body

    def _begin(self) -> None:
        function, add = self._function, self.writer.add
        if function.is_kernel and self._layout.frame_bytes:
            add("mov.u64", STACK_POINTER, Integer(self._layout.stack_address))
        if (frame_bytes := self._layout.frame_bytes.get(function)) is not None:
            add("mov.u64", self._scope.frame_pointer, STACK_POINTER)
            add("add.u64", STACK_POINTER, STACK_POINTER, Integer(frame_bytes))
        if not function.is_kernel:
            self._passing.receive(ARGUMENTS, function.parameters, as_operands(function.parameters))

    def _finish(self) -> None:
        function = self._function
        self.writer.body.append(self._end)
        self._passing.send(RESULTS, function.results, as_operands(function.results))
        if function in self._layout.frame_bytes:
            self.writer.add("mov.u64", STACK_POINTER, self._scope.frame_pointer)
        self.writer.add("exit" if function.is_kernel else "ret")

    def _rewrite(self, statement: Statement) -> None:
        guard, writer = self._scope.guard_of(statement), self.writer
        if statement.opcode == "ret" and self._function.is_kernel:
            writer.add("exit", guard=guard)
        elif statement.opcode == "ret":
            writer.add("bra", self._end, guard=guard)
        elif statement.opcode in ("call", "alloca") or self._is_on_words(statement):
            after = writer.new_label()
            if guard:
                writer.add("bra", after, guard=_opposite(guard))
            expand = {"call": self._call, "alloca": self._allocate}
            expand.get(statement.opcode, self._access_words)(statement)
            writer.body += [after] if guard else []
        elif statement.opcode in ("stacksave", "stackrestore") and len(statement.operands) == 1:
            pair = self._scope.resolved(statement.operands[0]), STACK_POINTER
            writer.add(
                "mov.u64", *pair[:: 1 if statement.opcode == "stacksave" else -1], guard=guard
            )
        else:
            self._keep(statement, guard)

    def _keep(self, statement: Statement, guard: Register | Not | None) -> None:
        is_generic, modifiers = names_no_space(statement), statement.modifiers
        operands = tuple([self._scope.resolved(each, is_generic) for each in statement.operands])
        if not self._function.is_kernel and statement.opcode in ("ld", "st"):
            modifiers = tuple(["local" if each in _PARAM else each for each in modifiers])
        if statement.opcode in ("bra", "brx"):  # Only our own are marked as calls and returns.
            modifiers = ("idx",) * (statement.opcode == "brx")
        self.writer.body.append(
            attrs.evolve(statement, modifiers=modifiers, operands=operands, guard=guard)
        )

    def _is_on_words(self, statement: Statement) -> bool:
        addresses = [each for each in statement.operands if isinstance(each, Address)]
        is_access = statement.opcode in ("ld", "st") and len(statement.operands) == 2
        return is_access and any(self._scope.words_of(a.base) is not None for a in addresses)

    def _access_words(self, statement: Statement) -> None:
        is_load = statement.opcode == "ld"
        values, address = statement.operands[:: 1 if is_load else -1]
        type_name = statement.modifiers[-1] if statement.modifiers else ""
        if not isinstance(address, Address) or type_name not in TYPE_BITS:
            raise statement.refusal("needs a type, and an address in square brackets")
        held, values = self._scope.words_of(address.base) or [], self._scope.resolved(values)
        for index, value in enumerate(values.items if isinstance(values, Group) else (values,)):
            offset = address.offset_bytes + index * TYPE_BITS[type_name] // 8
            (self.writer.load if is_load else self.writer.store)(held, offset, type_name, value)

    def _allocate(self, statement: Statement) -> None:
        operands, add = [*map(self._scope.resolved, statement.operands)], self.writer.add
        if len(operands) not in (2, 3):
            raise statement.refusal(f"takes 2 or 3 operands, and has {len(operands)}")
        wanted = [each.value for each in operands[2:] if isinstance(each, Integer)]
        size = self.writer.new_register("u64")
        add("cvt.u64.u32" if "u32" in statement.modifiers else "mov.u64", size, operands[1])
        self._align_stack(max([*wanted, 1]))
        add("mov.u64", operands[0], STACK_POINTER)
        add("add.u64", STACK_POINTER, STACK_POINTER, size)
        self._align_stack(FRAME_ALIGN_BYTES)

    def _align_stack(self, align_bytes: int) -> None:
        self.writer.add("add.u64", STACK_POINTER, STACK_POINTER, Integer(align_bytes - 1))
        self.writer.add("and.b64", STACK_POINTER, STACK_POINTER, Integer(-align_bytes))

    def _call(self, statement: Statement) -> None:
        call, callees = call_graph.read_call(statement), self._graph.callees(statement)
        if isinstance(call.target, Symbol):
            self._call_directly(call, callees[0])
            return
        writer, pointer = self.writer, self._scope.resolved(call.target)
        after = writer.new_label()
        for callee in callees:
            differs, other = writer.new_register("pred"), writer.new_label()
            writer.add("setp.ne.u64", differs, pointer, Integer(self._pointers[callee.name]))
            writer.add("bra", other, guard=differs)
            self._call_directly(call, callee)
            writer.add("bra", after)
            writer.body.append(other)
        writer.add("trap")
        writer.body.append(after)

    def _call_directly(self, call: Call, callee: Function) -> None:
        passing, writer = self._passing, self.writer
        if callee.body is not None:
            passing.send(ARGUMENTS, callee.parameters, call.arguments)
            writer.add("call", Symbol(callee.name))
            passing.receive(RESULTS, callee.results, call.results)
            return
        pairs = zip(call.arguments, ("u64", "u64", "u32"), strict=False)
        values: list[Operand] = [passing.value_of(*pair) for pair in pairs]
        if callee.name == call_graph.PRINT:
            writer.add("vprintf", Register(f"{RESULTS}0+0", "b32"), *values)
            passing.receive(RESULTS, callee.results, call.results)
        else:
            writer.add("assertfail", *values)


def _opposite(guard: Register | Not) -> Register | Not:
    return guard.predicate if isinstance(guard, Not) else Not(guard)
