"""Reads a machine's state by a path such as sm[3].warp[2].pc."""

import functools
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from des_sim.events.view import Folded, Key, Lookup, Queues, Tree, WithMore
from des_sim.inputs.errors import InputError, quoted, shortened, suggestion
from des_sim.tools.watch.reading import Reading
from des_sim.tools.watch.scene import Scene
from des_sim.workload.element_types import ELEMENT_TYPES

_NUMBER = r"(?:0x[0-9a-f]{1,15}|[0-9]{1,18})"
_AXIS = rf" *(?:{_NUMBER}?:{_NUMBER}?|{_NUMBER}) *"
_TOKEN = re.compile(
    rf"\.?((?:[^\W\d]|[%$])[\w$#-]*)|\[({_AXIS}(?:,{_AXIS})*)\]|\.([0-9]{{1,18}})", re.IGNORECASE
)
_MOST_OFFERED = 20
_IMPLIED = ("counters", "queues")  # These may be left off the start of a path.


def keys_of(path: str) -> list[Key]:
    text = path.strip()
    if _TOKEN.sub("", text):
        raise InputError(f"{quoted(path)} is no path", fix="Write one like sm[3].warp[2]")
    return [name.lower() or _index(index or dotted) for name, index, dotted in _TOKEN.findall(text)]


def _index(text: str) -> Key:
    def number(digits: str) -> int:
        return int(digits, 16 if "x" in digits.lower() else 10)

    axes = tuple(
        slice(*(number(end) if end else None for end in axis.split(":")))
        if ":" in axis
        else number(axis)
        for axis in text.replace(" ", "").split(",")
    )
    return axes[0] if len(axes) == 1 and isinstance(axes[0], int) else axes


def path_of(keys: Sequence[Key]) -> str:
    return "".join(f".{k}" if isinstance(k, str) else f"[{_text(k)}]" for k in keys).lstrip(".")


def _text(index: int | slice | tuple[int | slice, ...]) -> str:
    if isinstance(index, tuple):
        return ",".join(map(_text, index))
    if isinstance(index, slice):
        return ":".join("" if end is None else str(end) for end in (index.start, index.stop))
    return str(index)


def tree_of(scene: Scene) -> Tree:
    machine = scene.machine
    return {
        **{name: root for v in machine.views for name, root in v.roots(scene.cycle_at).items()},
        "counters": scene.counters,
        "queues": lambda: {each.name: functools.partial(_queues, each) for each in machine.queues},
    }


def find(tree: Tree, keys: Sequence[Key]) -> Any:
    """Return what is at a path. What is below that has yet to be read."""
    try:
        return _descend(tree, keys, 0)
    except InputError as error:
        implied = {name: value for part in _IMPLIED for name, value in tree[part]().items()}
        if _key_at(implied, keys, 0):
            return _descend(implied, keys, 0)
        if not (_key_at(tree, keys, 0) or _family(tree, keys[0])):
            error.fix = suggestion(path_of(keys[:1]), [*tree, *implied])
            error.fix = error.fix if error.fix.endswith("?") else suggestion("", tree)
        raise


def read(value: Any) -> Any:
    """Return a copy of all that `find` found, which stays as it is when the machine moves on."""
    value = value() if callable(value) else value
    if isinstance(value, WithMore):
        return read(value.value)
    if isinstance(value, Lookup) and value.whole:
        return read(value.whole)
    if isinstance(value, Folded | Lookup):
        return value.summary if isinstance(value, Folded) else value.usage
    if isinstance(value, np.ndarray):
        return value.copy()
    if isinstance(value, Mapping):
        return Reading({key: read(below) for key, below in value.items()})
    return value.item() if hasattr(value, "item") else value


def completions(tree: Tree, text: str) -> list[str]:
    """Return the paths that begin with `text` and go at most one name further."""
    known, _, _ = text.rpartition(".")
    try:
        node = find(tree, keys_of(known))
    except InputError:
        node = None
    node = _with_all_names(node) if isinstance(node, WithMore) else node
    names = [name for name in node if isinstance(name, str)] if isinstance(node, Mapping) else []
    whole = [*tree, *(f"{known}.{name}" for name in names if known)]
    return [path for path in whole if path.startswith(text)]


def _descend(node: Any, keys: Sequence[Key], at: int) -> Any:
    node = node() if callable(node) else node
    node = node.content() if isinstance(node, Folded) else node
    if at == len(keys) or node is None:
        return node.item() if isinstance(node, np.generic) else node
    if isinstance(node, WithMore):
        value = node.value() if callable(node.value) else node.value
        is_shown = isinstance(value, Mapping) and _key_at(value, keys, at)
        node = value if is_shown or not isinstance(keys[at], str) else _with_all_names(node)
    if isinstance(node, Lookup | np.ndarray):
        return _descend(_looked_up(node, keys, at), keys, at + 1)
    if found := isinstance(node, Mapping) and _key_at(node, keys, at):
        return _descend(node[found[0]], keys, found[1])
    if isinstance(node, Mapping) and (family := _family(node, keys[at])):
        return _descend(family, keys, at + 1)
    # A machine with one SM calls it sm, and sm[0] is the same.
    if isinstance(node, Mapping) and 0 in node and 1 not in node:
        return _descend(node[0], keys, at)
    raise _missing(node, keys, at)


def _family(node: Mapping[Key, Any], name: Key) -> Tree:
    """`dma` stands for dma.in and its like."""
    start = f"{name}."
    return {
        str(key)[len(start) :]: each for key, each in node.items() if str(key).startswith(start)
    }


def _with_all_names(node: WithMore) -> Tree:
    return {**(node.value if isinstance(node.value, Mapping) else {}), **node.more()}


def _looked_up(node: Any, keys: Sequence[Key], at: int) -> Any:
    key, cause = keys[at], f"{path_of(keys[:at])} has no {shortened(path_of([keys[at]]))}"
    if isinstance(node, np.ndarray) and isinstance(key, str) and key in ELEMENT_TYPES:
        try:
            return np.ascontiguousarray(node).view(ELEMENT_TYPES[key])
        except ValueError:
            raise InputError(cause, fix="Its rows are no whole number of those") from None
    try:
        return node.at(key) if isinstance(node, Lookup) else node[key]
    except LookupError as error:
        fix = error.args[0] if isinstance(node, Lookup) else f"Its shape is {list(node.shape)}"
        raise InputError(cause, fix=fix) from None


def _key_at(node: Mapping[Key, Any], keys: Sequence[Key], at: int) -> tuple[Key, int] | None:
    """Return the key, which may have dots or capitals, and where the rest of the path begins."""
    spelt: dict[Key, Key] = {key.lower(): key for key in node if isinstance(key, str)}
    for end in range(len(keys), at, -1):
        key = keys[at] if end == at + 1 else path_of(keys[at:end])
        if not isinstance(key, tuple) and spelt.get(key, key) in node:
            return spelt.get(key, key), end
    return None


def _missing(node: Any, keys: Sequence[Key], at: int) -> InputError:
    owner, key = path_of(keys[:at]) or "the machine", keys[at]
    cause = f"{owner} has no {shortened(path_of([key]))}"
    if not isinstance(node, Mapping):
        return InputError(cause, fix="It is a single value")
    numbers = [each for each in node if isinstance(each, int)]
    names = [each for each in node if isinstance(each, str)]
    if numbers and (isinstance(key, int) or not names):
        return InputError(cause, fix=f"Use {owner}[0] to {owner}[{max(numbers)}]")
    fix = suggestion(str(key), names)
    if "?" not in fix and (registers := [name for name in names if name.startswith("%")]):
        others = [name for name in names if not name.startswith("%")][:_MOST_OFFERED]
        fix = f"Use one of {', '.join(others)}, or a register such as {registers[0]}"
    return InputError(
        cause, fix=fix + f", or begin {owner}[0]" * (bool(numbers) and "?" not in fix)
    )


def _queues(queues: Queues) -> Tree:
    each = [{"depth": depth, "capacity": queues.capacity} for depth in queues.depths().tolist()]
    if len(each) == 1:
        return each[0]
    return {index: queue | {"place": queues.ends(index)} for index, queue in enumerate(each)}
