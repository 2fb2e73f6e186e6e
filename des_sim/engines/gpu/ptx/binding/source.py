"""Opens a launch file's source, and finds the kernels that it names."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from des_sim.engines.gpu.ptx.binding.names import cpp_name, find_symbol, listed, shortest_names
from des_sim.engines.gpu.ptx.compiling.cuda_source import CudaSource
from des_sim.engines.gpu.ptx.compiling.flags import Flags, read_flags
from des_sim.engines.gpu.ptx.reading.module import read_module
from des_sim.engines.gpu.ptx.syntax import Function, Module
from des_sim.inputs.errors import InputError, quoted, suggestion
from des_sim.inputs.text import read_text
from des_sim.toolchain.cache import BuildCache
from des_sim.workload.launches import Launches


class Source(NamedTuple):
    text: str  # Its PTX.
    module: Module
    kernels: list[Function]  # Of each launch.
    flags: Flags


def open_source(launches: Launches, sm_version: int | None, cache: BuildCache) -> Source:
    with _blaming(launches, "compiler_flags"):
        flags = read_flags(launches.compiler_flags)
    if launches.source.suffix.lower() == ".ptx":
        (text, module), instances = _read(launches.source), dict[str, str]()
    else:
        with _blaming(launches, "source"):
            compiler = CudaSource(launches, flags, sm_version, cache)
            text, module = _read(compiler.compile().file)
        instances = {}
        if wanted := _missing_instances(launches, module):
            with launches.blaming(next(iter(wanted.values()))), _as_field("kernel"):
                compiled = compiler.compile(list(wanted))
            (text, module), instances = _read(compiled.file), dict(compiled.instances)
    kernels: dict[str, Function] = {}
    for index, launch in enumerate(launches.launches):
        if launch.kernel not in kernels:
            with launches.blaming(index), _as_field("kernel"):
                kernels[launch.kernel] = _find(instances.get(launch.kernel, launch.kernel), module)
    return Source(text, module, [kernels[launch.kernel] for launch in launches.launches], flags)


def _read(file: Path) -> tuple[str, Module]:
    text = read_text(file)
    return text, read_module(text, str(file))


def _kernel_names(module: Module) -> list[str]:
    return [name for name, f in module.functions.items() if f.is_kernel and f.body is not None]


def _missing_instances(launches: Launches, module: Module) -> dict[str, int]:
    """Return the instances of templates that the source does not make, and a launch of each."""
    wanted: dict[str, int] = {}
    for index, name in enumerate(launch.kernel for launch in launches.launches):
        with launches.blaming(index), _as_field("kernel"):
            is_instance = name.rstrip().endswith(">") and name.isprintable()
            if is_instance and not find_symbol(name, _kernel_names(module), exactly=True):
                wanted.setdefault(name, index)
    return wanted


def _find(name: str, module: Module) -> Function:
    names = _kernel_names(module)
    if found := find_symbol(name, names):
        return module.functions[found]
    if not names:
        fix = 'Mark it __global__. Name a template with its arguments, as in "reduce<float>"'
        raise InputError(f"the source has no kernel, so none is {quoted(name)}", fix=fix)
    fix = suggestion(name, [*shortest_names(names), *(cpp_name(each).bare for each in names)])
    fix = fix if fix.endswith("?") else f"Use one of {listed(names)}"
    raise InputError(f"the source has no kernel {quoted(name)}", fix=fix)


@contextlib.contextmanager
def _as_field(key: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        error.field = error.field if error.location else key
        raise


@contextlib.contextmanager
def _blaming(launches: Launches, key: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if not error.location:
            error.field, error.location = key, launches.location_of(key)
        raise
