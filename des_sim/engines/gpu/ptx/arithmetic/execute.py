"""Executes an arithmetic Op for a warp."""

from des_sim.engines.gpu.ptx.arithmetic import integers
from des_sim.engines.gpu.ptx.arithmetic.comparisons import compare
from des_sim.engines.gpu.ptx.arithmetic.floating import compute
from des_sim.engines.gpu.ptx.arithmetic.host import f32_fused, greatest, where
from des_sim.engines.gpu.ptx.arithmetic.integers import WORD, extended
from des_sim.engines.gpu.ptx.arithmetic.kinds import Flag, Kind
from des_sim.engines.gpu.ptx.arithmetic.lanes import load, store
from des_sim.engines.gpu.ptx.arithmetic.rare import lane_by_lane
from des_sim.events.jit import Ints, Record, inline, jit


@jit
def execute(op: Record, registers: Ints, mask: int) -> None:
    """Lanes outside `mask` keep their values. A result may be one of the sources."""
    kind, sources = op["kind"], op["sources"]
    if kind == Kind.F32_FUSED:
        a, b = load(registers, sources[0]), load(registers, sources[1])
        store(registers, op["results"][0], f32_fused(a, b, load(registers, sources[2])), mask)
    elif kind < Kind.UNPACK:
        result = extended(_integer(op, registers), int(op["dtype"]))
        if op["result_count"] == 2:
            _store_lop3_predicate(op, registers, result, mask)
        store(registers, op["results"][0], result, mask)
    elif kind < Kind.COMPARE:
        _scatter(op, registers, mask)
    elif kind < Kind.FUSED:
        compare(op, registers, mask)
    elif kind < Kind.QUOTIENT:
        compute(op, registers, mask)
    else:
        lane_by_lane(op, registers, mask)


@inline
def _integer(op: Record, registers: Ints) -> int:
    kind, sources, dtype = op["kind"], op["sources"], int(op["dtype"])
    a = load(registers, sources[0])
    if kind == Kind.MOVE:
        return integers.moved(op, a)
    if kind == Kind.ABSOLUTE:
        return greatest(extended(a, dtype), 0 - extended(a, dtype))
    if kind == Kind.PACK:
        width = int(op["source_dtype"])
        packed = extended(a, width)
        for index in range(1, op["source_count"]):
            packed = packed | extended(load(registers, sources[index]), width) << width * index
        return packed
    b = load(registers, sources[1])
    if kind == Kind.ADD:
        return a + b
    if kind == Kind.SHIFT_LEFT:
        return where(b & WORD < 64, a << (b & 63), 0)
    if kind == Kind.SHIFT_RIGHT:
        return integers.shifted_right(a, b & WORD, dtype)
    if kind == Kind.EXTREME:
        return integers.extreme(op, a, b)
    c = load(registers, sources[2])
    if kind == Kind.MULTIPLY_ADD:
        return integers.multiply_add(op, a, b, c)
    if kind == Kind.LOGIC:
        return integers.logic(int(op["immediate"]), a, b, c)
    if kind == Kind.SELECT:
        return where(c & 1 != 0, a, b)
    if kind == Kind.FUNNEL_SHIFT:
        return integers.funnel_shift(int(op["flags"]), a, b, c)
    if kind == Kind.EXTRACT:
        return integers.extracted(a, b & 0xFF, c & 0xFF, dtype)
    return integers.permuted(int(op["immediate"]), a, b, c)


@inline
def _store_lop3_predicate(op: Record, registers: Ints, result: int, mask: int) -> None:
    own, other = where(result != 0, 1, 0), load(registers, op["sources"][3]) ^ op["variant"]
    predicate = own | other if op["flags"] & Flag.THEN_MAX else own & other
    store(registers, op["results"][1], predicate, mask)


@inline
def _scatter(op: Record, registers: Ints, mask: int) -> None:
    """Read every source before writing any result."""
    sources, dtype = op["sources"], int(op["dtype"])
    a, b = load(registers, sources[0]), load(registers, sources[1])
    c, d = load(registers, sources[2]), load(registers, sources[3])
    for index in range(op["result_count"]):
        store(registers, op["results"][index], extended(a, dtype), mask)
        if op["kind"] == Kind.UNPACK:
            a = a >> dtype
        else:
            a, b, c = b, c, d
