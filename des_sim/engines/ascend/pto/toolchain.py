"""The host's C++ compiler and binutils."""

import os
import shlex
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

from des_sim.inputs.errors import InputError, quoted
from des_sim.toolchain.tools import ToolFailure, run_tool

OWN_FOLDER = Path(__file__).resolve().parent

_COMPILERS = "c++", "g++", "clang++"
_BINUTILS = "addr2line", "objdump"
_OR_PYTHON = "or write the kernel with the Python tile API"


class Compiler(NamedTuple):
    command: tuple[str, ...]
    version: str

    def run(self, *arguments: str | Path, folder: Path | None = None) -> str:
        return run_tool([*self.command, *arguments], folder)


def find_compiler() -> Compiler:
    if not sys.platform.startswith("linux"):
        raise InputError("C++ kernels run only on Linux", fix=f"Use a container, {_OR_PYTHON}")
    command = _compiler_command()
    for tool in _BINUTILS:
        if not shutil.which(tool):
            cause = f"a C++ kernel needs {tool}, which is not installed"
            raise InputError(cause, fix=f"Install binutils, {_OR_PYTHON}")
    try:
        return Compiler(command, run_tool([*command, "--version"]))
    except (ToolFailure, OSError) as failure:
        cause = f"the compiler {quoted(shlex.join(command))} does not run: {str(failure).strip()}"
        raise InputError(cause, fix="Name another in CXX") from None


def _compiler_command() -> tuple[str, ...]:
    if named := os.environ.get("CXX", "").strip():
        try:
            return tuple(shlex.split(named))
        except ValueError:
            return (named,)
    for name in _COMPILERS:
        if shutil.which(name):
            return (name,)
    raise InputError(
        f"a C++ kernel needs a compiler, and none of {', '.join(_COMPILERS)} is installed",
        fix=f"Install one or name it in CXX, {_OR_PYTHON}",
    )
