"""Keeps what the compiler made, in a folder for each key. Any number of processes may share it."""

import contextlib
import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from des_sim.events.cache_folder import writable_cache_folder

_LIST_NAME = ".sizes.json"


class BuildCache:
    def __init__(self, root: Path) -> None:
        self._root = root

    def folder(self, key: object, fill: Callable[[Path], None]) -> Path:
        """Return the key's folder. It appears whole or not at all, and is made anew if damaged."""
        final = self._root / hashlib.sha256(os.fsencode(repr(key))).hexdigest()[:32]
        if _is_intact(final):
            return final
        draft = Path(tempfile.mkdtemp(prefix="draft-", dir=self._root))
        try:
            fill(draft)
            _list_files(draft)
            if final.is_dir() and not _is_intact(final):
                shutil.rmtree(final, ignore_errors=True)
            try:
                draft.rename(final)
            except OSError:
                if not final.is_dir():  # Else another process was first.
                    raise
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        return final


def _list_files(folder: Path) -> None:
    sizes = {path.name: path.stat().st_size for path in folder.iterdir() if path.is_file()}
    (folder / _LIST_NAME).write_text(json.dumps(sizes))


def _is_intact(folder: Path) -> bool:
    """A crash of the host cuts files short, and a cleaner of old files takes some away."""
    try:
        sizes = json.loads((folder / _LIST_NAME).read_bytes())
        return all((folder / name).stat().st_size == size for name, size in sizes.items())
    except (OSError, ValueError):
        return False


@contextlib.contextmanager
def open_cache(name: str) -> Iterator[BuildCache]:
    """If the user's cache cannot be written, builds last only until this closes."""
    if root := writable_cache_folder(name):
        yield BuildCache(root)
    else:
        with tempfile.TemporaryDirectory(prefix="des_sim-") as folder:
            yield BuildCache(Path(folder))
