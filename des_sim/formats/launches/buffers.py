"""A launch file's buffers, and the .npy files that they come from and go to."""

import io
import math
import re
import tokenize
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

from des_sim.inputs import schema
from des_sim.inputs.byte_stream import ByteStream
from des_sim.inputs.errors import InputError, quoted, shortened
from des_sim.inputs.nodes import ListNode, MapNode, Node, ScalarNode, join
from des_sim.inputs.paths import read_path
from des_sim.workload.element_types import ELEMENT_TYPES, type_name
from des_sim.workload.launches import MAX_BUFFERS_BYTES, Buffer

_NAME = re.compile(r"[^\W\d][\w-]{0,99}")  # It becomes a file's.
_MAX_AXES = 32
_PIECE_ELEMENTS = 1 << 20
_BITS_OF_BF16 = np.dtype(np.uint16)
# NumPy reads a file's header as a literal of Python.
_BAD_HEADER = (
    *(OSError, ValueError, TypeError, LookupError, OverflowError),
    *(SyntaxError, RecursionError, MemoryError, tokenize.TokenError),
)


def read_buffers(node: MapNode, folder: Path) -> dict[str, Buffer]:
    buffers: dict[str, Buffer] = {}
    taken, total_bytes = set(), 0
    for name, entry in node.entries.items():
        path = join("buffers", shortened(name))
        if not _NAME.fullmatch(name) or name.casefold() in taken:
            fix = "Use letters, digits and _, start with a letter, and differ in more than case"
            raise InputError("is no buffer's name", field=path, fix=fix, location=entry.location)
        taken.add(name.casefold())
        buffers[name] = _buffer(schema.as_map(entry, path), path, folder)
        total_bytes += buffers[name].size_bytes
        if total_bytes > MAX_BUFFERS_BYTES:
            cause = f"takes the buffers past their limit of {MAX_BUFFERS_BYTES >> 30} GiB"
            raise InputError(cause, field=path, fix="Use smaller ones", location=entry.location)
    return buffers


def write_buffer(buffer: Buffer) -> dict[str, Any]:
    file = {"file": str(buffer.file)} if buffer.file else {}
    seed = {} if buffer.seed is None else {"random": buffer.seed}
    return {**file, **seed, "shape": list(buffer.shape), "dtype": type_name(buffer.dtype)}


def npy_files(buffers: Mapping[str, npt.NDArray[Any]]) -> dict[str, Iterator[bytes]]:
    return {f"{name}.npy": _npy_pieces(array) for name, array in buffers.items()}


def _npy_pieces(array: npt.NDArray[Any]) -> Iterator[bytes]:
    """NumPy has no bf16, so that is saved as its bits."""
    saved, header = (
        array.view(_BITS_OF_BF16) if type_name(array.dtype) == "bf16" else array,
        io.BytesIO(),
    )
    np.lib.format.write_array_header_1_0(header, np.lib.format.header_data_from_array_1_0(saved))
    yield header.getvalue()
    flat = saved.reshape(-1)
    for start in range(0, len(flat), _PIECE_ELEMENTS):
        yield flat[start : start + _PIECE_ELEMENTS].tobytes()


def _buffer(node: MapNode, path: str, folder: Path) -> Buffer:
    schema.check_keys(node, ("file", "shape", "dtype", "random"), path)
    seed: int | None = schema.read_key(int, node, "random", path, None)
    if seed is not None and (node.get("file") or seed < 0):
        cause, fix = "is a seed of 0 or more, for a buffer with no file", "Change or remove it"
        raise schema.placed(InputError(cause, field="random", fix=fix), node, path)
    if not node.get("file"):
        schema.required(node, "shape", path)
        schema.required(node, "dtype", path)
    shape = _shape(given, join(path, "shape")) if (given := node.get("shape")) else None
    dtype = None
    if given := node.get("dtype"):
        dtype = ELEMENT_TYPES[schema.read_choice(ELEMENT_TYPES, given, join(path, "dtype"))]
    if not node.get("file"):
        assert shape is not None
        assert dtype is not None
        return Buffer(shape=shape, dtype=dtype, seed=seed)
    file = read_path(node.entries["file"], join(path, "file"), folder)
    try:
        return _from_file(file, shape, dtype)
    except InputError as error:
        raise schema.placed(error, node, path) from None


def _shape(node: Node, path: str) -> tuple[int, ...]:
    listed = ListNode([node], node.location) if isinstance(node, ScalarNode) else node
    shape: tuple[int, ...] = schema.read(tuple[int, ...], listed, path)
    if len(shape) > _MAX_AXES or not all(0 <= length <= MAX_BUFFERS_BYTES for length in shape):
        fix = f"Give up to {_MAX_AXES} lengths, such as [128, 64]"
        raise InputError("is no shape", field=path, fix=fix, location=node.location)
    return shape


def _from_file(file: Path, shape: tuple[int, ...] | None, dtype: np.dtype[Any] | None) -> Buffer:
    content, name = _load(file), quoted(file.name)
    if content.dtype == np.dtype("V2"):  # As ml_dtypes saves bf16.
        content = content.view(ELEMENT_TYPES["bf16"])
    own = content.dtype.newbyteorder("=")
    if not type_name(own):
        cause = f"{name} holds {shortened(str(own))}, which no kernel can take"
        raise InputError(cause, field="file", fix="Convert the array before saving it")
    if (
        dtype is not None
        and dtype != own
        and not (type_name(dtype) == "bf16" and own in ("u2", "i2"))
    ):
        cause = f"is {type_name(dtype)}, and {name} holds {type_name(own)}"
        raise InputError(cause, field="dtype", fix="Convert the array before saving it")
    if shape is not None and math.prod(shape) != content.size:
        cause = f"has {math.prod(shape):,} elements, and {name} has {content.size:,}"
        raise InputError(cause, field="shape", fix="Leave it out")
    return Buffer(
        shape=content.shape if shape is None else shape,
        dtype=own if dtype is None else dtype,
        file=file.absolute(),
        content=content,
    )


def _load(file: Path) -> npt.NDArray[Any]:
    """It is mapped, so a file past the limit is refused without being read."""
    try:
        with ByteStream(file) as stream:  # It names a file of another kind.
            is_compressed = stream.compressed
    except InputError as error:
        raise InputError(
            f"{quoted(file.name)} {error.cause}", field="file", fix=error.fix
        ) from None
    try:
        with warnings.catch_warnings(action="ignore"):
            content: npt.NDArray[Any] = np.lib.format.open_memmap(file, "r")
    except _BAD_HEADER as error:
        reason = "it is compressed" if is_compressed else shortened(str(error))
        cause = f"{quoted(file.name)} is not a whole .npy file of numbers ({reason})"
        raise InputError(cause, field="file", fix="Save it with numpy.save") from None
    return content
