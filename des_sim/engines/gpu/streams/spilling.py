"""The words of the streams, which move to a temporary file once they are many.

A GPU holds thousands of warps, and each stream is whole before its first word is issued.
"""

import mmap
import os
import tempfile
import weakref

import numpy as np

from des_sim.events.jit import Ints, Records
from des_sim.events.span import INT, span_of

MOST_HELD_BYTES = 64 * 2**20


class SpillingWords:
    """As a Growable of integers."""

    def __init__(self, owner: Records, field: str, length: int) -> None:
        self._span = owner[field]
        self._descriptor: int | None = None
        self._map: mmap.mmap | None = None
        self._use(np.zeros(length, INT))

    def reserve(self, length: int) -> None:
        held = self.array
        if length <= len(held):
            return
        is_in_file = self._map is not None
        if length * INT.itemsize <= MOST_HELD_BYTES:
            larger = np.zeros(length, INT)
        else:
            larger = np.frombuffer(self._mapped(length * INT.itemsize), INT)
        if not is_in_file:
            larger[: len(held)] = held
        self._use(larger)

    def trim(self) -> None:
        """Hand the file's pages back to the system. Those that are still in use come back."""
        if self._map is not None and hasattr(mmap, "MADV_DONTNEED"):
            self._map.madvise(mmap.MADV_DONTNEED)

    def _use(self, array: Ints) -> None:
        self.array = array
        self._span[...] = span_of(array)

    def _mapped(self, size_bytes: int) -> mmap.mmap:
        if self._descriptor is None:
            with tempfile.TemporaryFile() as file:
                self._descriptor = os.dup(file.fileno())
            weakref.finalize(self, os.close, self._descriptor)
        if hasattr(os, "posix_fallocate"):  # So that a full disk is an error here, and no crash.
            os.posix_fallocate(self._descriptor, 0, size_bytes)
        else:
            os.ftruncate(self._descriptor, size_bytes)
        self.trim()
        self._map = mmap.mmap(self._descriptor, size_bytes)
        # Or Linux keeps the file in pieces of 2 MiB, and maps one for each warp that reads a word.
        if hasattr(mmap, "MADV_RANDOM"):
            self._map.madvise(mmap.MADV_RANDOM)
        return self._map
