"""Finds the headers that a C++ source might include, without a compiler."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from des_sim.inputs.text import unicode_encoding

# A macro may stand for a header's name, with or without its quotes, so any name in a directive
# counts.
_DIRECTIVE = re.compile(r"^\ufeff?[ \t]*#(?:.*\\\r?\n)*.*", re.MULTILINE)
_NAME = re.compile(r'"([^"\n\0]{1,200})"|<([^<>\n\0]{1,200})>|([\w./-]{1,200}\.\w{1,4})\b')


def with_headers(source: Path, include: Sequence[Path], defines: Mapping[str, str]) -> list[Path]:
    """Return the source, and every header that it might include but the system's."""
    found, tried = [plain_path(source)], set()
    known = set(found)
    for path in found:
        for name in _names("\n".join([*defines.values(), *_DIRECTIVE.findall(_text_of(path))])):
            for folder in (path.parent, *include):
                if (folder, name) not in tried and os.path.isfile(folder / name):  # noqa: PTH113
                    header = plain_path(folder / name)
                    found += [] if header in known else [header]
                    known.add(header)
                tried.add((folder, name))
    return found


def plain_path(path: Path) -> Path:
    """Without `..`, and with its links unless one of them decides where that leads."""
    plain = Path(os.path.normpath(path.absolute()))
    return plain if ".." not in path.parts or plain.resolve() == path.resolve() else path.resolve()


def _text_of(path: Path) -> str:
    data = path.read_bytes() if os.access(path, os.R_OK) and path.is_file() else b""
    encoding = unicode_encoding(data)
    return os.fsdecode(data) if encoding == "utf-8" else data.decode(encoding, "replace")


def _names(text: str) -> Iterator[str]:
    return ("".join(forms) for forms in _NAME.findall(text))
