"""Files that are easily given in place of a workload, and what to give instead."""

import json
from pathlib import Path

from des_sim.inputs.errors import InputError, Location, quoted
from des_sim.inputs.nodes import MapNode, Node, ScalarNode
from des_sim.workload.launches import ASCEND_SUFFIXES, GPU_SUFFIXES


def refuse_kernel_source(path: Path) -> None:
    suffix = path.suffix.lower()
    if suffix not in (*GPU_SUFFIXES, *ASCEND_SUFFIXES):
        return
    block, example = (
        ("block: 256, ", "cuda_saxpy") if suffix in GPU_SUFFIXES else ("", "ascend_abs")
    )
    launch_file = (
        f"{{source: {json.dumps(path.name)}, buffers: {{x: {{shape: [1024], dtype: fp32}}}}, "
        f"launches: [{{kernel: NAME, grid: 4, {block}args: [x]}}]}}"
    )
    raise InputError(
        "this is a kernel's source, which does not say what to launch it on",
        fix=f"Run a launch file, such as {launch_file}. des-sim show {example} prints another",
        location=Location(str(path)),
    )


def refuse_plain_text(root: Node, path: Path) -> None:
    """To YAML, a text without keys is one long value."""
    if not isinstance(root, ScalarNode):
        return
    fix = "Write key: value, with the space, or give a table at least four columns"
    raise InputError(
        f"is neither YAML with keys nor another tool's file; it begins {quoted(root.text or '')}",
        fix=fix if path.is_file() else "A pipe is read as YAML, so save it in a file first",
        location=root.location,
    )


def refuse_sweep(root: MapNode) -> None:
    if "vary" in root.entries:
        cause = "this is a sweep file"
        raise InputError(cause, fix="Give it to des-sim sweep, alone", location=root.location)


def refuse_result(root: MapNode) -> None:
    if root.entries.keys() >= {"steps", "inputs"}:
        raise InputError(
            "this is the result of a run",
            fix="Give it to des-sim report. To run it again, use what it has under inputs",
            location=root.location,
        )
