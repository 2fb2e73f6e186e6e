"""A launch given in Python, whose buffers are the caller's arrays."""

import math
import numbers
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
import numpy.typing as npt

from des_sim.formats.document import open_document
from des_sim.formats.launches.workload import read_workload
from des_sim.inputs.errors import InputError
from des_sim.inputs.nodes import join
from des_sim.workload.element_types import ELEMENT_TYPES, type_name
from des_sim.workload.launches import (
    MAX_BUFFERS_BYTES,
    Argument,
    Buffer,
    BufferName,
    Launches,
    Struct,
)

if TYPE_CHECKING:
    from des_sim.engines.ascend.python.kernels import PythonKernel


def read_launch(
    source: "str | os.PathLike[str] | PythonKernel",
    keys: Mapping[str, object],
    launch_keys: Mapping[str, object],
    args: Sequence[object],
    symbols: Mapping[str, object],
) -> Launches:
    """The keys are as in a launch file, and in its one launch."""
    function = _marked(source) if callable(source) else None
    kernel = function.name if function else launch_keys["kernel"]
    # A function in a notebook has no file, so this one stands in while the rest is checked.
    file = __file__ if callable(source) else os.fspath(source)
    content = {"name": kernel, "source": file, "launches": [{**launch_keys, "kernel": kernel}]}
    launches, arrays = _read({**content, **keys}), _Arrays()
    if symbols and not launches.is_for_gpu:
        raise InputError("is for a GPU", field="symbols", fix="Pass the arrays as arguments")
    for name, value in symbols.items():
        arrays.add(name, _as_array(value, join("symbols", name)), join("symbols", name))
    arguments = tuple(arrays.argument(each, f"args[{at}]") for at, each in enumerate(args))
    return attrs.evolve(
        launches,
        source=function.file if function else Path(file),
        functions={function.name: function} if function else None,
        buffers=arrays.buffers,
        symbols=tuple(symbols),
        launches=(attrs.evolve(launches.launches[0], arguments=arguments, origin=None),),
        origin=None,
    )


def _read(content: Mapping[str, object]) -> Launches:
    try:
        return read_workload(open_document(content, None))
    except InputError as error:  # The caller wrote keywords, and no file.
        error.location, error.field = None, error.field.removeprefix("launches[0].")
        error.fix = error.fix.replace("this file's folder", "the working folder")
        raise


def _marked(function: object) -> "PythonKernel":
    from des_sim.engines.ascend.python.kernels import PythonKernel

    if not isinstance(function, PythonKernel):
        fix = "Mark it with @tiles.vector_kernel, @tiles.cube_kernel or @tiles.mixed_kernel"
        raise InputError("is a plain function", field="source", fix=fix)
    return function


def write_back(launches: Launches, results: Mapping[str, npt.NDArray[Any]]) -> list[str]:
    """Copy what the kernels left into the caller's arrays. Return warnings for read-only ones."""
    warnings = []
    for name, buffer in launches.buffers.items():
        content, result = buffer.content, results[name]
        if content is not None and content.flags.writeable:
            np.copyto(content, result)
        elif content is not None and content.astype(result.dtype).tobytes() != result.tobytes():
            warnings.append(
                f"{name} is read-only, so only the result's buffers have its new values"
            )
    return warnings


class _Arrays:
    def __init__(self) -> None:
        self.buffers: dict[str, Buffer] = {}

    def argument(self, value: object, path: str) -> Argument:
        if not isinstance(value, np.generic) and (value is None or isinstance(value, int | float)):
            return value
        return self._field(value, path)

    def _field(self, value: object, path: str) -> BufferName | Struct | np.generic:
        if isinstance(value, list | tuple):
            return Struct(
                tuple(self._field(each, f"{path}[{at}]") for at, each in enumerate(value))
            )
        if value is None:
            return np.uint64(0)
        if isinstance(value, np.generic):
            _element_type(value.dtype, path)
            return value
        if isinstance(value, numbers.Number):
            fix = "Give it a type, as in numpy.int32(4)"
            raise InputError("is a field of a struct", field=path, fix=fix)
        return self._buffer(value, path)

    def _buffer(self, value: object, path: str) -> BufferName:
        array = _as_array(value, path)
        for name, buffer in self.buffers.items():
            assert buffer.content is not None
            if array.__array_interface__ == buffer.content.__array_interface__:
                return BufferName(name)
            if np.shares_memory(array, buffer.content):
                cause = f"overlaps {name}, and each array becomes a buffer of its own"
                raise InputError(cause, field=path, fix="Pass the whole array, and an offset")
        name = path.replace("args[", "arg").replace("][", "_").removesuffix("]")
        self.add(name, array, path)
        return BufferName(name)

    def add(self, name: str, array: npt.NDArray[Any], path: str) -> None:
        dtype = _element_type(array.dtype, path)
        self.buffers[name] = Buffer(shape=array.shape, dtype=dtype, content=array)
        if math.fsum(each.size_bytes for each in self.buffers.values()) > MAX_BUFFERS_BYTES:
            cause = f"takes the buffers past their limit of {MAX_BUFFERS_BYTES >> 30} GiB"
            raise InputError(cause, field=path)


def _element_type(given: np.dtype[Any], path: str) -> np.dtype[Any]:
    if not type_name(dtype := given.newbyteorder("=")):
        raise InputError(f"holds {dtype}, which no kernel can take", field=path)
    return dtype


def _as_array(value: Any, path: str) -> npt.NDArray[Any]:
    """Return an array that shares its memory."""
    torch = sys.modules.get("torch")
    if torch and isinstance(value, torch.Tensor):
        if value.device.type != "cpu":
            raise InputError(f"is on {value.device}", field=path, fix="Move it with .cpu()")
        is_bf16 = value.dtype == torch.bfloat16
        value = (value.detach().view(torch.int16) if is_bf16 else value.detach()).numpy()
        value = value.view(ELEMENT_TYPES["bf16"]) if is_bf16 else value
    value = np.asarray(value) if isinstance(value, np.generic) else value
    if not isinstance(value, np.ndarray):
        others = ", a number, None, or a list of a struct's fields" * path.startswith("args")
        fix = f"Give a NumPy array{others}"
        raise InputError(f"is a {type(value).__name__}", field=path, fix=fix)
    return value
