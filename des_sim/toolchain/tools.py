"""Runs a compiler or another of the host's programs."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path


class ToolFailure(Exception):
    """The message is what the tool wrote on stderr."""


def run_tool(
    command: Sequence[str | Path], folder: Path | None = None, *, with_stderr: bool = False
) -> str:
    """Return its output. Raises ToolFailure."""
    done = subprocess.run(
        command,
        cwd=folder,
        env=os.environ | {"LC_ALL": "C"},  # Its messages are parsed.
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
    )
    if done.returncode:
        raise ToolFailure(done.stderr.decode(errors="replace") or f"{command[0]} failed")
    return os.fsdecode(done.stdout + done.stderr if with_stderr else done.stdout)
