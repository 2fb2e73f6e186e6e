"""The files and folders that a user's file names.

Unlike the methods of Path, the functions of os.path never raise, whatever the name.
"""

import contextlib
import difflib
import os
from pathlib import Path

from des_sim.inputs import schema
from des_sim.inputs.errors import InputError, quoted
from des_sim.inputs.nodes import Node


def path_from(folder: Path, name: str) -> Path:
    """A relative path starts at `folder`. It may have been written on Windows."""
    path = folder / os.path.expanduser(name)  # noqa: PTH111
    with_slashes = folder / name.replace("\\", "/")
    return with_slashes if not exists(path) and exists(with_slashes) else path


def exists(path: Path) -> bool:
    return os.path.exists(path)  # noqa: PTH110


def read_path(node: Node, field: str, folder: Path, *, is_folder: bool = False) -> Path:
    """Return the file or the folder that a value names, which must be there."""
    path = path_from(folder, schema.read(str, node, field))
    if exists(path) and path.is_dir() == is_folder:
        return path
    noun, other = ("folder", "file") if is_folder else ("file", "folder")
    cause = f"there is no {noun} {quoted(path.name)} in {str(path.parent)[:200]!r}"
    fix = f"Give the {noun}'s path, from this file's folder"
    if exists(path):
        cause = f"{str(path)!r} is a {other}"
    elif near := nearest_beside(path):
        fix = f"Did you mean {near!r}?"
    raise InputError(cause, field=field, fix=fix, location=node.location)


def nearest_beside(missing: Path) -> str:
    """Return a name in its folder that differs by little more than letter case, or ""."""
    with contextlib.suppress(OSError, ValueError):
        names = {path.name.lower(): path.name for path in missing.parent.iterdir()}
        for close in difflib.get_close_matches(missing.name.lower(), names, n=1, cutoff=0.85):
            return names[close]
    return ""


def as_name(part: str) -> str:
    """Return a part of a path as text for a result. It need not have been valid Unicode."""
    return part.encode(errors="replace").decode()
