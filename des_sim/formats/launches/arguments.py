"""A launch's arguments: buffers by name, numbers, and structs as lists of typed fields."""

import math
from collections.abc import Collection

import numpy as np

from des_sim.inputs import schema
from des_sim.inputs.errors import InputError, quoted, shortened, suggestion
from des_sim.inputs.nodes import ListNode, MapNode, Node, ScalarNode, join
from des_sim.workload.element_types import ELEMENT_TYPES, can_hold, type_name
from des_sim.workload.launches import Argument, BufferName, Struct

_WORDS = {"true": True, "false": False, "inf": math.inf, "-inf": -math.inf, "nan": math.nan}
_FIELD_FIX = "Write a buffer's name, or a type and a number, as in {int32: 4}"


def read_argument(node: Node, path: str, buffers: Collection[str]) -> Argument:
    if isinstance(node, ListNode):
        return _struct(node, path, buffers)
    if isinstance(node, MapNode):
        if len(node.entries) != 1:
            fix = "A struct is a list of fields, as in [x, {int32: 4}]"
            raise schema.unexpected(node, path, "a buffer's name or a number", fix)
        return _typed(node, path)
    if node.text is None:
        return None
    return BufferName(node.text) if node.text in buffers else _number(node, path, buffers)


def write_argument(argument: Argument) -> object:
    if isinstance(argument, BufferName):
        return argument.name
    if isinstance(argument, Struct):
        return [write_argument(field) for field in argument.fields]
    if isinstance(argument, np.generic):
        return {type_name(argument.dtype): write_argument(argument.item())}
    # JSON has no infinity.
    return (
        str(argument) if isinstance(argument, float) and not math.isfinite(argument) else argument
    )


def _number(node: ScalarNode, path: str, buffers: Collection[str] = ()) -> int | float:
    text = (node.text or "").strip().lower()
    if (word := text.replace(".", "")) in _WORDS:
        return _WORDS[word]
    for parse in (int, lambda text: int(text, 0), float):
        try:
            number: int | float = parse(text)
        except ValueError:
            continue
        return number
    cause = f"{quoted(node.text or '')} is no number, and no buffer has that name"
    fix = suggestion(text, buffers) if buffers else "Write it like 4 or 0.5"
    raise InputError(cause, field=path, fix=fix, location=node.location)


def _struct(node: ListNode, path: str, buffers: Collection[str]) -> Struct:
    return Struct(tuple(_field(n, f"{path}[{at}]", buffers) for at, n in enumerate(node.items)))


def _field(node: Node, path: str, buffers: Collection[str]) -> BufferName | Struct | np.generic:
    if isinstance(node, ListNode):
        return _struct(node, path, buffers)
    if isinstance(node, ScalarNode) and node.text is None:
        return np.uint64(0)
    if isinstance(node, ScalarNode) and node.text and node.text in buffers:
        return BufferName(node.text)
    if not isinstance(node, MapNode) or len(node.entries) != 1:
        raise schema.unexpected(node, path, "a field of a struct", _FIELD_FIX)
    return _typed(node, path)


def _typed(node: MapNode, path: str) -> Struct | np.generic:
    """An array, as in {fp32: [1, 2]}, is laid out as a struct of its elements."""
    schema.check_keys(node, ELEMENT_TYPES, path)
    ((name, value),) = node.entries.items()
    if isinstance(value, ListNode):
        return Struct(tuple(_of_type(name, each, path) for each in value.items))
    return _of_type(name, value, path)


def _of_type(name: str, node: Node, path: str) -> np.generic:
    if not isinstance(node, ScalarNode):
        raise schema.unexpected(node, join(path, name), "a number", _FIELD_FIX)
    dtype, number = ELEMENT_TYPES[name], _number(node, join(path, name))
    if not can_hold(dtype, number):
        cause, fix = f"{shortened(str(number))} is no {name}", "Use a type that can hold it"
        raise InputError(cause, field=path, fix=fix, location=node.location)
    typed: np.generic = dtype.type(number if dtype.kind in "iu" else float(number))
    return typed
