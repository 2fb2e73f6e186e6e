"""Takes comments and directives out of a kernel. Every line keeps its number."""

import re
from typing import NamedTuple

from pycparser import c_ast

from des_sim.formats.loops.syntax import Sizes, parse
from des_sim.inputs.errors import InputError, Location, quoted
from des_sim.inputs.typography import with_plain_spaces

_COMMENT = re.compile(r"//[^\n]*|/\*.*?(\*/|\Z)", re.DOTALL)
_DIRECTIVE = re.compile(r"\s*#\s*(\w*)\s*(.*)")
_DEFINITION = re.compile(r"([A-Za-z_]\w*)(?:\(([\w\s,]*)\))?(.*)")
_NAME = re.compile(r"(?<![\w.])[A-Za-z_]\w*")
_ARITHMETIC = re.compile(r"(?:[\s()*+<-]|\b\d\w*\b){1,60}")
_DEFAULT = re.compile(r"#[ \t]*ifndef[ \t]+(\w+)(\s+#[ \t]*define[ \t]+\1\b.*\s+)#[ \t]*endif")
_IGNORED = ("pragma", "include", "")
_MOST_EXPANSIONS = 20_000
_LONGEST_EXPANSION = 1 << 20


class Preprocessed(NamedTuple):
    text: str
    numbers: dict[str, int]  # Macros that are whole numbers stay names, which -D may set anew.


class _Macro(NamedTuple):
    parameters: list[str] | None
    body: str


def preprocess(text: str, file: str) -> Preprocessed:
    def blank(comment: re.Match[str]) -> str:
        if comment[1] == "":
            line = text.count("\n", 0, comment.start()) + 1
            raise InputError(
                "a comment is never closed", fix="Add */", location=Location(file, line)
            )
        return " " + "\n" * comment[0].count("\n")

    macros: dict[str, _Macro] = {}
    numbers: dict[str, int] = {}
    text = with_plain_spaces(text)
    plain = _COMMENT.sub(blank, text)
    lines = _joined(_DEFAULT.sub(r"\2", plain).split("\n"))
    for number, line in enumerate(lines):
        location, directive = Location(file, number + 1), _DIRECTIVE.fullmatch(line)
        lines[number] = "" if directive else _expanded(line, macros, location)
        if not directive or directive[1] in _IGNORED:
            continue
        if directive[1] != "define" or not (found := _DEFINITION.fullmatch(directive[2])):
            cause = f"{quoted(line.strip())} is not supported"
            raise InputError(cause, fix="Only #define, #pragma and #include are", location=location)
        name, parameters, body = found.groups()
        if parameters is None and (whole := _whole_number(body)) is not None:
            numbers[name] = whole
        else:
            macros[name] = _Macro(None if parameters is None else _NAME.findall(parameters), body)
    return Preprocessed("\n".join(lines), numbers)


def _whole_number(body: str) -> int | None:
    """Return the value of a number, or of arithmetic on numbers that stands in brackets."""
    if not _ARITHMETIC.fullmatch(body.strip()):
        return None
    try:
        (negated,) = parse(f"- {body};", "")
        is_one_term = isinstance(negated, c_ast.UnaryOp)
        return int(Sizes("", {}).read(negated.expr)) if is_one_term else None
    except InputError:
        return None


def _joined(lines: list[str]) -> list[str]:
    """A line that ends in a backslash takes in the next."""
    for number in reversed(range(len(lines) - 1)):
        if lines[number].rstrip().endswith("\\"):
            lines[number], lines[number + 1] = lines[number].rstrip()[:-1] + lines[number + 1], ""
    return lines


def _expanded(line: str, macros: dict[str, _Macro], location: Location) -> str:
    position = expansions = 0
    while macros and (name := _NAME.search(line, position)):
        position, macro = name.end(), macros.get(name[0])
        if not macro:
            continue
        body, end = macro.body, name.end()
        if macro.parameters is not None:
            arguments, end = _arguments(line, end)
            if len(arguments) != max(len(macro.parameters), 1):
                cause = f"{name[0]} needs {len(macro.parameters)} arguments, on one line"
                raise InputError(cause, fix="Match its #define", location=location)
            body = _substituted(body, dict(zip(macro.parameters, arguments, strict=False)))
        line, position = f"{line[: name.start()]} {body} {line[end:]}", name.start()
        expansions += 1
        if expansions > _MOST_EXPANSIONS or len(line) > _LONGEST_EXPANSION:
            fix = "Take the macro out of its own definition"
            raise InputError(f"{name[0]} expands without end", fix=fix, location=location)
    return line


def _substituted(body: str, arguments: dict[str, str]) -> str:
    return _NAME.sub(lambda name: arguments.get(name[0], name[0]), body)


def _arguments(line: str, start: int) -> tuple[list[str], int]:
    """Return the arguments of a call that starts here, and where it ends."""
    if not line[start:].lstrip().startswith("("):
        return [], start
    depth, arguments, first = 0, [], line.index("(", start) + 1
    for position in range(first, len(line)):
        character = line[position]
        if not depth and character in ",)":
            arguments.append(line[first:position])
            first = position + 1
            if character == ")":
                return arguments, first
        depth += (character == "(") - (character == ")")
    return [], start
