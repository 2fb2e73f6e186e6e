"""Notes the writes to one stretch of memory, for a debugger that shows them as they are issued."""

from des_sim.engines.gpu.ptx.running.host_memory import peek
from des_sim.engines.gpu.ptx.running.kinds import Access, Update
from des_sim.engines.gpu.ptx.running.state import NONE
from des_sim.engines.gpu.spec import WARP_LANES
from des_sim.events.jit import Record, inline, jit, record
from des_sim.events.span import INT, items

_WORD_BYTES = 8
_MOST_OP_WRITES = 8
_MATRIX_ROWS = 8

# One element of an access, for each of its lanes.
WRITE = record(
    block="i8",
    warp="i8",
    issued="i8",  # It has happened once the warp has issued so many machine instructions.
    atomic_pc="i8",  # If it is not NONE, the values are operands of that op.
    size_bytes="i8",
    lanes="i8",
    offsets=("i8", WARP_LANES),
    values=("i8", WARP_LANES),
)


@jit
def note_writes(launch: Record, block: Record, warp: Record, op: Record, mask: int) -> None:
    """Call it once an access has been made, and counted as issued."""
    kind, journal = op["kind"], launch["journal"]
    is_atomic = kind == Access.ATOMIC
    if kind == Access.LOAD or kind == Access.LOAD_MATRICES or kind > Access.STORE_MATRICES:
        return
    if kind == Access.STORE_MATRICES and mask:
        mask = (1 << (op["source_count"] - 1) * _MATRIX_ROWS) - 1
    width_bytes = launch["incident"]["width_bytes"]
    size_bytes = op["dtype"] if is_atomic else min(width_bytes, _WORD_BYTES)
    for element in range(width_bytes // size_bytes):
        write = items(journal["writes"], WRITE)[journal["count"]]
        write["block"], write["warp"] = block["number"], warp["number"]
        write["issued"] = warp["issued"] + (op["issued_count"] == 0)
        write["atomic_pc"] = warp["pc"] if is_atomic and _can_be_redone(op, element) else NONE
        write["size_bytes"], write["lanes"] = size_bytes, 0
        for lane in range(WARP_LANES):
            if mask >> lane & 1:
                _note_lane(launch, warp, op, write, element, lane)
        journal["count"] += write["lanes"] != 0
    if journal["count"] + _MOST_OP_WRITES > journal["writes"]["length"]:
        launch["budget"] = 0


@inline
def _can_be_redone(op: Record, element: int) -> bool:
    """Its order among its like must not matter, and its operand must still be there."""
    is_kept = op["results"][element] != op["sources"][1 + element]
    return bool(op["rounding"] < Update.EXCHANGE and is_kept)


@inline
def _note_lane(
    launch: Record, warp: Record, op: Record, write: Record, element: int, lane: int
) -> None:
    host = launch["values"][lane] if op["kind"] == Access.COPY else launch["hosts"][lane]
    host += element * write["size_bytes"]
    offset = host - launch["journal"]["host"]
    if 0 <= offset < launch["journal"]["size_bytes"]:
        write["lanes"] |= 1 << lane
        write["offsets"][lane] = offset
        if write["atomic_pc"] == NONE:
            write["values"][lane] = peek(host, write["size_bytes"])
        else:
            operand = int(op["sources"][1 + element])
            write["values"][lane] = items(warp["registers"], INT)[operand + lane]
