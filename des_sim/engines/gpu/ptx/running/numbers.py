"""A register's bits as an integer."""

from des_sim.events.jit import inline

_SIGN = -(1 << 63)


@inline
def extended(value: int, bits: int, is_signed: bool) -> int:
    if bits >= 64:
        return value
    low = value & (1 << bits) - 1
    return low - ((low >> bits - 1) << bits) if is_signed else low


@inline
def is_less(left: int, right: int, bits: int, is_signed: bool) -> bool:
    flip = 0 if is_signed else _SIGN
    return extended(left, bits, is_signed) ^ flip < extended(right, bits, is_signed) ^ flip
