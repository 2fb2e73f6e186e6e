"""Reads a model's file without its weights, which are skipped before protobuf sees them."""

import contextlib
import mmap
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import onnx
import onnx.inliner
from google.protobuf.message import DecodeError

from des_sim.inputs.byte_stream import unreadable
from des_sim.inputs.errors import InputError
from des_sim.inputs.other_kinds import START_BYTES, refuse_other_kinds

# Shapes, axes and scales are far smaller than this, and most weights are larger.
_MAX_KEPT_BYTES = 2**14
_VARINT, _LENGTH_PREFIXED = 0, 2
_BYTES_OF_FIXED = {1: 8, 5: 4}
_TENSOR = onnx.TensorProto.DESCRIPTOR
_DATA_FIELDS = {
    field.number
    for field in _TENSOR.fields
    if field.name.endswith("_data") and field.name != "external_data"
}


class _Field(NamedTuple):
    number: int
    start: int
    content: int
    end: int


def read_model(path: Path) -> onnx.ModelProto:
    """Return the model with its functions inlined, and with the data of small tensors only."""
    try:
        model = onnx.ModelProto.FromString(_without_weights(path))
    except InputError:
        raise
    except (DecodeError, IndexError, ValueError, RecursionError):
        raise corrupt("it is cut short, damaged or another kind of file") from None
    if not model.graph.node:
        raise corrupt("it has no graph")
    if model.functions:
        try:
            model = onnx.inliner.inline_local_functions(model)
        except (onnx.checker.ValidationError, RuntimeError, ValueError) as error:
            raise corrupt(f"its functions cannot be expanded: {first_line(error)}") from None
    _load_small_external_tensors(model.graph, path.parent)
    return model


def corrupt(cause: str) -> InputError:
    return InputError(f"is not a valid ONNX model: {cause}", fix="Export or download it again")


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:200].rstrip(". ")


def subgraphs(node: onnx.NodeProto) -> Iterator[onnx.GraphProto]:
    return (attribute.g for attribute in node.attribute if attribute.HasField("g"))


def _without_weights(path: Path) -> bytes:
    try:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            refuse_other_kinds(data[:START_BYTES], str(path))
            return _thinned(data, 0, len(data), onnx.ModelProto.DESCRIPTOR)
    except OSError as error:
        raise unreadable(path, error) from None


def _thinned(data: mmap.mmap, start: int, end: int, message: Any) -> bytes:
    """Return a large message's bytes, less the data of the large tensors in it."""
    kept = bytearray()
    for field in _fields(data, start, end):
        described = message.fields_by_number.get(field.number)
        if message is _TENSOR and field.number in _DATA_FIELDS:
            continue
        if field.end - field.content <= _MAX_KEPT_BYTES:
            kept += data[field.start : field.end]
        elif described and described.message_type:
            inner = _thinned(data, field.content, field.end, described.message_type)
            kept += _encoded(field.number << 3 | _LENGTH_PREFIXED) + _encoded(len(inner)) + inner
        elif described:
            kept += data[field.start : field.end]
    return bytes(kept)


def _fields(data: mmap.mmap, start: int, end: int) -> Iterator[_Field]:
    while start < end:
        tag, content = _varint(data, start)
        number, wire_type = divmod(tag, 8)
        if wire_type == _VARINT:
            stop = _varint(data, content)[1]
        elif wire_type == _LENGTH_PREFIXED:
            length, content = _varint(data, content)
            stop = content + length
        else:
            stop = content + _BYTES_OF_FIXED.get(wire_type, end)
        if stop > end or not number:
            raise DecodeError
        yield _Field(number, start, content, stop)
        start = stop


def _varint(data: mmap.mmap, start: int) -> tuple[int, int]:
    """Return the number, and where it ends."""
    number = 0
    for index in range(10):
        number |= (data[start + index] & 0x7F) << 7 * index
        if data[start + index] < 0x80:
            return number, start + index + 1
    raise DecodeError


def _encoded(number: int) -> bytes:
    return (
        bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _encoded(number >> 7)
    )


def _load_small_external_tensors(graph: onnx.GraphProto, folder: Path) -> None:
    """They may be shapes. One that is missing is only an error if a shape depends on it."""
    in_nodes = (attribute.t for node in graph.node for attribute in node.attribute)
    for tensor in (*graph.initializer, *in_nodes):
        lengths = [entry.value for entry in tensor.external_data if entry.key == "length"]
        with contextlib.suppress(OSError, ValueError, TypeError, onnx.checker.ValidationError):
            if lengths and 0 < int(lengths[-1]) <= _MAX_KEPT_BYTES:
                onnx.external_data_helper.load_external_data_for_tensor(tensor, str(folder))
    for node in graph.node:
        for subgraph in subgraphs(node):
            _load_small_external_tensors(subgraph, folder)
