"""Sampling: a few short runs that stand for a grid of identical blocks too large to simulate.

Blocks run in waves of as many as the machine holds, and each block is a loop. Past the first few,
every further wave costs the same, and so does every further iteration.

One run has the first waves and the last, partial one. A wave that it lacks takes as long as the
blocks of its settled waves stayed on the machine. If loops are cut too, the difference between a
wave with a short loop and one with a longer gives the cost of each missing iteration.
"""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import attrs

from des_sim.mapping.arithmetic import ceil_div
from des_sim.mapping.sampling import SAMPLE_WORK

_WORTHWHILE_SHARE = 0.75

# Blocks that start together on one core stay in step for some waves, and until they drift apart
# nothing hides their prologues and epilogues. Fewer waves do where a core holds one block, and
# fewer still where the loop dwarfs the rest.
_DRIFTING_WAVES = 10
_STEADY_WAVES = 4
_LONG_LOOP_WAVES = 2
_LONG_LOOP_RATIO = 20

# A cut loop must still be long enough to hide another block's epilogue, unless that hardly matters.
_SETTLED_ITERATIONS = 12
_FEWEST_ITERATIONS = 3
_FEWEST_EXTRA_ITERATIONS = 8


class Run(NamedTuple):
    """The first `blocks` blocks, each ending its loop after `iterations`."""

    blocks: int
    iterations: int


class LoopTiming(NamedTuple):
    """The missing iterations of some blocks cost `times` the difference between two runs."""

    shorter: Run
    longer: Run
    times: Fraction
    follows_a_wave: bool = False  # So its blocks go where slots came free, not evenly.


@attrs.frozen(kw_only=True)
class Grid:
    blocks: int
    iterations: int
    wave_blocks: int
    blocks_per_core: int = 1
    block_work: int  # Outside the loop.
    iteration_work: int
    filling_blocks: int = 0  # Whose data fills the last cache, after which write-backs are steady.

    @property
    def whole(self) -> Run:
        return Run(self.blocks, self.iterations)

    @property
    def has_long_loop(self) -> bool:
        return self.iterations * self.iteration_work >= _LONG_LOOP_RATIO * self.block_work

    @property
    def settling_waves(self) -> int:
        if self.has_long_loop:
            return _LONG_LOOP_WAVES
        return _DRIFTING_WAVES if self.blocks_per_core > 1 else _STEADY_WAVES

    def work(self, run: Run) -> int:
        return run.blocks * (self.block_work + run.iterations * self.iteration_work)


@attrs.frozen
class Sample:
    grid: Grid
    base: Run
    loop_timings: tuple[LoopTiming, ...] = ()

    @property
    def is_whole(self) -> bool:
        return self.base == self.grid.whole

    @property
    def work(self) -> int:
        timed = [run for timing in self.loop_timings for run in (timing.shorter, timing.longer)]
        return sum(map(self.grid.work, [self.base, *timed]))

    def missing_wave_cycles(self, stay_cycles: Sequence[int]) -> Fraction:
        """`stay_cycles` has each wave of the base run's summed time on the machine."""
        wave = self.grid.wave_blocks
        waves = self.base.blocks // wave
        missing = self.grid.blocks // wave - waves
        if not missing:
            return Fraction(0)
        # The last wave ends on a machine that is emptying, so it is used only for want of another.
        last = max(waves - 2, 1)
        settled = stay_cycles[min(3 * waves // 4, last) : last + 1]
        return Fraction(missing * sum(settled), len(settled) * wave)


def plan_sample(grid: Grid, budget: int = SAMPLE_WORK) -> Sample:
    """Return the runs to simulate, which is the whole grid if sampling would save little."""
    sample, cut = _fewer_waves(grid, budget), _shorter_loops(grid, budget)
    # Whole blocks are truer than cut ones, so loops are cut only if that saves much more.
    if sample.work > max(budget, cut.work / _WORTHWHILE_SHARE):
        sample = cut
    whole = Sample(grid, grid.whole)
    return whole if sample.work > _WORTHWHILE_SHARE * whole.work else sample


def _base_run(grid: Grid, waves: int, iterations: int) -> Run:
    tail = grid.blocks % grid.wave_blocks
    return Run(min(waves * grid.wave_blocks + tail, grid.blocks), iterations)


def _fewer_waves(grid: Grid, budget: int) -> Sample:
    affordable = budget // grid.work(Run(grid.wave_blocks, grid.iterations))
    filling = min(ceil_div(grid.filling_blocks, grid.wave_blocks), 2 * affordable)
    least = max(grid.settling_waves, _LONG_LOOP_WAVES + 1)
    return Sample(grid, _base_run(grid, max(least, affordable, 2 * filling), grid.iterations))


def _shorter_loops(grid: Grid, budget: int) -> Sample:
    wave = grid.wave_blocks
    waves, tail = divmod(grid.blocks, wave)
    affordable = budget // max((min(waves, 1) * wave + tail) * grid.iteration_work, 1)
    quick = grid.has_long_loop or waves <= 1
    short = max(affordable // 8, _FEWEST_ITERATIONS if quick else _SETTLED_ITERATIONS)
    long = short + max(affordable // 2, _FEWEST_EXTRA_ITERATIONS)
    if long >= grid.iterations:
        return Sample(grid, grid.whole)
    steps = Fraction(grid.iterations - short, long - short)
    timings = []
    if waves:
        timings.append(LoopTiming(Run(wave, short), Run(wave, long), waves * steps))
    if tail:
        timings.append(LoopTiming(Run(tail, short), Run(tail, long), steps, waves > 0))
    return Sample(grid, _base_run(grid, grid.settling_waves, short), tuple(timings))
