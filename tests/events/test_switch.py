import enum

import numba
import pytest

from des_sim.events.switch import Switch


class Way(enum.Enum):
    ADD = "add"
    SUBTRACT = "subtract"
    MULTIPLY = "multiply"


def test_each_code_calls_its_own_case_whatever_the_order_they_were_written_in():
    switch = Switch(Way)
    switch.case(Way.MULTIPLY)(lambda a, b: a * b)
    switch.case(Way.ADD)(lambda a, b: a + b)
    switch.case(Way.SUBTRACT)(lambda a, b: a - b)
    choose = switch.function()
    for function in (choose, numba.njit(choose)):
        assert [function(switch.code(way), 7, 3) for way in Way] == [10, 4, 21]


def test_a_name_without_a_function_is_told():
    switch = Switch(Way)
    switch.case(Way.ADD)(lambda a, b: a + b)
    with pytest.raises(NotImplementedError, match="SUBTRACT"):
        switch.function()
