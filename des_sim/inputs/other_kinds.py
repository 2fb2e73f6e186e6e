"""Files that are given by mistake, known by their first bytes."""

import re

from des_sim.inputs.errors import InputError, Location

START_BYTES = 4096

_AS_CSV = "Save the sheet as CSV"
_AS_TEXT = "Save it as plain text"
_PACK = "Save it as plain text, or compress it with xz or gzip"
_NO_WEIGHTS = "Give the model's config.json, or export it to ONNX"
_ZIP = rb"PK\x03\x04"
# The first that matches: how it starts, what it is, and the fix.
_KINDS = (
    (_ZIP + rb".*(xl/|opendocument\.spreadsheet)", "a spreadsheet's workbook", _AS_CSV),
    (_ZIP + rb".*data\.pkl", "a checkpoint of PyTorch", _NO_WEIGHTS),
    (_ZIP + rb".*\.npy", "an archive of arrays", "Save each by itself, with numpy.save"),
    (_ZIP, "compressed with zip", _PACK),
    (rb"\x28\xb5\x2f\xfd", "compressed with zstd", _PACK),
    (rb".{257}ustar[\0 ]", "a tar archive", "Unpack it"),
    (rb"\xd0\xcf\x11\xe0", "a workbook or a document of Office", f"{_AS_CSV}, or text as text"),
    (rb'GGUF[\1-\7]\0|.{4}\0{4}\{"', "a model's weights", _NO_WEIGHTS),
    (rb"NVR\0", "Nsight Compute's binary report", "Export it with: ncu --import FILE --csv"),
    (rb"\x7fELF", "a compiled program", "Give its source in a launch file, or a trace of it"),
    (rb"%PDF-", "a PDF", _AS_TEXT),
    (rb"\{\\rtf", "rich text", _AS_TEXT),
    (rb"\s*(?i:<!doctype html|<html)", "a web page", "Download the raw file, not its page"),
    (rb"version https://git-lfs", "a Git LFS pointer, not the file itself", "Run git lfs pull"),
)


def refuse_other_kinds(start: bytes, source: str) -> None:
    """Raise InputError if a file that starts so is of a kind that nothing here reads."""
    for pattern, noun, fix in _KINDS:
        if re.match(pattern, start[:START_BYTES], re.DOTALL):
            raise InputError(f"is {noun}", fix=fix, location=Location(source))
