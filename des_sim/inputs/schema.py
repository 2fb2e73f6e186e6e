"""Turns nodes into spec classes and back. The classes' annotations are the schema."""

import enum
import types
import typing
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, NamedTuple, TypeVar

import attrs

from des_sim.inputs.errors import InputError, shortened, suggestion
from des_sim.inputs.fields import key_and_unit
from des_sim.inputs.nodes import ListNode, MapNode, Node, ScalarNode, describe, join, locate
from des_sim.inputs.scalars import parse_bool, parse_choice, parse_float, parse_int
from des_sim.inputs.units import (
    format_quantity,
    format_real_quantity,
    parse_quantity,
    parse_real_quantity,
)

T = TypeVar("T")

_SCALARS: dict[object, tuple[str, Callable[[str], object]]] = {
    bool: ("true or false", parse_bool),
    int: ("a whole number", parse_int),
    float: ("a number", parse_float),
    str: ("text", str),
}


class Field(NamedTuple):
    name: str
    annotation: Any
    unit: str
    default: object  # attrs.NOTHING if the key is required.


_FIELDS_OF_CLASS: dict[type, dict[str, Field]] = {}


def fields_by_key(spec_class: type) -> Mapping[str, Field]:
    """Return a spec class's fields, under the keys they have in a file."""
    if spec_class not in _FIELDS_OF_CLASS:
        annotations = typing.get_type_hints(spec_class)
        fields = {}
        for field in attrs.fields(spec_class):
            if field.init:
                key, unit = key_and_unit(field.name)
                fields[key] = Field(field.name, annotations[field.name], unit, field.default)
        _FIELDS_OF_CLASS[spec_class] = fields
    return _FIELDS_OF_CLASS[spec_class]


def read_spec(spec_class: type[T], node: Node, path: str, **given: object) -> T:
    """Build a spec from a mapping. `given` holds the fields that the caller has worked out."""
    mapping = as_map(node, path)
    fields = fields_by_key(spec_class)
    check_keys(mapping, fields, path)
    values = dict(given)
    for key, field in fields.items():
        if field.name not in given and (field.default is attrs.NOTHING or mapping.get(key)):
            child = required(mapping, key, path)
            values[field.name] = read(field.annotation, child, join(path, key), field.unit)
    try:
        return spec_class(**values)
    except InputError as error:
        raise placed(error, mapping, path) from None


def read(annotation: Any, node: Node, path: str, unit: str = "") -> Any:
    """Return a node's value as the annotated type. With a `unit`, its numbers are quantities."""
    if annotation in _SCALARS:
        if unit:
            parse = parse_real_quantity if annotation is float else parse_quantity
            return _scalar(node, path, "a number with a unit", lambda text: parse(text, unit))
        return _scalar(node, path, *_SCALARS[annotation])
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (types.UnionType, typing.Union):
        (present,) = (argument for argument in arguments if argument is not types.NoneType)
        return read(present, node, path, unit)
    if origin is tuple:
        return _tuple(arguments, node, path, unit)
    if origin in (Mapping, dict):
        mapping = as_map(node, path)
        return {
            key: read(arguments[1], child, join(path, shortened(key)), unit)
            for key, child in mapping.entries.items()
            if mapping.get(key)
        }
    if issubclass(annotation, enum.Enum):
        return annotation(read_choice([member.value for member in annotation], node, path))
    return read_spec(annotation, node, path)


def read_key(annotation: Any, mapping: MapNode, key: str, path: str, default: T) -> T:
    """Return the value of an optional key."""
    node = mapping.get(key)
    return default if node is None else typing.cast("T", read(annotation, node, join(path, key)))


def read_choice(choices: Collection[str], node: Node, path: str) -> str:
    return _scalar(node, path, "a name", lambda text: parse_choice(choices, text))


def as_map(node: Node, path: str) -> MapNode:
    if not isinstance(node, MapNode):
        raise unexpected(node, path, "keys and values", "Write key: value, with the space")
    return node


def required(mapping: MapNode, key: str, path: str) -> Node:
    node = mapping.get(key)
    if node is None:
        raise InputError(
            "has no value" if key in mapping.entries else "is missing",
            field=join(path, key),
            fix=f"Give {key} a value",
            location=locate(mapping, key),
        )
    return node


def check_keys(mapping: MapNode, known: Collection[str], path: str) -> None:
    for key, node in mapping.entries.items():
        if key not in known:
            # The end of {n: 1,000} or of {clock: 1,5 GHz}.
            is_number = key[:1].isdigit() and not mapping.get(key)
            raise InputError(
                "unknown key",
                field=join(path, shortened(key)),
                fix="Write numbers without commas" if is_number else suggestion(key, known),
                location=node.location,
            )


def placed(error: InputError, node: Node, path: str) -> InputError:
    """Give the file, line and full key to an error whose field is relative to `node`."""
    error.location = locate(node, error.field)
    error.field = join(path, error.field)
    return error


def unexpected(node: Node, path: str, expected: str, fix: str) -> InputError:
    cause = f"expected {expected}, found {describe(node)}"
    return InputError(cause, field=path, fix=fix, location=node.location)


def write_spec(spec: object, keys: Iterable[str] | None = None) -> dict[str, Any]:
    """Return what `read_spec` would turn into an equal spec, as plain data."""
    fields = fields_by_key(type(spec))
    return {
        key: _write(getattr(spec, fields[key].name), fields[key].unit)
        for key in (fields if keys is None else keys)
    }


def _write(value: object, unit: str) -> object:
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, tuple):
        return [_write(item, unit) for item in value]
    if isinstance(value, Mapping):
        return {key: _write(item, unit) for key, item in value.items()}
    if attrs.has(type(value)):
        return write_spec(value)
    if unit and isinstance(value, float):
        return format_real_quantity(value, unit)
    return format_quantity(value, unit) if unit and isinstance(value, int) else value


def _scalar(node: Node, path: str, expected: str, parse: Callable[[str], T]) -> T:
    if not isinstance(node, ScalarNode) or node.text is None:
        raise unexpected(node, path, expected, "Give a single value")
    try:
        return parse(node.text.strip())
    except InputError as error:
        raise placed(error, node, path) from None


def _tuple(arguments: tuple[Any, ...], node: Node, path: str, unit: str) -> tuple[object, ...]:
    any_length = arguments[-1] is Ellipsis
    if not isinstance(node, ListNode) or not (any_length or len(node.items) == len(arguments)):
        expected = "a list" if any_length else f"a list of {len(arguments)}"
        raise unexpected(node, path, expected, "Write the values in brackets, with commas between")
    return tuple(
        read(arguments[0 if any_length else index], item, f"{path}[{index}]", unit)
        for index, item in enumerate(node.items)
    )
