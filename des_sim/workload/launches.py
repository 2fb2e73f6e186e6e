"""A user's own kernels, with the buffers that they work on."""

import contextlib
import enum
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import attrs

from des_sim.inputs.errors import InputError, Location
from des_sim.inputs.nodes import Node, join, locate

if TYPE_CHECKING:
    import numpy as np
    import numpy.typing as npt

MAX_BUFFERS_BYTES = 8 * 2**30
MAX_BLOCKS = 2**31 - 1
DEFAULT_TIME_LIMIT_S = 30.0
GPU_SUFFIXES = ".cu", ".ptx"
ASCEND_SUFFIXES = ".py", ".cpp", ".cc", ".cxx", ".cce", ".asc"


class Races(enum.Enum):
    FAULT = "fault"  # At the first.
    WARN = "warn"  # Once for each pair of lines. The accesses happen in the order of their timing.


@attrs.frozen(kw_only=True)
class Buffer:
    shape: tuple[int, ...]
    dtype: "np.dtype[Any]"
    file: Path | None = None
    seed: int | None = None  # Of random numbers that it starts with.
    # What it starts with, if not zeros. Its elements are as wide as `dtype`'s.
    content: "npt.NDArray[Any] | None" = attrs.field(default=None, eq=False, repr=False)

    @property
    def size_bytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize


class BufferName(NamedTuple):
    name: str


class Struct(NamedTuple):
    fields: "tuple[BufferName | Struct | np.generic, ...]"


# None is a null pointer. A NumPy scalar is a number whose type was given.
Argument: TypeAlias = "BufferName | Struct | np.generic | int | float | None"


@attrs.frozen(kw_only=True)
class KernelLaunch:
    kernel: str
    grid: tuple[int, int, int]
    block: tuple[int, int, int] | None = None  # Threads, on a GPU.
    shared_bytes: int = 0  # Dynamic shared memory.
    arguments: tuple[Argument, ...] = ()
    origin: Node | None = attrs.field(default=None, eq=False, repr=False)

    @property
    def blocks(self) -> int:
        return math.prod(self.grid)


@attrs.frozen(kw_only=True)
class Launches:
    """Every launch runs, since later ones need its values. Only the `reported` give steps."""

    name: str
    description: str = ""
    source: Path
    functions: Mapping[str, object] | None = None  # Python kernels, in place of reading `source`.
    include: tuple[Path, ...] = ()
    defines: Mapping[str, str] = attrs.field(factory=dict)
    compiler_flags: tuple[str, ...] = ()
    instruction_limit: int | None = None  # For a warp, or for an Ascend core in one block.
    time_limit_s: float = DEFAULT_TIME_LIMIT_S  # For compiled code between two instructions.
    races: Races = Races.FAULT
    buffers: Mapping[str, Buffer]
    symbols: tuple[str, ...] = ()  # Buffers that must be variables of the source. Any may be.
    launches: tuple[KernelLaunch, ...]
    kernel_names: tuple[str, ...] = ()
    launch_count: int | None = None
    reported: frozenset[int]
    origin: Node | None = attrs.field(default=None, eq=False, repr=False)

    @property
    def is_for_gpu(self) -> bool:
        return self.functions is None and self.source.suffix.lower() in GPU_SUFFIXES

    def location_of(self, key: str) -> Location:
        """Return where a key of the launch file was written, or else the source."""
        return locate(self.origin, key) if self.origin else Location(str(self.source))

    @contextlib.contextmanager
    def blaming(self, index: int) -> Iterator[None]:
        """Give a launch's place to an error that has none, and whose field is one of its keys."""
        try:
            yield
        except InputError as error:
            if (origin := self.launches[index].origin) and not error.location:
                error.location = locate(origin, error.field.partition("[")[0])
                error.field = join(f"launches[{index}]", error.field)
            raise
