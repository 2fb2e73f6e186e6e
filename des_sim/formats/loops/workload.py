"""A loop nest as a workload: its C file, or our own file that names one or holds its code."""

import re
from pathlib import Path
from typing import Any

from des_sim.formats.document import FORMAT, Document
from des_sim.inputs import schema
from des_sim.inputs.errors import InputError, quoted
from des_sim.inputs.line_chunks import first_lines
from des_sim.inputs.nodes import Node, join, locate
from des_sim.inputs.text import read_text
from des_sim.workload.loops import LoopWorkload

_KEYS = ("format", "name", "description", "loop", "code", "constants")
_OPENING_COMMENT = re.compile(r"\s*//+ *(\S.*)")
_MOST_DESCRIPTION_BYTES = 1024


def as_document(path: Path) -> Document:
    """A comment on its first line describes it."""
    comment = _OPENING_COMMENT.match(first_lines(path, _MOST_DESCRIPTION_BYTES))
    description = comment[1].strip().removesuffix(".") if comment else ""
    return Document.naming("loop", path, description=description)


def read_workload(document: Document) -> LoopWorkload:
    """A constant may be left without a value until it runs."""
    # These bring in SymPy, which listing the presets does not need.
    from des_sim.formats.loops.constants import points_of, unused_warnings
    from des_sim.formats.loops.kernel import parse_kernel

    schema.check_keys(document.root, _KEYS, "")
    (code, file), name = _source(document), document.name("loop")
    listed = document.root.get("constants")
    entries = schema.as_map(listed, "constants").entries if listed else {}
    given = {key: _one_value(key, node) for key, node in entries.items()}
    kernel = parse_kernel(code, name, file, given)
    (constants,) = points_of(kernel, {key: [value] for key, value in given.items()})
    return LoopWorkload(
        name=name,
        description=document.description,
        code=code.strip(),  # As it will be when read back.
        constants=constants,
        given=given,
        kernel=kernel,
        warnings=tuple(unused_warnings(kernel, given)),
    )


def write_workload(workload: LoopWorkload) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "name": workload.name,
        **({"description": workload.description} if workload.description else {}),
        "code": workload.code,
        "constants": dict(workload.given),
    }


def _source(document: Document) -> tuple[str, str]:
    """Return the code, and what messages call its file."""
    from des_sim.formats.loops.kernel import MAX_FILE_BYTES

    root = document.root
    if not (node := root.get("code")):
        path = document.path_at("loop")
        return read_text(path, MAX_FILE_BYTES), str(path)
    code: str = schema.read(str, node, "code")
    if root.get("loop"):
        cause, fix = "stands beside loop, which names a file of code", "Keep one of them"
        raise InputError(cause, field="code", fix=fix, location=locate(root, "code"))
    if len(code) > MAX_FILE_BYTES:
        cause = f"is longer than the limit of {MAX_FILE_BYTES:,} characters"
        raise InputError(cause, field="code", fix="Keep only the loop nest", location=node.location)
    return code, f"the code in {node.location.source}"


def _one_value(name: str, node: Node) -> int:
    from des_sim.formats.loops.constants import read_values

    field = join("constants", name)
    text = schema.read(str, node, field)
    try:
        first, *others = read_values(name, text)
    except InputError as error:
        error.fix = "Write one such as 1000 or 1e6"
        error.field, error.location = field, node.location
        raise
    if others:
        cause = f"{quoted(text)} is several sizes, and a run takes one"
        fix = "Give a range to des-sim analyze"
        raise InputError(cause, field=field, fix=fix, location=node.location)
    return first
