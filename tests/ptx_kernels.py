"""Runs a few lines of PTX over NumPy arrays."""

import contextlib
import functools
from typing import NamedTuple

import numpy as np

import des_sim
from des_sim.engines.gpu.ptx.kernel import PtxKernel, Shape
from des_sim.engines.gpu.ptx.line_costs import line_costs
from des_sim.engines.gpu.ptx.linking.link import link
from des_sim.engines.gpu.ptx.linking.variables import device_variables, initial_bytes
from des_sim.engines.gpu.ptx.reading.module import read_module
from des_sim.engines.gpu.replay import Replay
from des_sim.memory.global_memory import GlobalMemory
from des_sim.results.measurement import Measurement

HEADER = ".version 8.5\n.target sm_90\n.address_size 64\n"


class Ran(NamedTuple):
    measurement: Measurement
    warnings: list
    lines: tuple


def kernel_text(body, arrays, declarations=""):
    """The body has %r, %rd, %f, %fd, %h and %p up to 31; %a0 and so on with the arrays' addresses;
    %t with the thread's number in the grid; and %at0 and so on, which point to element %t.
    """
    numbers = range(len(arrays))
    parameters = ", ".join(f".param .u64 p{n}" for n in numbers)
    pointers = "".join(
        f".reg .b64 %a{n}, %at{n}; ld.param.u64 %a{n}, [p{n}]; "
        f"mad.wide.u32 %at{n}, %t, {array.itemsize}, %a{n}; "
        for n, array in enumerate(arrays)
    )
    return (
        f"{HEADER}{declarations}\n.visible .entry test({parameters})\n{{\n"
        ".reg .b32 %t, %r<32>; .reg .b64 %rd<32>; .reg .f32 %f<32>; .reg .f64 %fd<32>; "
        ".reg .b16 %h<32>; .reg .pred %p<32>; mov.u32 %t, %tid.x; mov.u32 %r1, %ctaid.x; "
        f"mov.u32 %r2, %ntid.x; mad.lo.u32 %t, %r1, %r2, %t; {pointers}\n{body}\nret;\n}}\n"
    )


def run(body, *arrays, declarations="", **options):
    """The arrays are changed in place."""
    return run_module(kernel_text(body, arrays, declarations), *arrays, **options)


def run_module(
    text,
    *arguments,
    preset="h100",
    grid=1,
    block=32,
    shared_bytes=0,
    kernel=None,
    schedule=None,
    **options,
):
    """An argument is an array or a NumPy scalar. `options` are those of PtxKernel.launch."""
    module, arch = read_module(text, "test.ptx"), small_gpu(preset)
    gpu, variables = arch.engines["gpu"], device_variables(module)
    arrays = {f"arg{n}": a for n, a in enumerate(arguments) if isinstance(a, np.ndarray)}
    sizes = {name: a.nbytes for name, a in arrays.items()}
    memory = GlobalMemory(sizes | {each.name: each.size_bytes for each in variables})
    addresses = {name: buffer.address for name, buffer in memory.buffers.items()}
    contents = {name: array.tobytes() for name, array in arrays.items()}
    contents |= {each.name: initial_bytes(module, each, addresses) for each in variables}
    for name, content in contents.items():
        memory.buffers[name].data[: len(content)] = np.frombuffer(content, np.uint8)
    entry = next(f for f in module.functions.values() if f.is_kernel and kernel in (None, f.name))
    program, parameters = link(module, entry, addresses), b""
    for n, (parameter, argument) in enumerate(zip(program.parameters, arguments, strict=True)):
        value = np.uint64(addresses[f"arg{n}"]) if f"arg{n}" in arrays else argument
        parameters = parameters.ljust(parameter.offset_bytes, b"\0") + value.tobytes()
    shape = Shape(_sides(grid), _sides(block), shared_bytes)
    with contextlib.closing(memory), contextlib.closing(Replay(gpu, arch.dram, schedule)) as replay:
        streamed = PtxKernel(program, gpu).launch(
            shape, parameters, memory, replay.encoder, **options
        )
        measurement = replay.run(streamed, None)
        assert not replay.forced_barriers
    for name, array in arrays.items():
        array[...] = memory.buffers[name].data.view(array.dtype).reshape(array.shape)
    lines = line_costs(streamed, measurement.breakdown)
    return Ran(measurement, streamed.source.warnings(), lines)


@functools.cache
def small_gpu(preset="h100"):
    return des_sim.load_arch(preset, {"engines.gpu.sms": 2, "engines.gpu.l2.size": "1 MiB"})


def _sides(sides):
    return (*np.atleast_1d(sides).tolist(), 1, 1)[:3]
