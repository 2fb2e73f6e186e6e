"""Whole-number helpers."""

from collections.abc import Mapping


def ceil_div(number: int, divisor: int) -> int:
    return -(-number // divisor)


def rounded_up(number: int, unit: int) -> int:
    return ceil_div(number, unit) * unit


def balanced(length: int, most: int, unit: int = 1) -> int:
    """Return the size of the fewest pieces of up to `most`, as nearly equal as can be."""
    return min(rounded_up(ceil_div(length, ceil_div(length, most)), unit), most)


def piece(number: int, size: int, length: int) -> range:
    return range(number * size, min((number + 1) * size, length))


def apportion(total: int, weights: Mapping[str, int]) -> dict[str, int]:
    """Share `total` out in whole numbers, in proportion to `weights`, by largest remainder."""
    scale = sum(weights.values()) or 1
    shares = {name: weight * total // scale for name, weight in weights.items()}
    by_remainder = sorted(weights, key=lambda name: -(weights[name] * total % scale))
    for name in by_remainder[: total - sum(shares.values())]:
        shares[name] += 1
    return shares
