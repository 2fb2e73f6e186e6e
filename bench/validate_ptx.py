"""Prints the error of kernels run from PTX against the replay of their machine code's traces, what
a loop loses by not being unrolled, and the estimate of registers against ptxas.
"""

import functools
import sys
from pathlib import Path

import compiled_kernels
import des_sim
from compiled_kernels import cutlass_gemm, matrix_vector, tile_transpose, vector_add
from des_sim.engines.gpu.ptx.compiling.ptxas import usage_of
from des_sim.engines.gpu.ptx.kernel import PtxKernel
from des_sim.engines.gpu.ptx.linking.link import link
from des_sim.engines.gpu.ptx.reading.module import read_module
from des_sim.toolchain.cache import open_cache
from reference import ABSENT, ACCEL_SIM, ROOT, accel_sim_rows, config_of

EXAMPLES = Path(__file__).parents[1] / "workloads" / "cuda"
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
    against_traces()
    a100 = des_sim.load_arch("a100")
    if not compiled_kernels.lacks("compiler"):
        against_unrolling(a100)
    against_ptxas(a100.engines["gpu"])


def against_traces():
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
    theirs, ours = map(cycles_of, steps)
    print(
        f"{trace.name:37}{config.parent.name:14}{recorded:18,}{executed:11,}"
        f"{theirs:9,}{ours:10,}{ours / theirs - 1:8.1%}"
    )
    return ours / theirs - 1


def cycles_of(step):
    return step.cycles - step.breakdown["launch"]


def against_unrolling(arch):
    print(f"\n{'matrix times vector, on ' + arch.name:37}{'cycles':>9}{'unrolled':>10}{'error':>8}")
    for rows, columns in ((64, 4096), (1024, 2048)):
        plain, unrolled = (
            cycles_of(matrix_vector(arch, rows, columns, defines))
            for defines in ({}, {"UNROLLED": 1})
        )
        print(f"{f'{rows} x {columns}':37}{plain:9,}{unrolled:10,}{plain / unrolled - 1:8.0%}")


def against_ptxas(gpu):
    print(f"\n{'registers':37}{'ptxas':>9}{'estimate':>10}")
    with open_cache("cuda") as cache:
        for file in sorted(EXAMPLES.glob("*.ptx")):
            module = read_module(file.read_text(), file.name)
            kernel = next(each for each in module.functions.values() if each.is_kernel)
            usage = usage_of(file.read_text(), kernel.name, gpu.sm_version, None, cache)
            estimate = PtxKernel(link(module, kernel, {}), gpu).registers_per_thread
            print(f"{file.stem:37}{usage.registers_per_thread if usage else '-':>9}{estimate:10}")


if __name__ == "__main__":
    if not ACCEL_SIM.is_dir():
        sys.exit(ABSENT)
    main(ROOT)
