"""A workload with the key `launches`."""

import math
import re
from pathlib import Path
from typing import Any

from des_sim.formats.document import FORMAT, Document
from des_sim.formats.kernel_choice import read_choice
from des_sim.formats.launches.arguments import read_argument, write_argument
from des_sim.formats.launches.buffers import read_buffers, write_buffer
from des_sim.inputs import schema
from des_sim.inputs.errors import InputError
from des_sim.inputs.nodes import ListNode, MapNode, Node, items_of, join
from des_sim.inputs.paths import read_path
from des_sim.workload.launches import (
    DEFAULT_TIME_LIMIT_S,
    GPU_SUFFIXES,
    MAX_BLOCKS,
    Buffer,
    KernelLaunch,
    Launches,
    Races,
)

_KEYS = (
    *("format", "name", "description", "source", "include", "defines", "time_limit", "races"),
    *("compiler_flags", "instruction_limit", "buffers", "launches", "kernel_name", "launch_count"),
)
_ONLY_A_GRID = "An Ascend launch has only a grid. A GPU's source is a .cu or .ptx file"
_MAX_INSTRUCTION_LIMIT = 10**15
_MACRO = re.compile(r"[A-Za-z_]\w*", re.ASCII)


def read_workload(document: Document) -> Launches:
    root = document.root
    schema.check_keys(root, _KEYS, "")
    folder, source = document.folder, document.path_at("source")
    is_for_gpu = source.suffix.lower() in GPU_SUFFIXES
    if is_for_gpu:
        _refuse(root, "", ["time_limit"], "is for an Ascend NPU", "Use instruction_limit")
    else:
        _refuse(root, "", ["compiler_flags"], "is for a GPU", "Leave it out")
    given = root.get("buffers")
    buffers = read_buffers(schema.as_map(given, "buffers"), folder) if given else {}
    listed = schema.required(root, "launches", "")
    if not isinstance(listed, ListNode) or not listed.items:
        fix = "List at least one, such as - {kernel: vabs, grid: 4, args: [x, y]}"
        raise schema.unexpected(listed, "launches", "a list of launches", fix)
    launches = [
        _launch(node, f"launches[{at}]", buffers, is_for_gpu)
        for at, node in enumerate(listed.items)
    ]
    choice = read_choice(root)
    return Launches(
        name=document.name("launches"),
        description=document.description,
        source=source,
        include=_include(root, folder),
        defines=_defines(root),
        compiler_flags=_compiler_flags(root),
        instruction_limit=_instruction_limit(root),
        time_limit_s=_time_limit_s(root),
        races=schema.read(Races, node, "races") if (node := root.get("races")) else Races.FAULT,
        buffers=buffers,
        launches=tuple(launches),
        kernel_names=choice.patterns,
        launch_count=choice.launch_count,
        reported=frozenset(choice.among([launch.kernel for launch in launches])),
        origin=root,
    )


def write_workload(workload: Launches) -> dict[str, Any]:
    is_usual = workload.time_limit_s == DEFAULT_TIME_LIMIT_S
    optional = {
        "description": workload.description,
        "source": str(workload.source.absolute()),
        "include": [str(folder.absolute()) for folder in workload.include],
        "defines": dict(workload.defines),
        "compiler_flags": list(workload.compiler_flags),
        "instruction_limit": workload.instruction_limit,
        "time_limit": None if is_usual else f"{workload.time_limit_s} s",
        "races": None if workload.races is Races.FAULT else workload.races.value,
        "buffers": {name: write_buffer(buffer) for name, buffer in workload.buffers.items()},
        "launches": [*map(_write_launch, workload.launches)],
        "kernel_name": list(workload.kernel_names),
        "launch_count": workload.launch_count,
    }
    return {"format": FORMAT, "name": workload.name} | {k: v for k, v in optional.items() if v}


def _write_launch(launch: KernelLaunch) -> dict[str, Any]:
    return {
        "kernel": launch.kernel,
        "grid": list(launch.grid),
        **({"block": list(launch.block)} if launch.block else {}),
        **({"shared_bytes": launch.shared_bytes} if launch.shared_bytes else {}),
        "args": [*map(write_argument, launch.arguments)],
    }


def _refuse(node: MapNode, path: str, keys: list[str], cause: str, fix: str) -> None:
    for key in filter(node.get, keys):
        raise schema.placed(InputError(cause, field=key, fix=fix), node, path)


def _include(root: MapNode, folder: Path) -> tuple[Path, ...]:
    nodes = items_of(root.get("include"))
    return tuple(read_path(node, "include", folder, is_folder=True) for node in nodes)


def _defines(root: MapNode) -> dict[str, str]:
    """A mapping, or a list of NAME=VALUE as a compiler takes them. A bare name is 1."""
    node, pairs = root.get("defines"), []
    if isinstance(node, MapNode):
        for name, value in node.entries.items():
            text = schema.read(str, value, join("defines", name)) if node.get(name) else "1"
            pairs.append((name, {"true": "1", "false": "0"}.get(text.lower(), text), value))
    else:
        for item in items_of(node):
            name, equals, text = schema.read(str, item, "defines").removeprefix("-D").partition("=")
            pairs.append((name.strip(), text.strip() if equals else "1", item))
    for name, text, item in pairs:
        if not _MACRO.fullmatch(name) or not text.isprintable():
            fix = "Give a name such as TILE_ROWS, and a value on one line"
            raise InputError(
                "is no macro", field=join("defines", name), fix=fix, location=item.location
            )
    return {name: text for name, text, _ in pairs}


def _compiler_flags(root: MapNode) -> tuple[str, ...]:
    """A list, or one line. The compiler's side checks them."""
    texts = (
        schema.read(str, node, "compiler_flags") for node in items_of(root.get("compiler_flags"))
    )
    return tuple(flag for text in texts for flag in text.split())


def _instruction_limit(root: MapNode) -> int | None:
    limit: int | None = schema.read_key(int, root, "instruction_limit", "", None)
    if limit is not None and not 1 <= limit <= _MAX_INSTRUCTION_LIMIT:
        fix = f"Give a number from 1 to {_MAX_INSTRUCTION_LIMIT:.0e}"
        raise schema.placed(
            InputError("is out of range", field="instruction_limit", fix=fix), root, ""
        )
    return limit


def _time_limit_s(root: MapNode) -> float:
    if not (node := root.get("time_limit")):
        return DEFAULT_TIME_LIMIT_S
    limit_ps: int = schema.read(int, node, "time_limit", "ps")
    if limit_ps <= 0:
        raise schema.unexpected(node, "time_limit", "a time above 0", "Write it like 2 s")
    return limit_ps / 1e12


def _launch(item: Node, path: str, buffers: dict[str, Buffer], is_for_gpu: bool) -> KernelLaunch:
    node = schema.as_map(item, path)
    kernel: str = schema.read_key(str, node, "kernel", path, "")
    if kernel.count("<") > kernel.count(">"):
        fix = 'Put a name that has commas in quotes, as in "reduce<float, 256>"'
        raise schema.placed(InputError("is cut short", field="kernel", fix=fix), node, path)
    if not is_for_gpu:
        _refuse(node, path, ["block", "shared_bytes"], "is for a GPU", _ONLY_A_GRID)
    schema.check_keys(node, ("kernel", "grid", "block", "shared_bytes", "args"), path)
    schema.required(node, "kernel", path)
    arguments = enumerate(items_of(node.get("args")))
    return KernelLaunch(
        kernel=kernel,
        grid=_sides(node, "grid", path, f"blocks from 1 to {MAX_BLOCKS:,}") or (1, 1, 1),
        block=_sides(node, "block", path, "threads"),
        shared_bytes=_shared_bytes(node, path),
        arguments=tuple(
            read_argument(each, f"{path}.args[{at}]", buffers) for at, each in arguments
        ),
        origin=node,
    )


def _sides(launch: MapNode, key: str, path: str, counted: str) -> tuple[int, int, int] | None:
    if not (node := launch.get(key)):
        return None
    sides: list[int] = [schema.read(int, item, join(path, key)) for item in items_of(node)]
    if not 1 <= len(sides) <= 3 or min(sides) < 1 or math.prod(sides) > MAX_BLOCKS:
        fix = f"Give a number of {counted}, or [x, y, z]"
        raise schema.placed(InputError(f"is no {key}", field=key, fix=fix), launch, path)
    x, y, z = (*sides, 1, 1)[:3]
    return x, y, z


def _shared_bytes(launch: MapNode, path: str) -> int:
    if not (node := launch.get("shared_bytes")):
        return 0
    path = join(path, "shared_bytes")
    has_unit = schema.read(str, node, path).lower().endswith(("b", "byte", "bytes"))
    size_bytes: int = schema.read(int, node, path, "B" if has_unit else "")
    if size_bytes < 0:
        raise schema.unexpected(node, path, "0 or more", "Write it like 4096 or 48 KiB")
    return size_bytes
