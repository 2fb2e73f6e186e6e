"""A document as a tree whose every value knows where it was written.

A scalar stays text until a schema says what it should be, so `name: 1.10` keeps its zero and
`name: no` is not a boolean.
"""

import enum
import itertools
from collections.abc import Iterable, Mapping

import attrs

from des_sim.inputs import limits
from des_sim.inputs.errors import InputError, Location, quoted, shortened


@attrs.define
class ScalarNode:
    text: str | None  # None for a null, or a key with nothing after it.
    location: Location


@attrs.define
class ListNode:
    items: list["Node"]
    location: Location


@attrs.define
class MapNode:
    entries: dict[str, "Node"]
    location: Location

    def without(self, *keys: str) -> "MapNode":
        kept = {key: node for key, node in self.entries.items() if key not in keys}
        return MapNode(kept, self.location)

    def get(self, key: str) -> "Node | None":
        """Return a key's value, or None if it is absent or null."""
        node = self.entries.get(key)
        return None if isinstance(node, ScalarNode) and node.text is None else node


Node = ScalarNode | ListNode | MapNode


def describe(node: Node) -> str:
    """Say what was found, for a message about what was expected."""
    if isinstance(node, ScalarNode):
        return "no value" if node.text is None else quoted(node.text)
    return f"a list of {len(node.items)}" if isinstance(node, ListNode) else "a mapping"


def items_of(node: Node | None) -> list[Node]:
    """One value stands for a list of one."""
    if node is None:
        return []
    return node.items if isinstance(node, ListNode) else [node]


def join(path: str, key: str) -> str:
    """Return the dotted name of `key` below `path`. Either may be empty."""
    return f"{path}.{key}" if path and key else path or key


def locate(node: Node, dotted_key: str) -> Location:
    """Return where a key below `node` was written or, if it was left out, its nearest parent."""
    for key in dotted_key.split("."):
        if not isinstance(node, MapNode) or key not in node.entries:
            break
        node = node.entries[key]
    return node.location


def overlay(base: Node, changes: Node) -> Node:
    """Return `base` with `changes` on top: mappings merge key by key, all else is replaced."""
    if not (isinstance(base, MapNode) and isinstance(changes, MapNode)):
        return changes
    entries = dict(base.entries)
    for key, node in changes.entries.items():
        entries[key] = overlay(entries[key], node) if key in entries else node
    return MapNode(entries, base.location)


def from_python(value: object, location: Location, depth: int = 0) -> Node:
    """Return the tree of dicts, sequences and scalars, NumPy's included."""
    if depth > limits.MAX_NESTING:
        raise InputError(f"nested more than {limits.MAX_NESTING} levels deep", location=location)
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, enum.Enum):
        value = value.value
    if isinstance(value, str | bytes) or not isinstance(value, Iterable):
        return ScalarNode(None if value is None else str(value), location)
    if isinstance(value, Mapping):
        if len(value) > limits.MAX_KEYS:
            raise too_many_keys(location)
        entries = {str(key): from_python(value[key], location, depth + 1) for key in value}
        return MapNode(entries, location)
    members = list(itertools.islice(value, limits.MAX_ENTRIES + 1))
    if len(members) > limits.MAX_ENTRIES:
        raise too_many_entries("", location)
    return ListNode([from_python(item, location, depth + 1) for item in members], location)


def too_many_entries(key: str, location: Location) -> InputError:
    return InputError(
        f"has more than the limit of {limits.MAX_ENTRIES:,} entries",
        field=shortened(key),
        fix="Repeat equal layers with count, or split the file",
        location=location,
    )


def too_many_keys(location: Location) -> InputError:
    cause = f"a mapping has more than the limit of {limits.MAX_KEYS:,} keys"
    return InputError(cause, fix="Leave out those that are not needed", location=location)
