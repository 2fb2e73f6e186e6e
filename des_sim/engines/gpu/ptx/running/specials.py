"""The special registers, and a block's registers as it starts."""

from typing import Any

import numpy as np

from des_sim.engines.gpu.ptx.ops import ALL_LANES, Slots
from des_sim.engines.gpu.ptx.running.kinds import WORKSPACE_BASE
from des_sim.engines.gpu.ptx.running.shape import Shape, coordinates
from des_sim.engines.gpu.ptx.syntax import Special
from des_sim.engines.gpu.spec import MAX_WARPS, WARP_LANES
from des_sim.events.jit import Ints

CLOCKS = ("%clock", "%clock64")
TIMERS = (*CLOCKS, "%globaltimer", "%globaltimer_lo")
BLOCK_IDS = ("%ctaid.x", "%ctaid.y", "%ctaid.z")
SM_ID = "%smid"


def is_supported(name: str) -> bool:
    return name in _SUPPORTED


def initial_registers(slots: Slots, shape: Shape, shared_bytes: int, sms: int) -> Ints:
    """Return a row for each warp. What differs from block to block is left out."""
    registers = np.zeros((shape.warps, len(slots.places) * WARP_LANES), np.int64)
    values = _values(shape, shared_bytes, sms)
    for key, place in slots.places.items():
        if isinstance(key, int | Special):
            value = values.get(key.name, 0) if isinstance(key, Special) else key
            registers[:, place : place + WARP_LANES] = value
    return registers


def _values(shape: Shape, shared_bytes: int, sms: int) -> dict[str, Any]:
    thread: Any = np.arange(shape.warps * WARP_LANES).reshape(-1, WARP_LANES)
    own_bit = 1 << thread % WARP_LANES
    vectors = {"tid": coordinates(thread, shape.block), "ntid": shape.block, "nctaid": shape.grid}
    return {
        **{f"%{n}.{axis}": v[at] for n, v in vectors.items() for at, axis in enumerate("xyz")},
        "%laneid": thread % WARP_LANES,
        "%warpid": thread // WARP_LANES,
        "%nwarpid": MAX_WARPS,
        "%nsmid": sms,
        "%lanemask_eq": own_bit,
        "%lanemask_lt": own_bit - 1,
        "%lanemask_le": 2 * own_bit - 1,
        "%lanemask_gt": ALL_LANES - (2 * own_bit - 1),
        "%lanemask_ge": ALL_LANES - (own_bit - 1),
        "%dynamic_smem_size": shape.shared_bytes,
        "%total_smem_size": shared_bytes,
        **dict.fromkeys(("%gridid", "%clock_hi", "%globaltimer_hi"), 0),
        **{f"%envreg{number}": 0 for number in range(32)},
        # Cooperative groups find the counter of a whole grid's barrier through these.
        "%envreg1": WORKSPACE_BASE >> 32,
        "%envreg2": WORKSPACE_BASE & ALL_LANES,
    }


_SUPPORTED = frozenset((*_values(Shape((1, 1, 1), (1, 1, 1)), 0, 1), *TIMERS, *BLOCK_IDS, SM_ID))
