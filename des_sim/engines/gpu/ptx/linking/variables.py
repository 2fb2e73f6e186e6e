"""What a module keeps in global memory, and the addresses that stand for its functions."""

from collections.abc import Mapping

from des_sim.engines.gpu.ptx.ops import constant_bits
from des_sim.engines.gpu.ptx.syntax import Initial, Module, Variable
from des_sim.inputs.errors import InputError, quoted

DEVICE_SPACES = "global", "const"
_FUNCTION_STEP_BYTES = 256


def device_variables(module: Module) -> list[Variable]:
    own = [variable for function in module.functions.values() for variable in function.variables]
    every = {variable.name: variable for variable in (*module.variables.values(), *own)}
    return [each for each in every.values() if each.space in DEVICE_SPACES and not each.is_extern]


def function_addresses(module: Module) -> dict[str, int]:
    """No buffer lies this low."""
    functions = enumerate(module.functions.values(), 1)
    return {function.name: number * _FUNCTION_STEP_BYTES for number, function in functions}


def initial_bytes(module: Module, variable: Variable, addresses: Mapping[str, int]) -> bytes:
    """Zeros follow these. `addresses` has those of the device variables."""
    known, size_bytes = {**addresses, **function_addresses(module)}, variable.element_bytes
    data = bytearray()
    for element in variable.initial:
        if not isinstance(element, Initial):
            value = constant_bits(element, variable.type)
        elif element.symbol.name in known:
            value = known[element.symbol.name] + element.symbol.offset_bytes
            value = value if element.byte is None else value >> 8 * element.byte & 0xFF
        else:
            cause = (
                f"{quoted(element.symbol.name)} is declared, but defined in no part of this file"
            )
            raise InputError(cause, location=variable.location)
        data += (value % 256**size_bytes).to_bytes(size_bytes, "little")
    return bytes(data)
