"""A file of PTX."""

import functools
import re
from pathlib import Path

import attrs

from des_sim.engines.gpu.ptx.reading.constants import read_count
from des_sim.engines.gpu.ptx.reading.declarations import (
    SPACES,
    Qualifiers,
    read_linkage,
    read_qualifiers,
    read_variable,
)
from des_sim.engines.gpu.ptx.reading.functions import FunctionReader, skip_pragma
from des_sim.engines.gpu.ptx.reading.initialisers import initialised
from des_sim.engines.gpu.ptx.reading.line_info import LineInfo
from des_sim.engines.gpu.ptx.reading.names import Meaning, Names
from des_sim.engines.gpu.ptx.reading.scanner import Scanner
from des_sim.engines.gpu.ptx.syntax import Function, Module, Variable
from des_sim.inputs.errors import quoted

_VERSION = re.compile(r"\.version\s+\d+\.\d+")
_ARCHITECTURE = re.compile(r"(?:sm|compute)_(\d{2,3})[a-z]?")
_RUNTIME = Path(__file__).with_name("runtime.ptx")
_RESERVED_SHARED = "%reserved_smem_offset_1"
_SECTION = re.compile(r"\.section\s+[\w.$]+\s*\{[^{}]*\}|@@DWARF[^\n]*")


def read_module(text: str, file: str) -> Module:
    """Raise InputError for what is not PTX. Instructions are checked only once they are to run."""
    known = [_runtime().variables[_RESERVED_SHARED]] if _RESERVED_SHARED in text else []
    return _with_heap(_ModuleReader(Scanner(text, file), *known).read())


@functools.cache
def _runtime() -> Module:
    return _ModuleReader(Scanner(_RUNTIME.read_text("ascii"), str(_RUNTIME))).read()


def _with_heap(module: Module) -> Module:
    """Define malloc and free, if the module only declares them."""
    declared = {name for name, function in module.functions.items() if function.body is None}
    if not (needed := sorted(declared & {"malloc", "free"})):
        return module
    return attrs.evolve(
        module,
        variables={**module.variables, **_runtime().variables},
        functions={**module.functions, **{name: _runtime().functions[name] for name in needed}},
    )


class _ModuleReader:
    def __init__(self, scanner: Scanner, *known: Variable) -> None:
        self._scanner = scanner
        self._lines = LineInfo(scanner)
        self._meanings: dict[str, Meaning] = {each.name: each for each in known}
        self._aliases: dict[str, str] = {}
        self._sm_version = 0

    def read(self) -> Module:
        scanner = self._scanner
        if not scanner.match(_VERSION):
            raise scanner.unexpected("a line such as '.version 8.0', with which PTX begins")
        self._read_target()
        while scanner.token:
            self._read_directive()
        meanings = {
            name: self._meanings[self._aliases.get(name, name)] for name in self._meanings
        }.items()
        return Module(
            sm_version=self._sm_version,
            variables={name: each for name, each in meanings if isinstance(each, Variable)},
            functions={name: each for name, each in meanings if isinstance(each, Function)},
        )

    def _read_target(self) -> None:
        scanner = self._scanner
        scanner.expect(".target")
        for name in scanner.listed(scanner.name):
            if architecture := _ARCHITECTURE.fullmatch(name):
                self._sm_version = int(architecture[1])
        if not self._sm_version:
            raise scanner.error(".target names no architecture, such as sm_80")

    def _read_directive(self) -> None:
        scanner = self._scanner
        match scanner.token:
            case ".target":
                self._read_target()
            case ".address_size":
                self._read_address_size()
            case ".file":
                self._lines.skip_file()
            case ".loc":
                self._lines.read_loc()
            case ".pragma":
                skip_pragma(scanner)
            case ".alias":
                self._read_alias()
            case ";":
                scanner.take()
            case _ if not scanner.match(_SECTION):
                self._read_declaration()

    def _read_address_size(self) -> None:
        scanner = self._scanner
        refusal = scanner.error("only .address_size 64 is supported", "Compile with -m64")
        scanner.take()
        if read_count(scanner) != 64:
            raise refusal

    def _read_alias(self) -> None:
        scanner = self._scanner
        scanner.take()
        names = scanner.listed(scanner.name)
        if len(names) != 2 or not all(isinstance(self._meanings.get(x), Function) for x in names):
            raise scanner.error(".alias needs two functions that have been declared")
        scanner.expect(";")
        self._aliases[names[0]] = names[1]

    def _read_declaration(self) -> None:
        scanner = self._scanner
        is_extern = read_linkage(scanner)
        if scanner.token in (".entry", ".func"):
            FunctionReader(scanner, self._meanings, self._lines).read()
            return
        if scanner.token not in (*SPACES, ".align"):
            raise scanner.unexpected("a function or a variable")
        qualifiers = read_qualifiers(scanner, is_extern)
        if qualifiers.space in ("reg", "param"):
            raise scanner.error(f".{qualifiers.space} can be declared only in a function")
        scanner.listed(lambda: self._declare(qualifiers))
        scanner.expect(";")

    def _declare(self, qualifiers: Qualifiers) -> None:
        scanner = self._scanner
        variable = read_variable(scanner, qualifiers)
        earlier = self._meanings.setdefault(variable.name, variable)
        if earlier is not variable and not (
            isinstance(earlier, Variable) and (earlier.is_extern or variable.is_extern)
        ):
            raise scanner.error(f"{quoted(variable.name)} is defined twice")
        variable = initialised(scanner, Names(self._meanings), variable, qualifiers)
        if not variable.is_extern:
            self._meanings[variable.name] = variable
