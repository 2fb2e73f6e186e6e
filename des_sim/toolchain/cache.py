"""Keeps what the compiler made, in a folder for each key. Any number of processes may share it."""

import contextlib
import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from des_sim.events.cache_folder import writable_cache_folder


class BuildCache:
    def __init__(self, root: Path) -> None:
        self._root = root

    def folder(self, key: object, fill: Callable[[Path], None]) -> Path:
        """Return the key's folder. It appears whole or not at all."""
        final = self._root / hashlib.sha256(os.fsencode(repr(key))).hexdigest()[:32]
        if final.is_dir():
            return final
        draft = Path(tempfile.mkdtemp(prefix="draft-", dir=self._root))
        try:
            fill(draft)
            try:
                draft.rename(final)
            except OSError:
                if not final.is_dir():  # Else another process was first.
                    raise
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        return final


@contextlib.contextmanager
def open_cache(name: str) -> Iterator[BuildCache]:
    """If the user's cache cannot be written, builds last only until this closes."""
    if root := writable_cache_folder(name):
        yield BuildCache(root)
    else:
        with tempfile.TemporaryDirectory(prefix="des_sim-") as folder:
            yield BuildCache(Path(folder))
