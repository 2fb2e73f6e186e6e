"""A .cu file's PTX, compiled unless that has been done before."""

import hashlib
import json
import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from des_sim.engines.gpu.ptx.compiling.diagnostics import compile_error
from des_sim.engines.gpu.ptx.compiling.flags import Flags
from des_sim.engines.gpu.ptx.compiling.nvcc import Nvcc
from des_sim.engines.gpu.ptx.compiling.unit import Compiler, Unit, nearest_version
from des_sim.inputs.errors import InputError
from des_sim.inputs.text import read_text
from des_sim.toolchain.cache import BuildCache
from des_sim.toolchain.headers import plain_path, with_headers
from des_sim.toolchain.tools import ToolFailure
from des_sim.workload.launches import Launches

_INSTANCES_FILE = "instances.json"


class Compiled(NamedTuple):
    file: Path
    instances: Mapping[str, str]  # Their mangled names.


class CudaSource:
    def __init__(
        self, launches: Launches, flags: Flags, sm_version: int | None, cache: BuildCache
    ) -> None:
        self._compiler, self._cache = find_compiler(), cache
        self._unit = Unit(
            path=plain_path(launches.source),
            text=read_text(launches.source),
            include=tuple(map(plain_path, launches.include)),
            defines=dict(launches.defines),
            options=flags.options,
            sm_version=nearest_version(flags.sm_version or sm_version, self._compiler.sm_versions),
        )
        self._digests = _digests_of_inputs(self._unit)

    def compile(self, instances: Sequence[str] = ()) -> Compiled:
        """With those instances of templates. An InputError may lack a location."""
        unit = self._unit._replace(instances=tuple(instances))
        name = f"{unit.path.stem}.ptx"

        def fill(folder: Path) -> None:
            output = self._compiler.compile(unit, folder)
            (folder / name).write_bytes(os.fsencode(output.ptx))
            (folder / _INSTANCES_FILE).write_text(json.dumps(output.instances))

        try:
            folder = self._cache.folder((self._compiler.identity, unit, self._digests), fill)
        except ToolFailure as failure:
            raise compile_error(str(failure), unit, self._compiler.advice(unit)) from None
        mangled = json.loads((folder / _INSTANCES_FILE).read_text())
        return Compiled(folder / name, dict(zip(instances, mangled, strict=True)))


def find_compiler() -> Compiler:
    if program := shutil.which("nvcc"):
        return Nvcc(program)
    try:
        from des_sim.engines.gpu.ptx.compiling.nvrtc import Nvrtc

        return Nvrtc()
    except (ImportError, RuntimeError):
        raise InputError(
            "a .cu file needs a compiler, and neither nvcc nor NVRTC is installed",
            fix="Put nvcc on PATH, run pip install 'des-sim[cuda]', or give a .ptx file",
        ) from None


def _digests_of_inputs(unit: Unit) -> list[tuple[Path, str]]:
    """Of its headers, and of our own code that has a part in compiling."""
    searched = os.pathsep.join(os.environ.get(name, "") for name in ("CPATH", "CPLUS_INCLUDE_PATH"))
    folders = [*unit.include, *(Path(each) for each in searched.split(os.pathsep) if each)]
    files = with_headers(unit.path, [unit.path.parent, *folders], unit.defines)
    return [
        (file, hashlib.sha256(file.read_bytes()).hexdigest())
        for file in (*files, *sorted(Path(__file__).parent.glob("*.py")))
        if os.access(file, os.R_OK)
    ]
