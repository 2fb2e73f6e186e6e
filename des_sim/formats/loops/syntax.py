"""Parses a kernel's text, and reads its whole-number expressions."""

import re
from typing import Any

import sympy
from pycparser import c_ast, c_generator, c_parser

from des_sim.inputs.errors import InputError, Location, quoted, shortened
from des_sim.workload.loops import Expr

_TYPES = "typedef long size_t, ptrdiff_t, int64_t, uint64_t; typedef int int32_t, uint32_t;"
_PARSE_ERROR = re.compile(r"[^:]*:(\d+)(?::\d+)?: *(.*)", re.DOTALL)
_FUNCTION = re.compile(r"^[ \t]*(?:\w+[ \t*]+)+\w+[ \t]*\([^;{}]*\)\s*\{", re.MULTILINE)
_HIGHEST_DEGREE = 12
_SEE_DIALECT = "docs/loops.md says what a kernel may hold"


def parse(text: str, file: str) -> list[Any]:
    """Return the statements of a fragment of C."""
    if function := _FUNCTION.search(text):
        location = Location(file, text.count("\n", 0, function.start()) + 1)
        fix = "Keep only the arrays' declarations, with their sizes, and the loop nest"
        raise InputError("a kernel is no function", fix=fix, location=location)
    last_line = text.rstrip().count("\n") + 1
    try:
        unit = c_parser.CParser().parse(f"{_TYPES} void kernel(void) {{ {text}\n}}")
    except (c_parser.ParseError, AssertionError, IndexError) as error:
        found = _PARSE_ERROR.match(str(error))
        line = min(int(found[1]), last_line) if found else _first_bad_line(text) or last_line
        cause = f"not valid C: {shortened(found[2] if found else str(error).lstrip(': ?'))}"
        fix = "Check the semicolons and brackets here and just before"
        raise InputError(cause, fix=fix, location=Location(file, line)) from None
    kernel = next(each for each in unit.ext if isinstance(each, c_ast.FuncDef))
    if kernel is not unit.ext[-1]:
        raise InputError("a } closes nothing", fix="Remove it", location=Location(file, last_line))
    return list(kernel.body.block_items or [])


def _first_bad_line(text: str) -> int | None:
    """The parser gives no line for a missing operand."""
    found = re.search(r"[-+*/=<>]\s*[;)\],]|[(\[]\s*[;\],*/]", re.sub(r"\+\+|--", "  ", text))
    return text.count("\n", 0, found.start()) + 1 if found else None


def source_of(node: Any) -> str:
    return quoted(" ".join(c_generator.CGenerator().visit(node).split()))


class Sizes:
    """Reads extents, bounds and subscripts. A name that is no loop's index is a constant."""

    def __init__(self, file: str, known: dict[str, int]) -> None:
        """`known` has the values that constants have been given so far."""
        self.file, self.known = file, known
        self.needed: dict[str, int] = {}
        self.indices: dict[str, Expr] = {}
        self.starts: dict[str, Expr] = {}  # Of the indices that count from an outer one.
        self.variables: set[str] = set()  # Names that hold data.
        self.derived: dict[str, Expr] = {}  # Constants that the source works out from others.
        self._line = 1

    def line_of(self, node: Any) -> int:
        self._line = node.coord.line if node is not None and node.coord else self._line
        return self._line

    def error(self, node: Any, cause: str, fix: str = _SEE_DIALECT) -> InputError:
        return InputError(cause, fix=fix, location=Location(self.file, self.line_of(node)))

    def read(self, node: Any) -> Expr:
        if isinstance(node, c_ast.Constant):
            return self._bounded(node, sympy.Integer(self._whole_number(node)))
        if isinstance(node, c_ast.ID) and node.name not in self.variables:
            if node.name in self.indices or node.name in self.derived:
                return (self.derived | self.indices)[node.name] + self.starts.get(node.name, 0)
            self.needed.setdefault(node.name, self.line_of(node))
            return sympy.Symbol(node.name, integer=True)
        if isinstance(node, c_ast.UnaryOp) and node.op in ("+", "-"):
            return self.read(node.expr) * (-1 if node.op == "-" else 1)
        if isinstance(node, c_ast.BinaryOp) and node.op in ("+", "-", "*", "/", "<<"):
            value = self._combined(node, self.read(node.left), self.read(node.right))
            return self._bounded(node, value)
        fix = "Sizes, bounds and subscripts take whole numbers, constants, indices and + - * /"
        raise self.error(node, f"{source_of(node)} cannot be a size or a subscript", fix)

    def read_fixed(self, node: Any) -> Expr:
        """Put in the values of the constants, which then cannot vary."""
        needed = dict(self.needed)
        value = self.read(node)
        self.needed = needed
        names = (each for each in value.free_symbols if each.name in self.known)
        return value.xreplace({each: sympy.Integer(self.known[each.name]) for each in names})

    def uses_an_index(self, value: Expr) -> bool:
        return bool(value.free_symbols & set(self.indices.values()))

    def _bounded(self, node: Any, value: Expr) -> Expr:
        if any(abs(number) >= 2**64 for number in value.atoms(sympy.Integer)):
            raise self.error(node, f"{source_of(node)} needs over 64 bits", "Use smaller numbers")
        return value

    def _combined(self, node: Any, left: Expr, right: Expr) -> Expr:
        if node.op == "<<":
            if not (right.is_Integer and 0 <= right < 64):
                raise self.error(node, f"{source_of(node)} must shift by a number from 0 to 63")
            return sympy.expand(left * 2**right)
        if node.op == "/":
            if right == 0 or self.uses_an_index(left) or self.uses_an_index(right):
                fix = "Divide only constants, and not by 0"
                raise self.error(node, f"{source_of(node)} is not supported", fix)
            return sympy.floor(left / right)
        if node.op != "*":
            return left + right if node.op == "+" else left - right
        if sympy.count_ops(left) * sympy.count_ops(right) > _HIGHEST_DEGREE**2:
            raise self.error(node, "this product is too complicated")
        return sympy.expand(left * right)

    def _whole_number(self, node: Any) -> int:
        text = node.value.lower().rstrip("ul")
        try:
            if "int" in node.type:
                return int(text, 8) if re.fullmatch(r"0\d+", text) else int(text, 0)
            if float(text).is_integer():  # As in N < 1e6.
                return int(float(text))
        except ValueError:
            pass
        raise self.error(node, f"{source_of(node)} is no whole number")
