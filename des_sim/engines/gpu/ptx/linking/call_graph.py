"""Which functions a kernel can reach, and which of them can call themselves."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

from des_sim.engines.gpu.ptx.dataflow import found_in
from des_sim.engines.gpu.ptx.graphs import is_cyclic, ordered_components
from des_sim.engines.gpu.ptx.linking.variables import device_variables
from des_sim.engines.gpu.ptx.syntax import (
    Function,
    Group,
    Initial,
    Module,
    Operand,
    Register,
    Statement,
    Symbol,
)
from des_sim.inputs.errors import quoted

PRINT, FAIL_ASSERTION = "vprintf", "__assertfail"


class Call(NamedTuple):
    results: tuple[Operand, ...]
    target: Symbol | Register
    arguments: tuple[Operand, ...]


def read_call(statement: Statement) -> Call:
    operands = list(statement.operands)
    results = _take_list(operands)
    target = operands.pop(0) if operands else None
    if not isinstance(target, Symbol | Register):
        raise statement.refusal("needs a function, or a register that points to one")
    return Call(results, target, _take_list(operands))


def statements_of(function: Function) -> Iterator[Statement]:
    return (each for each in function.body or () if isinstance(each, Statement))


def symbols_in(statement: Statement) -> list[Symbol]:
    return found_in(statement.operands, Symbol)


class CallGraph:
    def __init__(self, module: Module, kernel: Function) -> None:
        self._module = module
        found, numbers = [kernel], {kernel: 0}
        graph: dict[int, set[int]] = {}
        for caller in found:
            calls = [each for each in statements_of(caller) if each.opcode == "call"]
            callees = [f for call in calls for f in self.callees(call) if f.body is not None]
            for callee in callees:
                if numbers.setdefault(callee, len(found)) == len(found):
                    found.append(callee)
            graph[numbers[caller]] = {numbers[callee] for callee in callees}
        components = ordered_components(graph)
        self.functions = [found[n] for component in components for n in component]  # Callers first.
        self.called = {found[n]: [found[m] for m in sorted(graph[n])] for n in graph}
        # For each recursive function, all that are in one cycle with it.
        self.cycles = {
            found[n]: {found[m] for m in component}
            for component in components
            if is_cyclic(component, graph)
            for n in component
        }

    def callees(self, statement: Statement) -> list[Function]:
        """Return those that a call may go to. Only the runtime's have no body."""
        call = read_call(statement)
        if isinstance(call.target, Register):
            return [function for function in self._pointed_to if _fits(call, function)]
        function = self._module.functions.get(call.target.name)
        if function is None or function.is_kernel:
            raise statement.refusal(f"{quoted(call.target.name)} is not a device function")
        if function.body is None and function.name not in (PRINT, FAIL_ASSERTION):
            raise statement.refusal(
                f"calls {quoted(function.name)}, which this file does not define",
                "Of CUDA's runtime, only printf, assert, malloc and free are supported",
            )
        if not _fits(call, function):
            raise statement.refusal(f"does not fit the parameters of {quoted(function.name)}")
        return [function]

    @functools.cached_property
    def _pointed_to(self) -> list[Function]:
        module = self._module
        initials = [each for variable in device_variables(module) for each in variable.initial]
        names = [each.symbol.name for each in initials if isinstance(each, Initial)]
        for function in module.functions.values():
            others = [each for each in statements_of(function) if each.opcode != "call"]
            names += [symbol.name for each in others for symbol in symbols_in(each)]
        functions = dict.fromkeys(module.functions[n] for n in names if n in module.functions)
        return [each for each in functions if each.body is not None and not each.is_kernel]


def _take_list(operands: list[Operand]) -> tuple[Operand, ...]:
    first = operands[0] if operands else None
    if not isinstance(first, Group):
        return ()
    del operands[0]
    return tuple(p for x in first.items for p in (x.items if isinstance(x, Group) else (x,)))


def _fits(call: Call, function: Function) -> bool:
    counts = len(function.results), len(function.parameters)
    return (len(call.results), len(call.arguments)) == counts
