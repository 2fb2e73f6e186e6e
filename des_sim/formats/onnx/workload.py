"""An ONNX model as a workload: the model itself, or our own file that names one."""

import importlib.util
from pathlib import Path

from des_sim.formats.document import Document
from des_sim.formats.onnx.dimensions import Dimensions
from des_sim.inputs import schema
from des_sim.inputs.errors import InputError, Location
from des_sim.workload.layers import DType, Workload

_KEYS = ("format", "name", "description", "onnx", "dims", "batch", "dtype")


def as_document(path: Path) -> Document:
    return Document.naming("onnx", path)


def read_workload(document: Document) -> Workload:
    schema.check_keys(document.root, _KEYS, "")
    dtype = schema.read_key(DType, document.root, "dtype", "", None)
    dimensions, path = Dimensions(document.root), document.path_at("onnx")
    try:
        _require_onnx()
        from des_sim.formats.onnx import fusion, layers, model_file, tracing

        graph = tracing.trace(model_file.read_model(path), dimensions)
        fusion.fuse(graph)
        return Workload(
            name=document.name(path.stem),
            description=document.description,
            layers=layers.layers_of(graph, dtype, dimensions.batch_factor),
            model=layers.model_of(graph, dtype),
            warnings=graph.warnings,
        )
    except InputError as error:
        error.location = error.location or Location(str(path))
        raise


def _require_onnx() -> None:
    if not importlib.util.find_spec("onnx"):
        fix = 'In a clone of des_sim, run: pip install ".[onnx]"'
        raise InputError("an ONNX model needs the onnx extra", fix=fix)
