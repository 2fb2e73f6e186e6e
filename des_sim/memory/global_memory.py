"""The bytes of a launch's buffers, at device addresses.

They lie in a nameless file, so that a process that runs a user's code can map them too. Buffers
are far apart, so an access that runs off one never lands in another.
"""

import bisect
import contextlib
import mmap
import os
import tempfile
from collections.abc import Mapping
from typing import IO, Any, NamedTuple

import numpy as np
import numpy.typing as npt

GAP_BYTES = 1 << 32
_ALLOCATION_BYTES = 512  # What cudaMalloc aligns to.


class DeviceBuffer(NamedTuple):
    name: str
    address: int
    file_offset_bytes: int
    data: npt.NDArray[np.uint8]


class GlobalMemory:
    def __init__(self, sizes_bytes: Mapping[str, int], *, staggered: bool = False) -> None:
        """Every buffer starts as zeros.

        If `staggered`, the low 32 bits of their addresses are as if they had been allocated one
        after another, so that the same element of each does not fall into the same set and bank.
        """
        self._file = _nameless_file()
        padded = [_rounded_up(size, mmap.ALLOCATIONGRANULARITY) for size in sizes_bytes.values()]
        file_bytes = max(sum(padded), 1)
        self._file.truncate(file_bytes)
        whole = np.frombuffer(mmap.mmap(self.fileno(), file_bytes), np.uint8)
        self.buffers: dict[str, DeviceBuffer] = {}
        self.arrays: dict[str, npt.NDArray[Any]] = {}  # Those whose type and shape are known.
        address, offset, allocated_bytes = GAP_BYTES, 0, 0
        for (name, size), room in zip(sizes_bytes.items(), padded, strict=True):
            self.buffers[name] = DeviceBuffer(name, address, offset, whole[offset : offset + size])
            offset += room
            allocated_bytes += _rounded_up(size, _ALLOCATION_BYTES) if staggered else 0
            address = _rounded_up(address + size, GAP_BYTES) + GAP_BYTES
            address += allocated_bytes % GAP_BYTES
        self.end_address = address
        self._in_order = list(self.buffers.values())
        self._starts = [buffer.address - GAP_BYTES // 2 for buffer in self._in_order]

    def fileno(self) -> int:
        return self._file.fileno()

    def private_copy(self) -> dict[int, npt.NDArray[np.uint8]]:
        """Return the buffers by address. A page is copied only when it is written through these."""
        whole = np.frombuffer(mmap.mmap(self.fileno(), 0, access=mmap.ACCESS_COPY), np.uint8)
        return {b.address: whole[b.file_offset_bytes :][: len(b.data)] for b in self._in_order}

    def close(self) -> None:
        """The buffers' arrays stay usable."""
        self._file.close()

    def nearest(self, address: int) -> DeviceBuffer | None:
        """Return the buffer that an address was meant for, whether or not it lies within it."""
        index = bisect.bisect_right(self._starts, address) - 1
        return self._in_order[index] if index >= 0 and address < self.end_address else None


def _nameless_file() -> IO[bytes]:
    """In memory where that can be: a write to a mapped file on a full disk kills the process."""
    if hasattr(os, "memfd_create"):
        with contextlib.suppress(OSError):  # A sandbox may forbid it.
            return os.fdopen(os.memfd_create("des_sim"), "r+b")
    return tempfile.TemporaryFile()


def _rounded_up(size: int, unit: int) -> int:
    return -(-size // unit) * unit
