"""The entry point, which turns every way a command can end into an exit status.

All else is imported inside `main`, where an early Ctrl-C is caught too.
"""

import atexit
import errno
import gc
import os
import signal
import sys
from collections.abc import Sequence

OK = 0
FAILURE = 1
BAD_INPUT = 2
MACHINE_FAULT = 3
INTERRUPTED = 130

_BY_SIGNAL = 128  # And its number, as shells have it.
_TRACEBACK_VARIABLE = "DES_SIM_TRACEBACK"
_OBJECTS_BETWEEN_COLLECTIONS = 500_000


class _Ended(BaseException):
    """By `kill`, a batch system or a closed terminal. Its argument is the exit status."""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line, by default the process's own, and return its exit status."""
    if arguments is None:
        _start_and_end_quickly()
        _clean_up_when_ended()
    usual_hook = sys.unraisablehook

    def exit_on_lost_ctrl_c(unraisable: "sys.UnraisableHookArgs") -> None:
        # Python drops an exception raised in a callback from C, of which LLVM makes many.
        if status := _status_if_stopped(unraisable.exc_value):
            if whole_files := sys.modules.get("des_sim.formats.whole_files"):
                whole_files.Drafts.discard_all()
            os._exit(status)
        usual_hook(unraisable)

    sys.unraisablehook = exit_on_lost_ctrl_c
    try:
        from des_sim.cli.app import app

        return app.main(arguments, prog_name="des-sim", standalone_mode=False) or OK
    except (Exception, KeyboardInterrupt, _Ended) as error:
        if status := _status_if_stopped(error):
            return status
        if os.environ.get(_TRACEBACK_VARIABLE):
            raise
        return _report(error)
    finally:
        sys.unraisablehook = usual_hook


def _start_and_end_quickly() -> None:
    """Loading numba takes longer than most runs, and a third of that can be saved.

    Its objects all stay, so collecting among them is wasted. No BLAS thread would be of much use.
    """
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def _clean_up_when_ended() -> None:
    own_process = os.getpid()

    def end(number: int, _: object) -> None:
        if os.getpid() != own_process:  # A forked worker has nothing to clean up.
            os._exit(_BY_SIGNAL + number)
        raise _Ended(_BY_SIGNAL + number)

    for name in ("SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) is signal.SIG_DFL:  # nohup has it ignored.
            signal.signal(number, end)


def _status_if_stopped(error: BaseException | None) -> int | None:
    """Both click and numba wrap a KeyboardInterrupt in an error of their own."""
    while error is not None:
        if isinstance(error, KeyboardInterrupt):
            return INTERRUPTED
        if isinstance(error, _Ended):
            return int(error.args[0])
        error = error.__cause__ or error.__context__
    return None


def _report(error: BaseException) -> int:
    import click

    from des_sim.cli.output import say
    from des_sim.events.faults import MachineFault
    from des_sim.inputs.errors import InputError
    from des_sim.system.workers import WorkerDied

    match error:
        case click.ClickException():
            error.show()
            return error.exit_code
        case InputError():
            say(f"error: {error}")
            return BAD_INPUT
        case MachineFault():
            say(*f"error: the simulated machine failed: {error}".split("\n"))
            return MACHINE_FAULT
        case OSError(filename=str(path)):
            say(f"error: {path}: {error.strerror}. Check the path, its permissions and free space")
        case OSError(errno=errno.ENOSPC | errno.EDQUOT | errno.EFBIG):
            say(
                f"error: a working file: {error.strerror}. Check the free space and the limits of "
                "the temporary folder (TMPDIR) and of the cache (DES_SIM_CACHE)"
            )
        case OSError() | WorkerDied():
            say(f"error: {error}")
        case MemoryError():
            say("error: out of memory. Try a smaller machine, or fewer processes with --jobs")
        case _:
            say(
                *f"internal error: {type(error).__name__}: {error}".split("\n"),
                f"This is a bug in des_sim. Set {_TRACEBACK_VARIABLE}=1 to see where it lies.",
            )
    return FAILURE
