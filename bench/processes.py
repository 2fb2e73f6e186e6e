"""Runs the command as a user does, and measures its time or its memory."""

import os
import resource
import subprocess
import sys

# A child's peak starts at its parent's size, so a small process stands between.
_LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def children_cpu_s():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def cpu_s_of_command(command, typed=""):
    start_s = children_cpu_s()
    subprocess.run(
        [*map(str, command)], input=typed, text=True, stdout=subprocess.DEVNULL, check=True
    )
    return children_cpu_s() - start_s


def peak_mb_of_run(*arguments, cache=None):
    return peak_mb_of_command("run", *arguments, cache=cache)


def peak_mb_of_command(*arguments, cache=None):
    """Return the peak resident megabytes of the command's largest process."""
    command = [sys.executable, "-c", _LAUNCHER, sys.executable, "-m", "des_sim", *arguments]
    environment = os.environ | ({"DES_SIM_CACHE": str(cache)} if cache else {})
    peak = int(subprocess.check_output(command, env=environment))
    return peak * (1 if sys.platform == "darwin" else 1024) / 1e6
