"""Loads, stores and copies."""

from des_sim.engines.gpu.ptx.running import addresses
from des_sim.engines.gpu.ptx.running.atomics import update_lanes
from des_sim.engines.gpu.ptx.running.host_memory import peek, poke
from des_sim.engines.gpu.ptx.running.kinds import (
    IGNORES_SOURCE,
    NARROW_ADDRESS,
    SIGNED,
    TRANSPOSED,
    Access,
    Space,
)
from des_sim.engines.gpu.ptx.running.numbers import extended
from des_sim.engines.gpu.ptx.running.state import Status, encoder_of
from des_sim.engines.gpu.spec import WARP_LANES
from des_sim.events.jit import Record, inline, jit
from des_sim.events.span import INT, items

_RUNNING = int(Status.RUNNING)
_MATRIX_ROWS, _ROW_BYTES, _HALF_BYTES = 8, 16, 2


@jit
def access(launch: Record, block: Record, warp: Record, op: Record, mask: int) -> int:
    """Return the Status. The encoder's lanes are left with what the timing needs to know."""
    kind = op["kind"]
    if kind >= Access.MOVE_ADDRESS:
        _work_on_addresses(warp, op, mask)
        return _RUNNING
    if kind == Access.COPY:
        return _copy(launch, block, warp, op, mask)
    elements = op["result_count"] if kind <= Access.ATOMIC else 1
    elements = op["source_count"] - 1 if kind == Access.STORE else elements
    width_bytes, addressing = elements * op["dtype"], mask
    if kind >= Access.LOAD_MATRICES:
        matrices = op["result_count"] + op["source_count"] - 1
        width_bytes, addressing = _ROW_BYTES, (1 << matrices * _MATRIX_ROWS) - 1 if mask else 0
    is_write = kind != Access.LOAD and kind != Access.LOAD_MATRICES
    addresses.describe_access(launch, op["variant"], width_bytes, is_write)
    _work_out_addresses(launch, warp, op)
    status = addresses.locate(launch, block, warp, addressing, width_bytes)
    if status != _RUNNING or not mask:
        return status
    if kind == Access.LOAD:
        _load(launch, warp, op, mask)
    elif kind == Access.STORE:
        _store(launch, warp, op, mask)
    elif kind == Access.ATOMIC:
        update_lanes(launch, warp, op, mask)
    else:
        _move_matrices(launch, warp, op)
    if op["merged_bytes"]:
        _widen(encoder_of(launch)["lanes"], op["merged_bytes"])
    return _RUNNING


@inline
def _widen(lanes: Record, width_bytes: int) -> None:
    lanes["width_bytes"] = width_bytes
    for lane in range(WARP_LANES):
        lanes["addresses"][lane] &= -width_bytes


@inline
def _work_out_addresses(launch: Record, warp: Record, op: Record) -> None:
    narrow = op["flags"] & NARROW_ADDRESS != 0
    addresses.work_out_addresses(launch, warp, int(op["sources"][0]), op["immediate"], narrow)


@inline
def _load(launch: Record, warp: Record, op: Record, mask: int) -> None:
    registers, size_bytes = items(warp["registers"], INT), op["dtype"]
    is_signed = op["flags"] & SIGNED != 0
    for element in range(op["result_count"]):
        result, offset = int(op["results"][element]), element * size_bytes
        for lane in range(WARP_LANES):
            if mask >> lane & 1:
                value = peek(launch["hosts"][lane] + offset, size_bytes)
                registers[result + lane] = (
                    extended(value, 8 * size_bytes, True) if is_signed else value
                )


@inline
def _store(launch: Record, warp: Record, op: Record, mask: int) -> None:
    registers, size_bytes = items(warp["registers"], INT), op["dtype"]
    for element in range(op["source_count"] - 1):
        source, offset = int(op["sources"][1 + element]), element * size_bytes
        for lane in range(WARP_LANES):
            if mask >> lane & 1:
                poke(launch["hosts"][lane] + offset, size_bytes, registers[source + lane])


@jit
def _move_matrices(launch: Record, warp: Record, op: Record) -> None:
    """Eight lanes name the rows of each matrix, and four hold each row, two elements apiece."""
    registers, is_load = items(warp["registers"], INT), op["kind"] == Access.LOAD_MATRICES
    for matrix in range(op["result_count"] + op["source_count"] - 1):
        operand = int(op["results"][matrix] if is_load else op["sources"][1 + matrix])
        for lane in range(WARP_LANES):
            low, high = _element(launch, op, matrix, lane, 0), _element(launch, op, matrix, lane, 1)
            if is_load:
                registers[operand + lane] = peek(low, _HALF_BYTES) | peek(high, _HALF_BYTES) << 16
            else:
                poke(low, _HALF_BYTES, registers[operand + lane])
                poke(high, _HALF_BYTES, registers[operand + lane] >> 16)


@inline
def _element(launch: Record, op: Record, matrix: int, lane: int, half: int) -> int:
    row, column = lane >> 2, (lane & 3) * 2 + half
    if op["flags"] & TRANSPOSED:
        row, column = column, row
    return int(launch["hosts"][matrix * _MATRIX_ROWS + row] + column * _HALF_BYTES)


@jit
def _copy(launch: Record, block: Record, warp: Record, op: Record, mask: int) -> int:
    """It lands at once, which is one of the times that the manual allows."""
    width_bytes, targets = op["dtype"], launch["values"]
    offset = items(warp["registers"], INT)[op["sources"][2]]
    addresses.describe_access(launch, Space.SHARED.value, width_bytes, True)
    addresses.work_out_addresses(launch, warp, int(op["sources"][1]), offset, True)
    status = addresses.locate(launch, block, warp, mask, width_bytes)
    if status != _RUNNING:
        return status
    whole = partial = 0
    for lane in range(WARP_LANES):
        targets[lane], read_bytes = launch["hosts"][lane], _bytes_to_read(warp, op, lane)
        whole |= mask & int(read_bytes == width_bytes) << lane
        partial |= mask & int(0 < read_bytes < width_bytes) << lane
    addresses.describe_access(launch, Space.GLOBAL.value, width_bytes, False)
    _work_out_addresses(launch, warp, op)
    status = addresses.locate(launch, block, warp, whole, width_bytes)
    for lane in range(WARP_LANES):
        read_bytes = _bytes_to_read(warp, op, lane)
        if partial >> lane & 1 and status == _RUNNING:
            status = addresses.locate(launch, block, warp, 1 << lane, read_bytes)
        if mask >> lane & 1 and status == _RUNNING:
            _copy_bytes(targets[lane], launch["hosts"][lane], read_bytes, width_bytes)
    encoder_of(launch)["lanes"]["mask"] = whole | partial
    return status


@inline
def _bytes_to_read(warp: Record, op: Record, lane: int) -> int:
    given = items(warp["registers"], INT)[int(op["sources"][3]) + lane]
    if op["flags"] & IGNORES_SOURCE:
        return int(0 if given else op["dtype"])
    return int(min(extended(given, 32, False), op["dtype"]))


@inline
def _copy_bytes(target: int, source: int, read_bytes: int, width_bytes: int) -> None:
    """The rest is filled with zeros."""
    step = 1 if read_bytes & 3 else 4
    for offset in range(0, width_bytes, step):
        poke(target + offset, step, peek(source + offset, step) if offset < read_bytes else 0)


@inline
def _work_on_addresses(warp: Record, op: Record, mask: int) -> None:
    registers, result, source = items(warp["registers"], INT), op["results"][0], op["sources"][0]
    for lane in range(WARP_LANES):
        if mask >> lane & 1:
            address = registers[source + lane]
            if op["kind"] == Access.MOVE_ADDRESS:
                registers[result + lane] = address + op["immediate"]
            else:
                registers[result + lane] = addresses.space_of(address) == op["variant"]
