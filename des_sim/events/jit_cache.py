"""Keeps compiled functions on disk, in place of numba's own cache.

That one misses a change to a callee or a constant in another file, fails on a full disk or a
damaged file, and has an index that two processes can spoil. Here each signature of a function is
one checked file, which is named by all that its code depends on and not by where that lies.
"""

import contextlib
import functools
import hashlib
import pickle
import re
import sys
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
import numba
from numba.core import caching, compiler, serialize

from des_sim.events.cache_folder import cache_folder

_SOURCE_ROOT = Path(__file__).parents[2]
_OWN_IMPORT = re.compile(rb"^from (des_sim[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_CHECKSUM_BYTES = hashlib.sha256().digest_size


class DiskCache(caching.NullCache):  # type: ignore[misc]
    """Of one function. Whatever cannot be loaded is compiled again."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._folder = _folder_of(Path(function.__code__.co_filename))

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """The context is not refreshed: that imports most of numba, and only compiling needs it."""
        content = _read_checked(self._path(sig, target_context.codegen()))
        if content is None:
            return None
        saved_signature, compiled = pickle.loads(content)
        if saved_signature != sig:  # Two types may share a name.
            return None
        return compiler.CompileResult._rebuild(target_context, *compiled)

    def save_overload(self, sig: Any, cres: Any) -> None:
        if not cres.library.has_dynamic_globals:  # Those are addresses in this process.
            _write_checked(self._path(sig, cres.codegen), serialize.dumps((sig, _reduced(cres))))

    def _path(self, signature: Any, codegen: Any) -> Path:
        function = self._function
        place = (function.__module__, function.__code__.co_firstlineno)
        key = hashlib.sha256(repr((place, str(signature), codegen.magic_tuple())).encode())
        if function.__closure__:
            key.update(serialize.dumps([cell.cell_contents for cell in function.__closure__]))
        return self._folder / f"{function.__code__.co_name}-{key.hexdigest()[:24]}.bin"


def _reduced(compiled: Any) -> tuple[Any, ...]:
    """numba saves the bitcode too, for callers to link. None does, and it is slow to load."""
    (name, kind, (machine_code, _)), *rest = compiled._reduce()
    entry = compiled.fndesc.llvm_cpython_wrapper_name
    names_only = llvm.parse_assembly(f'define void @"{entry}"() {{ ret void }}')
    return (name, kind, (machine_code, names_only.as_bitcode())), *rest


def _read_checked(path: Path) -> bytes | None:
    try:
        saved = path.read_bytes()
    except OSError:
        return None
    checksum, content = saved[:_CHECKSUM_BYTES], saved[_CHECKSUM_BYTES:]
    return content if hashlib.sha256(content).digest() == checksum else None


def _write_checked(path: Path, content: bytes) -> None:
    """The run goes on without the file if it cannot be written."""
    draft = path.with_suffix(f".{uuid.uuid4().hex}.tmp")
    with contextlib.suppress(OSError):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(hashlib.sha256(content).digest() + content)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


@functools.cache
def _folder_of(source: Path) -> Path:
    """The jit options are in the key too, since every jitted file imports them."""
    settings = (numba.config.BOUNDSCHECK, numba.__version__, sys.version_info[:2])
    key = hashlib.sha256(repr(settings).encode())
    for content in sorted(map(_read, imported_sources(source))):
        key.update(content)
    return cache_folder("jit", f"{source.stem}-{key.hexdigest()[:16]}")


def imported_sources(source: Path) -> set[Path]:
    """Return `source` and every file of this package that it imports, directly or not."""
    found: set[Path] = set()
    unread = {source}
    while unread:
        found |= unread
        unread = {path for file in unread for path in _direct_imports(file)} - found
    return found


@functools.cache
def _direct_imports(source: Path) -> list[Path]:
    paths = []
    for module, names in _OWN_IMPORT.findall(_read(source)):
        base = _SOURCE_ROOT.joinpath(*module.decode().split("."))
        if base.is_dir():
            paths += [base / f"{name}.py" for name in re.findall(r"\w+", names.decode())]
        else:
            paths.append(base.with_suffix(".py"))
    return [path for path in paths if path.is_file()]


@functools.cache
def _read(source: Path) -> bytes:
    return source.read_bytes() if source.is_file() else b""
