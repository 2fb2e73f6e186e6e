"""Checks a launch's shape against CUDA's limits, the kernel's and the GPU's."""

import math

from des_sim.engines.gpu.footprint import Footprint
from des_sim.engines.gpu.lowering.fit import check_fits
from des_sim.engines.gpu.ptx.running.shape import Shape
from des_sim.engines.gpu.ptx.syntax import Function
from des_sim.engines.gpu.spec import MAX_REGISTERS_PER_THREAD, WARP_LANES, GpuSpec
from des_sim.inputs.errors import InputError
from des_sim.workload.launches import KernelLaunch

_MAX_THREADS, _MAX_BLOCK_DEPTH, _MAX_GRID_SIDE = 1024, 64, 65535
_FEWEST_REGISTERS = 16
_CLUSTER_DIRECTIVES = "reqnctapercluster", "explicitcluster"


def shape_of(launch: KernelLaunch, kernel: Function) -> Shape:
    """Raises InputError, without a location."""
    required = kernel.directives.get("reqntid")
    x, y, z = (*(required or ()), 1, 1, 1)[:3]
    if not (launch.block or required):
        raise InputError("is missing", field="block", fix="Give a number of threads, or [x, y, z]")
    shape = Shape(launch.grid, launch.block or (x, y, z), launch.shared_bytes)
    if required and shape.block != (x, y, z):
        cause = f"is {list(shape.block)}, and the kernel requires {[x, y, z]}"
        raise InputError(cause, field="block", fix="Leave it out")
    most = min(math.prod(kernel.directives.get("maxntid", [_MAX_THREADS])), _MAX_THREADS)
    if not 0 < shape.threads <= most:
        whose = "CUDA allows" if most == _MAX_THREADS else "the kernel's launch bounds allow"
        raise InputError(f"has {shape.threads:,} threads, and {whose} {most:,}", field="block")
    if shape.block[2] > _MAX_BLOCK_DEPTH:
        raise InputError(f"can be at most {_MAX_BLOCK_DEPTH} along z", field="block")
    if max(shape.grid[1:]) > _MAX_GRID_SIDE:
        raise InputError(f"can be at most {_MAX_GRID_SIDE:,} along y and z", field="grid")
    if any(math.prod(kernel.directives.get(name, [1])) > 1 for name in _CLUSTER_DIRECTIVES):
        raise InputError("runs in clusters of blocks, which are not supported", field="kernel")
    return shape


def register_limit(kernel: Function, shape: Shape, gpu: GpuSpec, flag: int | None) -> int:
    """Return the most that the assembler would take, given that the launch is to fit."""
    directives = kernel.directives
    threads = math.prod(directives.get("maxntid", [shape.threads]))
    resident = (threads + -threads % WARP_LANES) * max(directives.get("minnctapersm", [1])[0], 1)
    fitting = gpu.registers_per_sm // resident // gpu.register_granule * gpu.register_granule
    limits = [fitting, *directives.get("maxnreg", ()), flag or MAX_REGISTERS_PER_THREAD]
    return max(min(*limits, MAX_REGISTERS_PER_THREAD), _FEWEST_REGISTERS)


def check_footprint(footprint: Footprint, gpu: GpuSpec) -> None:
    try:
        check_fits(gpu, footprint)
    except InputError as error:
        is_shared = error.arch_key.startswith("shared")
        error.field = "shared_bytes" if is_shared else "block"
        error.fix = "Use less" if is_shared else "Use fewer threads"
        error.fix += ", or __launch_bounds__" * error.arch_key.startswith("registers")
        raise
