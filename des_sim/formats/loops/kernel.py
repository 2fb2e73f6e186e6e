"""A loop kernel's source: declarations, then one perfect nest of assignments."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import sympy
from pycparser import c_ast

from des_sim.formats.loops.headers import read_header
from des_sim.formats.loops.preprocessor import preprocess
from des_sim.formats.loops.syntax import Sizes, parse, source_of
from des_sim.inputs.errors import InputError, Location
from des_sim.inputs.paths import as_name
from des_sim.inputs.text import read_text
from des_sim.workload.loops import (
    MAX_LOOPS,
    Array,
    Assignment,
    Element,
    Expr,
    Loop,
    LoopKernel,
    Operation,
    Value,
)

MAX_FILE_BYTES = 1 << 18
MAX_REFERENCES = 1024

_OPERATORS = ("+", "-", "*", "/")
_FLOATS = {"double": 8, "float": 4}
_WHOLE = {"long": 8, "short": 2, "char": 1, "int": 4, "unsigned": 4, "signed": 4}
_WHOLE |= dict.fromkeys(("size_t", "ptrdiff_t", "int64_t", "uint64_t"), 8)
_WHOLE |= dict.fromkeys(("int32_t", "uint32_t"), 4)


def read_kernel(path: Path, fixed: Mapping[str, int] | None = None) -> LoopKernel:
    """`fixed` has the constants that have one value, which a loop's step may use."""
    name = as_name(path.stem)
    return parse_kernel(read_text(path, MAX_FILE_BYTES), name, str(path), fixed)


def parse_kernel(
    text: str, name: str, file: str, fixed: Mapping[str, int] | None = None
) -> LoopKernel:
    if fence := re.search(r"^[ \t]*+```", text, re.MULTILINE):
        location = Location(file, text.count("\n", 0, fence.end()) + 1)
        cause = "a Markdown code fence was copied with the text"
        raise InputError(cause, fix="Remove the ``` lines", location=location)
    source = preprocess(text, file)
    reader = _Reader(file, source.numbers, fixed or {})
    try:
        return reader.kernel(name, parse(source.text, file))
    except RecursionError:
        fix = "Split it into several assignments"
        raise reader.sizes.error(None, "an expression is nested too deeply", fix) from None


def _statements(node: Any) -> list[Any]:
    if isinstance(node, c_ast.Compound):
        return [each for item in node.block_items or [] for each in _statements(item)]
    return [] if isinstance(node, c_ast.EmptyStatement) else [node]


def _is_swap(node: Any) -> bool:
    return isinstance(node, c_ast.FuncCall) and getattr(node.name, "name", "") == "swap"


def _names(node: Any, *, in_subscripts: bool) -> Iterator[str]:
    if isinstance(node, c_ast.ID) and not in_subscripts:
        yield node.name
    for role, child in node.children():
        yield from _names(child, in_subscripts=in_subscripts and role != "subscript")


def _scalar_set_by(node: Any) -> str | None:
    if isinstance(node, c_ast.Assignment) and isinstance(node.lvalue, c_ast.ID):
        return str(node.lvalue.name)
    return node.name if isinstance(node, c_ast.Decl) else None


def _worked_out_subscripts(body: list[Any]) -> set[str]:
    """Return the scalars that a loop's body sets, and that reach a subscript."""
    reaching = {name for node in body for name in _names(node, in_subscripts=True)}
    for node in reversed(body):
        if _scalar_set_by(node) in reaching:
            reaching.update(_names(node, in_subscripts=False))
    return {name for name in map(_scalar_set_by, body) if name and name in reaching}


class _Reader:
    def __init__(self, file: str, defaults: dict[str, int], fixed: Mapping[str, int]) -> None:
        self.sizes = Sizes(file, defaults | dict(fixed))
        self._defaults = defaults
        self._arrays: dict[str, Array] = {}
        self._element_bytes = 0
        self._loops: list[Loop] = []
        self._typedefs: dict[str, list[str]] = {}

    def kernel(self, name: str, items: list[Any]) -> LoopKernel:
        sizes, statements = self.sizes, _statements(c_ast.Compound(items))
        while statements and isinstance(statements[0], c_ast.Decl | c_ast.Typedef):
            self._declare(statements.pop(0))
        if not statements or not isinstance(statements[0], c_ast.For):
            cause = f"{source_of(statements[0])} is no loop" if statements else "there is no loop"
            fix = "A kernel is declarations, and then one nest of for loops"
            raise sizes.error(statements[0] if statements else None, cause, fix)
        body = self._nest(statements[0])
        for later in statements[1:]:
            if not _is_swap(later):
                raise sizes.error(later, "only swap(a, b); may follow the nest", "Split the file")
        kernel = LoopKernel(
            name=name,
            file=sizes.file,
            element_bytes=self._element_bytes,
            arrays=tuple(self._arrays.values()),
            loops=tuple(self._loops),
            body=body,
            needed=sizes.needed,
            defaults={key: value for key, value in self._defaults.items() if key in sizes.needed},
        )
        if not 1 <= len(kernel.references) <= MAX_REFERENCES:
            cause = f"the nest must go through arrays, by 1 to {MAX_REFERENCES:,} references"
            raise sizes.error(statements[0], cause)
        return kernel

    def _declare(self, node: Any) -> None:
        sizes, kind, extents = self.sizes, node.type, []
        while isinstance(kind, c_ast.ArrayDecl) and kind.dim:
            extents.append(sizes.read(kind.dim))
            kind = kind.type
        words = getattr(kind.type, "names", []) if isinstance(kind, c_ast.TypeDecl) else []
        words = [word for each in words for word in self._typedefs.get(each, [each])]
        if isinstance(node, c_ast.Typedef) and not extents:
            self._typedefs[node.name] = words or ["struct"]
            return
        is_whole = bool(words) and set(words) <= _WHOLE.keys()
        is_float = len(words) == 1 and words[0] in _FLOATS
        if isinstance(node, c_ast.Typedef) or not (is_whole or is_float):
            fix = "Declare arrays of double, float or int with their sizes, as in double a[M][N]"
            raise sizes.error(node, f"{source_of(node)} is not supported", fix)
        if node.name in self._arrays or (extents and node.name in sizes.variables):
            raise sizes.error(node, f"{node.name} is declared twice")
        if extents:
            element_bytes = next(n for word, n in (_FLOATS | _WHOLE).items() if word in words)
            if self._element_bytes not in (0, element_bytes):
                raise sizes.error(node, "all arrays must have elements of one size")
            self._element_bytes = element_bytes
            self._arrays[node.name] = Array(node.name, tuple(extents), sizes.line_of(node))
        if is_whole and not extents and not self._loops:
            self._declare_constant(node)
        else:
            sizes.variables.add(node.name)

    def _declare_constant(self, node: Any) -> None:
        """A whole number before the nest may be a size, an index or data. Its use tells which."""
        value = self.sizes.read(node.init) if node.init else None
        if value is not None and value.is_Integer:
            self._defaults[node.name] = self.sizes.known.setdefault(node.name, int(value))
        elif value is not None:
            self.sizes.derived[node.name] = value

    def _nest(self, node: Any) -> tuple[Assignment, ...]:
        statements = [node]
        while len(statements) == 1 and isinstance(statements[0], c_ast.For):
            if len(self._loops) == MAX_LOOPS:
                raise self.sizes.error(statements[0], f"the limit is {MAX_LOOPS} loops")
            self._loops.append(read_header(statements[0], self.sizes))
            statements = _statements(statements[0].stmt)
        for statement in statements:
            if isinstance(statement, c_ast.For):
                fix = "Move all statements into the innermost loop"
                raise self.sizes.error(statement, "this loop has statements beside it", fix)
        fixed = self.sizes.indices.keys() | self.sizes.needed.keys() | self._arrays.keys()
        subscripts, body = _worked_out_subscripts(statements) - fixed, []
        self.sizes.variables |= subscripts  # What an earlier iteration left is no subscript.
        for statement in statements:
            if (name := _scalar_set_by(statement)) and name in subscripts:
                self._work_out(name, statement)
            elif assignment := self._assignment(statement):
                body.append(assignment)
        return tuple(body)

    def _work_out(self, name: str, node: Any) -> None:
        value = node.init if isinstance(node, c_ast.Decl) else node.rvalue
        if getattr(node, "op", "=") != "=":
            value = c_ast.BinaryOp(node.op[:-1], node.lvalue, value, node.coord)
        if value:
            self.sizes.derived[name] = self.sizes.read(value)
            self.sizes.variables.discard(name)

    def _assignment(self, node: Any) -> Assignment | None:
        if isinstance(node, c_ast.Decl) and isinstance(node.type, c_ast.TypeDecl):
            self._declare(node)
            return Assignment(node.name, self._value(node.init)) if node.init else None
        if not (isinstance(node, c_ast.Assignment) and node.op[:-1] in ("", *_OPERATORS)):
            fix = "The innermost loop may hold only assignments"
            raise self.sizes.error(node, f"{source_of(node)} is not supported", fix)
        target, value = self._value(node.lvalue), self._value(node.rvalue)
        fixed = self.sizes.indices.keys() | self.sizes.needed.keys()
        if not isinstance(target, Element | str) or target in fixed:
            raise self.sizes.error(node, f"{source_of(node.lvalue)} cannot be assigned to")
        if isinstance(target, str):
            self.sizes.variables.add(target)
        return Assignment(target, Operation(node.op[0], (target, value)) if node.op[1:] else value)

    def _value(self, node: Any) -> Value:
        if isinstance(node, c_ast.Constant):
            return None
        if isinstance(node, c_ast.ID) and node.name not in self._arrays:
            return str(node.name)
        if isinstance(node, c_ast.ArrayRef | c_ast.ID):
            return self._element(node)
        if isinstance(node, c_ast.UnaryOp) and node.op in ("+", "-"):
            value = self._value(node.expr)
            return value if node.op == "+" or value is None else Operation("-", (value,))
        if isinstance(node, c_ast.BinaryOp) and node.op in _OPERATORS:
            return Operation(node.op, (self._value(node.left), self._value(node.right)))
        fix = "Use only arrays, scalars, numbers and + - * /"
        raise self.sizes.error(node, f"{source_of(node)} is not supported", fix)

    def _element(self, whole: Any) -> Element:
        sizes, node = self.sizes, whole
        subscripts: list[Expr] = []
        while isinstance(node, c_ast.ArrayRef):
            subscripts.insert(0, sizes.read(node.subscript))
            node = node.name
        if not (array := self._arrays.get(node.name) if isinstance(node, c_ast.ID) else None):
            raise sizes.error(whole, f"{source_of(node)} is not declared as an array")
        if len(subscripts) != len(array.extents):
            raise sizes.error(whole, f"{array.name} needs {len(array.extents)} subscript(s)")
        place = sympy.Integer(0)
        for subscript, extent in zip(subscripts, array.extents, strict=True):
            place = sympy.expand(place * extent + subscript)
        indices = [loop.index for loop in self._loops]
        factors = tuple(sympy.diff(place, index) for index in indices)
        if any(map(sizes.uses_an_index, factors)):
            raise sizes.error(whole, f"{source_of(whole)} multiplies indices with each other")
        offset = place.xreplace(dict.fromkeys(indices, sympy.Integer(0)))
        return Element(array.name, offset, factors, tuple(subscripts), sizes.line_of(whole))
