"""Registers and raw memory, as the arrays and texts that paths lead to."""

import functools
import itertools
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import numpy.typing as npt

from des_sim.engines.gpu.ptx.binding.names import cpp_name
from des_sim.engines.gpu.ptx.program import Program
from des_sim.engines.gpu.ptx.running.execution import Bytes
from des_sim.engines.gpu.spec import WARP_LANES
from des_sim.events.jit import Ints
from des_sim.events.view import Key, Lookup, Picture, Tree, WithMore
from des_sim.workload.element_types import ELEMENT_TYPES

Array = npt.NDArray[Any]

_HEX_LANES_IN_A_ROW = 8


def register_node(lanes: Ints, bits: int, type_name: str) -> WithMore:
    """It can be read as any type that fits, or as `hex`."""
    fitting = (name for name in ELEMENT_TYPES if _size_bits(name) <= max(bits, 8))
    views: Tree = {name: functools.partial(typed_lanes, lanes, bits, name) for name in fitting}
    views["hex"] = functools.partial(_hex_text, lanes, bits)
    return WithMore(typed_lanes(lanes, bits, type_name), lambda: views)


def typed_lanes(lanes: Ints, bits: int, type_name: str) -> Array:
    """Return an element for each lane, or a row if the register holds several."""
    dtype = ELEMENT_TYPES[type_name]
    if dtype.kind == "b":
        return np.asarray(lanes & 1 != 0)
    data = np.ascontiguousarray(lanes).view(np.uint8).reshape(WARP_LANES, -1)
    values = data[:, : max(bits // 8, 1)].copy().view(dtype)
    return values[:, 0] if values.shape[1] == 1 else values


def lanes_text(mask: int) -> str:
    """As in 0-15, 20."""
    lanes = enumerate(lane for lane in range(WARP_LANES) if mask >> lane & 1)
    runs = [[lane for _, lane in run] for _, run in itertools.groupby(lanes, lambda p: p[1] - p[0])]
    return ", ".join(f"{run[0]}" + f"-{run[-1]}" * (len(run) > 1) for run in runs) or "none"


def shared_variables(program: Program, size_bytes: int) -> dict[str, range]:
    """Return the bytes of each, by its name in PTX and by that in the source."""
    found: dict[str, range] = {}
    for variable, start in program.shared_variables:
        end = size_bytes if variable.is_extern else start + variable.size_bytes
        name = cpp_name(variable.name).qualified.rpartition("::")[2]
        found[variable.name if name in found else name] = range(start, end)
    return found


def memory_node(
    name: str, size_bytes: int, read: Callable[[], Bytes], variables: Mapping[str, range]
) -> Lookup:
    """`read` gives the bytes, on the last axis."""
    example = f"{name}[0x0].fp32[4,8]"
    named = f", or {name}.{next(iter(variables))}.fp32" if variables else ""
    usage = f"Give an address, a type and a shape, as in {example}{named}"

    def at(key: Key) -> Lookup:
        if isinstance(key, int):
            return typed_node(read, range(key, size_bytes), usage)
        if found := [span for each, span in variables.items() if each.lower() == key]:
            return typed_node(read, found[0], usage)
        raise LookupError(usage + f". It has {', '.join(variables)}" * bool(variables))

    listed = "".join(f"; {each} at {span.start:#x}" for each, span in variables.items())
    return Lookup(f"{size_bytes:,} bytes, as in {example}{listed}", at)


def typed_node(read: Callable[[], Bytes], span: range, usage: str) -> Lookup:
    """Takes a type and then a shape. Without a shape, it is all that fits."""

    def of_type(name: Key) -> Lookup:
        if not (isinstance(name, str) and name in ELEMENT_TYPES):
            raise LookupError(f"Use one of {', '.join(ELEMENT_TYPES)}")
        dtype = ELEMENT_TYPES[name]
        whole = functools.partial(of_shape, dtype, len(span) // dtype.itemsize)
        return Lookup(usage, functools.partial(of_shape, dtype), whole)

    def of_shape(dtype: np.dtype[Any], key: Key) -> Array:
        shape = key if isinstance(key, tuple) else (key,)
        sides = [side for side in shape if isinstance(side, int)]
        if len(sides) < len(shape):
            raise LookupError(f"{usage}. A range may follow that")
        size_bytes = math.prod(sides) * dtype.itemsize
        if size_bytes > len(span) or max(sides) > len(span) or len(sides) > 8:
            raise LookupError(f"Give a shape that fits the {len(span):,} bytes that are there")
        data = read()[..., span.start : span.start + size_bytes]
        return data.copy().view(dtype).reshape(*data.shape[:-1], *sides)

    if not span:
        raise LookupError("No byte lies there")
    return Lookup(f"{len(span):,} bytes. {usage}", of_type)


def _size_bits(type_name: str) -> int:
    """Known without importing the package that has bf16."""
    return int("".join(filter(str.isdigit, type_name)) or 8)


def _hex_text(lanes: Ints, bits: int) -> Picture:
    digits = -(-min(bits, 64) // 4)
    cells = [f"0x{value % 2 ** min(bits, 64):0{digits}x}" for value in lanes.tolist()]
    step = _HEX_LANES_IN_A_ROW // (2 if bits > 32 else 1)
    rows = (f"[{at:2}]  {' '.join(cells[at : at + step])}" for at in range(0, WARP_LANES, step))
    return Picture("\n".join(rows))
