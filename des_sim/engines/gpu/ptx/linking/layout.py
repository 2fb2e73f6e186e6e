"""Where each variable lies in its space."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from des_sim.engines.gpu.ptx.linking.call_graph import CallGraph, statements_of, symbols_in
from des_sim.engines.gpu.ptx.linking.variables import DEVICE_SPACES, function_addresses
from des_sim.engines.gpu.ptx.program import Parameter
from des_sim.engines.gpu.ptx.syntax import Function, Module, Symbol, Variable
from des_sim.inputs.errors import InputError, quoted

STACK_BYTES = 16 << 10  # For each thread, if the kernel recurses or uses alloca.
FRAME_ALIGN_BYTES = 16
# CUDA's limits.
_MAX_LOCAL_BYTES = 512 << 10
_MAX_PARAMETER_BYTES = 32764
_STACK_OPCODES = "alloca", "stacksave", "stackrestore"


class Home(NamedTuple):
    space: str
    address: int
    is_in_frame: bool = False  # The address then counts from the function's frame on the stack.


class Layout:
    """A function that cannot be in a thread's calls twice has its locals at fixed addresses."""

    def __init__(self, module: Module, graph: CallGraph, addresses: Mapping[str, int]) -> None:
        self._module, kernel = module, graph.functions[0]
        self._homes: dict[tuple[Function | None, str], Home] = {
            (None, name): Home("global", address)
            for name, address in {**addresses, **function_addresses(module)}.items()
        }
        self._used = {function: self._used_by(function) for function in graph.functions}
        self.parameters = self._place_parameters(kernel)
        self.static_shared_bytes = self._place_shared()
        self.frame_bytes: dict[Function, int] = {}  # Of those that use the stack.
        fixed_bytes = self._place_locals(graph)
        self.stack_address = fixed_bytes + -fixed_bytes % FRAME_ALIGN_BYTES
        self.local_bytes = self.stack_address + STACK_BYTES if self.frame_bytes else fixed_bytes
        if self.local_bytes > _MAX_LOCAL_BYTES:
            cause = f"a thread needs {self.local_bytes:,} bytes of local memory"
            raise InputError(
                f"{cause}, and can have {_MAX_LOCAL_BYTES:,}", location=kernel.location
            )

    def home_of(self, function: Function, name: str) -> Home | None:
        return self._homes.get((function, name)) or self._homes.get((None, name))

    def shared_variables(self) -> tuple[Parameter, ...]:
        placed = self._in_space("shared")
        return tuple(Parameter(v, self._homes[owner, v.name].address) for owner, v in placed)

    def _used_by(self, function: Function) -> list[tuple[Function | None, Variable]]:
        names = {s.name for each in statements_of(function) for s in symbols_in(each)}
        shared: list[tuple[Function | None, Variable]] = [
            (None, each) for each in self._module.variables.values()
        ]
        every = [*shared, *((function, each) for each in function.variables)]
        return [(o, v) for o, v in every if v.name in names and v.space not in DEVICE_SPACES]

    def _place(self, variables: Iterable[tuple[Function | None, Variable]], start: Home) -> int:
        """Return where they end."""
        end = start.address
        for owner, variable in variables:
            end += -end % variable.align_bytes
            self._homes[owner, variable.name] = start._replace(address=end)
            end += variable.size_bytes
        return end

    def _place_parameters(self, kernel: Function) -> tuple[Parameter, ...]:
        variables = [each for each in kernel.parameters if isinstance(each, Variable)]
        end = self._place([(kernel, each) for each in variables], Home("param", 0))
        if len(variables) < len(kernel.parameters) or end > _MAX_PARAMETER_BYTES:
            cause = f"the parameters of {quoted(kernel.name)} must be in .param"
            cause += f", and take at most {_MAX_PARAMETER_BYTES:,} bytes"
            raise InputError(cause, location=kernel.location)
        return tuple(Parameter(v, self._homes[kernel, v.name].address) for v in variables)

    def _in_space(self, space: str) -> list[tuple[Function | None, Variable]]:
        every = (pair for pairs in self._used.values() for pair in pairs)
        return list(dict.fromkeys(pair for pair in every if pair[1].space == space))

    def _place_shared(self) -> int:
        variables = self._in_space("shared")
        end = self._place([pair for pair in variables if not pair[1].is_extern], Home("shared", 0))
        dynamic = [pair for pair in variables if pair[1].is_extern]
        end += -end % max((max(each.align_bytes, 16) for _, each in dynamic), default=1)
        self._homes |= {(owner, each.name): Home("shared", end) for owner, each in dynamic}
        return end

    def _place_locals(self, graph: CallGraph) -> int:
        first = self._place([p for p in self._in_space("local") if not p[0]], Home("local", 0))
        starts, highest = dict.fromkeys(graph.functions, first), first
        for function in graph.functions:
            own = [v for owner, v in self._used[function] if owner and v.space == "local"]
            frame = [(function, each) for each in (*own, *_parameters_pointed_to(function))]
            end = starts[function]
            if function in graph.cycles or _moves_the_stack(function):
                size_bytes = self._place(frame, Home("local", 0, is_in_frame=True))
                self.frame_bytes[function] = size_bytes + -size_bytes % FRAME_ALIGN_BYTES
                # What a cycle calls may be reached from any caller of any function in it.
                end = highest
            else:
                end = self._place(frame, Home("local", end))
            highest = max(highest, end)
            for callee in graph.called[function]:
                starts[callee] = max(starts[callee], end)
        return highest


def _moves_the_stack(function: Function) -> bool:
    return any(each.opcode in _STACK_OPCODES for each in statements_of(function))


def _parameters_pointed_to(function: Function) -> list[Variable]:
    """A device function keeps these in local memory, and the others in registers."""
    if function.is_kernel:
        return []
    others = [each for each in statements_of(function) if each.opcode != "call"]
    names = {x.name for each in others for x in each.operands if isinstance(x, Symbol)}
    formals = (*function.parameters, *function.results)
    return [each for each in formals if isinstance(each, Variable) and each.name in names]
