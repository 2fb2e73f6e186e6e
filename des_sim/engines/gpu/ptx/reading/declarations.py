"""Declarations of variables and registers."""

import re
from collections.abc import Callable
from typing import NamedTuple

import attrs

from des_sim.engines.gpu.ptx.reading.constants import read_count, read_integer
from des_sim.engines.gpu.ptx.reading.names import RegisterKind
from des_sim.engines.gpu.ptx.reading.scanner import Scanner
from des_sim.engines.gpu.ptx.syntax import TYPE_BITS, Variable
from des_sim.inputs.errors import quoted

LINKAGES = (".extern", ".visible", ".weak", ".common")
SPACES = (".reg", ".global", ".const", ".shared", ".local", ".param", ".tex")
# A kernel that uses one of these is refused for its instructions, so a handle will do.
OPAQUE_TYPES = (".texref", ".samplerref", ".surfref")
MAX_VARIABLE_BYTES = 2**40
_MAX_DIMENSIONS = 16
_VECTOR_LENGTHS = {".v2": 2, ".v4": 4, ".v8": 8}
_ATTRIBUTE = re.compile(r"\.attribute\s*\((?:[^()]|\([^()]*\))*\)")


class Qualifiers(NamedTuple):
    """All that comes before the first name."""

    space: str
    kind: RegisterKind
    align_bytes: int
    is_extern: bool
    is_pointer: bool
    is_opaque: bool


def read_linkage(scanner: Scanner) -> bool:
    """Return whether what follows is defined elsewhere."""
    is_extern = False
    while scanner.token in LINKAGES:
        is_extern |= scanner.take() == ".extern"
    return is_extern


def skip_attribute(scanner: Scanner) -> bool:
    return scanner.match(_ATTRIBUTE) is not None


def read_qualifiers(scanner: Scanner, is_extern: bool = False) -> Qualifiers:
    words: list[str] = []
    align_bytes = 1
    while scanner.token.startswith("."):
        if scanner.accept(".align"):
            alignment = _read_alignment(scanner)
            if ".ptr" not in words:  # After it, that is the alignment of what it points to.
                align_bytes = alignment
        elif not skip_attribute(scanner):
            words.append(_read_qualifier(scanner))
    spaces = [word[1:] for word in words if word in SPACES]
    types = [word[1:] for word in words if word[1:] in TYPE_BITS]
    handles = ["u64" for word in words if word in OPAQUE_TYPES]
    if not spaces:
        raise scanner.unexpected("a state space, such as .reg or .param")
    if len(types + handles) != 1:
        raise scanner.error("a declaration needs exactly one type, such as .b32")
    (type_name,) = types + handles
    if type_name == "pred" and spaces[0] != "reg":
        raise scanner.error("only a register can be a .pred")
    length = next((_VECTOR_LENGTHS[word] for word in words if word in _VECTOR_LENGTHS), None)
    return Qualifiers(
        space="global" if spaces[0] == "tex" else spaces[0],
        kind=RegisterKind(type_name, length),
        align_bytes=max(align_bytes, TYPE_BITS[type_name] // 8 * (length or 1)),
        is_extern=is_extern,
        is_pointer=".ptr" in words,
        is_opaque=bool(handles),
    )


def _read_qualifier(scanner: Scanner) -> str:
    word = scanner.token
    if word[1:] not in TYPE_BITS and word not in (*SPACES, *OPAQUE_TYPES, *_VECTOR_LENGTHS, ".ptr"):
        raise scanner.error(f"{quoted(word)} is not a type or a state space")
    return scanner.take()


def _read_alignment(scanner: Scanner) -> int:
    alignment = read_count(scanner)
    if alignment.bit_count() != 1 or alignment > MAX_VARIABLE_BYTES:
        raise scanner.error(f"cannot align to {alignment} bytes", "Use a power of two")
    return alignment


def read_variable(
    scanner: Scanner, qualifiers: Qualifiers, rename: Callable[[str], str] = str
) -> Variable:
    """Read a name and its dimensions."""
    location = scanner.location
    name = scanner.name()
    shape: list[int] = []
    while scanner.accept("["):
        shape.append(0 if scanner.token == "]" else read_integer(scanner))
        scanner.expect("]")
        if shape[-1] < 0 or len(shape) > _MAX_DIMENSIONS:
            raise scanner.error(f"{quoted(name)} cannot have these dimensions")
    if qualifiers.kind.vector_length:
        shape.append(qualifiers.kind.vector_length)
    variable = Variable(
        name=rename(name),
        space=qualifiers.space,
        type=qualifiers.kind.type,
        shape=tuple(shape),
        align_bytes=qualifiers.align_bytes,
        is_extern=qualifiers.is_extern,
        is_pointer=qualifiers.is_pointer,
        location=location,
    )
    largest = attrs.evolve(variable, shape=tuple(length or 1 for length in shape))
    if largest.size_bytes > MAX_VARIABLE_BYTES:
        raise scanner.error(f"{quoted(name)} is larger than {MAX_VARIABLE_BYTES >> 30} GiB")
    return variable
