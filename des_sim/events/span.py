"""Spans: how a record refers to an array whose size depends on the architecture.

numba passes an array as seven machine words, so handing a component's dozen arrays down a tree of
calls costs more than the work done. A span holds an array's address and length inside the record
that owns it, so that every function takes a record or two and nothing else. `items` turns it back
into an ordinary array, with bounds checks when those are on.
"""

import itertools
import math
import os
import weakref
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable
from numba.np.arrayobj import populate_array

from des_sim.events.jit import Record, Records, record

SPAN = record(address="i8", length="i8", key="i8")
INT = np.dtype(np.int64)

_BLOCK_BYTES = 32 * 2**20
_HOST_LINE_BYTES = 64

_spare_blocks: list[Records] = []
_keys = itertools.count(1)
_arrays: "weakref.WeakValueDictionary[int, Records]" = weakref.WeakValueDictionary()

if hasattr(os, "register_at_fork"):
    # An inherited block would be copied in small pages as it is written. A new one gets huge pages.
    os.register_at_fork(after_in_child=_spare_blocks.clear)


class Arena:
    """A machine's memory. It keeps arrays alive for as long as spans refer to them."""

    def __init__(self) -> None:
        self._held: list[Records] = []
        try:
            self._block = _spare_blocks.pop()
        except IndexError:
            self._block = np.empty(_BLOCK_BYTES, np.uint8)
        self._used_bytes = -self._block.ctypes.data % _HOST_LINE_BYTES

    def zeros(self, shape: tuple[int, ...], dtype: "np.dtype[Any]") -> Records:
        """Like np.zeros, but aligned to the host's cache lines, in memory that can be recycled."""
        size_bytes = math.prod(shape) * dtype.itemsize
        if self._used_bytes + size_bytes > len(self._block):
            return np.zeros(shape, dtype)
        memory = self._block[self._used_bytes : self._used_bytes + size_bytes]
        self._used_bytes += size_bytes + -size_bytes % _HOST_LINE_BYTES
        memory.fill(0)
        return memory.view(dtype).reshape(shape)

    def recycle(self) -> None:
        """Hand the memory on to the next arena. Nothing made in this one may be used again.

        Fresh memory costs a page fault for every page, which rivals a small layer's simulation.
        """
        _spare_blocks[:] = [self._block]
        self._block = np.empty(0, np.uint8)
        self._held.clear()

    def spans(self, rows: Records) -> Records:
        """Return one span for each row of a contiguous two-dimensional array."""
        if rows.ndim != 2 or not rows.flags.c_contiguous:
            raise ValueError("spans need the rows of a contiguous two-dimensional array")
        self._held.append(rows.reshape(-1))
        return rows_of(self._held[-1], len(rows))

    def span(self, array: Records) -> Record:
        """Return a span of a whole contiguous array."""
        if not array.flags.c_contiguous:  # Reshaping it would quietly make a copy.
            raise ValueError("a span needs a contiguous array")
        return self.spans(array.reshape(1, array.size))[0]


def span_of(array: Records) -> tuple[int, int, int]:
    """Return the contents of a SPAN for a flat array, which the caller must keep alive."""
    if array.ndim != 1 or not array.flags.c_contiguous:
        raise ValueError("a span needs a flat, contiguous array")
    key = next(_keys)
    _arrays[key] = array
    return array.ctypes.data, len(array), key


def rows_of(array: Records, count: int) -> Records:
    """The same for each of `count` equal parts of it."""
    address, length, key = span_of(array)
    length //= max(count, 1)
    fields = np.empty((count, SPAN.itemsize // INT.itemsize), np.int64)
    fields[:] = address, length, key
    fields[:, 0] += np.arange(count) * (length * array.itemsize)
    return fields.view(SPAN).reshape(count)


class Growable:
    """An array that jitted code fills through the span `owner[field]`, and Python enlarges."""

    def __init__(self, owner: Records, field: str, dtype: "np.dtype[Any]", length: int) -> None:
        self._span = owner[field]
        self.array: Records = np.zeros(length, dtype)
        self._span[...] = span_of(self.array)

    def reserve(self, length: int) -> None:
        if length > len(self.array):
            larger = np.zeros(max(length, 2 * len(self.array)), self.array.dtype)
            # As bytes, since NumPy copies records field by field.
            larger.view(np.uint8)[: self.array.nbytes] = self.array.view(np.uint8)
            self.array = larger
            self._span[...] = span_of(larger)


def items(span: Record, dtype: "np.dtype[Any]") -> Records:
    """Return the array that `span` refers to. Works in jitted code and in plain Python."""
    flat = _arrays[int(span["key"])]
    if flat.dtype != dtype:
        raise TypeError(f"a span of {flat.dtype} was read as {dtype}")
    first = (int(span["address"]) - flat.ctypes.data) // flat.itemsize
    return flat[first : first + int(span["length"])]


def _type_items(_: Any) -> Any:
    return lambda span, dtype: types.Array(dtype.dtype, 1, "C")


def _lower_items(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    span_type, array_type = signature.args[0], signature.return_type

    def read(field: str) -> Any:
        offset = span_type.offset(field)
        return builder.load(
            cgutils.get_record_member(builder, arguments[0], offset, cgutils.intp_t)
        )

    element = context.get_data_type(array_type.dtype)
    item_bytes = cgutils.intp_t(context.get_abi_sizeof(element))
    array = context.make_array(array_type)(context, builder)
    populate_array(
        array,
        data=builder.inttoptr(read("address"), element.as_pointer()),
        shape=[read("length")],
        strides=[item_bytes],
        itemsize=item_bytes,
        meminfo=None,
    )
    return array._getvalue()


type_callable(items)(_type_items)
lower_builtin(items, types.Record, types.DType)(_lower_items)
