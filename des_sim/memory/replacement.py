"""Cache replacement. A policy ranks a line at each use, and the lowest rank in a set is evicted.

It gets the line's rank so far, which is EMPTY_RANK for a new line, and the number of the access in
this cache, counted from 1. docs/extending.md shows how to add one.
"""

from des_sim.events.jit import inline
from des_sim.events.switch import Switch
from des_sim.memory.hashing import mix
from des_sim.memory.spec import Replacement

EMPTY_RANK = 0  # Below every rank that a policy gives.
HIGHEST_RANK = 1 << 61
RANK = Switch(Replacement)

_RANDOM = RANK.code(Replacement.RANDOM)


@inline
def first_way_searched(policy: int, access_number: int, ways: int) -> int:
    """Return where the search for a victim starts, which settles a tie of ranks."""
    return mix(access_number) % ways if policy == _RANDOM else 0


@RANK.case(Replacement.LRU)
def _least_recently_used(_rank: int, access_number: int) -> int:
    return access_number


@RANK.case(Replacement.FIFO)
def _first_in_first_out(rank: int, access_number: int) -> int:
    return access_number if rank == EMPTY_RANK else rank


@RANK.case(Replacement.RANDOM)
def _all_alike(_rank: int, _access_number: int) -> int:
    return 1


@RANK.case(Replacement.MRU)
def _most_recently_used(_rank: int, access_number: int) -> int:
    return HIGHEST_RANK - access_number
