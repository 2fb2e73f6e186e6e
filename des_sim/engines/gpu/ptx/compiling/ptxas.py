"""Asks CUDA's assembler, if it is on PATH, how many registers a kernel takes."""

import os
import re
import shutil
from pathlib import Path
from typing import NamedTuple

from des_sim.engines.gpu.ptx.compiling.unit import nearest_version
from des_sim.toolchain.cache import BuildCache
from des_sim.toolchain.tools import ToolFailure, run_tool

_VERSION = re.compile(r"^\s*\.version\s+[\d.]+", re.MULTILINE)
_TOO_NEW = re.compile(r"Unsupported \.version .*current version is '([\d.]+)'")
_REGISTERS = re.compile(r"Used (\d+) registers")
_SPILLS = re.compile(r"(\d+) bytes spill stores")
_LOG_FILE = "ptxas.txt"


class Usage(NamedTuple):
    registers_per_thread: int
    spilled_bytes: int


def usage_of(
    ptx: str, kernel: str, sm_version: int, register_limit: int | None, cache: BuildCache
) -> Usage | None:
    """Return None if there is no assembler, or it refuses the PTX."""
    if not (found := shutil.which("ptxas")):
        return None
    program = os.path.abspath(found)  # noqa: PTH100
    options = [f"--entry={kernel}", *([f"--maxrregcount={register_limit}"] * bool(register_limit))]

    def fill(folder: Path) -> None:
        known = [*map(int, re.findall(r"'sm_(\d+)'", run_tool([program, "--help"])))]
        target = f"--gpu-name=sm_{nearest_version(sm_version, known or [sm_version])}"
        log = _assembled([program, target, *options], ptx, folder)
        # PTX from a newer compiler seldom uses anything new.
        if newest := _TOO_NEW.search(log):
            older = _VERSION.sub(f".version {newest[1]}", ptx)
            log = _assembled([program, target, *options], older, folder)
        (folder / _LOG_FILE).write_bytes(os.fsencode(log))

    try:
        key = run_tool([program, "--version"]), sm_version, options, ptx
        log = os.fsdecode((cache.folder(key, fill) / _LOG_FILE).read_bytes())
    except (ToolFailure, OSError):
        return None
    if not (registers := _REGISTERS.search(log)):
        return None
    return Usage(int(registers[1]), sum(map(int, _SPILLS.findall(log))))


def _assembled(command: list[str], ptx: str, folder: Path) -> str:
    source = folder / "kernels.ptx"
    source.write_bytes(ptx.encode("ascii", "replace"))
    try:
        return run_tool([*command, "-v", "-o", os.devnull, source.name], folder, with_stderr=True)
    except ToolFailure as failure:
        return str(failure)
    finally:
        source.unlink()
