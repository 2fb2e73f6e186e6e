"""Global memory for a module: the launch file's buffers, and the module's own variables."""

import numpy as np

from des_sim.engines.gpu.ptx.binding.names import cpp_name, find_symbol, listed
from des_sim.engines.gpu.ptx.linking.variables import device_variables, initial_bytes
from des_sim.engines.gpu.ptx.running.kinds import WINDOWS
from des_sim.engines.gpu.ptx.syntax import Module, Variable
from des_sim.inputs.errors import InputError, quoted
from des_sim.inputs.nodes import join
from des_sim.memory.global_memory import GAP_BYTES, GlobalMemory
from des_sim.workload.launches import MAX_BUFFERS_BYTES, Launches

_MOST_BUFFERS = WINDOWS // (4 * GAP_BYTES)


def allocate(launches: Launches, module: Module) -> tuple[GlobalMemory, dict[str, int]]:
    """Return it, with each variable's address. The buffers are still to be filled.

    A buffer that has a variable's name is the start of that variable.
    """
    variables = {variable.name: variable for variable in device_variables(module)}
    sizes_bytes = {name: buffer.size_bytes for name, buffer in launches.buffers.items()}
    names = {
        variable.name: name
        for name in launches.buffers
        if (variable := _variable_for(name, launches, variables))
    }
    for symbol, variable in variables.items():
        plain = cpp_name(symbol).qualified
        names.setdefault(symbol, f"::{symbol}" if plain in sizes_bytes else plain)
        sizes_bytes[names[symbol]] = variable.size_bytes
    if sum(sizes_bytes.values()) > MAX_BUFFERS_BYTES or len(sizes_bytes) > _MOST_BUFFERS:
        cause = f"its variables and the buffers are past the limit of {MAX_BUFFERS_BYTES >> 30} GiB"
        cause += f", or of {_MOST_BUFFERS:,} in number"
        raise InputError(cause, field="source", location=launches.location_of("source"))
    memory = GlobalMemory(sizes_bytes, staggered=True)
    addresses = {symbol: memory.buffers[name].address for symbol, name in names.items()}
    for symbol, variable in variables.items():
        content = np.frombuffer(initial_bytes(module, variable, addresses), np.uint8)
        memory.buffers[names[symbol]].data[: len(content)] = content
    return memory, addresses


def _variable_for(name: str, launches: Launches, variables: dict[str, Variable]) -> Variable | None:
    path = join("symbols" if name in launches.symbols else "buffers", name)
    location, size_bytes = launches.location_of(path), launches.buffers[name].size_bytes
    # A static variable of a function is not what a buffer's name means.
    outer = [symbol for symbol in variables if "(" not in cpp_name(symbol).qualified]
    try:
        symbol = find_symbol(name, outer)
    except InputError as error:
        error.field, error.location = path, location
        raise
    if symbol is None and name in launches.symbols:
        fix = f"Use one of {listed(outer)}" if outer else "It has none"
        cause = "is no __device__ or __constant__ variable of the source"
        raise InputError(cause, field=path, fix=fix, location=location)
    if symbol and size_bytes > variables[symbol].size_bytes:
        cause = f"has {size_bytes:,} bytes, and the source's variable {quoted(name)} only "
        cause += f"{variables[symbol].size_bytes:,}"
        raise InputError(cause, field=path, fix="Shorten it, or rename it", location=location)
    return variables[symbol] if symbol else None
