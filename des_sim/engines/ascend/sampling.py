"""Sampling: short runs of a kernel, whose weighted sum stands for the whole.

Its two loops are the waves of items and the trips of each item. A sample keeps the last, partial
wave and the last trip.
"""

import math
from fractions import Fraction
from typing import NamedTuple

from des_sim.engines.ascend.lowering.kernel import LayerKernel, Portion
from des_sim.engines.ascend.operands import Tensor
from des_sim.engines.ascend.spec import AscendSpec
from des_sim.engines.ascend.topology import deal_blocks
from des_sim.mapping.sampling import Trips, weighted_runs

# Work is counted in tile instructions, and never in time, so that no result depends on the host.
EXACT_WORK_LIMIT = 60_000
_SAMPLE_WORK = 30_000
_BYTES_PER_WORK = 2048  # Moving these through L2 and DRAM is as much effort as an instruction.
_WORTHWHILE_SHARE = 0.6


class Run(NamedTuple):
    portion: Portion
    weight: Fraction
    work: int


class _Effort(NamedTuple):
    item_work: int  # Outside its loop.
    trip_work: int

    def of(self, items: int, trips: int) -> int:
        return items * (self.item_work + trips * self.trip_work)


def plan_sample(spec: AscendSpec, kernel: LayerKernel, *, exact: bool) -> list[Run]:
    effort, wave = _effort(spec, kernel), kernel.wave_items(spec)
    whole = Run(Portion.whole(kernel), Fraction(1), effort.of(kernel.items, kernel.trips))
    if exact or whole.work <= EXACT_WORK_LIMIT:
        return [whole]
    items = _item_options(kernel.items, wave, _SAMPLE_WORK // effort.of(wave, kernel.trips))
    count = sum(map(len, items))
    affordable = (_SAMPLE_WORK // count - 2 * effort.item_work) // max(effort.trip_work, 1)
    choices = items, _trip_options(kernel, affordable)
    runs = [
        Run(Portion(kernel, some, trips), weight, effort.of(len(some), len(trips)))
        for (some, trips), weight in weighted_runs((kernel.items, kernel.trips), choices)
    ]
    return runs if sum(run.work for run in runs) < _WORTHWHILE_SHARE * whole.work else [whole]


def _two_lengths(length: int, shorter: int, longer: int, unit: int, kept: int) -> list[Trips]:
    """Lengths count `unit`s. The last `kept` are in both."""
    if (shorter + longer) * unit + 2 * kept >= length:
        return [range(length)]
    return [[*range(count * unit), *range(length - kept, length)] for count in (shorter, longer)]


def _item_options(items: int, wave: int, affordable_waves: int) -> list[Trips]:
    shorter = max(affordable_waves // 4, 1)
    longer = max(affordable_waves - shorter - 1, shorter + 1)
    return _two_lengths(items, shorter, longer, wave, items % wave)


def _trip_options(kernel: LayerKernel, affordable: int) -> list[Trips]:
    trips = kernel.trips
    if trips <= affordable:
        return [range(trips)]
    shorter = max(affordable // 4, kernel.settling_trips)
    longer = max(affordable - shorter, 2 * shorter + 1)
    return _two_lengths(trips, shorter - 1, longer - 1, 1, 1)


def _effort(spec: AscendSpec, kernel: LayerKernel) -> _Effort:
    """Count what the first item's programs ask for, with a short loop and a longer one."""

    def work(trips: int) -> int:
        portion = Portion(kernel, [0], [*range(trips - 1), kernel.trips - 1])
        total = 0
        for share in deal_blocks(spec, kernel.cores, 1).values():
            for _, operands, _ in portion.program(share.first):
                tensors = [each for each in operands if isinstance(each, Tensor)]
                moved_bytes = sum(math.prod(each.shape) * each.dtype.itemsize for each in tensors)
                total += 1 + moved_bytes // _BYTES_PER_WORK
        return total

    short, long = min(kernel.trips, 2), min(kernel.trips, 4)
    short_work = work(short)
    if short == long:
        return _Effort(short_work, 0)
    trip_work = max((work(long) - short_work) // (long - short), 1)
    return _Effort(max(short_work - short * trip_work, 0), trip_work)
