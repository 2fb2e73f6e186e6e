from hypothesis import given
from hypothesis import strategies as st

from des_sim.engines.gpu.sampling import Grid, plan_sample
from des_sim.mapping.arithmetic import apportion, ceil_div
from des_sim.mapping.sampling import SAMPLE_WORK

_counts = st.integers(1, 300) | st.integers(1, 10**9)
grids = st.builds(
    Grid,
    blocks=_counts,
    iterations=_counts,
    wave_blocks=st.integers(1, 640),
    blocks_per_core=st.integers(1, 2),
    block_work=st.integers(1, 20_000),
    iteration_work=st.integers(0, 10_000),
)


@given(grids)
def test_a_sample_is_exact_for_a_machine_that_is_steady(grid):
    def wave_cycles(iterations):
        return 900 + 700 * iterations

    def cycles(run):
        full, tail = divmod(run.blocks, grid.wave_blocks)
        return 5000 + full * wave_cycles(run.iterations) + tail * (2 + 3 * run.iterations)

    sample = plan_sample(grid)
    stays = [grid.wave_blocks * wave_cycles(sample.base.iterations)]
    stays *= 0 if sample.is_whole else ceil_div(sample.base.blocks, grid.wave_blocks)
    estimate = cycles(sample.base) + sample.missing_wave_cycles(stays)
    for timing in sample.loop_timings:
        estimate += timing.times * (cycles(timing.longer) - cycles(timing.shorter))
        assert timing.longer.iterations < grid.iterations
    assert estimate == cycles(grid.whole)
    assert sample.base.blocks <= grid.blocks


@given(grids)
def test_the_cost_of_a_sample_does_not_grow_with_the_grid(grid):
    least_useful = grid.wave_blocks * (15 * grid.block_work + 200 * grid.iteration_work)
    assert plan_sample(grid).work <= 3 * (SAMPLE_WORK + least_useful)


@given(st.integers(0, 10**18), st.lists(st.integers(0, 10**20), min_size=1).filter(any))
def test_shares_are_whole_sum_to_the_total_and_are_within_one_of_exact(total, weights):
    shares = list(apportion(total, {str(index): w for index, w in enumerate(weights)}).values())
    assert sum(shares) == total
    for share, weight in zip(shares, weights, strict=True):
        assert abs(share * sum(weights) - weight * total) < sum(weights)
