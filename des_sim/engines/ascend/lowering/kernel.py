"""What a layer is lowered to: kernels of like items, which the cores take in turn."""

import abc
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from des_sim.engines.ascend.program import Cores, Instruction, Origin, Place, Program
from des_sim.engines.ascend.spec import AscendSpec
from des_sim.inputs.errors import InputError

_ORIGIN = Origin("lowered layer", 0)


def do(name: str, *operands: Any) -> Instruction:
    return Instruction(name, operands, _ORIGIN)


class LayerKernel(abc.ABC):
    """An item, such as a tile of the output, is a loop of `trips`."""

    name: str
    cores: Cores
    items: int
    trips = 1
    settling_trips = 2  # After so many, each further one costs the same.
    mapping: Mapping[str, object]
    scratch_bytes = 0
    # What passes through L2 between two reads of the same data, if that is in different waves.
    reuse_bytes = 0

    @abc.abstractmethod
    def program(self, place: Place, items: Sequence[int], trips: Sequence[int]) -> Program:
        """Return one core's program, which makes only the given trips of the given items."""

    def wave_items(self, spec: AscendSpec) -> int:
        return spec.vector_cores if self.cores is Cores.VECTOR else spec.cores


class Portion(NamedTuple):
    """Some trips of some items of a kernel, as the machine runs them."""

    kernel: LayerKernel
    items: Sequence[int]
    trips: Sequence[int]

    @classmethod
    def whole(cls, kernel: LayerKernel) -> "Portion":
        return cls(kernel, range(kernel.items), range(kernel.trips))

    @property
    def name(self) -> str:
        return self.kernel.name

    @property
    def cores(self) -> Cores:
        return self.kernel.cores

    def blocks(self, spec: AscendSpec) -> int:
        return min(len(self.items), self.kernel.wave_items(spec))

    def program(self, place: Place) -> Program:
        return self.kernel.program(place, self.items[place.block :: place.blocks], self.trips)


def too_small(key: str) -> InputError:
    cause = f"{key.upper()} is too small for even the smallest tile of this layer"
    return InputError(cause, fix="Give the cores more of it", arch_key=key)
