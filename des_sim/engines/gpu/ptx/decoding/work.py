"""What each op counts for against the default limit, so that any endless loop is found as soon."""

import numpy as np

from des_sim.engines.gpu.ptx.arithmetic.kinds import Kind as Arithmetic
from des_sim.engines.gpu.ptx.matrix.execute import Kind
from des_sim.engines.gpu.ptx.matrix.fragments import LAYOUTS
from des_sim.engines.gpu.ptx.ops import Unit
from des_sim.engines.gpu.ptx.running.kinds import Access
from des_sim.events.jit import Records

# Roughly the host's time, in units of an arithmetic op.
_ACROSS_LANES, _SLOW_ACCESS = 3, 8
_ARITHMETIC = {
    Arithmetic.FUSED: 2,
    **{kind: 3 for kind in Arithmetic if kind > Arithmetic.FUSED},
    **dict.fromkeys((Arithmetic.DIRECTED_F64, Arithmetic.VIDEO), 16),
}
_MATRIX_ELEMENTS = 16  # Of A, for each unit.


def fill_in_work(ops: Records) -> None:
    units, kinds, work = ops["unit"], ops["kind"], ops["work"]
    work[:] = np.where(np.isin(units, (Unit.ARITHMETIC, Unit.CONTROL)), 1, _ACROSS_LANES)
    for kind, each in _ARITHMETIC.items():
        work[(units == Unit.ARITHMETIC) & (kinds == kind)] = each
    is_slow = (kinds >= Access.ATOMIC) & (kinds <= Access.STORE_MATRICES)
    work[(units == Unit.MEMORY) & is_slow] = _SLOW_ACCESS
    products = (units == Unit.MATRIX) & (kinds == Kind.PRODUCT)
    left = LAYOUTS[ops["source_dtype"][products]]
    work[products] = np.maximum(left["rows"] * left["columns"] // _MATRIX_ELEMENTS, _SLOW_ACCESS)
