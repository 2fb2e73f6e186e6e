"""Files that are easily given in place of a workload, and what to give instead."""

import json
from pathlib import Path

from des_sim.inputs.errors import InputError, Location
from des_sim.inputs.nodes import MapNode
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


def refuse_result(root: MapNode) -> None:
    if root.entries.keys() >= {"steps", "inputs"}:
        raise InputError(
            "this is the result of a run",
            fix="Give it to des-sim report. To run it again, use what it has under inputs",
            location=root.location,
        )
