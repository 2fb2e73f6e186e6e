"""The result of a run, which every view and writer is given."""

import copy
import math
from collections.abc import Mapping
from typing import Any

import attrs

from des_sim.inputs.errors import InputError
from des_sim.results.activity import Activity
from des_sim.results.code_profile import CodeProfile, LineCost
from des_sim.version import __version__

FORMAT = 1

# The `op` of a step that is no layer.
KERNEL_OP = "kernel"
REQUESTS_OP = "requests"

# Above this utilisation of a memory level, waiting for memory means waiting for its bandwidth.
_CONGESTED = 0.6
# Above this, a resource is the limit whatever the warps seem to wait for.
_SATURATED = 0.8
_MEMORY_WAITS = ("global_memory", "load_store")
_MEMORY_LEVELS = ("dram", "l2")


@attrs.frozen(kw_only=True)
class Step:
    """A layer, a kernel launch or a request trace, with its figures totalled over `count`."""

    name: str
    op: str
    engine: str
    count: int
    method: str
    cycles: int
    time_us: float
    counters: Mapping[str, float]
    breakdown: Mapping[str, int]
    utilization: Mapping[str, float]
    mapping: Mapping[str, Any]
    predicted_us: float | None = None  # With the architecture's time model, if it has one.
    # An estimate, in microjoules by component. Empty where the counts for it are missing.
    energy: Mapping[str, float] = attrs.field(factory=dict)
    lines: tuple[LineCost, ...] = attrs.field(default=(), repr=False)  # Of a kernel from PTX.
    # Of one of its repeats, if that was recorded. It is no part of `to_dict()`.
    activity: Activity | None = attrs.field(default=None, eq=False, repr=False)
    code: CodeProfile | None = attrs.field(default=None, eq=False, repr=False)  # Nor is this.

    @property
    def energy_uj(self) -> float | None:
        return math.fsum(self.energy.values()) if self.energy else None

    @property
    def causes(self) -> list[str]:
        """The keys of `breakdown`, the one with the most cycles first."""
        return sorted(self.breakdown, key=lambda cause: -self.breakdown[cause])

    @property
    def bottleneck(self) -> str:
        """A resource near its peak; else the largest cause, or the memory level behind it."""
        busiest = max(self.utilization, key=lambda name: self.utilization[name], default="")
        if self.utilization.get(busiest, 0) > _SATURATED:
            return f"{busiest}_bandwidth" if busiest in _MEMORY_LEVELS else busiest
        largest = next(iter(self.causes), "")  # A measured step may have no breakdown.
        level = max(_MEMORY_LEVELS, key=lambda level: self.utilization.get(level, 0))
        if largest in _MEMORY_WAITS and self.utilization.get(level, 0) > _CONGESTED:
            return f"{level}_bandwidth"
        return largest

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "op": self.op,
            "engine": self.engine,
            "count": self.count,
            "method": self.method,
            "cycles": self.cycles,
            "time_us": self.time_us,
            **_known(predicted_us=self.predicted_us, energy_uj=self.energy_uj),
            "bottleneck": self.bottleneck,
            "counters": dict(self.counters),
            "breakdown": dict(self.breakdown),
            "utilization": dict(self.utilization),
            **({"energy": dict(self.energy)} if self.energy else {}),
            "mapping": {
                key: list(value) if isinstance(value, tuple | list) else value
                for key, value in self.mapping.items()
            },
            **({"lines": [line._asdict() for line in self.lines]} if self.lines else {}),
        }


@attrs.frozen(kw_only=True)
class ModelFigures:
    """Of a whole model. Only one that generates tokens has the last two."""

    parameters: int
    weights_bytes: int
    cache_bytes: int
    time_to_first_token_us: float | None = None
    tokens_per_second: float | None = None  # After the first, over the whole batch.


@attrs.frozen(kw_only=True)
class Result:
    """`inputs` holds the resolved architecture, workload and options, as plain data."""

    arch: str
    workload: str
    steps: tuple[Step, ...]
    inputs: Mapping[str, Any] = attrs.field(repr=False)
    complete: bool = True
    warnings: tuple[str, ...] = ()
    model: ModelFigures | None = None
    # Of a launch file: its NumPy arrays by name, as the kernels left them. Not in `to_dict()`.
    buffers: Mapping[str, Any] = attrs.field(factory=dict, eq=False, repr=False)

    @property
    def time_us(self) -> float:
        return math.fsum(step.time_us for step in self.steps)

    @property
    def predicted_us(self) -> float | None:
        times_us = [step.predicted_us for step in self.steps if step.predicted_us is not None]
        return math.fsum(times_us) if times_us else None

    @property
    def energy_uj(self) -> float | None:
        """An estimate. None unless every step has one."""
        known_uj = [step.energy_uj for step in self.steps if step.energy_uj is not None]
        return math.fsum(known_uj) if len(known_uj) == len(self.steps) else None

    def to_dict(self) -> dict[str, Any]:
        """Return what `--json` prints."""
        return {
            "format": FORMAT,
            "version": __version__,
            "complete": self.complete,
            "warnings": list(self.warnings),
            "arch": self.arch,
            "workload": self.workload,
            "time_us": self.time_us,
            **_known(predicted_us=self.predicted_us, energy_uj=self.energy_uj),
            **({"model": _known(**attrs.asdict(self.model))} if self.model else {}),
            "steps": [step.to_dict() for step in self.steps],
            "inputs": copy.deepcopy(dict(self.inputs)),
        }


def _known(**figures: float | None) -> dict[str, float]:
    return {name: value for name, value in figures.items() if value is not None}


class IncompleteRun(InputError):
    """Bad input that showed only part-way through a run. `result` has the steps before it."""

    result: Result

    @classmethod
    def after(cls, error: InputError, result: Result) -> "IncompleteRun":
        incomplete = cls(error.cause)
        vars(incomplete).update(vars(error), result=result)
        return incomplete
