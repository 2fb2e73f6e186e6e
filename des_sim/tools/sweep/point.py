"""Simulates one point, and reduces its result to totals."""

import collections
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import attrs

from des_sim import api
from des_sim.engines.base import Progress
from des_sim.events.faults import MachineFault
from des_sim.formats.workloads import AnyWorkload
from des_sim.inputs.errors import InputError
from des_sim.results.measurement import Method
from des_sim.results.result import Result, Step
from des_sim.results.sweep import Outcome, Status
from des_sim.system.architecture import Architecture

# Each with the counter of the cycles that it is taken over, or None for all of the step's.
_RATES = {"ipc": None, "sm_ipc": "sm_active_cycles", "occupancy": "sm_active_cycles"}


class Point(NamedTuple):
    key: str  # Points with the same key have the same outcome.
    arch: Architecture
    workload: AnyWorkload
    workload_digest: str
    exact: bool


class Died(NamedTuple):
    """In place of an outcome: the point's process ended first."""

    cause: str


def simulate_point(
    arch: Architecture, workload: AnyWorkload, *, exact: bool, progress: Progress
) -> Outcome:
    """`progress` fails with BrokenPipeError once nobody waits for the outcome."""
    try:
        result = api.simulate(arch, workload, exact=exact, progress=lambda done, _: progress(done))
        # Those about the files are told once, and may differ between points with one key.
        of_files = (*arch.warnings, *getattr(workload, "warnings", ()))
        warnings = tuple(warning for warning in result.warnings if warning not in of_files)
        return Outcome(Status.OK, totals=_totals(result), warnings=warnings)
    except InputError as error:
        return invalid(error)
    except MachineFault as fault:
        return Outcome(Status.FAILED, f"the simulated machine failed: {_one_line(fault)}")
    except MemoryError:
        return Outcome(Status.FAILED, "out of memory")
    except BrokenPipeError:
        raise
    except Exception as error:
        return Outcome(Status.FAILED, f"internal error: {type(error).__name__}: {_one_line(error)}")


def invalid(error: InputError) -> Outcome:
    """A flag is left out of the cause: the point's row says which of its values is meant."""
    flag = f"{error.location}: " if str(error.location).startswith("--") else ""
    return Outcome(Status.INVALID, str(error).removeprefix(flag))


def outcome_to_dict(outcome: Outcome) -> dict[str, Any]:
    return attrs.asdict(outcome) | {"status": outcome.status.value}


def outcome_from_dict(data: Mapping[str, Any]) -> Outcome:
    warnings = tuple(map(str, data["warnings"]))
    return Outcome(Status(data["status"]), str(data["cause"]), dict(data["totals"]), warnings)


def _one_line(error: Exception) -> str:
    return "; ".join(line.strip() for line in str(error).splitlines())


def _totals(result: Result) -> dict[str, float | str]:
    steps = result.steps
    time_by_bottleneck = _sums({step.bottleneck: step.time_us} for step in steps)
    sampled = any(step.method == Method.SAMPLED.value for step in steps)
    totals: dict[str, float | str] = {"time_us": result.time_us}
    optional = {"predicted_us": result.predicted_us, "energy_uj": result.energy_uj}
    if model := result.model:
        optional["time_to_first_token_us"] = model.time_to_first_token_us
        optional["tokens_per_second"] = model.tokens_per_second
    totals |= {name: value for name, value in optional.items() if value is not None}
    if len({step.engine for step in steps}) == 1:  # Cycles of different clocks do not add up.
        totals["cycles"] = sum(step.cycles for step in steps)
    totals["method"] = (Method.SAMPLED if sampled else Method.SIMULATED).value
    totals["bottleneck"] = max(time_by_bottleneck, key=time_by_bottleneck.__getitem__)
    return totals | _sums(step.counters for step in steps) | _means(steps)


def _means(steps: Sequence[Step]) -> dict[str, float]:
    """Of the counters that are rates, whose sums mean nothing."""
    means = {}
    for rate, over in _RATES.items():
        if all(rate in step.counters for step in steps):
            cycles = [step.counters[over] if over else step.cycles for step in steps]
            total = math.fsum(
                step.counters[rate] * n for step, n in zip(steps, cycles, strict=True)
            )
            means[rate] = total / max(sum(cycles), 1)
    return means


def _sums(figures: Iterable[Mapping[str, float]]) -> dict[str, float]:
    """Whole numbers stay whole, and the others come out the same on every version of Python."""
    terms = collections.defaultdict(list)
    for values in figures:
        for name, value in values.items():
            terms[name].append(value)
    return {
        name: math.fsum(values) if any(isinstance(v, float) for v in values) else int(sum(values))
        for name, values in terms.items()
    }
