"""The common instructions on integers and bits, for all lanes at once."""

from des_sim.engines.gpu.ptx.arithmetic.host import greatest, least, shifted_down, where, wrapped
from des_sim.engines.gpu.ptx.arithmetic.kinds import U64, Flag
from des_sim.events.jit import Record, inline

WORD = 0xFFFFFFFF


@inline
def low_ones(count: int) -> int:
    return where(count > 0, shifted_down(-1, (64 - least(count, 64)) & 63), 0)


@inline
def extended(value: int, dtype: int) -> int:
    """Return the number that the low bits hold. A u64 stays as it is, and may look negative."""
    sign = wrapped(1 << -dtype - 1) if dtype < 0 else 0
    return wrapped((value & shifted_down(-1, 64 - abs(dtype)) ^ sign) - sign)


@inline
def ordered(value: int, dtype: int) -> int:
    """Return a number that compares as the value does. Doing so twice gives the value back."""
    return extended(value, dtype) ^ (-(1 << 63) if dtype == U64 else 0)


@inline
def highest(dtype: int) -> int:
    """That of a u64 is a s64's, which is all that a signed number can reach."""
    return shifted_down(-1, max(64 - dtype if dtype > 0 else 65 + dtype, 1))


@inline
def saturated(value: int, dtype: int) -> int:
    return greatest(least(value, highest(dtype)), ~highest(dtype) if dtype < 0 else 0)


@inline
def multiply_add(op: Record, a: int, b: int, c: int) -> int:
    dtype, source = int(op["dtype"]), int(op["source_dtype"])
    product = extended(a, source) * extended(b, source) >> int(op["immediate"])
    if op["flags"] & Flag.SATURATE:
        return saturated(product + extended(c, dtype), dtype)
    return product + c


@inline
def moved(op: Record, a: int) -> int:
    dtype, source = int(op["dtype"]), int(op["source_dtype"])
    value = extended(a, source)
    if not op["flags"] & Flag.SATURATE or dtype == source:
        return value
    return saturated(where((value < 0) & (source == U64), highest(dtype), value), dtype)


@inline
def logic(table: int, a: int, b: int, c: int) -> int:
    """Choose each bit's entry of the table by c, then by b, then by a."""
    low = _chosen(b, _entries(table >> 2, c), _entries(table, c))
    high = _chosen(b, _entries(table >> 6, c), _entries(table >> 4, c))
    return _chosen(a, high, low)


@inline
def _entries(table: int, selector: int) -> int:
    return selector & -((table ^ table >> 1) & 1) ^ -(table & 1)


@inline
def _chosen(selector: int, if_set: int, if_clear: int) -> int:
    return (if_set ^ if_clear) & selector ^ if_clear


@inline
def shifted_right(value: int, count: int, dtype: int) -> int:
    if dtype < 0:
        return extended(value, dtype) >> least(count, 63)
    return where(count < 64, shifted_down(extended(value, dtype), count & 63), 0)


@inline
def extreme(op: Record, a: int, b: int) -> int:
    dtype = int(op["dtype"])
    is_less = ordered(a, dtype) < ordered(b, dtype)
    value = where(is_less ^ (op["flags"] & Flag.GREATEST != 0), a, b)
    return greatest(extended(value, dtype), 0) if op["flags"] & Flag.RELU else value


@inline
def limited_count(count: int, flags: int) -> int:
    return count & 31 if flags & Flag.WRAP else least(count & WORD, 32)


@inline
def funnel_shift(flags: int, low: int, high: int, count: int) -> int:
    count = limited_count(count, flags)
    return (high << 32 | low & WORD) >> (32 - count if flags & Flag.HIGH else count)


@inline
def extracted(value: int, start: int, length: int, dtype: int) -> int:
    kept = low_ones(length)
    field = shifted_right(value, start, dtype) & kept
    if dtype > 0:
        return field
    sign = kept ^ shifted_down(kept, 1)
    return (field ^ sign) - sign


@inline
def permuted(modes: int, low: int, high: int, selectors: int) -> int:
    if modes:
        selectors = modes >> ((selectors & 3) << 4)
    pool, result = high << 32 | low & WORD, low & 0
    for index in range(4):
        selector = selectors >> 4 * index
        byte = pool >> ((selector & 7) << 3) & 0xFF
        result = result | where(selector & 8 == 0, byte, where(byte > 0x7F, 0xFF, 0)) << 8 * index
    return result
