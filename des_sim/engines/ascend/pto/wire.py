"""What the simulator and a kernel's process say to each other. runtime/ is the other end.

The process is sent words: a request, and then an answer for each `!wait`. It sends lines, whose
fields are split by tabs, and their words by spaces. An instruction is its name, the addresses of
the calls that led to it, and its operands. Any other line starts with one of the events below.
"""

import functools
import numbers
from collections.abc import Callable
from typing import Any

from des_sim.engines.ascend.operands import Layout, Pad, Pipe, Rounding, Space, Tensor, Tile
from des_sim.engines.ascend.program import Place
from des_sim.mapping.arguments import Parameter
from des_sim.memory.global_memory import GAP_BYTES, GlobalMemory
from des_sim.workload.element_types import named_type

DESCRIBE = "--describe"  # As its argument, this makes a program list its kernels and end.

WAIT = "!wait"  # For the scalar unit to get past the last instruction.
PRINT = "!print"  # Bytes.
END = "!end"
KERNEL = "!kernel"  # A field for each parameter.
# These end the process, and have a field of calls too.
SIGNAL = "!signal"  # Its number, and the address at fault.
STUCK = "!stuck"
FAULT = "!fault"  # The cause.


def run_request(
    index: int, arguments: bytes, place: Place, memory: GlobalMemory, time_limit_s: float
) -> bytes:
    buffers = [buffer for buffer in memory.buffers.values() if len(buffer.data)]
    words = [
        round(time_limit_s * 1000),
        *(place.block, place.blocks, place.sub_block, place.sub_blocks),
        *(memory.fileno(), GAP_BYTES // 2, memory.end_address, len(buffers)),
        *(
            word
            for each in buffers
            for word in (each.address, len(each.data), each.file_offset_bytes)
        ),
        index,
        *arguments,
    ]
    return " ".join(map(str, words)).encode() + b"\n"


def answer(value: Any) -> bytes:
    if value is None or isinstance(value, numbers.Integral):
        return b"%d\n" % int(value or 0)
    return float(value).hex().encode() + b"\n"


def described_kernels(output: str) -> list[list[Parameter]]:
    lines = (line.split("\t") for line in output.splitlines())
    return [
        [Parameter(kind, int(size)) for kind, size in map(str.split, fields)]
        for event, *fields in lines
        if event == KERNEL
    ]


def _tile(space: str, dtype: str, layout: str, pad: str, *sizes: str) -> Tile:
    address, rows, columns, valid_rows, valid_columns = map(int, sizes)
    shape = rows, columns, valid_rows, valid_columns
    return Tile(Space[space], named_type(dtype), address, *shape, Layout[layout], Pad[pad])


def _tensor(dtype: str, address: str, *shape_and_strides: str) -> Tensor:
    sizes = tuple(map(int, shape_and_strides))
    axes = len(sizes) // 2
    return Tensor(named_type(dtype), int(address), sizes[:axes], sizes[axes:])


_READERS: dict[str, Callable[..., Any]] = {
    "Tile": _tile,
    "Tensor": _tensor,
    "Pipe": Pipe.__getitem__,
    "Rounding": Rounding.__getitem__,
    "int": int,
    "float": float.fromhex,
}


@functools.lru_cache(maxsize=1 << 12)
def operand(field: str) -> Any:
    kind, *words = field.split()
    return _READERS[kind](*words)
