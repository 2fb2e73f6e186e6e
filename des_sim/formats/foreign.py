"""Recognises other tools' files by their content.

The reader of each turns it into a Document with our own keys, so `--set`, `extends` and `show`
work on it too. For a trace, that document only names the file.
"""

import re
from pathlib import Path

from des_sim.inputs.line_chunks import first_lines
from des_sim.inputs.table import hides_a_row

_SNIFFED_BYTES = 2**16

# A line that no YAML mapping has at its margin, and the reader, as `module:function`.
_READER_OF_TELLTALE = {
    r"[ \t]*-(kernel\sname|kernel\sid|grid\sdim)[ \t]*=": "accelsim.workload:as_document",
    r'"?(MemcpyHtoD[ "]*[,;\t]|kernel[^\s:]*\.trace)': "accelsim.workload:as_document",
    r" *(kerncraft\sversion|memory\shierarchy|cacheline\ssize|FLOPs\sper\scycle) *:": (
        "loops.machine:read_machine"
    ),
    r"[ \t]*[-\u2013](gpgpu_|trace_opcode_|specialized_unit_)": "accelsim.config:read_config",
    r"[ \t]*\[ *(dram_structure|timing|system) *\]": "dramsim3.config:read_config",
    r"[ \t]*(\[ *(architecture|run|network)_presets *\]|array(height|width) *[:=])": (
        "scalesim.architecture:as_document"
    ),
    r'[ \t"]*(0x)?[0-9a-f]+[ \t,;"]+(read|write|p_mem_..|[p_i]+fetch|boff)[ \t,;"]+\d': (
        "dramsim3.workload:as_document"
    ),
    r"0x[0-9a-f]+\s": "dramsim3.workload:as_document",  # Broken, but its reader can say how.
}
_ANY_TELLTALE = re.compile(f"^(?:{'|'.join(_READER_OF_TELLTALE)})", re.MULTILINE | re.IGNORECASE)

# The field of a model's version, then the tag of another. Line ends have been made plain.
# Version 12 is a form feed, which may have become a space.
_ONNX_START = re.compile(r'\x08[\x01-\x20][\x12\x1a"(2:B]')

# Under it, an indented line is the user's own text, however much it looks like a telltale.
_OUR_DESCRIPTION = re.compile(r"^description *:.*(?:\n(?:[ \t].*)?$)*", re.MULTILINE)

# A topology has no fixed words, so it is any table in a file that has none of our keys.
_OUR_KEY = re.compile(
    r"""(?:^|[{,])[ \t"'-]*+"""
    r"""(?:layers|op|engines|dram|extends|trace|requests|transformer|onnx|launches|loop|code)"""
    r"""["' ]*+:""",
    re.MULTILINE,
)
_YAML_LINE = re.compile(r"\s*(?:[#{\[]|- |[^,;\t|]*?(?::\s|: *[{\[]))")
_FOUR_CELLS = re.compile(r"[^,;\t|]*+(?:[,;\t|] *+[^\s,;|][^,;\t|]*+){3}")


def foreign_reader(path: Path) -> str | None:
    """Return the name of the function that reads the file, or None for YAML."""
    if not path.is_file():  # A pipe can be read only once.
        return None
    if path.suffix.lower() == ".c":
        return "des_sim.formats.loops.workload:as_document"
    start = first_lines(path, _SNIFFED_BYTES).lstrip()
    if path.suffix.lower() == ".onnx" or _ONNX_START.match(start):
        return "des_sim.formats.onnx.workload:as_document"
    start = _OUR_DESCRIPTION.sub("description: ", start)
    line = _ANY_TELLTALE.search(start)
    for telltale, reader in _READER_OF_TELLTALE.items():
        if line and re.match(telltale, start[line.start() :], re.IGNORECASE):
            return f"des_sim.formats.{reader}"
    return "des_sim.formats.scalesim.workload:as_document" if _is_table(start) else None


def _is_table(start: str) -> bool:
    if _OUR_KEY.search(start) or "\0" in start or re.match(r'\{\s*"', start):
        return False
    lines = (line for line in start.split("\n") if not _YAML_LINE.match(line))
    return any(_FOUR_CELLS.match(line) or hides_a_row(line) for line in lines)
