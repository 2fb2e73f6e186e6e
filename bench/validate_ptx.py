"""Prints the error of kernels run from PTX against the replay of their machine code's traces."""

import functools
import sys

import compiled_kernels
import des_sim
from compiled_kernels import cutlass_gemm, tile_transpose, vector_add
from reference import ABSENT, ACCEL_SIM, ROOT, accel_sim_rows, config_of

ALLOWED_ERROR = 0.25
# The same work as each trace, and what it needs besides a compiler. Each checks its own values.
LAUNCHES = {
    "vectoradd_sm80": (functools.partial(vector_add, length=50_000), ""),
    "cutlass_hmma16816_512x512x512_sm86": (
        functools.partial(cutlass_gemm, m=512, n=512, k=512),
        "cutlass",
    ),
    "vectoradd_4000000_sm70": (functools.partial(vector_add, length=4_000_000), ""),
    "transpose_conflicts_sm70": (functools.partial(tile_transpose, side=512), ""),
    "cutlass_hmma884_256x256x256_sm70": (
        functools.partial(cutlass_gemm, m=256, n=256, k=256, is_volta=True),
        "cutlass",
    ),
}


def main(reference):
    print(
        f"\n{'trace':37}{'config':14}{'warp instructions':>18}{'from PTX':>11}"
        f"{'cycles':>9}{'from PTX':>10}{'error':>8}"
    )
    traces = {folder.name: (folder, config_of(rows)) for folder, rows in accel_sim_rows().items()}
    errors = []
    for name, (launch, need) in LAUNCHES.items():
        if reason := compiled_kernels.lacks("compiler", need):
            print(f"{name:37}Skipped: {reason}")
        else:
            errors.append(abs(compare(*traces[name], launch)))
    if errors:
        print(
            f"\nCycles less the launch, {len(errors)} kernels: worst error {max(errors):.1%}, and "
            f"{sum(error > ALLOWED_ERROR for error in errors)} beyond {ALLOWED_ERROR:.0%}. "
            "All values match NumPy"
        )


def compare(trace, config, launch):
    arch = des_sim.load_arch(config)
    steps = *des_sim.simulate(arch, des_sim.load_workload(trace)).steps, launch(arch)
    recorded, executed = (step.counters["warp_instructions"] for step in steps)
    theirs, ours = (step.cycles - step.breakdown["launch"] for step in steps)
    print(
        f"{trace.name:37}{config.parent.name:14}{recorded:18,}{executed:11,}"
        f"{theirs:9,}{ours:10,}{ours / theirs - 1:8.1%}"
    )
    return ours / theirs - 1


if __name__ == "__main__":
    if not ACCEL_SIM.is_dir():
        sys.exit(ABSENT)
    main(ROOT)
