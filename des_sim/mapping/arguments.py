"""Checks a launch's arguments against a kernel's parameters, and lays them out as bytes."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from des_sim.inputs.errors import InputError, shortened
from des_sim.memory.global_memory import DeviceBuffer
from des_sim.workload.element_types import can_hold, named_type

Field: TypeAlias = "DeviceBuffer | np.generic | tuple[Field, ...]"
Argument: TypeAlias = "Field | int | float | None"


class Parameter(NamedTuple):
    kind: str  # "pointer", "bool", "struct", or a number's type.
    size_bytes: int
    align_bytes: int = 1  # Of a struct, if that is known.


class _Misfit(Exception):
    """The message says what the parameter takes."""


def packed(kernel: str, parameters: Sequence[Parameter], arguments: Sequence[Argument]) -> bytes:
    """With no padding between them."""
    check_count(kernel, [parameter.kind for parameter in parameters], len(arguments))
    pairs = enumerate(zip(parameters, arguments, strict=True))
    return b"".join(packed_one(kernel, index, *pair) for index, pair in pairs)


def check_count(kernel: str, kinds: Sequence[str], given: int) -> None:
    if given != len(kinds):
        count = f"{len(kinds)} argument{'s' * (len(kinds) != 1)}"
        listed = f" ({', '.join(kinds)})" if kinds else ""
        raise InputError(f"{kernel} takes {count}{listed}, and has {given}", field="args")


def packed_one(kernel: str, index: int, parameter: Parameter, argument: Argument) -> bytes:
    try:
        return _packed(parameter, argument)
    except _Misfit as wanted:
        cause = f"argument {index + 1} of {kernel} must be {wanted}, and is {_described(argument)}"
        raise InputError(cause, field="args") from None


def _packed(parameter: Parameter, argument: Argument) -> bytes:
    if parameter.kind == "struct":
        data = _laid_out(argument, parameter.align_bytes)[0] if _is_struct(argument) else b""
        if len(data) != parameter.size_bytes:
            raise _Misfit(f"a struct of {parameter.size_bytes} bytes, as a list of typed fields")
        return data
    # Kernels often take an address as a uint64_t.
    if parameter.kind in ("pointer", "uint64", "int64") and isinstance(argument, DeviceBuffer):
        return _laid_out(argument)[0]
    value = argument.item() if isinstance(argument, np.generic) else argument
    if parameter.kind == "pointer":
        if value is None or (type(value) is int and value == 0):
            return bytes(parameter.size_bytes)
        raise _Misfit("a buffer or null")
    dtype = named_type(parameter.kind)
    if not (isinstance(value, int | float) and can_hold(dtype, value)):
        raise _Misfit(_range_of(dtype))
    return np.array(int(value) if dtype.kind in "iub" else float(value), dtype).tobytes()


def _range_of(dtype: "np.dtype[Any]") -> str:
    if dtype.kind in "iu":
        return f"a whole number from {np.iinfo(dtype).min} to {np.iinfo(dtype).max}"
    return "true or false" if dtype.kind == "b" else f"a number that {dtype} can hold"


def _is_struct(argument: Argument) -> bool:
    return isinstance(argument, tuple) and not isinstance(argument, DeviceBuffer)


def _laid_out(field: Any, align_bytes: int = 1) -> tuple[bytes, int]:
    """Return its bytes and its alignment: a number's own size, or the widest in a struct."""
    if not _is_struct(field):
        scalar = np.uint64(field.address) if isinstance(field, DeviceBuffer) else field
        return np.array(scalar).tobytes(), scalar.itemsize
    result = b""
    for data, own_bytes in map(_laid_out, field):
        result += bytes(-len(result) % own_bytes) + data
        align_bytes = max(align_bytes, own_bytes)
    result = result or bytes(1)
    return result + bytes(-len(result) % align_bytes), align_bytes


def _described(argument: Argument) -> str:
    if isinstance(argument, DeviceBuffer):
        return f"the buffer {argument.name}"
    if _is_struct(argument):
        return f"a struct of {len(_laid_out(argument)[0])} bytes"
    return "null" if argument is None else shortened(str(argument))
