"""The sweep file: an architecture, workloads, and keys to vary, of which some may be linked."""

from pathlib import Path

import attrs

from des_sim.formats.document import open_document
from des_sim.formats.overrides import change_at
from des_sim.formats.presets import Role, find, read_source
from des_sim.formats.sweep.axes import Axis, linked, settings_of
from des_sim.formats.sweep.workloads import ListedWorkload
from des_sim.formats.workload_choices import CHOICE_KEYS
from des_sim.inputs import schema
from des_sim.inputs.errors import InputError, Location, shortened
from des_sim.inputs.nodes import MapNode, Node, ScalarNode, items_of, join

_KEYS = ("format", "arch", "workloads", "set", "vary")
_VALUES = "Give a dotted key a list or a range, as in dram.channels: [1, 2, 4]"


@attrs.frozen(kw_only=True)
class SweepRequest:
    arch: str  # A path, or a preset's name.
    workloads: tuple[ListedWorkload, ...]
    changes: tuple[MapNode, ...] = ()
    axes: tuple[Axis, ...] = ()


def read_sweep_file(name: str) -> SweepRequest:
    path = find(name, None)
    document = open_document(path, None)
    root = document.root
    if document.role and "vary" not in root.entries:
        raise InputError(
            f"this is {document.role.noun}, not a sweep file",
            fix="Give an architecture and at least one workload, or a sweep file alone",
            location=Location(name),
        )
    schema.check_keys(root, _KEYS, "")
    workloads = _items(schema.required(root, "workloads", ""), "workloads")
    fixed = schema.as_map(root.get("set") or MapNode({}, root.location), "set")
    return SweepRequest(
        arch=_source(schema.required(root, "arch", ""), "arch", Role.ARCH, path),
        workloads=tuple(
            _workload(node, f"workloads[{index}]", path) for index, node in enumerate(workloads)
        ),
        changes=tuple(change_at(key, node, node.location) for key, node in fixed.entries.items()),
        axes=_axes(schema.required(root, "vary", "")),
    )


def _items(node: Node, field: str) -> list[Node]:
    items = items_of(node)
    if not items:
        raise InputError("is empty", field=field, fix="List at least one", location=node.location)
    return items


def _workload(node: Node, field: str, sweep_file: Path) -> ListedWorkload:
    if not isinstance(node, MapNode):
        return ListedWorkload(_source(node, field, Role.WORKLOAD, sweep_file))
    schema.check_keys(node, ("source", *CHOICE_KEYS), field)
    named = schema.required(node, "source", field)
    choices = {key: value for key in CHOICE_KEYS if (value := node.get(key))}
    return ListedWorkload(_source(named, join(field, "source"), Role.WORKLOAD, sweep_file), choices)


def _source(node: Node, field: str, role: Role, sweep_file: Path) -> str:
    return str(read_source(node, field, role, sweep_file.parent))


def _axes(node: Node) -> tuple[Axis, ...]:
    if isinstance(node, MapNode) and len(node.entries) > 1:
        fix = "Put '- ' before each key. Keys that share one '- ' move together"
        raise schema.unexpected(node, "vary", "a list", fix)
    return tuple(_axis(item, f"vary[{index}]") for index, item in enumerate(_items(node, "vary")))


def _axis(node: Node, path: str) -> Axis:
    if not isinstance(node, MapNode) or not node.entries:
        raise schema.unexpected(node, path, "a key and its values", _VALUES)
    columns = []
    for key, values in node.entries.items():
        field = join(path, shortened(key))
        if isinstance(values, MapNode) or not node.get(key):
            raise schema.unexpected(values, field, "values", _VALUES)
        if isinstance(values, ScalarNode) and "," in (values.text or ""):
            raise schema.unexpected(values, field, "a list", "Put the values in brackets")
        columns.append(settings_of(key, _items(values, field), values.location))
    return linked(columns, node.location)
