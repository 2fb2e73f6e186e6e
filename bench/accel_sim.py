"""Runs the Accel-Sim binary that ACCEL_SIM names."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from processes import children_cpu_s


class Run(NamedTuple):
    cpu_s: float
    cycles: list[int]  # Of each kernel, with its launch.
    warp_instructions: int


def binary():
    named = os.environ.get("ACCEL_SIM")
    return named and Path(shutil.which(named) or named).absolute()


def run(config, folder):
    configs = ["-config", config, "-config", config.with_name("trace.config")]
    # It looks for the network's file in its working folder, and leaves files of its own there.
    with tempfile.TemporaryDirectory() as scratch:
        for network in config.parent.glob("*.icnt"):
            shutil.copy(network, scratch)
        start_s = children_cpu_s()
        command = [binary(), *configs, "-trace", folder / "kernelslist.g"]
        output = subprocess.check_output(command, cwd=scratch, text=True, errors="replace")
    cycles = re.findall(r"^gpu_sim_cycle = (\d+)", output, re.MULTILINE)
    counts = re.findall(r"^gpgpu_n_tot_w_icount = (\d+)", output, re.MULTILINE)
    return Run(children_cpu_s() - start_s, [*map(int, cycles)], int(counts[-1]))
