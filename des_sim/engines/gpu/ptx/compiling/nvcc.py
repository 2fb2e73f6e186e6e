"""Compiles with the CUDA toolkit's nvcc.

nvcc hands its arguments to a shell, so only plain names and values are ever among them.
"""

import os
import re
import shutil
from pathlib import Path

from des_sim.engines.gpu.ptx.compiling.unit import Output, Unit
from des_sim.inputs.errors import InputError, shortened
from des_sim.toolchain.tools import ToolFailure, run_tool

_PLAIN = re.compile(r"[\w./+-]*", re.ASCII)
_LINK = re.compile(r'[^\s"]*des_sim_folder_(\d+)(?=/)')
_INSTANCE = re.compile(
    r"^\.\w.* des_sim_instance_(\d+) = (?:generic\()?([\w$]+)\)?;$", re.MULTILINE
)
_ENVIRONMENT = "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN"


class Nvcc:
    def __init__(self, program: str) -> None:
        self._program = os.path.abspath(program)  # noqa: PTH100
        try:
            version = run_tool([program, "--version"])
            targets = re.findall(r"compute_(\d+)", run_tool([program, "--list-gpu-arch"]))
        except (ToolFailure, OSError) as failure:
            cause = f"{program} does not run: {shortened(str(failure).strip())}"
            raise InputError(cause, fix="Install CUDA 11.1 or later, or give a .ptx file") from None
        self.identity = repr([program, version, *map(os.environ.get, _ENVIRONMENT)])
        self.sm_versions = sorted(map(int, targets))

    def compile(self, unit: Unit, folder: Path) -> Output:
        folders, work = [unit.path.parent, *unit.include], folder / "work"
        work.mkdir()
        own, *included = (_plain_name(each, index, work) for index, each in enumerate(folders))
        plain = {name: text for name, text in unit.defines.items() if _PLAIN.fullmatch(text)}
        (work / "kernels.cu").write_bytes(os.fsencode(_whole_text(unit, set(plain))))

        def with_real_folders(text: str) -> str:
            return _LINK.sub(lambda link: str(folders[int(link[1])]), text)

        command = [
            *(self._program, "--ptx", f"-arch=compute_{unit.sm_version}", "-w", *unit.options),
            *("-Xcompiler", f"-iquote{own}", *(f"-I{name}" for name in included)),
            *(f"-D{name}={text}" for name, text in plain.items()),
        ]
        try:
            run_tool([*command, "kernels.cu"], work)
        except ToolFailure as failure:
            raise ToolFailure(with_real_folders(str(failure))) from None
        ptx = with_real_folders(os.fsdecode((work / "kernels.ptx").read_bytes()))
        shutil.rmtree(work)
        mangled = dict(_INSTANCE.findall(ptx))
        instances = [mangled.get(str(index), "") for index in range(len(unit.instances))]
        return Output(_INSTANCE.sub("", ptx), instances)

    def advice(self, unit: Unit) -> str:
        return ""


def _plain_name(folder: Path, index: int, work: Path) -> str:
    if _PLAIN.fullmatch(str(folder)):
        return str(folder)
    link = work / f"des_sim_folder_{index}"
    link.symlink_to(folder)
    return link.name


def _whole_text(unit: Unit, defined: set[str]) -> str:
    """Taking a template's address makes the instance, and the PTX then shows its mangled name."""
    macros = (f"#define {n} {text}\n\n" for n, text in unit.defines.items() if n not in defined)
    instances = (
        f"__device__ void* des_sim_instance_{index} = (void*)&{name};\n"
        for index, name in enumerate(unit.instances)
    )
    return "".join([*macros, unit.numbered_text(), '#line 1 "instances"\n', *instances])
