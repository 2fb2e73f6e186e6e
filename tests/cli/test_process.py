"""What only shows in a process of its own: signals, pipes, terminals and imports."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import fake_engine

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")

TESTS = Path(fake_engine.__file__).parent
# Long enough for the slowest machine: it only turns a hang into a failure.
GIVE_UP_SECONDS = 120
RUN = ["-c", "import fake_engine; fake_engine.run_command_line()", "run", "chip.yaml", "two.yaml"]


@pytest.fixture
def start(write):
    """Return a function that starts Python in a process group, which ends with the test."""
    write("chip.yaml", fake_engine.ARCH_YAML)
    write("two.yaml", "layers: [{op: relu, input: 1, name: '[/x]'}, {op: relu, input: 2}]")
    environment = os.environ | {"PYTHONPATH": f"{TESTS}:{TESTS.parent}", "TERM": "xterm"}
    started = []

    def python(*arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE):
        command = [sys.executable, *arguments]
        options = {"env": environment, "text": True, "start_new_session": True}
        started.append(subprocess.Popen(command, stdout=stdout, stderr=stderr, **options))
        return started[-1]

    yield python
    for process in started:
        if process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.communicate()


def finish(process):
    """Wait until the process, and every worker that shares its pipes, has ended."""
    out, err = process.communicate(timeout=GIVE_UP_SECONDS)
    return process.returncode, out, err


def start_endless_run(start, jobs):
    process = start(*RUN, "--set", "engines.a.trouble=endless", "--jobs", str(jobs), "--out", "out")
    give_up = time.monotonic() + GIVE_UP_SECONDS
    while len(list(Path().glob("*.pid"))) < jobs:
        assert process.poll() is None
        assert time.monotonic() < give_up
        time.sleep(0.02)
    return process


@pytest.mark.parametrize("jobs", [1, 2])
def test_ctrl_c_leaves_nothing_behind(start, jobs):
    process = start_endless_run(start, jobs)
    os.killpg(process.pid, signal.SIGINT)
    status, out, err = finish(process)
    assert (status, out, err.strip()) == (130, "", "")
    assert not Path("out").exists()


def test_a_request_to_end_is_handled_as_ctrl_c_is(start):
    process = start_endless_run(start, 2)
    process.terminate()
    status, out, err = finish(process)
    assert (status, out, err.strip()) == (128 + signal.SIGTERM, "", "")


def test_workers_end_when_their_parent_is_killed(start):
    process = start_endless_run(start, 2)
    process.kill()
    assert finish(process) == (-signal.SIGKILL, "", "")


def test_a_killed_worker_is_an_error(start):
    status, _, err = finish(start(*RUN, "--set", "engines.a.trouble=killed", "--jobs", "2"))
    assert status == 1
    assert err.startswith("error: a worker process was killed by signal 9")


def test_a_closed_pipe_is_quiet(start):
    read_end, write_end = os.pipe()
    os.close(read_end)
    process = start(*RUN, "--out", "out", stdout=write_end)
    os.close(write_end)
    assert finish(process) == (0, None, "")
    assert Path("out/result.json").exists()


def test_a_terminal_gets_a_progress_bar(start):
    screen, terminal = os.openpty()
    status, out, _ = finish(start(*RUN, "--json", stderr=terminal))
    os.set_blocking(screen, False)
    drawn = os.read(screen, 2**16)
    os.close(screen)
    os.close(terminal)
    assert (status, out[0]) == (0, "{")
    assert b"0%" in drawn
    assert b"[/x]" in drawn


@pytest.mark.parametrize("arguments", ["--help", "--version", "list", "show qv100", "show gemm"])
def test_only_a_run_imports_numba(start, arguments):
    status, _, imports = finish(start("-X", "importtime", "-m", "des_sim", *arguments.split()))
    assert status == 0
    assert "numba" not in imports
