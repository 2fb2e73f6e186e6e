"""The interpreter's state: a launch, its blocks and their warps."""

import enum

from des_sim.engines.gpu.ptx.ops import OP
from des_sim.engines.gpu.spec import WARP_LANES
from des_sim.engines.gpu.streams.encoder import ENCODER
from des_sim.engines.gpu.streams.pool import MAX_BLOCK_WARPS
from des_sim.events.jit import Record, inline, record
from des_sim.events.span import SPAN, items

NONE = -1
NO_PC = 1 << 62
BARRIERS = 16
REMEMBERED_POLLS = 13


class Status(enum.IntEnum):
    """Why the interpreter has come back. Up to SKIPPED_BARRIER, the block can be resumed."""

    RUNNING = 0
    PAUSED = 1  # It has used up its budget, or the streams' room.
    ENDED = 2
    STALLED = 3  # Its warps poll memory that none of them changes.
    PRINTING = 4
    SKIPPED_BARRIER = 5
    OUT_OF_BOUNDS = 6
    MISALIGNED = 7
    DEADLOCK = 8
    PAST_LIMIT = 9
    TRAPPED = 10
    ASSERTION_FAILED = 11
    BAD_BARRIER = 12
    BAD_TARGET = 13
    PART_OF_A_WARP = 14
    PAST_WORK_LIMIT = 15


# Where a status arose.
INCIDENT = record(
    pc="i8", warp="i8", lanes="i8", address="i8", width_bytes="i8", space="i8", is_write="i8"
)

WARP = record(
    number="i8",  # Within its block.
    pc="i8",  # Of the active lanes, which are those of the lowest that can run.
    rejoin_pc="i8",  # The next lowest.
    active="i8",
    live="i8",
    meeting="i8",  # These lanes wait for others of the warp.
    deferred="i8",  # These poll, and let the others go first.
    barrier="i8",  # The one at which it waits, or NONE.
    barrier_pc="i8",
    passed_barriers="i8",  # Those of device functions, with bits as in an op's `after_barriers`.
    executed="i8",  # Ops.
    issued="i8",  # Machine instructions.
    repeated_polls="i8",
    registers=SPAN,
    local=SPAN,  # Each lane's in turn.
    pcs=("i8", WARP_LANES),  # Of the lanes that are not active.
    bypassed=("i8", WARP_LANES),  # Barriers that a lane went round, to store something after them.
    polls=("i8", REMEMBERED_POLLS),  # A hash of what each saw last.
)

BARRIER = record(warps="i8", awaited="i8", threads="i8", true_threads="i8")

BLOCK = record(
    number="i8",
    handle="i8",  # Of its streams.
    live_warps="i8",
    work="i8",
    turn="i8",  # The warp whose turn it is,
    turn_ops="i8",  # and how far it has gone in it.
    round_progress="i8",  # The launch's, when this round of turns began.
    bypassed="i8",  # By threads that have exited since a barrier last opened.
    bypasser="i8",  # One of those threads.
    shared=SPAN,
    barriers=(BARRIER, BARRIERS),
    warps=(WARP, MAX_BLOCK_WARPS),
)

# A stretch of generic addresses.
REGION = record(start="i8", size_bytes="i8", host="i8", lane_stride_bytes="i8")

# A machine instruction, with what all its executions came to.
ISSUED = record(
    instruction="i8",  # Both are the encoder's.
    opcode="i8",
    executions="i8",
    bank_conflicts="i8",
    sectors="i8",
    excess_sectors="i8",  # Beyond those that would hold its bytes, were they side by side.
)

# Of the writes to so many bytes of the host's memory. There are none unless a debugger asks.
JOURNAL = record(host="i8", size_bytes="i8", count="i8", writes=SPAN)

LAUNCH = record(
    entry_pc="i8",
    threads="i8",  # Of a block, as are the warps.
    warps="i8",
    sms="i8",
    instruction_limit="i8",
    work_limit="i8",
    is_silent="i8",  # Then printf does nothing.
    is_recorded="i8",
    budget="i8",  # Ops until it pauses.
    executed="i8",
    progress="i8",  # Goes up whenever anything happens but a poll that sees nothing new.
    grid=("i8", 3),
    block_id_places=("i8", 3),  # Of %ctaid,
    sm_id_place="i8",  # and of %smid.
    ops=SPAN,
    issued=SPAN,
    targets=SPAN,  # Of indexed branches.
    regions=SPAN,  # Of global memory, in order.
    encoder=SPAN,
    block=SPAN,  # The one to run.
    journal=JOURNAL,
    incident=INCIDENT,
    region=REGION,  # The last that an address lay in.
    hosts=("i8", WARP_LANES),  # Where each lane's access lies in the host's memory.
    values=("i8", 4 * WARP_LANES),  # On their way between lanes.
)


@inline
def op_at(launch: Record, pc: int) -> Record:
    return items(launch["ops"], OP)[pc]


@inline
def encoder_of(launch: Record) -> Record:
    return items(launch["encoder"], ENCODER)[0]


@inline
def note_incident(launch: Record, warp: Record, lanes: int) -> None:
    incident = launch["incident"]
    incident["pc"], incident["warp"], incident["lanes"] = warp["pc"], warp["number"], lanes
