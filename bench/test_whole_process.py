"""Wall time and memory, of the command as a user runs it and on two cores."""

import statistics
import subprocess
import sys
import time

import pytest

import des_sim
from des_sim.engines.gpu import engine
from des_sim.system.workers import usable_cores
from processes import peak_mb_of_run


@pytest.fixture(scope="module")
def filled_cache():
    """The usual cache folder, with the code compiled."""
    run(None, "gemm")


def run(cache, *arguments):
    return peak_mb_of_run("qv100", *arguments, cache=cache)


def test_first_run(timer, tmp_path):
    peak_mb, wall_s = timer.run(run, tmp_path, "resnet18", rounds=1)
    # One long round says little about the host's speed meanwhile, so only a large change counts.
    timer.report(wall_s_with_compiling=wall_s, peak_mb=peak_mb, leeway=1.5)


@pytest.mark.usefixtures("filled_cache")
def test_start_up(timer):
    _, wall_s = timer.run(run, None, "gemm", rounds=5)
    timer.report(wall_s=wall_s)


@pytest.mark.usefixtures("filled_cache")
def test_resnet18_command(timer):
    peak_mb, wall_s = timer.run(run, None, "resnet18", "--jobs=1", rounds=3)
    timer.report(wall_s=wall_s, peak_mb=peak_mb)


def test_help(timer):
    command = [sys.executable, "-m", "des_sim", "--help"]
    timer.report(wall_s=timer.run(subprocess.check_output, command, rounds=9)[1])


@pytest.mark.skipif(usable_cores() < 2, reason="needs two cores")
@pytest.mark.parametrize("whole_command", [False, True], ids=["simulate", "command"])
def test_resnet18_on_two_cores(timer, whole_command):
    arch, workload = des_sim.load_arch("qv100"), des_sim.load_workload("resnet18")

    def wall_s(jobs):
        engine.lower_once.cache_clear()
        start_s = time.perf_counter()
        if whole_command:
            run(None, "resnet18", f"--jobs={jobs}")
        else:
            des_sim.simulate(arch, workload, jobs=jobs)
        return time.perf_counter() - start_s

    wall_s(1)
    pairs = []  # In turns, since the host's speed drifts.
    timer.run(lambda: pairs.append((wall_s(1), wall_s(2))), rounds=7)
    timer.report(
        wall_s=statistics.median(two for _, two in pairs),
        times_one_core=statistics.median(one / two for one, two in pairs),
    )
