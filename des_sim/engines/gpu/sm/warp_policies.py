"""Warp schedulers. Of the warps that can issue first, the one with the lowest priority does.

A priority is from 0 to 2**PRIORITY_BITS - 1. `position` counts a sub-core's live warps from the
oldest, which wins a tie. docs/extending.md shows how to add one.
"""

from des_sim.engines.gpu.spec import MAX_WARPS, WarpScheduler
from des_sim.events.jit import Record, inline
from des_sim.events.switch import Switch

PRIORITY_BITS = 7
PRIORITY = Switch(WarpScheduler)

_GREEDY_THEN_OLDEST = PRIORITY.code(WarpScheduler.GREEDY_THEN_OLDEST)


@inline
def is_greedy(scheduler: int) -> bool:
    """Whether the warp that just issued wins every tie. False is always safe, but slower."""
    return scheduler == _GREEDY_THEN_OLDEST


@PRIORITY.case(WarpScheduler.LOOSE_ROUND_ROBIN)
def _loose_round_robin(core: Record, position: int) -> int:
    return position if position > core["last_position"] else position + MAX_WARPS


@PRIORITY.case(WarpScheduler.GREEDY_THEN_OLDEST)
def _greedy_then_oldest(core: Record, position: int) -> int:
    return 0 if core["warps"][position] == core["last_warp"] else position + 1
