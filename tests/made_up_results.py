"""Results for tests of what shows and saves them."""

from des_sim import Result, load_arch
from des_sim.formats.arch_yaml import write_arch
from des_sim.results.activity import Activity
from des_sim.results.result import Step


def step(**changes):
    fields = {
        "name": "conv1",
        "op": "conv",
        "engine": "gpu",
        "count": 1,
        "method": "simulated",
        "cycles": 10_000,
        "time_us": 10.0,
        "counters": {"macs": 7, "dram_read_bytes": 2048, "dram_write_bytes": 1024},
        "breakdown": {"launch": 6000, "tensor": 1000, "global_memory": 3000},
        "utilization": {"tensor": 0.125, "dram": 0.1, "l2": 0.1},
        "mapping": {"tile": (128, 64, 32), "stages": 2, "split_k": 4},
    }
    return Step(**fields | changes)


def result(*steps, **changes):
    return Result(**{"arch": "chip", "workload": "net", "steps": steps, "inputs": {}} | changes)


def result_on(preset, *steps, overrides=None, **changes):
    inputs = {"arch": write_arch(load_arch(preset, overrides))}
    return result(*steps, **{"inputs": inputs} | changes)


def activity(**changes):
    """Idle for three quarters of `step()`, whose totals it has."""
    fields = {
        "ends": (0.75, 1.0),
        "utilization": {"tensor": (0.0, 0.5)},
        "dram_read_bytes": (0, 2048),
        "dram_write_bytes": (0, 1024),
    }
    return Activity(**fields | changes)
