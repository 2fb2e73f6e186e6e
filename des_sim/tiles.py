"""Write an Ascend kernel in Python. docs/ascend.md has the manual."""

from collections.abc import Callable

from des_sim.engines.ascend.operands import Pad, Pipe, Rounding
from des_sim.engines.ascend.program import Cores
from des_sim.engines.ascend.python.kernels import PythonKernel

__all__ = [
    "ALL",
    "FIX",
    "MTE1",
    "MTE2",
    "MTE3",
    "M",
    "Pad",
    "Rounding",
    "S",
    "V",
    "cube_kernel",
    "mixed_kernel",
    "vector_kernel",
]

S, V, M, FIX, ALL = Pipe.S, Pipe.V, Pipe.M, Pipe.FIX, Pipe.ALL
MTE1, MTE2, MTE3 = Pipe.MTE1, Pipe.MTE2, Pipe.MTE3


def vector_kernel(function: Callable[..., object]) -> PythonKernel:
    """Each block runs on one vector core."""
    return PythonKernel(Cores.VECTOR, function)


def cube_kernel(function: Callable[..., object]) -> PythonKernel:
    """Each block runs on one cube core."""
    return PythonKernel(Cores.CUBE, function)


def mixed_kernel(function: Callable[..., object]) -> PythonKernel:
    """Each block runs three times over: on a cube core, and on its two vector cores."""
    return PythonKernel(Cores.MIXED, function)
