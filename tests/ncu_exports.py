"""Made-up exports of Nsight Compute, and a GPU whose figures have a closed form."""

import csv
import io

import attrs

import fake_engine
from des_sim.results.measurement import Measurement, Method
from des_sim.system import registry
from des_sim.workload.layers import Start

ACTIVE = "sm__cycles_active.avg"
DURATION = "gpu__time_duration.sum"
TENSOR = "sm__pipe_tensor_cycles_active.sum"
LAUNCH_COLUMNS = ["ID", "Process ID", "Kernel Name", "Block Size", "Grid Size", "CC"]
METRIC_COLUMNS = ["Section Name", "Metric Name", "Metric Unit", "Metric Value"]

GEMM = "ampere_fp16_s16816gemm_fp16_128x128_ldg8_f2f_stages_32x5_nn"
CONV = "sm80_xmma_fprop_implicit_gemm_f16f16_f16f32_f32_nhwckrsc_nhwc_tilesize128x128x32"
TO_NHWC = "void cudnn::ops::nchwToNhwcKernel<__half, __half, float, 0, 1, 0>(Params, const T1 *)"
ADD = (
    "void at::native::vectorized_elementwise_kernel<4, at::native::CUDAFunctor_add<c10::Half>>(int)"
)
SPLIT_K = "void cublasLt::splitKreduce_kernel<32, 16, int, __half, __half, float>(Params, T4 *)"


@attrs.frozen
class Launch:
    name: str
    blocks: int = 1
    metrics: dict = attrs.Factory(dict)  # Each is a unit and a number or a text.


def launch(name, cycles, blocks=1, **others):
    return Launch(name, blocks, {ACTIVE: ("cycle", cycles), **others})


def _text(value):
    return value if isinstance(value, str) else f"{value:,.2f}".removesuffix(".00")


def _csv(rows):
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="\n").writerows(rows)
    return text.getvalue()


def _identity(number, each):
    return [number, 4242, each.name, "(128, 1, 1)", f"({each.blocks}, 1, 1)", "8.7"]


def long_form(launches, spelt=_text):
    rows = [
        [*_identity(number, each), "Command line profiler metrics", metric, unit, spelt(value)]
        for number, each in enumerate(launches)
        for metric, (unit, value) in each.metrics.items()
    ]
    return _csv([LAUNCH_COLUMNS + METRIC_COLUMNS, *rows])


def wide_form(launches, spelt=_text):
    metrics = launches[0].metrics
    units = [""] * len(LAUNCH_COLUMNS) + [unit for unit, _ in metrics.values()]
    rows = [
        _identity(number, each) + [spelt(each.metrics[metric][1]) for metric in metrics]
        for number, each in enumerate(launches)
    ]
    return _csv([LAUNCH_COLUMNS + list(metrics), units, *rows])


STUB_KIND = registry.KINDS["gpu"]._replace(engine="ncu_exports:StubGpu", energy="")
MACS_PER_CYCLE = 4096
COLD_CYCLES = 700
DRAIN_CYCLES = 90


@attrs.frozen
class StubGpu:
    """Half its SMs work, at MACS_PER_CYCLE in all. A cold start costs COLD_CYCLES more."""

    gpu: object
    dram: object

    def plan(self, job, options):
        return 1

    def unheeded_keys(self, job):
        return {}

    def warm_up(self):
        pass

    def run(self, job, options, progress):
        fake_engine.jobs_run.append((job, options))
        op, is_cold = job.op, job.start is Start.COLD
        work = {"tensor": op.macs // MACS_PER_CYCLE, "global_memory": COLD_CYCLES * is_cold}
        breakdown = {"launch": self.gpu.launch_cycles, **work, "drain": DRAIN_CYCLES}
        counters = {
            "macs": op.macs,
            "sm_active_cycles": sum(work.values()) * self.gpu.sms // 2,
            "l1_read_sectors": 30,
            "l1_write_sectors": 3,
            "l2_read_sectors": 20,
            "l2_write_sectors": 2,
            "dram_read_bytes": op.input_elements * is_cold,
            "dram_write_bytes": 64,
        }
        return Measurement(
            method=Method.SIMULATED,
            cycles=sum(breakdown.values()),
            counters=counters,
            breakdown=breakdown,
            busy_cycles={"tensor": work["tensor"] / 2, "dram": op.output_elements / 1000},
            mapping={},
        )
