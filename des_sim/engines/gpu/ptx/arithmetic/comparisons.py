"""set, setp and slct, for all lanes at once."""

from des_sim.engines.gpu.ptx.arithmetic.floating import source_value
from des_sim.engines.gpu.ptx.arithmetic.host import where
from des_sim.engines.gpu.ptx.arithmetic.integers import extended, ordered
from des_sim.engines.gpu.ptx.arithmetic.kinds import Flag, Kind, Relation
from des_sim.engines.gpu.ptx.arithmetic.lanes import load, store
from des_sim.events.jit import Ints, Record, inline


@inline
def holds(relations: int, a: float, b: float) -> bool:
    """Return whether a stands to b in one of the Relations."""
    return (
        (a < b) & (relations & Relation.LESS != 0)
        | (a == b) & (relations & Relation.EQUAL != 0)
        | (a > b) & (relations & Relation.GREATER != 0)
        | ((a != a) | (b != b)) & (relations & Relation.UNORDERED != 0)
    )


@inline
def compare(op: Record, registers: Ints, mask: int) -> None:
    sources, relations, source = op["sources"], int(op["variant"]), int(op["source_dtype"])
    a, b = load(registers, sources[0]), load(registers, sources[1])
    is_pair = op["flags"] & Flag.PAIR != 0
    if op["kind"] == Kind.COMPARE:
        first = holds(relations, ordered(a, source), ordered(b, source))
    else:
        first = holds(relations, source_value(op, a), source_value(op, b))
    second = first ^ True
    if is_pair:
        second = holds(relations, source_value(op, a >> 16), source_value(op, b >> 16))
    outcomes = op["immediate"] >> (load(registers, sources[2]) & 1)
    if_so, otherwise = load(registers, sources[3]), load(registers, sources[4])
    result = where(outcomes & where(first, 4, 1) != 0, if_so, otherwise)
    if is_pair or op["result_count"] == 2:
        other = where(outcomes & where(second, 4, 1) != 0, if_so, otherwise)
        if op["result_count"] == 2:
            store(registers, op["results"][1], other & 1, mask)
        else:
            result = result | other << 16
    store(registers, op["results"][0], extended(result, int(op["dtype"])), mask)
