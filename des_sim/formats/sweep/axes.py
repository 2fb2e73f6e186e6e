"""The axes of a sweep. Its variants are all combinations of one choice from each."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import attrs

from des_sim.formats.overrides import change_at
from des_sim.formats.sweep.ranges import is_range, range_values
from des_sim.inputs.errors import InputError, Location, quoted, shortened
from des_sim.inputs.nodes import ListNode, MapNode, Node, ScalarNode, from_python, items_of
from des_sim.inputs.yaml_tree import parse_yaml

MAX_POINTS = 20_000  # Variants times workloads.

_EXAMPLE = "For example engines.gpu.sms=20,40,80"
_END_OF_THOUSANDS = re.compile(r"0[0-9]{2}(\s*[A-Za-z]+)?")


class Setting(NamedTuple):
    key: str
    text: str  # Of the value, as `--set` takes it.
    change: MapNode


@attrs.frozen
class Axis:
    """Each choice sets the same keys, which so move together."""

    choices: Sequence[tuple[Setting, ...]]
    location: Location

    @property
    def keys(self) -> list[str]:
        return [setting.key for setting in self.choices[0]]


def axis_from_flag(flag: str) -> Axis:
    """Read `--vary KEY=A,B,C`. Each value is YAML, or a range."""
    location = Location(f"--vary {shortened(flag)}")
    key, _, listed = flag.partition("=")
    texts = [text.strip() for text in _split_at_commas(listed)]
    if not all(texts):
        cause = "a value is missing" if listed.strip() else "expected KEY=A,B,C"
        raise InputError(cause, fix=_EXAMPLE, location=location)
    values = [parse_yaml(text, location.source, numbered=False) for text in texts]
    return Axis([(setting,) for setting in settings_of(key, values, location)], location)


def axes_from_dict(vary: Mapping[object, object]) -> list[Axis]:
    """Read the `vary` of `sweep`, in which a tuple of keys has tuples of values."""
    if not vary:
        raise InputError("is empty", field="vary", fix="For example {'dram.channels': [1, 2, 4]}")
    return [_axis_from_python(keys, values) for keys, values in vary.items()]


def _axis_from_python(keys: object, values: object) -> Axis:
    location = Location(f"vary[{shortened(repr(keys))}]")
    choices = items_of(from_python(values, location))
    if not (choices and keys):
        raise InputError("is empty", fix="Give a key at least one value", location=location)
    if not isinstance(keys, tuple):
        settings = settings_of(str(keys), choices, location)
        return Axis([(setting,) for setting in settings], location)
    rows = [choice.items if isinstance(choice, ListNode) else [] for choice in choices]
    if any(len(row) != len(keys) for row in rows):
        cause = f"expected a list of tuples with {len(keys)} values, one for each key"
        raise InputError(cause, location=location)
    columns = zip(map(str, keys), zip(*rows, strict=True), strict=True)
    return linked([settings_of(key, column, location) for key, column in columns], location)


def linked(columns: Sequence[Sequence[Setting]], location: Location) -> Axis:
    """Return the axis on which keys move together. Each column has the settings of one."""
    first = columns[0]
    for column in columns:
        if len(column) != len(first):
            raise InputError(
                f"moves together with {shortened(first[0].key)}, so it needs as many values: "
                f"{len(first):,}, not {len(column):,}",
                field=shortened(column[0].key),
                fix="Match them, or vary it on its own",
                location=column[0].change.location,
            )
    return Axis(list(zip(*columns, strict=True)), location)


def settings_of(key: str, values: Sequence[Node], location: Location) -> list[Setting]:
    """Return a setting for each value, and for each value of a range."""
    key = ".".join(part.strip() for part in key.split("."))
    every_value = (each for value in values for each in _spelt_out(value, shortened(key)))
    first_values = list(itertools.islice(every_value, MAX_POINTS + 1))
    if len(first_values) > MAX_POINTS:
        raise InputError(
            f"has more values than the limit of {MAX_POINTS:,} points",
            field=shortened(key),
            fix="Use a larger step",
            location=location,
        )
    return [Setting(key, text_of(each), change_at(key, each, location)) for each in first_values]


def _spelt_out(value: Node, key: str) -> Iterator[Node]:
    text = (value.text or "") if isinstance(value, ScalarNode) else ""
    try:
        if _END_OF_THOUSANDS.fullmatch(text):
            cause = f"{quoted(text)} looks like the end of a number with a comma in it"
            raise InputError(cause, fix="Commas part the values, so write 1024, not 1,024")
        if is_range(text):
            yield from (ScalarNode(each, value.location) for each in range_values(text))
        else:
            yield value
    except InputError as error:
        error.field, error.location = key, value.location
        raise


def _split_at_commas(text: str) -> Iterator[str]:
    """Those in brackets belong to a value."""
    depth = start = 0
    for index, character in enumerate(text):
        depth += (character in "[{") - (character in "]}")
        if character == "," and depth <= 0:
            yield text[start:index]
            start = index + 1
    yield text[start:]


def text_of(node: Node) -> str:
    if isinstance(node, ListNode):
        return f"[{', '.join(map(text_of, node.items))}]"
    if isinstance(node, MapNode):
        return f"{{{', '.join(f'{key}: {text_of(each)}' for key, each in node.entries.items())}}}"
    return "null" if node.text is None else node.text.strip()
