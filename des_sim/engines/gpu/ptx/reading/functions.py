"""A kernel or a device function: its parameters, its directives and its body."""

import re

import attrs

from des_sim.engines.gpu.ptx.reading.constants import read_count
from des_sim.engines.gpu.ptx.reading.declarations import (
    LINKAGES,
    SPACES,
    Qualifiers,
    read_linkage,
    read_qualifiers,
    read_variable,
    skip_attribute,
)
from des_sim.engines.gpu.ptx.reading.initialisers import initialised
from des_sim.engines.gpu.ptx.reading.instructions import InstructionReader
from des_sim.engines.gpu.ptx.reading.labels import Body, Labels
from des_sim.engines.gpu.ptx.reading.line_info import LineInfo
from des_sim.engines.gpu.ptx.reading.names import Meaning, Names
from des_sim.engines.gpu.ptx.reading.operands import undeclared
from des_sim.engines.gpu.ptx.reading.scanner import NAME, STRING, Scanner
from des_sim.engines.gpu.ptx.syntax import (
    Function,
    Group,
    Label,
    Operand,
    Register,
    Sink,
    Symbol,
    Variable,
)
from des_sim.inputs import limits
from des_sim.inputs.errors import quoted

MAX_SCOPE_DEPTH = 256
_LABEL = re.compile(rf"({NAME})\s*:", re.A)
_PRAGMA = re.compile(rf"\.pragma\s*{STRING}(?:\s*,\s*{STRING})*\s*;")
_PROTOTYPE = re.compile(r"\.callprototype[^;{}]*;")
_TUNING = frozenset(
    (
        *(".maxnreg", ".maxntid", ".reqntid", ".minnctapersm", ".maxnctapersm", ".noreturn"),
        *(".reqnctapercluster", ".explicitcluster", ".maxclusterrank", ".blocksareclusters"),
        *(".abi_preserve", ".abi_preserve_control"),
    )
)


def skip_pragma(scanner: Scanner) -> None:
    if not scanner.match(_PRAGMA):
        raise scanner.error(".pragma needs a text in quotes, and a ';'")


class FunctionReader:
    """Reads one function, and enters it among the module's names."""

    def __init__(self, scanner: Scanner, module: dict[str, Meaning], lines: LineInfo) -> None:
        self._scanner = scanner
        self._module = module
        self._lines = lines
        self._name = ""
        self._names = Names(module)
        self._variables: list[Variable] = []
        self._body: Body = []
        self._labels = Labels(self._body)
        self._instructions = InstructionReader(scanner, self._names, self._labels, self._body)

    def read(self) -> None:
        scanner = self._scanner
        function = self._read_heading()
        earlier = self._module.setdefault(function.name, function)
        has_body = scanner.token == "{"
        if not isinstance(earlier, Function) or (has_body and earlier.body is not None):
            raise scanner.error(f"{quoted(function.name)} is defined twice")
        if not has_body:
            scanner.expect(";")
            return
        self._lines.start_function()
        self._read_body()
        self._module[function.name] = attrs.evolve(
            function, variables=tuple(self._variables), body=tuple(self._body)
        )

    def _read_heading(self) -> Function:
        scanner = self._scanner
        location = scanner.location
        is_kernel = scanner.take() == ".entry"
        skip_attribute(scanner)
        results = () if is_kernel else self._read_parameters()
        self._name = scanner.name()
        return Function(
            name=self._name,
            is_kernel=is_kernel,
            parameters=self._read_parameters(),
            results=results,
            variables=(),
            body=None,
            directives=self._read_tuning(),
            location=location,
        )

    def _read_parameters(self) -> tuple[Variable | Register, ...]:
        if self._scanner.token != "(":
            return ()
        lists = self._scanner.enclosed("(", self._read_parameter, ")")
        return tuple(each for parts in lists for each in parts)

    def _read_parameter(self) -> list[Variable | Register]:
        """A vector of registers is one parameter for each."""
        qualifiers = read_qualifiers(self._scanner)
        if qualifiers.space == "param":
            return [self._declare_variable(qualifiers)]
        if qualifiers.space != "reg":
            raise self._scanner.error("a parameter must be in .param or .reg")
        register = self._declare_register(self._scanner.name(), qualifiers)
        parts = register.items if isinstance(register, Group) else (register,)
        return [part for part in parts if isinstance(part, Register)]

    def _read_tuning(self) -> dict[str, tuple[int, ...]]:
        scanner = self._scanner
        directives = {}
        while scanner.token in _TUNING or scanner.token == ".pragma":
            if scanner.token == ".pragma":
                skip_pragma(scanner)
                continue
            name = scanner.take()[1:]
            has_numbers = scanner.token[:1].isdigit()
            if not has_numbers and name.startswith(("max", "min", "req")):
                raise scanner.unexpected("a number")
            numbers = scanner.listed(lambda: read_count(scanner)) if has_numbers else []
            directives[name] = tuple(numbers)
        return directives

    def _read_body(self) -> None:
        scanner = self._scanner
        depth = 0
        while True:
            token = scanner.token
            if token in ("{", "}"):
                depth += 1 if token == "{" else -1
                if depth > MAX_SCOPE_DEPTH:
                    raise scanner.error(f"has scopes nested more than {MAX_SCOPE_DEPTH} deep")
                self._cross_brace()
                if depth == 0:
                    return
            elif token == ".loc":
                self._lines.read_loc()
            elif token.startswith("."):
                self._read_directive()
            elif label := scanner.match(_LABEL):
                self._read_labelled(label[1])
            elif not token:
                raise scanner.unexpected("'}'")
            elif not scanner.accept(";"):
                self._instructions.read(self._lines.source)

    def _cross_brace(self) -> None:
        if self._scanner.take() == "{":
            self._names.open_scope()
            self._labels.open_scope()
        else:
            self._names.close_scope()
            self._labels.close_scope()
            self._instructions.forget_operands()

    def _read_directive(self) -> None:
        scanner = self._scanner
        if scanner.token == ".pragma":
            skip_pragma(scanner)
        elif scanner.token == ".file":
            self._lines.skip_file()
        elif scanner.token in (*SPACES, *LINKAGES, ".align"):
            qualifiers = read_qualifiers(scanner, read_linkage(scanner))
            scanner.listed(lambda: self._declare(qualifiers))
            scanner.expect(";")
            self._instructions.forget_operands()
        else:
            raise scanner.error(
                f"{quoted(scanner.token)} cannot stand in a function", "Check that its braces match"
            )

    def _declare(self, qualifiers: Qualifiers) -> None:
        scanner = self._scanner
        if qualifiers.space != "reg":
            self._variables.append(self._declare_variable(qualifiers))
            return
        name = scanner.name()
        if scanner.accept("<"):
            self._names.add_family(name, read_count(scanner), qualifiers.kind)
            scanner.expect(">")
        else:
            self._declare_register(name, qualifiers)

    def _declare_register(self, name: str, qualifiers: Qualifiers) -> Register | Group:
        register = self._names.new_register(name, qualifiers.kind)
        self._add(name, register)
        return register

    def _declare_variable(self, qualifiers: Qualifiers) -> Variable:
        name = self._scanner.token
        # These outlive the function, and share one table of addresses with the module's.
        prefix = f"{self._name}::" if qualifiers.space in ("global", "const") else ""
        variable = read_variable(
            self._scanner, qualifiers, lambda name: prefix + self._names.unique(name)
        )
        self._add(name, variable)
        return initialised(self._scanner, self._names, variable, qualifiers)

    def _add(self, name: str, meaning: Meaning) -> None:
        if self._names.is_in_this_scope(name) and name != "_":
            raise self._scanner.error(f"{quoted(name)} is declared twice")
        self._names.add(name, meaning)

    def _read_labelled(self, name: str) -> None:
        scanner = self._scanner
        if self._labels.is_in_this_scope(name):
            raise scanner.error(f"the label {quoted(name)} is defined twice")
        meaning: Operand
        if scanner.match(_PROTOTYPE):
            meaning = Sink()  # The call's own arguments say as much.
        elif scanner.accept(".branchtargets"):
            meaning = Group(tuple(x for run in scanner.listed(self._read_targets) for x in run))
            scanner.expect(";")
        elif scanner.accept(".calltargets"):
            meaning = Group(tuple(scanner.listed(self._read_callee)))
            scanner.expect(";")
        else:
            meaning = Label(self._names.unique(name))
            self._body.append(meaning)
        self._labels.define(name, meaning)

    def _read_targets(self) -> list[Label]:
        scanner = self._scanner
        name = scanner.name()
        if not scanner.accept("<"):
            return [Label(name)]
        count = read_count(scanner)
        if count > limits.MAX_ENTRIES:
            raise scanner.error(f"has more than {limits.MAX_ENTRIES:,} targets")
        scanner.expect(">")
        return [Label(f"{name}{index}") for index in range(count)]

    def _read_callee(self) -> Symbol:
        name = self._scanner.name()
        if not isinstance(self._module.get(name), Function):
            raise undeclared(name, self._scanner.location)
        return Symbol(name)
