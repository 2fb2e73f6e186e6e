"""Reads and writes the host's own memory, at addresses that have been checked."""

import ctypes
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

_SIZES_BYTES = (1, 2, 4, 8)
_WORD = ir.IntType(64)


def peek(address: int, size_bytes: int) -> int:
    """Return 1, 2, 4 or 8 bytes as an int64, extended by zeros."""
    data = ctypes.string_at(int(address), int(size_bytes))
    return int.from_bytes(data, "little", signed=len(data) == 8)


def poke(address: int, size_bytes: int, value: int) -> None:
    ctypes.memmove(int(address), (int(value) % 2**64).to_bytes(8, "little"), int(size_bytes))


def _for_its_size(builder: Any, address: Any, size_bytes: Any, use: Callable[[Any], None]) -> None:
    done = builder.append_basic_block()
    switch = builder.switch(size_bytes, done)
    for size in _SIZES_BYTES:
        case = builder.append_basic_block()
        switch.add_case(_WORD(size), case)
        builder.position_at_end(case)
        use((builder.inttoptr(address, ir.IntType(8 * size).as_pointer()), ir.IntType(8 * size)))
        builder.branch(done)
    builder.position_at_end(done)


def _words(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    typed = zip(arguments, signature.args, strict=True)
    return [context.cast(builder, value, given, types.int64) for value, given in typed]


def _lower_peek(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    address, size_bytes = _words(context, builder, signature, arguments)
    value = cgutils.alloca_once_value(builder, _WORD(0))

    def load(place: Any) -> None:
        builder.store(builder.zext(builder.load(place[0], align=1), _WORD), value)

    _for_its_size(builder, address, size_bytes, load)
    return builder.load(value)


def _lower_poke(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    address, size_bytes, value = _words(context, builder, signature, arguments)

    def store(place: Any) -> None:
        builder.store(builder.trunc(value, place[1]), place[0], align=1)

    _for_its_size(builder, address, size_bytes, store)
    return context.get_dummy_value()


type_callable(peek)(lambda _: lambda address, size_bytes: types.int64)
type_callable(poke)(lambda _: lambda address, size_bytes, value: types.none)
lower_builtin(peek, types.Integer, types.Integer)(_lower_peek)
lower_builtin(poke, types.Integer, types.Integer, types.Integer)(_lower_poke)
