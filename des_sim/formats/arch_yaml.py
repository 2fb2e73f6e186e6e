"""Our architecture file."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import attrs

from des_sim.engines.base import EngineSpec
from des_sim.formats.document import FORMAT, Document, open_document
from des_sim.formats.energy_yaml import check_memory_names, read_energy
from des_sim.formats.presets import Role
from des_sim.inputs import limits, schema
from des_sim.inputs.errors import InputError, quoted, shortened, suggestion
from des_sim.inputs.nodes import MapNode, Node, ScalarNode, locate, overlay
from des_sim.memory.dram.spec import DramSpec
from des_sim.system import registry
from des_sim.system.architecture import Architecture
from des_sim.system.time_model import TimeModel

_KEYS = (
    "format",
    "name",
    "description",
    "extends",
    "default_engine",
    "engines",
    "dram",
    "time_model",
    "energy",
)


def read_arch(document: Document, overrides: Sequence[MapNode] = ()) -> Architecture:
    """Return the architecture: the files it extends, then the document, then each override."""
    # A file that changes a chip describes another chip, so it inherits neither of these.
    bases = _bases(document)[::-1]
    inherited = [base.root.without("name", "description") for base in bases]
    parts = [*inherited, document.root, *overrides]
    warnings = tuple(warning for each in (*bases, document) for warning in each.warnings)
    try:
        return attrs.evolve(_build(parts, document.path), warnings=warnings)
    except InputError as error:
        _add_culprit(error, parts)
        raise


def write_arch(arch: Architecture) -> dict[str, Any]:
    """Return every parameter, as plain data that reads back to an equal architecture."""
    engines = {
        name: {"kind": registry.kind_of(spec), **schema.write_spec(spec)}
        for name, spec in arch.engines.items()
    }
    return {
        "format": FORMAT,
        "name": arch.name,
        **({"description": arch.description} if arch.description else {}),
        **({"default_engine": arch.default_engine, "engines": engines} if engines else {}),
        "dram": schema.write_spec(arch.dram),
        **({"time_model": schema.write_spec(arch.time_model)} if arch.time_model else {}),
        "energy": schema.write_spec(arch.energy),
    }


def _bases(document: Document) -> list[Document]:
    """Return the files that the document extends, the nearest first."""
    chain = [document]
    while node := chain[-1].root.get("extends"):
        name = schema.read(str, node, "extends")
        path = chain[-1].source_at("extends", Role.ARCH)
        base = open_document(path, None)
        if any(earlier.path and earlier.path.samefile(path) for earlier in chain):
            cause = f"{quoted(name)} leads back to this file"
        elif len(chain) > limits.MAX_EXTENDS_DEPTH:
            cause = f"a chain longer than the limit of {limits.MAX_EXTENDS_DEPTH} files"
        elif base.role is Role.WORKLOAD:
            cause = f"{quoted(name)} is a workload"
        else:
            chain.append(base)
            continue
        fix = "Extend a preset or a complete architecture"
        raise InputError(cause, field="extends", fix=fix, location=node.location)
    return chain[1:]


def _build(parts: Sequence[Node], path: Path | None) -> Architecture:
    root = schema.as_map(functools.reduce(overlay, parts), "")
    schema.check_keys(root, _KEYS, "")
    dram = schema.read_spec(DramSpec, schema.required(root, "dram", ""), "dram")
    engines = _engines(root, dram)
    merged = Document(root, path)
    arch = Architecture(
        name=merged.name("architecture"),
        description=merged.description,
        engines=engines,
        default_engine=_default_engine(root, list(engines)),
        dram=dram,
        time_model=_time_model(root, list(engines)),
        energy=read_energy(root, dram.standard),
        origin=root,
    )
    check_memory_names(root, arch)
    return arch


def _engines(root: MapNode, dram: DramSpec) -> dict[str, EngineSpec]:
    node = root.get("engines")
    if node is None:
        return {}
    listed = schema.as_map(node, "engines")
    engines = {name: _engine(listed, name, dram) for name in listed.entries if listed.get(name)}
    if not engines:
        fix = "Add one, such as gpu: {kind: gpu, ...}, or write engines: null for DRAM alone"
        raise InputError("lists no engine", field="engines", fix=fix, location=listed.location)
    return engines


def _engine(listed: MapNode, name: str, dram: DramSpec) -> EngineSpec:
    path = f"engines.{shortened(name)}"
    node = schema.as_map(listed.entries[name], path)
    kind = node.get("kind")
    if kind is None:
        # More often than not, this is a change to an engine whose name was misspelt.
        complete = [
            other
            for other, entry in listed.entries.items()
            if isinstance(entry, MapNode) and isinstance(entry.get("kind"), ScalarNode)
        ]
        fix = f"Give a new engine its kind: {', '.join(registry.KINDS)}"
        if complete:
            fix += f". To change an existing one: {suggestion(name, complete)}"
        raise InputError("is missing", field=f"{path}.kind", fix=fix, location=node.location)
    spec_class = registry.spec_class(schema.read_choice(registry.KINDS, kind, f"{path}.kind"))
    spec = schema.read_spec(spec_class, node.without("kind"), path)
    try:
        spec.check_dram(dram)
    except InputError as error:
        raise schema.placed(error, node, path) from None
    return spec


def _default_engine(root: MapNode, names: list[str]) -> str:
    if not names:
        return ""
    if node := root.get("default_engine"):
        return schema.read_choice(names, node, "default_engine")
    if len(names) > 1:
        raise InputError(
            "is required when there are several engines",
            field="default_engine",
            fix=f"Set it to one of {', '.join(names)}",
            location=locate(root, "engines"),
        )
    return names[0]


def _time_model(root: MapNode, engines: list[str]) -> TimeModel | None:
    node = root.get("time_model")
    if node is None or not engines:
        return None
    named = schema.as_map(node, "time_model").get("engine")
    engine = schema.read_choice(engines, named, "time_model.engine") if named else None
    return schema.read_spec(TimeModel, node, "time_model", engine=engine)


def _add_culprit(error: InputError, parts: Sequence[MapNode]) -> None:
    """When a change clashes with a value written elsewhere, name the change as well."""
    for count in range(len(parts) - 1, 0, -1):
        if error.location and error.location.source == parts[count].location.source:
            return
        try:
            _build(parts[:count], None)
        except InputError:
            continue
        error.context = f"after the change by {parts[count].location.source}"
        return
