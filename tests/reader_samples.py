"""A small file for every reader, and a function that returns what was read as plain data."""

import io
import itertools
import json
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import attrs
import numpy as np

import des_sim
import made_up_results
import ncu_exports
import onnx_graphs
from cpus import MACHINE_FILE
from des_sim.compat.scalesim.layout_file import read_layouts
from des_sim.formats import activity_file, result_files
from des_sim.formats.arch_yaml import read_arch, write_arch
from des_sim.formats.document import open_document
from des_sim.formats.dramsim3.requests import RequestReader
from des_sim.formats.measured.assignment_file import read_corrections
from des_sim.formats.measured.files import read_export, read_shapes
from des_sim.formats.overrides import from_flag
from des_sim.formats.presets import Role
from des_sim.formats.result_reader import read_result
from des_sim.formats.sweep.axes import axis_from_flag
from des_sim.formats.sweep.file import read_sweep_file
from des_sim.formats.workloads import write_workload
from des_sim.inputs.text import read_text
from formats.test_dramsim3_config import text as dramsim3_config
from gpus import small_gpu
from model_configs import TINY
from scalesim_files import CONV_HEADER
from traces import trace_text
from traces.test_config import MAIN, TRACE


class Sample(NamedTuple):
    name: str
    content: str | bytes
    read: Callable[[Path], object]
    beside: tuple[tuple[str, str | bytes], ...] = ()  # Other files that it needs.

    @property
    def data(self):
        return as_bytes(self.content)

    def save(self, folder, data=None, name=None):
        """Write the sample, or `data` in its place, and return its path."""
        for other, content in self.beside:
            (folder / other).write_bytes(as_bytes(content))
        path = folder / (name or self.name)
        path.write_bytes(self.data if data is None else data)
        return path


def as_bytes(content):
    return content if isinstance(content, bytes) else content.encode()


def _arch(path):
    return write_arch(des_sim.load_arch(path))


def _workload(path):
    return write_workload(des_sim.load_workload(path))


def _launches(path):
    workload = des_sim.load_workload(path)
    held = [each.content.tolist() for each in workload.buffers.values() if each.file]
    return write_workload(workload), held


def _buffer(path):
    return _launches(path.with_name("launch.yaml"))


def _loop(path):
    workload = des_sim.load_workload(path, constants={"M": 30, "N": 40})
    return str(workload.kernel.references), workload.constants


def _sweep(path):
    request = read_sweep_file(str(path))
    choices = [[[each[:2] for each in row] for row in axis.choices] for axis in request.axes]
    return request.arch, [each.source for each in request.workloads], choices


def _set_flag(path):
    changes = [from_flag(read_text(path).strip())]
    return write_arch(read_arch(open_document({"dram": {"channels": 1}}, Role.ARCH), changes))


def _vary_flag(path):
    return [setting[:2] for (setting,) in axis_from_flag(read_text(path).strip()).choices]


def _result(path):
    result = read_result(path.with_name("result.json") if path.stem == "activity" else path)
    return result.to_dict(), [step.activity for step in result.steps]


def _kernel_list(path):
    commands = des_sim.load_workload(path).commands
    return [each.path.name if hasattr(each, "path") else each for each in commands]


def _kernel_trace(path):
    (step,) = des_sim.simulate(_GPU, des_sim.load_workload(path)).steps
    assert sum(step.breakdown.values()) == step.cycles
    return step.cycles, step.counters


def _requests(path):
    des_sim.load_workload(path)
    reader = RequestReader(path)
    try:
        return list(itertools.chain(*iter(lambda: reader.read().tolist(), [])))
    finally:
        reader.close()


def _layouts(path):
    return [(row.name, row.layouts) for row in read_layouts(path)]


def _export(path):
    return read_export(path).to_dict()


def _measurements(path):
    return [attrs.evolve(row, location=None) for row in read_shapes(path).rows]


def _assignment(path):
    workload = des_sim.load_workload(path.with_name("net.yaml"))
    return read_corrections(path, workload, read_export(path.with_name("export.csv")))


def _npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def _onnx():
    net = onnx_graphs.Net()
    image = net.Conv(net.input(1, 2, 8, 8), net.weights(2, 2, 1, 1), pads=[1] * 4, strides=[1, 1])
    pooled = net.MaxPool(net.Relu(image), kernel_shape=[2, 2], strides=[2, 2])
    rows = net.Transpose(net.Reshape(pooled, [1, 2, 25]), perm=[0, 2, 1])
    net.Softmax(net.Add(net.MatMul(rows, net.weights(2, 3)), net.weights(3)), axis=-1)
    return net.model().SerializeToString()


_GPU = small_gpu()
_ARCH = """\
format: 1
name: chip
engines:
  npu:
    kind: systolic
    clock: 1.5 GHz  # Assumed.
    rows: 32
    columns: 16
    dataflow: ws
    input_buffer: {size: 64 KiB}
    weight_buffer: {size: 2048 KiB}
    output_buffer: {size: 32 KiB}
dram:
  standard: DDR4
  channels: 2
energy:
  process_nm: 16
  mac: {int8: 230 fJ}
  sram: {fixed: {output_buffer: 2.1 pJ}}
  static: {board: 0.5 W}
"""
_LAYERS = """\
dtype: "fp16"
layers:
  - {name: "stem", op: conv, input: [3, 32, 32], filters: 64, kernel: [7, 7], stride: 2}
  - {name: pool, op: maxpool, input: [64, 13, 13], kernel: 3, count: 2}
  - name: head
    op: gemm
    m: 1
    n: 1000
    k: 2048
    trans_b: true
"""
_LAUNCHES = """\
source: "saxpy.ptx"
defines: {TILE: 16}
buffers:
  x: {file: x.npy}
  y: {shape: [4, 256], dtype: fp32, random: 1}
launches:
  - {kernel: saxpy, grid: [4, 2], block: 256, shared_bytes: 1 KiB, args: [1024, -2.5, x, y]}
  - {kernel: pack, grid: 1, block: 32, args: [[x, {int32: 4}, {fp16: [1, 2]}]]}
"""
_SWEEP = """\
arch: systolic32
workloads:
  - resnet18
  - {source: gemm, batch: 4}
set: {dram.channels: 2}
vary:
  - engines.npu.rows: 16..64x2
    engines.npu.input_buffer.size: [32 KiB, 64 KiB, 256 KiB]
  - engines.npu.dataflow: [ws, os]
"""
_SCALESIM_CONFIG = """\
[general]
run_name = "study"

[architecture_presets]
ArrayHeight: 8
ArrayWidth: 16
IfmapSramSzkB: 64
FilterSramSzkB: 2048
OfmapSramSzkB: 32
FilterOffset: 10000000
Bandwidth: 16
Dataflow: ws

[sparsity]
SparsitySupport: false

[run_presets]
InterfaceBandwidth: USER
"""
_LOOP = """\
// A stencil.
#define R 1
double a[M][N], b[M][N], s;

for (int j = R; j < M - R; j++)
  for (int i = R; i < N - R; i += 2)
    b[j][i] = s * (a[j - 1][i] + a[j][i + R]);  /* Two points. */
"""
_MEASUREMENTS = """\
name,op,dtype,m,n,k,trans_b,time_us,time_kind
small,gemm,fp16,128,256,64,T,4.25,device_kernel
large,gemm,fp16,4096,1024,2048,N,1210.5,device_kernel
thin,gemm,fp32,8,1024,512,N,17,device_events
"""
_PROFILED = [
    ncu_exports.launch(name, cycles, 4, **{ncu_exports.DURATION: ("us", cycles / 800)})
    for name, cycles in ((ncu_exports.CONV, 12400), (ncu_exports.ADD, 600), ("gemm", 3000))
]
_RESULT = made_up_results.result(
    made_up_results.step(activity=made_up_results.activity()), made_up_results.step(name="fc")
)
_RESULT_JSON = result_files.to_json(_RESULT.to_dict())
_BLOCKS = trace_text.random_blocks(5, blocks=3, warps=2, length=8)
_GROUPED = trace_text.grouped(_BLOCKS)
_ARRAY = _npy(np.arange(6, dtype=np.float32).reshape(2, 3))
_PTX = ("saxpy.ptx", ".version 7.0\n")

SAMPLES = {
    "architecture": Sample("chip.yaml", _ARCH, _arch),
    "layers": Sample("net.yaml", _LAYERS, _workload),
    "launches": Sample("launch.yaml", _LAUNCHES, _launches, (_PTX, ("x.npy", _ARRAY))),
    "buffer": Sample("x.npy", _ARRAY, _buffer, (_PTX, ("launch.yaml", _LAUNCHES))),
    "sweep": Sample("sweep.yaml", _SWEEP, _sweep),
    "set_flag": Sample("set.txt", 'dram={standard: "HBM2", clock: 1.2 GHz}', _set_flag),
    "vary_flag": Sample("vary.txt", "a.size=16 KiB,32KiB..1MiBx2,1..9+4,[1, 2]", _vary_flag),
    "result": Sample("result.json", _RESULT_JSON, _result),
    "activity": Sample(
        "activity.json", activity_file.to_json(_RESULT), _result, (("result.json", _RESULT_JSON),)
    ),
    "accelsim_config": Sample("gpgpusim.config", MAIN, _arch, (("trace.config", TRACE),)),
    "accelsim_latencies": Sample("trace.config", TRACE, _arch, (("gpgpusim.config", MAIN),)),
    "kernel_list": Sample(
        "kernelslist.g",
        "MemcpyHtoD,0x00007f4000000000,4096\nkernel-1.traceg\nkernel-2.traceg\n",
        _kernel_list,
        (("kernel-1.traceg", _GROUPED), ("kernel-2.traceg", _GROUPED)),
    ),
    "grouped_trace": Sample("kernel-1.traceg", _GROUPED, _kernel_trace),
    "raw_trace": Sample("kernel-1.trace", trace_text.raw(_BLOCKS), _kernel_trace),
    "dramsim3_config": Sample("part.ini", dramsim3_config(), _arch),
    "requests": Sample(
        "reads.trace", "0x1F40 READ 0\n0x2A000 WRITE 250\n0x1F80 READ 1200\n", _requests
    ),
    "scalesim_config": Sample("array.cfg", _SCALESIM_CONFIG, _arch),
    "convolutions": Sample(
        "net.csv", f"{CONV_HEADER}\nstem,32,32,3,3,3,64,2\nwide,7,7,1,1,2048,1024,1\n", _workload
    ),
    "gemms": Sample("net.csv", "Layer,M,N,K\nqkv,128,2304,768\nout,1024,768,3072\n", _workload),
    "layout": Sample(
        "layout.csv",
        "Layer name,Factors,Orders\n"
        "stem,1,2,1,1,8,2,3,4,5,0,1,2,4,5,6,7,0,1,2,3\n"
        "wide,1,1,1,1,1024,4,3,4,5,0,1,2,4,5,6,7,0,1,2,3\n",
        _layouts,
    ),
    "loop": Sample("stencil.c", _LOOP, _loop),
    "kerncraft_machine": Sample("machine.yml", MACHINE_FILE, _arch),
    "long_export": Sample("export.csv", ncu_exports.long_form(_PROFILED), _export),
    "wide_export": Sample("export.csv", ncu_exports.wide_form(_PROFILED), _export),
    "measurements": Sample("times.csv", _MEASUREMENTS, _measurements),
    "assignment": Sample(
        "assignment.csv",
        "layer,kernels,dtype\nstem,0+1,fp16\npool,,\nhead,2,fp32\n",
        _assignment,
        (("net.yaml", _LAYERS), ("export.csv", ncu_exports.long_form(_PROFILED))),
    ),
    "onnx": Sample("net.onnx", _onnx(), _workload),
    "transformer": Sample("config.json", json.dumps(TINY, indent=2), _workload),
}
