"""Opens a user's source, in either language, and gives its kernels their arguments."""

import ast
import contextlib
import pkgutil
from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import numpy as np

from des_sim.engines.ascend.program import Limits, TileKernel
from des_sim.engines.ascend.python.kernels import PythonSource, importing_from, read_source
from des_sim.engines.ascend.python.operands import GlobalTensor
from des_sim.engines.ascend.spec import AscendSpec
from des_sim.inputs.errors import InputError
from des_sim.memory.global_memory import GlobalMemory
from des_sim.workload.launches import BufferName, KernelLaunch, Launches, Struct

_MAX_BLOCKS = 65_535
# Without a limit on instructions, each second of the time limit allows a core this many.
_INSTRUCTIONS_PER_LIMIT_S = 100_000


class _Source(Protocol):
    @property
    def kernel_names(self) -> Sequence[str]: ...

    def bind(self, name: str, arguments: Sequence[Any]) -> TileKernel: ...


class Kernels:
    def __init__(self, source: _Source, launches: Launches, memory: GlobalMemory) -> None:
        self._source, self._launches, self._memory = source, launches, memory

    def bind(self, launch: KernelLaunch) -> TileKernel:
        """Raises InputError, without a location."""
        if launch.blocks > _MAX_BLOCKS:
            cause = f"has {launch.blocks:,} blocks, and an Ascend launch at most {_MAX_BLOCKS:,}"
            raise InputError(cause, field="grid", fix="Let each block loop over several tiles")
        plain = (each.item() if isinstance(each, np.generic) else each for each in launch.arguments)
        return self._source.bind(launch.kernel, [*map(self._argument, plain)])

    def _argument(self, argument: object) -> object:
        if isinstance(argument, Struct):
            return tuple(map(self._argument, argument.fields))
        if not isinstance(argument, BufferName):
            return argument
        placed, buffer = self._memory.buffers[argument.name], self._launches.buffers[argument.name]
        if not isinstance(self._source, PythonSource):
            return placed
        array = placed.data.view(buffer.dtype).reshape(buffer.shape)
        return GlobalTensor(array, placed.address - placed.data.ctypes.data)


@contextlib.contextmanager
def open_kernels(spec: AscendSpec, launches: Launches, memory: GlobalMemory) -> Iterator[Kernels]:
    most = launches.instruction_limit or round(launches.time_limit_s * _INSTRUCTIONS_PER_LIMIT_S)
    if launches.functions is not None:
        yield Kernels(PythonSource(launches.functions, most), launches, memory)
    elif launches.source.suffix.lower() == ".py":
        defines = {name: _literal(text) for name, text in launches.defines.items()}
        with importing_from([launches.source.parent, *launches.include]):
            names = read_source(launches.source, defines)
            yield Kernels(PythonSource(names, most), launches, memory)
    else:
        with pkgutil.resolve_name("des_sim.engines.ascend.pto.source:open_source")(
            launches.source,
            include=launches.include,
            defines=launches.defines,
            generation=spec.generation.core_version,
            memory=memory,
            limits=Limits(launches.time_limit_s, most),
        ) as source:
            yield Kernels(source, launches, memory)


def _literal(text: str) -> object:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text
