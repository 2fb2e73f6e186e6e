"""Appends executed instructions to their warps' streams, and keeps what each one decodes to."""

import collections
from collections.abc import Iterable

import numpy as np

from des_sim.engines.gpu.isa import (
    COPY_GROUPS,
    INSTRUCTION,
    MAX_WAITS,
    WRITTEN_ZERO_REGISTER,
    ZERO_REGISTER,
    Action,
    Route,
)
from des_sim.engines.gpu.line_requests import LINE_LIST, set_up_lists
from des_sim.engines.gpu.shared_banks import BANKS, LANES, set_up_banks, shared_passes
from des_sim.engines.gpu.spec import Decoding, GpuSpec
from des_sim.engines.gpu.streams import pool, words
from des_sim.engines.gpu.streams.decode import OPCODE, decode, is_known
from des_sim.engines.gpu.streams.instructions import (
    GLOBAL_VARIANT,
    LOCAL_VARIANT,
    OPERANDS,
    SHARED_VARIANT,
    VARIANTS,
    assemble,
    decoded_row,
)
from des_sim.engines.gpu.streams.lanes import add_global, add_local, count_lanes, first_address
from des_sim.events.jit import Record, inline, jit, record
from des_sim.events.span import INT, SPAN, Growable, items
from des_sim.inputs.errors import InputError

_OPCODE_MASK = 2**15 - 1  # Only a garbled trace has more, and the number is only for show.

# Of the current kernel.
_COUNTS = record(
    thread_instructions="i8",
    tensor_instructions="i8",
    shared_bank_conflicts="i8",
    macs="i8",
    barriers="i8",
    registers="i8",  # Entries of the scoreboard that a warp needs.
)

ENCODER = record(
    # The instruction in hand, which the source fills in. `operand` is as in `words`.
    pc="i8",
    operand="i8",
    lanes=LANES,
    operands=OPERANDS,
    zero_register="i8",  # The scoreboard's entry for R255.
    shared_base="i8",
    local_base="i8",
    instructions="i8",
    counts=_COUNTS,
    code=SPAN,
    opcodes=SPAN,
    opcode_uses=SPAN,
    pool=pool.POOL,
    lines=LINE_LIST,
    banks=BANKS,
)


class Encoder:
    """Owns an ENCODER record, `state[0]`, which a source of instructions writes through."""

    def __init__(self, gpu: GpuSpec) -> None:
        self.state = state = np.zeros(1, ENCODER)
        self._opcode_indices: dict[str, int] = {}
        self.code = Growable(state, "code", INSTRUCTION, 1024)
        self._gpu = gpu
        self._opcodes = Growable(state, "opcodes", OPCODE, 128)
        self._uses = Growable(state, "opcode_uses", INT, 128)
        self._pool = pool.PoolArrays(state["pool"])
        self._bank_load = set_up_banks(state["banks"], gpu.shared_memory)
        like_hardware = gpu.traces.decoding is Decoding.HARDWARE
        state["zero_register"] = ZERO_REGISTER if like_hardware else WRITTEN_ZERO_REGISTER
        set_up_lists(state["lines"], gpu.l1)

    def start_kernel(self, shared_base: int, local_base: int) -> None:
        """The bases are those of the windows in the space of generic addresses."""
        self.state["shared_base"] = shared_base % words.ADDRESS_LIMIT
        self.state["local_base"] = local_base % words.ADDRESS_LIMIT
        self.state["counts"] = 0

    def forget_instructions(self) -> None:
        """Between kernels, the decoded instructions may be dropped to save memory."""
        self.state["instructions"] = 0

    def opcode_index(self, text: str) -> int:
        """Raises InputError, with no location, if the GPU cannot run the opcode."""
        if text not in self._opcode_indices:
            index = len(self._opcode_indices)
            self._opcodes.reserve(index + 1)
            self._uses.reserve(index + 1)
            self._opcodes.array[index] = tuple(decode(self._gpu, text))
            self._opcode_indices[text] = index
        return self._opcode_indices[text]

    def add_decoded(self, opcode_index: int, results: range, waits: Iterable[int]) -> int:
        """As `add_instruction`, for a source that knows the scoreboard's entries itself."""
        self.make_room()
        opcode, first = self._opcodes.array[opcode_index], int(self.state["instructions"][0])
        entries = list(dict.fromkeys((*waits, *results[:1], *results[-1:], opcode["implied_wait"])))
        entries = [entry for entry in entries if entry != ZERO_REGISTER][:MAX_WAITS]
        for variant in range(VARIANTS if opcode["is_generic"] else 1):
            self.code.array[first + variant] = decoded_row(
                opcode, opcode_index, variant, results, entries
            )
            self.state["instructions"] += 1
        return first

    def opcodes(self) -> list[str]:
        """Return those met so far, by index."""
        return list(self._opcode_indices)

    def make_room(self) -> None:
        needed = int(self.state["instructions"][0]) + VARIANTS
        if needed > words.MAX_INSTRUCTIONS:
            cause = f"more than the limit of {words.MAX_INSTRUCTIONS:,} different instructions"
            raise InputError(cause, fix="Check that the trace is not garbled")
        self.code.reserve(needed)
        self._pool.make_room()

    def trim(self) -> None:
        """Call it now and then while the streams are read, to keep long ones out of memory."""
        self._pool.trim()

    def count(self, name: str) -> int:
        return int(self.state["counts"][name][0])

    def unknown_opcodes(self) -> collections.Counter[str]:
        """Return how often each has been met, in all kernels."""
        counts: collections.Counter[str] = collections.Counter()
        for text, uses in zip(self._opcode_indices, self._uses.array.tolist(), strict=False):
            if not is_known(text):
                counts[text.partition(".")[0]] += uses
        return counts


@inline
def has_room(encoder: Record) -> bool:
    """Whether one more instruction, of a new block even, can be decoded and appended."""
    decodable = encoder["instructions"] + VARIANTS <= encoder["code"]["length"]
    return bool(decodable and pool.has_room(encoder["pool"]))


@inline
def opcode_at(encoder: Record, index: int) -> Record:
    return items(encoder["opcodes"], OPCODE)[index]


@jit
def add_instruction(encoder: Record, opcode_index: int) -> int:
    """Decode the operands in hand, and return the new instruction's index."""
    opcode, first = opcode_at(encoder, opcode_index), int(encoder["instructions"])
    for variant in range(VARIANTS if opcode["is_generic"] else 1):
        instruction = items(encoder["code"], INSTRUCTION)[first + variant]
        assemble(instruction, opcode, encoder["operands"], variant)
        instruction["opcode"] = opcode_index & _OPCODE_MASK
        encoder["instructions"] += 1
    return first


@inline
def append(
    encoder: Record, block: Record, warp: Record, instruction: int, opcode_index: int
) -> None:
    """Add one execution of a decoded instruction, by the lanes in hand."""
    opcode, counts = opcode_at(encoder, opcode_index), encoder["counts"]
    items(encoder["opcode_uses"], INT)[opcode_index] += 1
    counts["thread_instructions"] += count_lanes(encoder["lanes"]["mask"])
    registers = int(items(encoder["code"], INSTRUCTION)[instruction]["operand"])
    counts["registers"] = max(counts["registers"], registers)
    counts["tensor_instructions"] += opcode["macs"] > 0
    counts["macs"] += opcode["macs"] if encoder["lanes"]["mask"] else 0
    if Action.SHARED <= opcode["action"] <= Action.COPY:
        _append_access(encoder, block, warp, instruction, opcode)
        return
    operand = 0
    if opcode["action"] == Action.AWAIT:
        operand = min(max(encoder["operand"], 0), COPY_GROUPS)
    elif Action.BARRIER <= opcode["action"] <= Action.ARRIVE:
        counts["barriers"] += 1
        operand = encoder["operand"] if encoder["lanes"]["mask"] else words.NO_BARRIER
    position = pool.extend(encoder["pool"], block, warp, 1)
    items(encoder["pool"]["words"], INT)[position] = words.pack(
        instruction, 0, operand, encoder["pc"]
    )


@jit
def _append_access(
    encoder: Record, block: Record, warp: Record, instruction: int, opcode: Record
) -> None:
    lanes, lines = encoder["lanes"], encoder["lines"]
    if lanes["width_bytes"] == 0:
        lanes["mask"] = 0
    if opcode["is_generic"]:
        instruction += _variant(encoder)
    decoded = items(encoder["code"], INSTRUCTION)[instruction]
    lines["count"] = 0
    if decoded["action"] == Action.SHARED:
        passes, conflicts = shared_passes(
            encoder["banks"], lanes, opcode["banking"], opcode["address_lanes"]
        )
        encoder["counts"]["shared_bank_conflicts"] += conflicts
        operand = min(passes, words.MAX_OPERAND)
    else:
        _add_lines(lines, lanes, decoded)
        operand = lines["count"]
    count, stream = lines["count"], items(encoder["pool"]["words"], INT)
    has_pieces = decoded["action"] == Action.STORE and 2 * count <= words.MAX_FOLLOWING
    following = 2 * count if has_pieces else count
    position = pool.extend(encoder["pool"], block, warp, 1 + following)
    stream[position] = words.pack(instruction, following, operand, encoder["pc"])
    for index in range(count):
        stream[position + 1 + index] = words.pack_request(lines["requests"][index])
        if has_pieces:
            stream[position + 1 + count + index] = lines["requests"][index]["covered"]


@inline
def _add_lines(lines: Record, lanes: Record, decoded: Record) -> None:
    atomic = decoded["action"] == Action.ATOMIC
    writing = atomic or decoded["action"] == Action.STORE
    if decoded["route"] == Route.LOCAL:
        add_local(lines, lanes, writing)
        return
    left = add_global(lines, lanes, lanes["mask"], writing)
    # Atomics on one address go one after another.
    while atomic and left:
        left = add_global(lines, lanes, left, writing)


@inline
def _variant(encoder: Record) -> int:
    address = first_address(encoder["lanes"])
    if 0 <= address - encoder["shared_base"] < words.WINDOW_BYTES:
        return SHARED_VARIANT
    is_local = 0 <= address - encoder["local_base"] < words.WINDOW_BYTES
    return LOCAL_VARIANT if is_local else GLOBAL_VARIANT
