"""wmma.load and wmma.store as the accesses that ptxas makes of them."""

from collections.abc import Sequence
from typing import NamedTuple

from des_sim.engines.gpu.ptx.matrix.decode import ORDERS
from des_sim.engines.gpu.ptx.matrix.fragments import ELEMENTS
from des_sim.engines.gpu.ptx.matrix.rewriting import Rewriter
from des_sim.engines.gpu.ptx.matrix.tiling import FACTOR_SHAPES, SUM_SHAPES, Tiling, tiling
from des_sim.engines.gpu.ptx.ops import Decoding
from des_sim.engines.gpu.ptx.syntax import (
    TYPE_BITS,
    Address,
    Group,
    Integer,
    Operand,
    Register,
    Special,
)

_TRANSPOSE = "movmatrix.sync.aligned.m8n8.trans.b16"
_LDMATRIX_TILES = 4
_JOIN_BYTES, _JOIN_HALVES = Integer(0x0040), Integer(0x5410)


class Place(NamedTuple):
    """In memory, where a line is a row or a column. Both count elements."""

    line: int
    offset: int


class LaneBits(NamedTuple):
    """A field of a lane's number, and how far one step of it moves the lane."""

    first: int
    width: int
    step: Place


class Transfer:
    def __init__(self, code: Rewriter, decoding: Decoding, *, is_load: bool) -> None:
        self._code = code
        self._is_load = is_load
        self._tiling = _tiling(decoding, ("a", "b", "c") if is_load else ("d",))
        self._is_along = decoding.choose(ORDERS) != self._tiling.is_transposed
        if self._tiling.bits < 8 and not self._is_along:
            raise decoding.statement.refusal("exists only with .row for a, and .col for b")
        spaces = {"global": ".global", "shared": ".shared", "shared::cta": ".shared"}
        self._space = decoding.choose(spaces, "")
        first, second, *stride = decoding.operands(2, 3)
        fragment, address = (first, second) if is_load else (second, first)
        if not isinstance(address, Address):
            raise decoding.statement.refusal("needs an address in brackets")
        self._address = address
        self._registers = decoding.items(fragment, self._tiling.registers)
        for item in self._registers if is_load else ():
            decoding.result(item)
        for item in stride:
            decoding.source(item, "u32")
        packed = Integer(self._tiling.columns if self._is_along else self._tiling.rows)
        self._stride = code.constant(stride[0]) if stride else packed

    def emit(self) -> None:
        held = self._tiling
        if self._space == ".shared" and self._suits_ldmatrix():
            self._by_ldmatrix()
        elif self._is_along or held.bits == 16:
            self._by_runs()
        else:
            self._by_elements()
        for index in range(held.distinct_registers, held.registers):
            original = self._registers[index % held.distinct_registers]
            self._code.emit("mov.b32", self._registers[index], original)

    def _suits_ldmatrix(self) -> bool:
        bits = self._tiling.bits
        return self._tiling.is_factor and (bits == 16 or (bits < 16 and self._is_along))

    def _place(self, row: int, column: int) -> Place:
        return Place(row, column) if self._is_along else Place(column, row)

    def _by_ldmatrix(self) -> None:
        corners = [self._place(*tile) for tile in self._tiling.tiles]
        count = min(len(corners), _LDMATRIX_TILES)
        lanes = [LaneBits(0, 3, Place(1, 0))]
        lanes += [LaneBits(3 + bit, 1, corners[1 << bit]) for bit in range(count.bit_length() - 1)]
        turned = "" if self._is_along else ".trans"
        mnemonic = f"ldmatrix.sync.aligned.m8n8.x{count}{turned}.shared.b16"
        for index, address in enumerate(self._addresses(lanes, corners[::count])):
            self._code.emit(mnemonic, Group(self._registers[index * count :][:count]), address)

    def _by_runs(self) -> None:
        """A lane moves neighbours at once. Tiles that lie the other way turn in registers."""
        held = self._tiling
        lanes = [LaneBits(0, 2, Place(0, held.run)), LaneBits(2, 3, Place(1, 0))]
        addresses = self._addresses(lanes, [self._place(*tile) for tile in held.tiles])
        count, bits = held.tile_registers, max(held.bits, 32)
        for index, address in enumerate(addresses):
            run = self._registers[index * count :][:count]
            if count > 1:
                self._access(f"v{count}.b{bits}", Group(run), address)
            elif self._is_along:
                self._access(f"b{bits}", run[0], address)
            elif self._is_load:
                self._code.emit(_TRANSPOSE, run[0], self._load("b32", address))
            else:
                self._access("b32", self._code.compute(_TRANSPOSE, run[0]), address)

    def _by_elements(self) -> None:
        held = self._tiling
        lanes = [LaneBits(0, 2, Place(held.run, 0)), LaneBits(2, 3, Place(0, 1))]
        places = [Place(column + i, row) for row, column in held.tiles for i in range(held.run)]
        addresses = self._addresses(lanes, places)
        per_register = ELEMENTS[held.type].per_register
        for index, register in enumerate(self._registers):
            if per_register == 1:
                self._access(f"b{held.bits}", register, addresses[index])
            else:
                self._load_bytes(register, addresses[index * per_register :][:per_register])

    def _load_bytes(self, register: Operand, addresses: Sequence[Address]) -> None:
        loaded = [self._load("u8", address) for address in addresses]
        halves = [self._code.compute("prmt.b32", *loaded[i : i + 2], _JOIN_BYTES) for i in (0, 2)]
        self._code.emit("prmt.b32", register, *halves, _JOIN_HALVES)

    def _load(self, type_name: str, address: Address) -> Register:
        return self._code.compute(f"ld{self._space}.{type_name}", address)

    def _access(self, type_name: str, data: Operand, address: Address) -> None:
        if self._is_load:
            self._code.emit(f"ld{self._space}.{type_name}", data, address)
        else:
            self._code.emit(f"st{self._space}.{type_name}", address, data)

    def _addresses(self, lanes: Sequence[LaneBits], places: Sequence[Place]) -> list[Address]:
        """Return where each lane finds each place. All are worked out before any access."""
        code, pitch = self._code, self._pitch_bytes()
        line = self._lane_sum(lanes, [field.step.line for field in lanes])
        within = self._lane_sum(lanes, [self._bytes(field.step.offset) for field in lanes])
        own = self._advanced(self._address.base, code.hoist("mad.lo.s32", line, pitch, within), 1)
        starts = {0: own}
        addresses = []
        for place in places:
            offset_bytes = self._address.offset_bytes + self._bytes(place.offset)
            if isinstance(pitch, Integer):
                addresses.append(Address(own, offset_bytes + place.line * pitch.value))
                continue
            if place.line not in starts:
                starts[place.line] = self._advanced(own, pitch, place.line)
            addresses.append(Address(starts[place.line], offset_bytes))
        return addresses

    def _bytes(self, elements: int) -> int:
        return elements * self._tiling.bits // 8

    def _pitch_bytes(self) -> Operand:
        if isinstance(self._stride, Integer):
            return Integer(self._bytes(self._stride.value))
        shift = self._tiling.bits.bit_length() - (8).bit_length()
        mnemonic = "shl.b32" if shift > 0 else "shr.u32"
        return self._code.hoist(mnemonic, self._stride, Integer(abs(shift)))

    def _lane_sum(self, lanes: Sequence[LaneBits], weights: Sequence[int]) -> Operand:
        hoist = self._code.hoist
        lane = hoist("mov.u32", Special("%laneid"))
        total: Operand = Integer(0)
        for field, weight in zip(lanes, weights, strict=True):
            if weight:
                high = hoist("shr.u32", lane, Integer(field.first)) if field.first else lane
                value = hoist("and.b32", high, Integer((1 << field.width) - 1))
                total = hoist("mad.lo.s32", value, Integer(weight), total)
        return total

    def _advanced(self, base: Operand | None, step_bytes: Operand, steps: int) -> Register:
        sources = (step_bytes, Integer(steps), base or Integer(0))
        if isinstance(base, Register) and TYPE_BITS[base.type] < 64:
            return self._code.compute("mad.lo.s32", *sources)
        return self._code.compute("mad.wide.s32", *sources, type_name="b64")


def _tiling(decoding: Decoding, matrices: Sequence[str]) -> Tiling:
    matrix = decoding.take_type(matrices)
    shapes = FACTOR_SHAPES if matrix in "ab" else SUM_SHAPES
    type_name = decoding.take_type(shapes)
    return tiling(matrix, decoding.choose({s.name: s for s in shapes[type_name]}), type_name)
