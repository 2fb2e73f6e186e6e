"""Sampling: short runs of a nest of loops over tiles, which stand for the whole.

A long loop is cut to its first few trips and its last, and a longer run adds some more. Where trips
differ in what they load, as at an image's border, the added ones are chosen to be typical.
"""

import itertools
import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from des_sim.engines.systolic.folds import INPUT
from des_sim.engines.systolic.steps import Plan
from des_sim.mapping.sampling import EXACT_WORK_LIMIT, SAMPLE_WORK, WeightedRuns, weighted_runs

_FEWEST_TRIPS = 3
_FEWEST_TYPICAL_TRIPS = 9
_SURVEYED_TRIPS = 192
_SURVEYED_OTHER_TRIPS = 5
_GOLDEN_RATIO = (math.sqrt(5) - 1) / 2


def whole(counts: Sequence[int]) -> WeightedRuns:
    return [([range(count) for count in counts], Fraction(1))]


def plan_sample(plan: Plan, step_work: float) -> WeightedRuns:
    """Outer loops are cut first, and no more than the budget of work needs."""
    if math.prod(plan.counts) * step_work <= EXACT_WORK_LIMIT:
        return whole(plan.counts)
    options: list[list[Sequence[int]]] = [[range(count)] for count in plan.counts]
    for loop, count in enumerate(plan.counts):
        others = math.prod(sum(map(len, each)) for each in options) // count
        shorter = max(int(SAMPLE_WORK / (3 * others * step_work)), _FEWEST_TRIPS)
        is_uneven = loop in plan.uneven_loops
        added = max(shorter - 1, _FEWEST_TYPICAL_TRIPS * is_uneven)
        if 3 * shorter + added < count:
            first, middle = range(shorter - 1), range(shorter - 1, count - 1)
            more = _typical_trips(plan, loop, middle, added) if is_uneven else middle[:added]
            options[loop] = [[*first, count - 1], [*first, *more, count - 1]]
    return weighted_runs(plan.counts, options)


def _spread(trips: range, count: int) -> list[int]:
    """Return one trip from each of `count` equal parts, in step with no period of the image."""
    if count >= len(trips):
        return list(trips)
    places = ((part + (part + 1) * _GOLDEN_RATIO % 1) / count for part in range(count))
    return sorted({trips[int(place * len(trips))] for place in places})


def _typical_trips(plan: Plan, loop: int, trips: range, count: int) -> list[int]:
    """Return some of `trips` whose loads have the spread of all, and as near as can be the mean."""
    if 2 * count > _SURVEYED_TRIPS:
        return _spread(trips, count)
    loads_bytes = _survey(plan, loop, _spread(trips, _SURVEYED_TRIPS))
    surveyed = sorted(loads_bytes, key=loads_bytes.__getitem__)
    loads = np.array([loads_bytes[trip] for trip in surveyed], float)
    chosen = ((np.arange(count) + 0.5) * len(loads) / count).astype(int)
    for _ in range(count):
        excess = loads[chosen].sum() - count * loads.mean()
        # By which trip leaves, and which takes its place.
        errors = abs(excess - loads[chosen, np.newaxis] + loads)
        errors[:, chosen] = np.inf
        if errors.min() >= abs(excess):
            break
        leaves, joins = np.unravel_index(errors.argmin(), errors.shape)
        chosen[leaves] = joins
    return sorted(surveyed[index] for index in chosen)


def _survey(plan: Plan, loop: int, surveyed: list[int]) -> dict[int, int]:
    """Return the input that each of some trips of a loop loads, on a few trips of the others."""
    trips = [
        _spread(range(count), _SURVEYED_OTHER_TRIPS) if other in plan.uneven_loops else []
        for other, count in enumerate(plan.counts)
    ]
    trips[loop] = surveyed
    # Buffers are emptied on a loop's last trip.
    trips = [sorted({*each, count - 1}) for each, count in zip(trips, plan.counts, strict=True)]
    loads_bytes = dict.fromkeys(surveyed, 0)
    for trip, step in zip(itertools.product(*trips), plan.steps(trips), strict=True):
        if trip[loop] in loads_bytes:
            loads_bytes[trip[loop]] += step.room_bytes[INPUT]
    return loads_bytes


def combine(sample: WeightedRuns, counts: Sequence[dict[str, int]]) -> dict[str, int]:
    """Return the whole's counts, given each run's."""
    weighted = list(zip((weight for _, weight in sample), counts, strict=True))
    return {name: max(round(sum(w * run[name] for w, run in weighted)), 0) for name in counts[0]}
