"""A trace of requests as a workload: the trace itself, or our own file that names one."""

from pathlib import Path
from typing import Any

from des_sim.formats.document import FORMAT, Document
from des_sim.inputs import schema
from des_sim.workload.traces import RequestTrace

_KEYS = ("format", "name", "description", "requests")


def as_document(path: Path) -> Document:
    return Document.naming("requests", path)


def read_workload(document: Document) -> RequestTrace:
    schema.check_keys(document.root, _KEYS, "")
    path = document.path_at("requests")
    return RequestTrace(
        name=document.name(path.stem), description=document.description, path=path.absolute()
    )


def write_workload(workload: RequestTrace) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "name": workload.name,
        **({"description": workload.description} if workload.description else {}),
        "requests": str(workload.path),
    }
