import math

from hypothesis import given
from hypothesis import strategies as st

from des_sim.mapping.sampling import weighted_runs


@given(st.lists(st.tuples(st.integers(9, 500), st.integers(0, 3)), min_size=1, max_size=3))
def test_short_runs_add_up_to_any_count_that_grows_in_step_with_each_loop(loops):
    def cost(lengths):
        return 7 + math.prod(5 + 3 * length for length in lengths)

    counts = [count for count, _ in loops]
    choices = [[range(cut), range(2 * cut + 1)] if cut else [range(n)] for n, cut in loops]
    runs = weighted_runs(counts, choices)
    assert sum(weight * cost(map(len, trips)) for trips, weight in runs) == cost(counts)
