"""What engines share in sampling: the budgets, and short runs of loops that stand for long ones."""

import itertools
import math
from collections.abc import Iterable, Sequence
from fractions import Fraction

# Work is counted in warp instructions, or their equal in the simulator's effort. Budgets are of
# work and never of time, so that a result does not depend on the host.
EXACT_WORK_LIMIT = 40_000_000
SAMPLE_WORK = 12_000_000

Trips = Sequence[int]
# The trips of each loop to make, and the weight of that run's counts in the whole.
WeightedRuns = list[tuple[list[Trips], Fraction]]


def weighted_runs(counts: Sequence[int], choices: Iterable[Sequence[Trips]]) -> WeightedRuns:
    """For each loop, `choices` has all its trips, or else a shorter and a longer part of them.

    What a run counts grows in step with the trips of each loop, so two lengths give it for any.
    """
    loops = [_weighted(count, *parts) for count, parts in zip(counts, choices, strict=True)]
    return [
        ([trips for trips, _ in run], math.prod((weight for _, weight in run), start=Fraction(1)))
        for run in itertools.product(*loops)
    ]


def _weighted(count: int, shorter: Trips, longer: Trips = ()) -> list[tuple[Trips, Fraction]]:
    if not longer:
        return [(shorter, Fraction(1))]
    beyond = Fraction(count - len(shorter), len(longer) - len(shorter))
    return [(shorter, 1 - beyond), (longer, beyond)]
