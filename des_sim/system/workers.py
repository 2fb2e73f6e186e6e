"""Runs independent calls in worker processes.

The standard pools cannot report progress from inside a call, stop one part-way, or say why a
worker died. Here each worker has a pipe, and the parent starts no thread.
"""

import collections
import contextlib
import gc
import multiprocessing
import multiprocessing.connection
import os
import pickle
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Generator, Iterator, Sequence
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any, TypeVar

from des_sim.engines.base import Progress

Item = TypeVar("Item")
Answer = TypeVar("Answer")


class WorkerDied(Exception):
    """A worker process ended without an answer."""

    @classmethod
    def with_code(cls, code: int) -> "WorkerDied":
        return cls(
            f"a worker process {ending_of(code)}. "
            "If memory ran out, try fewer processes with --jobs"
        )


def ending_of(exit_code: int) -> str:
    return (
        f"was killed by signal {-exit_code}" if exit_code < 0 else f"ended with status {exit_code}"
    )


def usable_cores() -> int:
    """Return the cores that this process may use, within its affinity and a container's quota."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    # Without a quota the file is absent, or says "max".
    with contextlib.suppress(OSError, ValueError):
        quota_us, period_us = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        cores = min(cores, -(-quota_us // period_us))
    return cores


def run_in_workers(
    function: Callable[[Item, Progress], Answer],
    items: Sequence[Item],
    workers: int,
    progress: Callable[[Item, float], None],
) -> list[Answer]:
    """Return `function`'s answer for each item. Items start in order; no worker outlives this."""
    answers: dict[int, Answer] = {}
    with contextlib.closing(as_answered(function, items, workers, progress)) as finished:
        for index, answer in finished:
            if isinstance(answer, WorkerDied):
                raise answer
            answers[index] = answer
    return [answers[index] for index in range(len(items))]


def as_answered(
    function: Callable[[Item, Progress], Answer],
    items: Sequence[Item],
    workers: int,
    progress: Callable[[Item, float], None],
) -> Generator[tuple[int, Answer | WorkerDied], None, None]:
    """Yield each item's index and answer as it comes. Closing this ends the workers.

    A worker's death stands for its answer, and a new worker takes its place.
    """
    waiting = collections.deque(range(len(items)))
    running: dict[Connection, int] = {}
    processes: dict[Connection, BaseProcess] = {}

    def start_next(pipe: Connection) -> None:
        running[pipe] = waiting.popleft()
        with contextlib.suppress(OSError):  # If the worker is dead, reading will show it.
            pipe.send(items[running[pipe]])

    try:
        while waiting or running:
            while waiting and len(running) < workers:
                start_next(_start(function, processes))
            ready = multiprocessing.connection.wait(running)
            for pipe in [pipe for pipe in running if pipe in ready]:
                try:
                    kind, value = pipe.recv()
                except (EOFError, OSError):
                    processes[pipe].join()
                    pipe.close()
                    yield running.pop(pipe), WorkerDied.with_code(processes.pop(pipe).exitcode or 0)
                    continue
                if kind == "error":
                    raise value
                progress(items[running[pipe]], value if kind == "progress" else 1.0)
                if kind == "answer":
                    index = running.pop(pipe)
                    if waiting:
                        start_next(pipe)
                    yield index, value
    finally:
        with _ctrl_c_held_back():
            for worker in processes.values():
                worker.kill()  # All before any wait, so that they free their memory side by side.
            for pipe, worker in processes.items():
                worker.join()
                pipe.close()


def _can_fork() -> bool:
    """A forked worker inherits the compiled code, but also any lock that another thread holds."""
    return sys.platform == "linux" and threading.active_count() == 1


def _start(
    function: Callable[[Any, Progress], object], processes: dict[Connection, BaseProcess]
) -> Connection:
    """Add a worker to `processes`, and return its pipe."""
    fork = _can_fork()
    context = multiprocessing.get_context("fork") if fork else multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    inherited = [ours, *processes] if fork else []
    process = context.Process(target=_serve, args=(function, theirs, inherited), daemon=True)
    with theirs, _ctrl_c_held_back():
        process.start()
        processes[ours] = process
    return ours


@contextlib.contextmanager
def _ctrl_c_held_back() -> Iterator[None]:
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _serve(
    function: Callable[[Any, Progress], object], pipe: Connection, inherited: list[Connection]
) -> None:
    gc.freeze()  # A collection would touch, and so copy, every page that it has inherited.
    # Ctrl-C reaches the whole process group, and the parent acts on it for all.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # With the parent's ends closed here, its death breaks the pipe and so ends this worker.
    for parents_end in inherited:
        parents_end.close()
    with contextlib.suppress(EOFError, OSError):
        while True:
            item = pipe.recv()
            try:
                answer = function(item, lambda share: pipe.send(("progress", share)))
            except Exception as error:
                pipe.send(("error", _portable(error)))
            else:
                pipe.send(("answer", answer))


def _portable(error: Exception) -> Exception:
    """Return the error in a form that survives pickling, with its traceback as a note."""
    note = "In a worker process:\n" + "".join(traceback.format_exception(error))
    try:
        pickle.loads(pickle.dumps(error))
    except Exception:
        error = RuntimeError(f"{type(error).__name__}: {error}")
    error.add_note(note)
    return error
