"""A number takes its parameter's type, if that can hold it."""

import numpy as np
import pytest

from des_sim import InputError
from des_sim.mapping.arguments import Parameter, packed


@pytest.mark.parametrize("kind", ["float16", "float32", "float64"])
@pytest.mark.parametrize("sign", [1, -1])
def test_the_largest_float_is_taken_as_it_is_printed(kind, sign):
    largest = sign * np.finfo(kind).max
    parameter = Parameter(kind, largest.itemsize)
    assert packed("k", [parameter], [float(str(largest))]) == largest.tobytes()


@pytest.mark.parametrize(("kind", "number"), [("float16", 65520), ("float32", -3.4028236e38)])
def test_a_number_that_would_round_to_infinity_is_refused(kind, number):
    with pytest.raises(InputError, match="can hold"):
        packed("k", [Parameter(kind, np.dtype(kind).itemsize)], [number])
