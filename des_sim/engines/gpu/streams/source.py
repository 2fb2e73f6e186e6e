"""What the machine asks of a source of streams, such as a trace file."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import Protocol

import attrs
import numpy as np

from des_sim.engines.gpu.footprint import Footprint
from des_sim.engines.gpu.streams.encoder import Encoder
from des_sim.events.jit import Ints
from des_sim.inputs.errors import Location
from des_sim.workload.traces import KernelFile


class BlockSource(Protocol):
    def read_ahead(self) -> None:
        """Make at least one more block ready in the encoder's pool, or raise InputError."""

    def warnings(self) -> list[str]:
        """Call it once every block has been read."""

    @property
    def share_read(self) -> float: ...


@attrs.frozen(kw_only=True, eq=False)
class StreamedKernel:
    name: str
    footprint: Footprint
    grid: tuple[int, ...]
    blocks: int
    sm_version: int | None
    encoder: Encoder
    source: BlockSource
    # Where its demand for each resource was written, by the keys of `Footprint.demands`.
    origins: Mapping[str, Location]
    # If it has an element for each of the encoder's instructions, the SMs add up there the cycles
    # of the issue slots that each took or was waited for.
    instruction_cycles: Ints = attrs.field(factory=lambda: np.zeros(0, np.int64))

    packed = False


OpenKernel = Callable[[KernelFile, Encoder], AbstractContextManager[StreamedKernel]]
