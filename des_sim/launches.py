"""The Python interface for a user's own kernels."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import attrs

from des_sim.api import simulate
from des_sim.formats.launches.from_python import read_launch, write_back
from des_sim.results.result import Result
from des_sim.system.architecture import Architecture
from des_sim.workload.launches import Launches

if TYPE_CHECKING:
    from des_sim.engines.ascend.python.kernels import PythonKernel


def load_launch(
    source: "str | os.PathLike[str] | PythonKernel",
    kernel: str | None = None,
    *,
    grid: int | Sequence[int] = 1,
    block: int | Sequence[int] | None = None,
    shared_bytes: int | str | None = None,
    args: Sequence[object] = (),
    symbols: Mapping[str, object] | None = None,
    include: Iterable[str | os.PathLike[str]] = (),
    defines: Mapping[str, object] | None = None,
    compiler_flags: str | Sequence[str] | None = None,
    races: str = "fault",
    instruction_limit: int | None = None,
    time_limit_s: float | None = None,
) -> Launches:
    """Return one launch as a workload, for `simulate` or `Simulation`. Raises InputError.

    `source` is a file, in which `kernel` is the name of one, or a function that `des_sim.tiles` has
    marked. `args` holds NumPy arrays or CPU torch tensors, numbers, None for a null pointer, and
    lists of a struct's fields. `symbols` has arrays for a CUDA source's `__device__` and
    `__constant__` variables. The others are the keys of a launch file.

    Running it leaves the arrays as they are: the result's `buffers` has them as `arg0` and so on.
    """
    folders = [include] if isinstance(include, str | os.PathLike) else include
    keys = {
        "include": [os.fspath(folder) for folder in folders],
        "defines": dict(defines or {}),
        "compiler_flags": compiler_flags,
        "races": races,
        "instruction_limit": instruction_limit,
        "time_limit": None if time_limit_s is None else f"{time_limit_s} s",
    }
    launch_keys = {"kernel": kernel, "grid": grid, "block": block, "shared_bytes": shared_bytes}
    return read_launch(source, keys, launch_keys, args, symbols or {})


def launch(
    arch: Architecture,
    source: "str | os.PathLike[str] | PythonKernel",
    kernel: str | None = None,
    **options: Any,
) -> Result:
    """Run a kernel, which changes its arrays in place. The arguments are `load_launch`'s.

    Raises InputError, or MachineFault for a race, a deadlock, an overflow or a crash. The arrays
    are then unchanged.
    """
    workload = load_launch(source, kernel, **options)
    result = simulate(arch, workload)
    warnings = write_back(workload, result.buffers)
    return attrs.evolve(result, warnings=(*result.warnings, *warnings))
