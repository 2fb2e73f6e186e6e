"""The state of one SM."""

import enum

from des_sim.engines.gpu.access import GRID_DIMENSIONS
from des_sim.engines.gpu.isa import Pipe
from des_sim.engines.gpu.line_requests import LINE_LIST
from des_sim.engines.gpu.spec import MAX_BLOCKS, MAX_QUEUED_ACCESSES, MAX_SUB_CORES, MAX_WARPS
from des_sim.engines.gpu.streams.words import BARRIERS
from des_sim.events.clock import NEVER
from des_sim.events.jit import inline, record
from des_sim.events.probe import PROBE
from des_sim.events.span import SPAN
from des_sim.memory.cache import CACHE
from des_sim.memory.slices import SLICE_MAP

NONE = -1
MAX_STRIDE_CYCLES = 32


class Cause(enum.IntEnum):
    """What a cycle of an issue slot was spent on."""

    IDLE = 0
    TENSOR = 1
    ARITHMETIC = 2
    DEPENDENCY = 3
    LOAD_STORE = 4
    SHARED_MEMORY = 5
    GLOBAL_MEMORY = 6
    BARRIER = 7


class SmEvent(enum.IntEnum):
    # The unit is the sub-core, the subject the warp, and the detail its instruction. The extra is
    # the cycles that it stalled, with the reason in the low bits.
    ISSUE = 0
    BLOCK_START = 1  # The subject is the block, and the detail its slot.
    BLOCK_END = 2
    L1_HIT = 3  # The subject is the address, the detail the sectors, and the extra the warp.
    L1_MISS = 4
    L1_WRITE = 5
    L1_BYPASS = 6
    # An access that waits for no reply. As ISSUE, but the extra is the cycles until it is complete.
    SERVED = 7
    LOADED = 8  # The same for one whose last reply has come. The detail is its first register.


# Beside each Cause, the reasons for a stall.
PIPE_BUSY, NOT_SELECTED = len(Cause), len(Cause) + 1
STALL_BITS = 4
PC_STEP_BYTES = 16  # Between a generated kernel's instructions.


# The units of events that are no sub-core's.
BLOCK_START_UNIT, LOAD_STORE_UNIT, BLOCK_END_UNIT = -1, MAX_SUB_CORES, MAX_SUB_CORES + 1

# A wait is a cycle with its Cause in the low bits, so the latest of several keeps its cause.
CAUSE_BITS = 3
CAUSE_MASK = (1 << CAUSE_BITS) - 1
UNKNOWN_WAIT = NEVER << CAUSE_BITS


@inline
def wait_until(cycle: int, cause: int) -> int:
    return cycle << CAUSE_BITS | cause


WARP = record(
    wait="i8",  # Until the next instruction's operands are ready.
    pipe="i8",  # Of the next instruction.
    pc="i8",  # The next instruction's index in the code.
    iteration="i8",  # It counts on through a persistent block's tiles.
    loop_end="i8",  # The iteration at which this tile's loop ends.
    cursor="i8",  # The next instruction's position in the warp's stream, if it has one.
    own_wait="i8",  # The part of `wait` that is no register's: a branch or a barrier.
    next_cycle="i8",  # The one after its last issue.
    block_slot="i8",
    sub_core="i8",
    exited="i8",
    barrier="i8",  # The one it waits at, or NONE.
    arrived="i8",  # The one it has arrived at without waiting, until that opens; or NONE.
    copy_groups="i8",  # Closed so far.
)

BLOCK = record(
    resident="i8",
    number="i8",
    live_warps="i8",
    waiting_warps="i8",  # At any barrier.
    accesses_in_flight="i8",
    last_cycle="i8",  # Of the latest exit, result or finished access.
    tile_start_cycle="i8",
    placed_tile="i8",  # The one whose place in the grid this is:
    place=("i8", GRID_DIMENSIONS),
    arrivals=("i1", BARRIERS),
    awaited=("i1", BARRIERS),  # The warps that open each barrier; 0 for all that are alive.
)


class Move(enum.IntEnum):
    """What a warp does that its block must know of."""

    START = 0  # The operand is the number of warps that start with it.
    ARRIVE = 1  # The operand is that of the barrier instruction.
    WAIT = 2
    EXIT = 3


MOVE = record(cycle="i8", slot="i2", kind="i2", operand="i4")
MAX_MOVES = MAX_BLOCKS + MAX_WARPS + MAX_SUB_CORES * MAX_STRIDE_CYCLES

# `cycle` is when the entry was made, and once it is taken, when its room is free again.
QUEUED_ACCESS = record(cycle="i8", iteration="i8", cursor="i8", pc="i4", warp="i2", register="i2")

SUB_CORE = record(
    wake_cycle="i8",
    next_slot_cycle="i8",  # The cycle after the last issue.
    warp_count="i8",
    last_position="i8",  # In `warps`, of the last to issue.
    last_warp="i8",
    first_sharer="i8",  # Who is next in line, of those that share this one's tensor cores.
    queue_head="i8",
    queue_tail="i8",
    queue_count="i8",
    queue_head_cycle="i8",
    queue_full_cycle="i8",  # The first in which it filled, since this was last cleared.
    pipe_ready_cycle=("i8", len(Pipe)),
    pipe_free=("i8", len(Pipe)),  # Fixed-point cycles.
    instructions=("i8", len(Pipe)),
    pipe_held=("i8", len(Pipe)),  # Fixed-point cycles.
    pipe_wait_cycles=("i8", len(Pipe)),
    operand_wait_cycles=("i8", len(Cause)),
    warps=("i1", MAX_WARPS),  # The live ones, oldest first.
    queue=(QUEUED_ACCESS, MAX_QUEUED_ACCESSES),
)

LOAD_STORE = record(
    wake_cycle="i8",
    free_cycle="i8",
    reply_free_cycle="i8",
    blocked="i8",
    # The global access in hand, which takes a cycle for each line.
    warp="i8",
    pc="i8",
    register="i8",
    next_request="i8",
    busy_cycles="i8",
    bank_conflicts="i8",
    lines=LINE_LIST,
)

# Accesses in flight, filed under their first result register. The latency follows the last part.
PENDING_LOAD = record(parts="i4", registers="i2", latency_cycles="i2")

LAUNCH = record(
    code=SPAN,
    words=SPAN,  # Of the warps' streams. Empty for a generated kernel, which has what follows.
    block_streams=SPAN,
    instruction_cycles=SPAN,  # May be empty.
    accesses=SPAN,
    views=SPAN,
    iterations="i8",
    tiles="i8",  # Places in the grid. Each block takes every so many:
    tile_step="i8",
    tile_cycles=SPAN,  # What persistent blocks spent on their first tiles, their second, and so on.
    warps_per_block="i8",
    block_slots="i8",
    warp_registers="i8",  # Entries of the scoreboard for each warp slot.
    # How far sub-cores may run ahead of each other and of the load/store unit.
    stride_cycles="i8",
    grid=("i8", GRID_DIMENSIONS),
)

CONFIG = record(
    sub_cores="i8",
    scheduler="i8",
    tensor_sharers="i8",
    queue_depth="i8",
    # The least time in which the load/store unit can affect a sub-core.
    feedback_cycles="i8",
    barrier_latency_cycles="i8",
    shared_latency_cycles="i8",
    l1_latency_cycles="i8",
    miss_latency_cycles="i8",
    bypass_latency_cycles="i8",
    cache_global_memory="i8",
    slice_map=SLICE_MAP,
)

SM = record(
    number="i8",
    ending_blocks="i8",  # Resident, with every warp gone.
    move_count="i8",
    live_warps="i8",
    counted_cycle="i8",  # Up to which the next two have been counted.
    active_cycles="i8",  # With a live warp.
    warp_cycles="i8",
    forced_barriers="i8",
    config=CONFIG,
    launch=LAUNCH,
    probe=PROBE,
    requests=SPAN,
    replies=SPAN,
    dispatches=SPAN,
    completions=SPAN,
    register_waits=SPAN,  # Both have an entry for each register of each warp slot in use.
    pending_loads=SPAN,
    l1=CACHE,
    load_store=LOAD_STORE,
    sub_cores=(SUB_CORE, MAX_SUB_CORES),
    blocks=(BLOCK, MAX_BLOCKS),
    warps=(WARP, MAX_WARPS),
    moves=(MOVE, MAX_MOVES),  # Of this stride, in order of time.
)
