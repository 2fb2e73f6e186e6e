"""What the system asks of an engine."""

from collections.abc import Callable, Hashable, Mapping
from typing import NamedTuple, Protocol

import attrs

from des_sim.events.schedule import Schedule
from des_sim.memory.dram.spec import DramSpec
from des_sim.results.measurement import Measurement
from des_sim.results.result import Result
from des_sim.workload.layers import DType, Start, TilingChoice
from des_sim.workload.ops import DENSE, EngineOp


@attrs.frozen(kw_only=True)
class Job:
    """One run of a layer, cut loose from its neighbours. Equal jobs give equal measurements.

    `start` is resolved: CHAINED here means that the input really is on chip. `drain` forces the
    output out to DRAM; the engine also drains an output that does not fit.
    """

    op: EngineOp
    dtype: DType
    start: Start
    drain: bool
    # It is WARM because its model keeps these weights on chip, and not from running in a loop.
    resident: bool = False
    tiling: TilingChoice = TilingChoice()
    # What `op` has beyond the layer that it stands for, such as a transposed convolution's padding.
    extra_macs: int = 0

    @property
    def macs(self) -> int:
        return self.op.macs - self.extra_macs


def unheeded_sparsity(job: Job, why: str) -> dict[str, str]:
    """For an engine that multiplies every weight."""
    kept, block = getattr(job.op, "sparsity", DENSE)
    return {"sparsity": f"{why}, so the weights run as dense ones"} if kept < block else {}


class Part(NamedTuple):
    """What one Measurement is taken of: a kernel, a request trace, or equal repeats of a layer."""

    step_name: str
    engine: str
    clock_hz: int
    key: Hashable = None  # Parts with the same key, other than None, measure the same.
    times: int = 1
    begins_step: bool = True


class Follower:
    """Goes along with a run. The schedule's watcher gets the machines of each part."""

    # Whether it is to see every part, one after another, and not just the distinct ones.
    in_order = False

    def begin(self, result_so_far: Callable[[], Result]) -> None:
        pass

    def measure(self, part: Part, run: Callable[[], Measurement]) -> Measurement:
        return run()


@attrs.frozen(kw_only=True)
class RunOptions:
    exact: bool = False
    verify: bool = False  # Move real values, where the engine can, and check them.
    profile_code: bool = False  # Give each launch's step the costs of its source lines.
    schedule: Schedule = Schedule()
    follower: Follower = Follower()


# Called now and then with the share of a job that is done. It may raise to stop the run.
Progress = Callable[[float], None]


class EngineSpec(Protocol):
    @property
    def clock_hz(self) -> int: ...

    @property
    def native_dtype(self) -> DType:
        """What `dtype: native` means on this engine."""

    @property
    def resident_bytes(self) -> int:
        """The room on chip for weights that are to outlast their layer."""

    def check_dram(self, dram: DramSpec) -> None:
        """Raise InputError, with a field relative to the engine, if the two do not fit."""


class Engine(Protocol):
    """Built as `Engine(spec, dram_spec)`."""

    def plan(self, job: Job, options: RunOptions) -> int:
        """Return the job's rough cost to simulate, or raise InputError if it cannot run."""

    def unheeded_keys(self, job: Job) -> Mapping[str, str]:
        """Return the layer's keys that have no effect here, each with what happens instead."""

    def warm_up(self) -> None:
        """Compile or load the jitted code, so that forked workers inherit it."""

    def run(self, job: Job, options: RunOptions, progress: Progress | None = None) -> Measurement:
        """Simulate the job on a fresh machine."""
