"""ResNet-18 on qv100, here and as an exported trace in Accel-Sim. That takes 20 minutes.

PYTHONPATH=tests ACCEL_SIM=path/to/accel-sim.out python bench/beside_accel_sim.py
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

import accel_sim
import des_sim
import reference
from des_sim.engines.gpu import engine

CONFIG = reference.ACCEL_SIM / "configs/SM7_QV100/gpgpusim.config"


def cpu_times_s(arch, workload, rounds):
    for _ in range(rounds):
        engine.lower_once.cache_clear()
        start_s = time.process_time()
        result = des_sim.simulate(arch, workload, exact=True, jobs=1)
        yield time.process_time() - start_s, result


def print_cycles(arch, steps, their_cycles, replayed):
    """Launch delays are left out, and so is the draining of outputs, which a trace lacks."""
    launch_cycles, totals = arch.engines["gpu"].launch_cycles, [0, 0, 0]
    theirs, ours = iter(their_cycles), (step.cycles for step in replayed)
    print(f"{'layer':24}{'Accel-Sim':>10}{'layers':>10}{'replayed':>10}")
    for step in steps:
        kernels = range(step.counters["kernels"])
        row = [
            sum(next(theirs) - launch_cycles for _ in kernels),
            step.cycles - step.breakdown["launch"] - step.breakdown["drain"],
            sum(next(ours) - launch_cycles for _ in kernels),
        ]
        totals = [*map(sum, zip(totals, row, strict=True))]
        print(f"{step.name:24}" + "".join(f"{cycles:10,}" for cycles in row))
    print(f"{'total':24}" + "".join(f"{cycles:10,}" for cycles in totals))
    print(f"{'difference':34}" + "".join(f"{each / totals[0] - 1:+10.1%}" for each in totals[1:]))


def main():
    arch, workload = des_sim.load_arch("qv100"), des_sim.load_workload("resnet18")
    des_sim.simulate(arch, des_sim.load_workload("tensor_gemm"))
    with tempfile.TemporaryDirectory() as folder:
        trace = des_sim.export_trace(arch, workload, folder)
        # Before and after, since the host's speed drifts.
        runs = [*cpu_times_s(arch, workload, 5)]
        theirs = accel_sim.run(CONFIG, Path(folder))
        runs += cpu_times_s(arch, workload, 5)
        start_s = time.process_time()
        replayed = des_sim.simulate(des_sim.load_arch(CONFIG), des_sim.load_workload(trace))
        replay_s = time.process_time() - start_s
    ours_s, result = statistics.median(cpu_s for cpu_s, _ in runs), runs[0][1]
    print_cycles(arch, result.steps, theirs.cycles, replayed.steps)
    instructions = sum(step.counters["warp_instructions"] for step in result.steps)
    print(
        f"Cycles with launches: {sum(theirs.cycles):,} and {sum(s.cycles for s in result.steps):,}"
    )
    print(f"Warp instructions: {theirs.warp_instructions:,} and {instructions:,}")
    print(f"Accel-Sim: {theirs.cpu_s:.0f} CPU s")
    print(f"The layers: {ours_s:.2f} CPU s, {theirs.cpu_s / ours_s:.0f} times as fast")
    print(f"The trace, on its config: {replay_s:.2f} CPU s, {theirs.cpu_s / replay_s:.0f} times")


if __name__ == "__main__":
    if not (accel_sim.binary() and CONFIG.is_file()):
        sys.exit(f"It needs ACCEL_SIM to name a binary, and {CONFIG}")
    main()
