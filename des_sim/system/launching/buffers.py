"""Gives a launch's buffers what they start with."""

from collections.abc import MutableMapping
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from des_sim.memory.global_memory import GlobalMemory
from des_sim.workload.launches import Launches

Arrays: TypeAlias = MutableMapping[str, npt.NDArray[Any]]

_PIECE_ELEMENTS = 1 << 20


def fill_buffers(memory: GlobalMemory, launches: Launches, arrays: Arrays) -> None:
    """`arrays` gets a view of each."""
    for name, buffer in launches.buffers.items():
        own = memory.buffers[name].data[: buffer.size_bytes]  # It may be a variable's start.
        array = own.view(buffer.dtype).reshape(buffer.shape)
        arrays[name] = memory.arrays[name] = array
        if (content := buffer.content) is not None:
            # It may be in the other byte order, or hold bf16's bits as whole numbers.
            np.copyto(array.view(content.dtype.newbyteorder("=")), content.reshape(buffer.shape))
        elif buffer.seed is not None:
            _fill_at_random(array.reshape(-1), buffer.seed)


def _fill_at_random(flat: npt.NDArray[Any], seed: int) -> None:
    """The legacy generator gives the same numbers in every release of NumPy."""
    generator = np.random.RandomState(seed % 2**32)
    for start in range(0, len(flat), _PIECE_ELEMENTS):
        piece = flat[start : start + _PIECE_ELEMENTS]
        if flat.dtype.kind in "iub":
            piece[:] = generator.randint(2 if flat.dtype.kind == "b" else 100, size=len(piece))
        else:
            piece[:] = generator.standard_normal(len(piece))
