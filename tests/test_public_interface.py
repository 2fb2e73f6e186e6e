"""What was released keeps working. If a test here fails, mend the code and not the pins."""

import pytest

import public_interface
from public_interface import broken
from release import PINS


def test_all_that_was_pinned_still_holds():
    assert broken(PINS.read_text().splitlines(), public_interface.facts()) == []


@pytest.mark.parametrize(
    ("changed", "is_compatible"),
    [
        (lambda a, b=1, d=0, *, c=2, e=0: None, True),
        (lambda a, *, c=2: None, False),
        (lambda a, d=0, b=1, *, c=2: None, False),
        (lambda a, b=5, *, c=2: None, False),
        (lambda a, b=1, *, c=2, d: None, False),
        (lambda first, b=1, *, c=2: None, False),
    ],
)
def test_only_an_addition_to_a_signature_passes(changed, is_compatible):
    pinned = public_interface._signature("f", lambda a, b=1, *, c=2: None)
    assert (not broken(pinned, [*public_interface._signature("f", changed)])) == is_compatible


@pytest.mark.parametrize(("now", "holds"), [("0 to 9", True), ("2 to 9", False), ("1 to 7", False)])
def test_a_range_may_only_grow(now, holds):
    assert (not broken(["sms ranges from 1 to 8"], [f"sms ranges from {now}"])) == holds
