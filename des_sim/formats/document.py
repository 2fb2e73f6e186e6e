"""What our architecture and workload files share: how they are opened, and their version."""

import difflib
import os
import pkgutil
from collections.abc import Mapping
from pathlib import Path

import attrs

from des_sim.formats.foreign import foreign_reader
from des_sim.formats.mistaken import (
    refuse_kernel_source,
    refuse_plain_text,
    refuse_result,
    refuse_sweep,
)
from des_sim.formats.presets import Role, find, read_source
from des_sim.inputs.errors import InputError, Location
from des_sim.inputs.nodes import MapNode, from_python, locate
from des_sim.inputs.paths import as_name, read_path
from des_sim.inputs.schema import as_map, read_key, required
from des_sim.inputs.yaml_tree import read_yaml

FORMAT = 1

# A path, a preset's name, or a file's content as plain data.
Source = str | os.PathLike[str] | Mapping[str, object]

_CONFIG_JSON_KEYS = {"model_type", "architectures", "num_hidden_layers", "transformers_version"}
_TELLING_KEYS = {
    Role.ARCH: {"engines", "dram", "extends"},
    Role.WORKLOAD: {
        *("layers", "trace", "requests", "transformer", "onnx", "launches", "source"),
        *("loop", "code"),
    },
}


@attrs.frozen
class Document:
    root: MapNode
    path: Path | None  # None if it came as plain data.
    warnings: tuple[str, ...] = ()  # What another tool's file asks for that has no effect here.

    @classmethod
    def naming(cls, key: str, path: Path, **others: str) -> "Document":
        """Return the document that stands for a file by giving its name to a key."""
        # The dot keeps a name that starts with ~ from being taken for a home folder.
        content = {**others, key: f"./{path.name}"}
        return cls(as_map(from_python(content, Location(str(path))), ""), path)

    @property
    def folder(self) -> Path:
        """Where its relative paths start."""
        return self.path.parent if self.path else Path()

    @property
    def role(self) -> Role | None:
        """What its keys show it to be, if they do."""
        roles = [role for role, keys in _TELLING_KEYS.items() if keys & self.root.entries.keys()]
        return roles[0] if len(roles) == 1 else None

    @property
    def likeliest_role(self) -> Role:
        """Its role or, if the telling key is misspelt, the role whose reader can say so."""
        keys = [key.lower() for key in self.root.entries]
        has_layers = difflib.get_close_matches("layers", keys) or "dtype" in keys
        return self.role or (Role.WORKLOAD if has_layers else Role.ARCH)

    def name(self, unnamed: str) -> str:
        stem = as_name(self.path.stem.strip()) if self.path else ""
        return read_key(str, self.root, "name", "", "") or stem or unnamed

    @property
    def description(self) -> str:
        return read_key(str, self.root, "description", "", "")

    def path_at(self, key: str) -> Path:
        """Return the file that a key names."""
        return read_path(required(self.root, key, ""), key, self.folder)

    def source_at(self, key: str, role: Role) -> Path:
        """The same, where the key may also name a preset, or a folder that stands for a file."""
        return read_source(required(self.root, key, ""), key, role, self.folder)


def open_document(source: Source, role: Role | None, folder: Path = Path()) -> Document:
    """Read a source that should have the given role. A relative path starts at `folder`."""
    if isinstance(source, Mapping):
        document = Document(as_map(from_python(source, Location("<dict>")), ""), None)
    else:
        path = find(os.fspath(source), role, folder)
        refuse_kernel_source(path)
        if reader := foreign_reader(path):
            document = pkgutil.resolve_name(reader)(path)
        else:
            content = read_yaml(path)
            refuse_plain_text(content, path)
            document = Document(as_map(content, ""), path)
    if document.root.entries.keys() & _CONFIG_JSON_KEYS:
        root = MapNode({"transformer": document.root}, document.root.location)
        document = attrs.evolve(document, root=root)
    refuse_result(document.root)
    if role and not document.role:
        refuse_sweep(document.root)
    _check_format(document.root)
    if role and document.role and document.role is not role:
        raise InputError(
            f"this is {document.role.noun}, but {role.noun} is needed here",
            fix="Give the architecture first, then the workload",
            location=document.root.location,
        )
    return document


def _check_format(root: MapNode) -> None:
    version = read_key(int, root, "format", "", FORMAT)
    if version != FORMAT:
        raise InputError(
            f"this release reads format {FORMAT}, not {version}",
            field="format",
            fix="Upgrade des_sim" if version > FORMAT else f"Use format: {FORMAT}",
            location=locate(root, "format"),
        )
