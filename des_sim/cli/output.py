"""The standard streams: results go to stdout, and all else to stderr."""

import os
import sys
from collections.abc import Iterable

import click

from des_sim.inputs.text import printable


def emit(text: str, encoding: str | None = None) -> None:
    """Print a result. A reader that stops early, such as `head`, is no error."""
    if sys.stdout is None:
        return
    try:
        sys.stdout.buffer.write(text.encode(encoding or sys.stdout.encoding, "backslashreplace"))
        sys.stdout.buffer.flush()
    except OSError as error:
        # Otherwise Python tries to flush what is left as it exits, and complains.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            raise OSError(error.errno, error.strerror, "standard output") from None


def say(*lines: str) -> None:
    """Tell the user something that is not the result."""
    click.echo("\n".join(map(printable, lines)), err=True)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        say(f"warning: {warning}")


def announce_compiling() -> None:
    from des_sim.events.jit import on_first_compile

    on_first_compile(_say_compiling)


def _say_compiling() -> None:
    from des_sim.events.cache_folder import cache_folder, writable_cache_folder

    if writable_cache_folder("jit"):
        say("Compiling the simulator. Only the first run waits for this.")
    else:
        say(
            f"Compiling the simulator. Every run waits for this, since {cache_folder('jit')} "
            "cannot be written. Set DES_SIM_CACHE to a folder that can."
        )
