"""The one place that says how per-cycle code is compiled and cached.

Jitted code allocates nothing and runs unchanged under NUMBA_DISABLE_JIT=1. For that it indexes
records by field name, keeps every integer field signed, computes in int64, and never uses a
negative index.
"""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
import numpy.typing as npt
from numba.core import event
from numba.core.registry import CPUDispatcher
from numba.extending import register_jitable

from des_sim.events.jit_cache import DiskCache
from des_sim.events.pipeline import Pipeline

Record: TypeAlias = Any  # One element of a structured array, passed by reference.
Records: TypeAlias = npt.NDArray[Any]
Ints: TypeAlias = npt.NDArray[np.int64]

F = TypeVar("F", bound=Callable[..., Any])

# Without the runtime, passing an array costs no reference counting.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "nogil": True, "no_cfunc_wrapper": True}


class _Jitted(CPUDispatcher):  # type: ignore[misc]
    @functools.cached_property
    def _numba_type_(self) -> Any:
        """To jitted callers it is a plain callee, which needs no machine code of its own."""
        register_jitable(pipeline_class=Pipeline, **_OPTIONS)(self.py_func)
        self.typingctx.refresh()
        return self.typingctx.resolve_value_type(self.py_func)


def jit(function: F) -> F:
    """Compile `function` on first use, and keep the machine code on disk."""
    if numba.config.DISABLE_JIT:
        return function
    options = {"nopython": True, **_OPTIONS}
    compiled = _Jitted(function, targetoptions=options, pipeline_class=Pipeline)
    # A function that was typed at a prompt has no source to key the cache on.
    if Path(function.__code__.co_filename).is_file():
        compiled._cache = DiskCache(function)
    return cast("F", compiled)


def inline(function: F) -> F:
    """Compile a small function into its jitted callers. Called from Python, it stays Python."""
    register_jitable(forceinline=True, pipeline_class=Pipeline, **_OPTIONS)(function)
    return function


def record(**fields: Any) -> "np.dtype[np.void]":
    """Return a structured type. A field is a type, or (type, capacity) for a fixed array."""
    return np.dtype(list(fields.items()), align=True)


def on_first_compile(callback: Callable[[], None]) -> None:
    """Call `callback` once if code has to be compiled, and not if it all comes from the cache."""

    class Listener(event.Listener):  # type: ignore[misc]
        called = False

        def on_start(self, _: object) -> None:
            if not self.called:
                self.called = True
                callback()

        def on_end(self, _: object) -> None:
            pass

    event.register("numba:compile", Listener())
