"""Lays a launch's arguments out as the kernel's parameters."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from des_sim.engines.gpu.ptx.binding.parameters import Kind
from des_sim.engines.gpu.ptx.program import Parameter
from des_sim.inputs.errors import InputError, quoted, shortened
from des_sim.memory.global_memory import GlobalMemory
from des_sim.workload.element_types import can_hold, type_name
from des_sim.workload.launches import Argument, Buffer, BufferName, Struct

_POINTER_BYTES = 8
_MOST_HIDDEN = 2  # Triton's scratch memory, and its profiler's.


class Packer:
    def __init__(
        self, buffers: Mapping[str, Buffer], memory: GlobalMemory, warn: Callable[[str], None]
    ) -> None:
        self._buffers, self._memory, self._warn = buffers, memory, warn

    def pack(
        self, arguments: Sequence[Argument], parameters: Sequence[Parameter], kinds: Sequence[Kind]
    ) -> bytes:
        """Raises InputError, without a location."""
        missing = kinds[len(arguments) :]
        is_short = len(missing) > _MOST_HIDDEN or not all(each.is_hidden for each in missing)
        if is_short or len(arguments) > len(kinds):
            listed = ", ".join(shortened(kind.shown) for kind in kinds[:32])
            cause = f"has {len(arguments)}, and the kernel takes {len(kinds)}"
            raise InputError(cause + f": {listed}" * bool(kinds), field="args")
        data = b""
        given = [*arguments, *[None] * len(missing)]
        for index, (argument, parameter) in enumerate(zip(given, parameters, strict=True)):
            try:
                value = self._value(argument, kinds[index], parameter.variable.align_bytes)
            except InputError as error:
                error.field = f"args[{index}]"
                raise
            data = data.ljust(parameter.offset_bytes, b"\0") + value
        return data

    def _value(self, argument: Argument, kind: Kind, align_bytes: int) -> bytes:
        if isinstance(argument, Struct) or (kind.is_struct and isinstance(argument, np.generic)):
            data = self._laid_out(argument)[0]
            data += bytes(-len(data) % align_bytes if kind.is_struct else 0)
            if len(data) != kind.size_bytes and (data or kind.size_bytes > 1):
                given = f"has {len(data):,} bytes"
                raise _misfit(given, kind, f"List every field, {kind.size_bytes:,} bytes in all")
            return data.ljust(kind.size_bytes, b"\0")
        if argument is None or isinstance(argument, BufferName):
            return self._pointer(argument, kind)
        return _number(argument, kind)

    def _pointer(self, argument: BufferName | None, kind: Kind) -> bytes:
        is_number = kind.dtype is not None and kind.dtype != np.uint64
        if kind.size_bytes != _POINTER_BYTES or is_number:
            given = f"is the buffer {quoted(argument.name)}" if argument else "is a null pointer"
            raise _misfit(given, kind, "Check the arguments' order")
        if argument is None:
            return bytes(_POINTER_BYTES)
        held = self._buffers[argument.name].dtype
        if kind.pointee is not None and _is_likely_a_slip(held, kind.pointee):
            holds = f"buffer {quoted(argument.name)} holds {type_name(held)}"
            self._warn(f"{holds}, and a kernel takes it as {kind.shown}")
        return self._laid_out(argument)[0]

    def _laid_out(self, field: BufferName | Struct | np.generic) -> tuple[bytes, int]:
        """Return its bytes as C++ has them, and their alignment."""
        if isinstance(field, BufferName):
            address = self._memory.buffers[field.name].address
            return address.to_bytes(_POINTER_BYTES, "little"), _POINTER_BYTES
        if isinstance(field, np.generic):
            return np.asarray(field).tobytes(), field.itemsize
        data, widest = bytearray(), 1
        for part, align_bytes in map(self._laid_out, field.fields):
            data += bytes(-len(data) % align_bytes) + part
            widest = max(widest, align_bytes)
        return bytes(data + bytes(-len(data) % widest)), widest


def _number(given: np.generic | int | float, kind: Kind) -> bytes:
    number: Any = given.item() if isinstance(given, np.generic) else given
    shown = f"is {shortened(str(number))}"
    if kind.is_struct:
        example = "[{fp16: 1.5}] or [{bf16: 1.5}]" if kind.size_bytes == 2 else "[x, {int32: 4}]"
        raise _misfit(shown, kind, f"List its fields, as in {example}")
    if kind.is_pointer and (number or isinstance(number, float)):
        raise _misfit(shown, kind, "Give a buffer")
    dtype = _type_for(number, kind) if kind.dtype is None else kind.dtype
    if kind.dtype is None and isinstance(given, np.generic) and given.itemsize == kind.size_bytes:
        dtype = given.dtype
    if not can_hold(dtype, number):
        raise _misfit(shown, kind, "")
    return np.array(int(number) if dtype.kind in "iub" else float(number), dtype).tobytes()


def _type_for(number: float, kind: Kind) -> np.dtype[Any]:
    """The parameter is only so many bits."""
    if kind.size_bytes not in (1, 2, 4, 8):
        raise _misfit("is a number", kind, "List its fields, as in [{uint64: 1}, {uint64: 0}]")
    if isinstance(number, float) and not kind.is_integer and kind.size_bytes > 1:
        return np.dtype(f"f{kind.size_bytes}")
    return np.dtype(f"{'i' if number < 0 else 'u'}{kind.size_bytes}")


def _is_likely_a_slip(held: np.dtype[Any], wanted: np.dtype[Any]) -> bool:
    """Bytes may be anything, signs hardly matter, and halves often come as their bits."""
    if 1 in (held.itemsize, wanted.itemsize) or held == wanted:
        return False
    is_whole = held.kind in "iu" and (wanted.kind in "iu" or wanted.itemsize == 2)
    return held.itemsize != wanted.itemsize or not is_whole


def _misfit(given: str, kind: Kind, fix: str) -> InputError:
    return InputError(f"{given}, and the parameter is {shortened(kind.shown)}", fix=fix)
