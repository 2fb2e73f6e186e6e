"""Trace replay in CPU time, with reading, against Accel-Sim on the same traces."""

import statistics
import time

import pytest

import accel_sim
import des_sim
import reference
from processes import peak_mb_of_run

pytestmark = pytest.mark.benchmark(timer=time.process_time)


def replay(arch, trace):
    return des_sim.simulate(des_sim.load_arch(arch), des_sim.load_workload(trace))


def cpu_s_of(function, *arguments):
    start_s = time.process_time()
    function(*arguments)
    return time.process_time() - start_s


@pytest.fixture(scope="module", autouse=True)
def _compiled():
    replay("qv100", "tensor_gemm")


def test_reference_traces(timer):
    traces = {
        folder: rows
        for folder, rows in reference.accel_sim_rows().items()
        if all(row["status"] == "ok" for row in rows)
    }
    if not traces:
        pytest.skip(reference.ABSENT)
    times_s = {folder: [] for folder in traces}

    def replay_all():
        for folder, rows in traces.items():
            times_s[folder].append(cpu_s_of(replay, reference.config_of(rows), folder))

    _, cpu_s = timer.run(replay_all, rounds=5)
    binary = accel_sim.binary()
    speed_ups = {}
    for folder, rows in traces.items():
        if binary:
            theirs_s = accel_sim.run(reference.config_of(rows), folder).cpu_s
        else:
            theirs_s = sum(float(row["cpu_s"]) for row in rows) / reference.QUIET_SPEED_UP
        speed_ups[folder.name] = theirs_s / statistics.median(times_s[folder])
    instructions = sum(int(row["warp_insts"]) for rows in traces.values() for row in rows)
    timer.report(
        note=f"Accel-Sim was run here: {binary}"
        if binary
        else "ACCEL_SIM names no binary, so its times are the reference's cpu_s over 1.4",
        million_warp_instructions_per_cpu_s=instructions / cpu_s / 1e6,
        times_accel_sim_geometric_mean=statistics.geometric_mean(speed_ups.values()),
        **speed_ups,
    )


def test_a_trace_ten_times_as_long(timer, tmp_path):
    def exported(elements):
        workload = des_sim.load_workload({"layers": [{"op": "add", "input": elements}]})
        return des_sim.export_trace(des_sim.load_arch("qv100"), workload, tmp_path / str(elements))

    short, long = exported(3_000_000), exported(30_000_000)
    shorts_s = []  # In turns with the long one, since the host's speed drifts.

    def time_short():
        shorts_s.extend(cpu_s_of(replay, "qv100", short) for _ in range(3))

    _, long_s = timer.run(replay, "qv100", long, rounds=3, before_round=time_short)
    short_s = statistics.median(shorts_s)
    short_mb, long_mb = (peak_mb_of_run("qv100", trace) for trace in (short, long))
    timer.report(times_the_time=long_s / short_s, peak_mb_short=short_mb, peak_mb_long=long_mb)
