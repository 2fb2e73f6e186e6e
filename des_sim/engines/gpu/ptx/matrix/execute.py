"""The values of mma and movmatrix, for a whole warp.

The manual leaves open how a product's terms are added. Here they are added as doubles and rounded
once, which is exact for integers. Only f64 is specified, as a chain of fused multiply-adds.
"""

import enum

from des_sim.engines.gpu.ptx.arithmetic.floats import Format, Rounding, narrow, widen
from des_sim.engines.gpu.ptx.arithmetic.host import f32_value, fused
from des_sim.engines.gpu.ptx.matrix.fragments import LAYOUTS, ROW_LANES, TILE_ROWS, Coding, N
from des_sim.engines.gpu.spec import WARP_LANES
from des_sim.events.jit import Ints, Record, inline, jit
from des_sim.events.scratch import scratch_floats

# Where the matrices lie in the scratch space. The largest shape is m16n8k256.
_A, _B, _SUMS = 0, 16 * 256, (16 + N) * 256
_S32_LEAST, _S32_MOST = -(2**31), 2**31 - 1


class Kind(enum.IntEnum):
    PRODUCT = 0
    TRANSPOSE = 1


class Mode(enum.IntEnum):
    PLAIN = 0
    SATURATE = 1
    XOR = 2


@jit
def execute(op: Record, registers: Ints) -> None:
    values = scratch_floats()
    if op["kind"] == Kind.TRANSPOSE:
        _transpose(op, registers, values)
        return
    a, b = LAYOUTS[op["source_dtype"]], LAYOUTS[op["variant"]]
    first_source = 0
    for layout, start in ((a, _A), (b, _B), (LAYOUTS[op["immediate"]], _SUMS)):
        _gather(op, first_source, layout, registers, values, start)
        first_source += layout["registers"]
    if op["flags"] == Mode.XOR:
        _prepare_xor(a, values)
    _multiply(a, b, values)
    _scatter(op, LAYOUTS[op["dtype"]], registers, values)


@inline
def _transpose(op: Record, registers: Ints, values: list[float]) -> None:
    for lane in range(WARP_LANES):
        pair = int(registers[op["sources"][0] + lane])
        values[2 * lane] = float(pair & 0xFFFF)
        values[2 * lane + 1] = float(pair >> 16 & 0xFFFF)
    for lane in range(WARP_LANES):
        first = lane % ROW_LANES * 2 * TILE_ROWS + lane // ROW_LANES
        registers[op["results"][0] + lane] = int(values[first]) | int(values[first + N]) << 16


@inline
def _gather(
    op: Record, first_source: int, layout: Record, registers: Ints, values: list[float], start: int
) -> None:
    bits, per_register = int(layout["bits"]), int(layout["per_register"])
    mask = (1 << bits) - 1 if bits < 64 else -1
    sign = 1 << (bits - 1) if layout["coding"] == Coding.SIGNED else 0
    is_float, form = layout["coding"] == Coding.FLOAT, int(layout["format"])
    places = layout["lane_places"]
    for index in range(layout["registers"]):
        source = int(op["sources"][first_source + index])
        for part in range(per_register):
            first = start + int(layout["element_places"][index * per_register + part])
            for lane in range(WARP_LANES):
                field = int(registers[source + lane]) >> (part * bits) & mask
                value = _float(field, form) if is_float else float((field ^ sign) - sign)
                values[first + int(places[lane])] = value


@inline
def _float(bits: int, form: int) -> float:
    """A short cut for the usual case: a finite f16, read as an f32, is only too small."""
    if form == Format.F16 and bits & 0x7C00 != 0x7C00:
        return f32_value((bits & 0x8000) << 16 | (bits & 0x7FFF) << 13) * 2.0**112
    return widen(bits, form)


@inline
def _prepare_xor(a: Record, values: list[float]) -> None:
    """For bits, x ^ y = (1 - 2x) y + x."""
    depth = a["columns"]
    for row in range(a["rows"]):
        for at in range(_A + row * depth, _A + (row + 1) * depth):
            for column in range(N):
                values[_SUMS + row * N + column] += values[at]
            values[at] = 1 - 2 * values[at]


@inline
def _multiply(a: Record, b: Record, values: list[float]) -> None:
    depth = a["columns"]
    for row in range(a["rows"]):
        left = _A + row * depth
        right = _B + (row // TILE_ROWS * N * depth if b["rows"] > N else 0)
        at = _SUMS + row * N
        # Eight sums in the host's registers, so that no addition waits for the one before.
        s0, s1, s2, s3 = values[at], values[at + 1], values[at + 2], values[at + 3]
        s4, s5, s6, s7 = values[at + 4], values[at + 5], values[at + 6], values[at + 7]
        for k in range(depth):
            x, y = values[left + k], right + k * N
            s0, s1 = fused(x, values[y], s0), fused(x, values[y + 1], s1)
            s2, s3 = fused(x, values[y + 2], s2), fused(x, values[y + 3], s3)
            s4, s5 = fused(x, values[y + 4], s4), fused(x, values[y + 5], s5)
            s6, s7 = fused(x, values[y + 6], s6), fused(x, values[y + 7], s7)
        values[at], values[at + 1], values[at + 2], values[at + 3] = s0, s1, s2, s3
        values[at + 4], values[at + 5], values[at + 6], values[at + 7] = s4, s5, s6, s7


@inline
def _scatter(op: Record, layout: Record, registers: Ints, values: list[float]) -> None:
    per_register, form = int(layout["per_register"]), int(layout["format"])
    for index in range(layout["registers"]):
        result = int(op["results"][index])
        for part in range(per_register):
            first = _SUMS + int(layout["element_places"][index * per_register + part])
            for lane in range(WARP_LANES):
                value = values[first + int(layout["lane_places"][lane])]
                if layout["coding"] == Coding.FLOAT:
                    bits = narrow(value, form, Rounding.NEAREST)
                elif op["flags"] == Mode.SATURATE:
                    bits = min(max(int(value), _S32_LEAST), _S32_MOST)
                else:
                    bits = (int(value) - _S32_LEAST & 0xFFFFFFFF) + _S32_LEAST
                registers[result + lane] = registers[result + lane] | bits << 16 if part else bits
