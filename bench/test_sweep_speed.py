"""A sweep of 200 points compiles nothing, and a second worker nearly doubles its pace."""

import time

import pytest

import sweeps
from des_sim.system.workers import usable_cores

LEAST_SPEEDUP = 1.7
POINTS = 200
WORKLOAD = """
layers:
  - {op: conv, input: [128, 28, 28], filters: 128, kernel: 3, padding: 1}
  - {op: conv, input: [128, 28, 28], filters: 256, kernel: 3, padding: 1, stride: 2}
  - {op: conv, input: [256, 14, 14], filters: 256, kernel: 3, padding: 1}
"""
VARIED = (
    "--vary=engines.npu.rows=16..80+16",
    "--vary=engines.npu.dataflow=ws,os",
    "--vary=engines.npu.columns=32,128",
    "--vary=engines.npu.input_buffer.size=32KiB..512KiBx2",
    "--vary=dram.channels=1,2",
)

pytestmark = pytest.mark.skipif(usable_cores() < 2, reason="needs two cores")


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    path = tmp_path_factory.mktemp("workload") / "net.yaml"
    path.write_text(WORKLOAD)
    return "systolic32", path


@pytest.fixture(scope="module")
def cache(tmp_path_factory, inputs):
    """A folder with only what one run of the base architecture compiles."""
    folder = tmp_path_factory.mktemp("cache")
    with sweeps.Processes(DES_SIM_CACHE=str(folder)) as processes:
        assert processes.python("-m", "des_sim", "run", *inputs).wait() == 0
    return folder


def compiled(cache):
    return {path: path.stat().st_mtime_ns for path in cache.rglob("*.bin")}


@pytest.mark.parametrize("where", ["local", "dask"])
def test_sweep_of_200_points(timer, where, inputs, cache, tmp_path):
    """Each time is of the whole command. A Dask worker has started, but run nothing yet."""
    before = compiled(cache)
    with sweeps.Cluster(tmp_path, DES_SIM_CACHE=str(cache)) as cluster:

        def flags_for(workers):
            if where == "local":
                return "--jobs", workers
            while cluster.workers:
                cluster.kill_worker(cluster.workers[0])
            cluster.add_workers(workers)
            return "--scheduler", cluster.address

        def wall_s_of(out, flags):
            start_s = time.perf_counter()
            ending = sweeps.finish(cluster.sweep(*inputs, *VARIED, *flags, "--out", tmp_path / out))
            assert ending == (0, "")
            return time.perf_counter() - start_s

        if where == "dask":
            cluster.start()
        one_s = wall_s_of("one", flags_for(1))
        two_s, _ = timer.run(wall_s_of, "two", flags_for(2), rounds=1)

    rows = sweeps.rows_of(tmp_path / "one")
    assert [row["status"] for row in rows] == ["ok"] * POINTS
    assert sweeps.rows_of(tmp_path / "two") == rows
    assert before
    assert compiled(cache) == before
    timer.report(one_worker_wall_s=one_s, two_workers_wall_s=two_s, speedup=one_s / two_s)
    if where == "local" or usable_cores() > 2:  # Dask's scheduler needs a core too.
        assert one_s / two_s >= LEAST_SPEEDUP, "are the cores idle?"
