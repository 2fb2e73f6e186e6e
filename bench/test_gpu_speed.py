"""CPU time of simulations in one process, with the code compiled and start-up left out."""

import time

import pytest

import des_sim
from des_sim.engines.gpu import engine
from des_sim.system.tasks import tasks_by_layer

pytestmark = pytest.mark.benchmark(timer=time.process_time)


@pytest.fixture(scope="module")
def arch():
    qv100 = des_sim.load_arch("qv100")
    des_sim.simulate(qv100, des_sim.load_workload("gemm"))
    return qv100


def timed(timer, arch, workload, rounds):
    """Return the steps and the CPU time. Every round lowers its layers again."""
    forget = engine.lower_once.cache_clear
    result, cpu_s = timer.run(des_sim.simulate, arch, workload, rounds=rounds, before_round=forget)
    return result.steps, cpu_s


def test_resnet18(timer, arch):
    workload = des_sim.load_workload("resnet18")
    steps, cpu_s = timed(timer, arch, workload, rounds=9)
    instructions = [step.counters["warp_instructions"] for step in steps]
    tasks = [tuple(tasks) for tasks in tasks_by_layer(arch, workload)]
    of_distinct_layers = sum(dict(zip(tasks, instructions, strict=True)).values())
    timer.report(
        cpu_s=cpu_s,
        million_warp_instructions_per_cpu_s=sum(instructions) / cpu_s / 1e6,
        million_per_cpu_s_counting_equal_layers_once=of_distinct_layers / cpu_s / 1e6,
    )


def test_sampled_gemm(timer, arch):
    workload = des_sim.load_workload({"layers": [{"op": "gemm", "m": 4096, "n": 4096, "k": 4096}]})
    (step,), cpu_s = timed(timer, arch, workload, rounds=5)
    timer.report(cpu_s=cpu_s, share_of_peak_tensor_rate=step.utilization["tensor"])


def test_triad(timer, arch):
    workload = des_sim.load_workload({"layers": [{"op": "add", "input": 2**22, "dtype": "fp32"}]})
    (step,), cpu_s = timed(timer, arch, workload, rounds=5)
    dram_bytes = step.counters["dram_read_bytes"] + step.counters["dram_write_bytes"]
    timer.report(
        million_dram_bursts_per_cpu_s=dram_bytes / arch.dram.burst_bytes / cpu_s / 1e6,
        share_of_peak_dram_bandwidth=step.utilization["dram"],
    )
