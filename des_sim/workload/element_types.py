"""The names of the types that a buffer's elements, or a kernel's arguments, can have.

ml_dtypes takes longer to import than a small kernel takes to run, so only bf16 brings it in.
"""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

_WHOLE = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
_NUMPY_NAMES = {
    "fp16": "float16",
    "bf16": "bfloat16",
    "fp32": "float32",
    "fp64": "float64",
    **{name: name for name in (*_WHOLE, "bool")},
}


class _ElementTypes(Mapping[str, np.dtype[Any]]):
    """NumPy's names work too."""

    _names = _NUMPY_NAMES | {name: name for name in _NUMPY_NAMES.values()}

    def __getitem__(self, name: str) -> np.dtype[Any]:
        return named_type(self._names[name])

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


ELEMENT_TYPES = _ElementTypes()


def named_type(numpy_name: str) -> np.dtype[Any]:
    try:
        return np.dtype(numpy_name)
    except TypeError:
        import ml_dtypes

        dtype: np.dtype[Any] = np.dtype(getattr(ml_dtypes, numpy_name))
        return dtype


def type_name(dtype: np.dtype[Any]) -> str | None:
    return next((ours for ours, name in _NUMPY_NAMES.items() if name == dtype.name), None)


def can_hold(dtype: np.dtype[Any], number: float) -> bool:
    """A floating type may round it, but not to infinity."""
    if dtype.kind == "b":
        return number in (0, 1)
    if dtype.kind in "iu":
        return np.iinfo(dtype).min <= number <= np.iinfo(dtype).max and number % 1 == 0
    limits = float_limits(dtype)
    # The largest is often written a little too large, as 3.4028235e38 is, and rounds back down.
    rounds_to_largest = float(limits.max) * (1 + float(limits.eps) / 4)
    return not rounds_to_largest < abs(number) < math.inf


def float_limits(dtype: np.dtype[Any]) -> Any:
    if dtype.type.__module__ == "numpy":
        return np.finfo(dtype)
    import ml_dtypes

    return ml_dtypes.finfo(dtype)  # type: ignore[no-untyped-call]
