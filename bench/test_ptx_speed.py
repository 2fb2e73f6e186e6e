"""Executing PTX, with values and timing, and with reading and decoding it."""

import time

import numpy as np
import pytest

import des_sim
from des_sim.events.faults import MachineFault

ACCEL_SIM_PTX_WARP_INSTRUCTIONS_PER_S = 6_000  # As its authors publish.
ENDLESS = """.version 8.0
.target sm_80
.address_size 64
.entry endless(.param .u64 p) {
    .reg .b64 %rd1; .reg .f32 %f1;
    ld.param.u64 %rd1, [p];
    loop: ld.global.f32 %f1, [%rd1]; ex2.approx.f32 %f1, %f1; st.global.f32 [%rd1], %f1;
    bar.sync 0; bra loop;
}
"""

pytestmark = pytest.mark.benchmark(timer=time.process_time)


@pytest.fixture(scope="module")
def a100():
    arch = des_sim.load_arch("a100")
    des_sim.simulate(arch, des_sim.load_workload("cuda_saxpy"))
    return arch


@pytest.mark.parametrize("name", ["cuda_sgemm", "cuda_mma_gemm"])
def test_product(timer, a100, name):
    result, cpu_s = timer.run(des_sim.simulate, a100, des_sim.load_workload(name), rounds=5)
    a, b, c = (result.buffers[name].astype(float) for name in "abc")
    np.testing.assert_allclose(c, a @ b, atol=1e-3)
    per_s = result.steps[0].counters["warp_instructions"] / cpu_s
    timer.report(
        million_warp_instructions_per_cpu_s=per_s / 1e6,
        times_accel_sims_ptx_mode=per_s / ACCEL_SIM_PTX_WARP_INSTRUCTIONS_PER_S,
    )


def test_an_endless_kernel(timer, a100, tmp_path):
    (file := tmp_path / "endless.ptx").write_text(ENDLESS)

    def run():
        with pytest.raises(MachineFault, match="instruction limit"):
            des_sim.launch(a100, file, "endless", grid=99, block=1024, args=[np.zeros(1, "f4")])

    timer.report(cpu_s_to_the_limit=timer.run(run, rounds=1)[1], leeway=1.5)
