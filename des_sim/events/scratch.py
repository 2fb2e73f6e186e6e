"""Working space on the stack, since jitted code cannot allocate."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable
from numba.np.arrayobj import populate_array

SCRATCH_LENGTH = 8192


def scratch_floats() -> list[float]:
    """Return SCRATCH_LENGTH floats of any value, which last until the caller returns."""
    return [0.0] * SCRATCH_LENGTH


def _type_scratch(_: Any) -> Any:
    return lambda: types.Array(types.float64, 1, "C")


def _lower_scratch(context: Any, builder: Any, signature: Any, _: Any) -> Any:
    element = context.get_data_type(types.float64)
    item_bytes = cgutils.intp_t(context.get_abi_sizeof(element))
    with builder.goto_entry_block():
        data = builder.alloca(element, SCRATCH_LENGTH)
    array = context.make_array(signature.return_type)(context, builder)
    populate_array(
        array,
        data=data,
        shape=[cgutils.intp_t(SCRATCH_LENGTH)],
        strides=[item_bytes],
        itemsize=item_bytes,
        meminfo=None,
    )
    return array._getvalue()


type_callable(scratch_floats)(_type_scratch)
lower_builtin(scratch_floats)(_lower_scratch)
