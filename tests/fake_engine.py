"""An engine with a closed-form cost, for testing all that lies around the real ones."""

import enum
import os
import signal
import sys
import time
from pathlib import Path

import attrs

import des_sim
from des_sim.events.faults import Deadlock
from des_sim.inputs.errors import InputError
from des_sim.results.measurement import Measurement, Method
from des_sim.system import registry
from des_sim.workload.layers import DType, Start

KIND = registry.EngineKind("fake_engine:FakeSpec", "fake_engine:FakeEngine")
LAUNCH_CYCLES = 100
COLD_CYCLES = 20
DRAIN_CYCLES = 3
SAMPLED_ABOVE_MACS = 10**6

# The jobs that this process has run, with their options.
jobs_run = []


class Trouble(enum.Enum):
    DEADLOCK = "deadlock"
    BUG = "bug"
    KILLED = "killed"
    ENDLESS = "endless"  # Creates a file NUMBER.pid in the working folder, then never finishes.


@attrs.frozen(kw_only=True)
class FakeSpec:
    clock_hz: int = 10**9
    has_int8: bool = True
    native_dtype: DType = DType.FP16
    resident_bytes: int = 0
    trouble: Trouble | None = None

    def check_dram(self, dram):
        pass


@attrs.frozen
class FakeEngine:
    """Takes one cycle for each multiply-add, plus fixed costs."""

    spec: FakeSpec
    dram: object

    def plan(self, job, options):
        if job.dtype is DType.INT8 and not self.spec.has_int8:
            raise InputError("no int8 unit", field="dtype", fix="Use fp16", arch_key="has_int8")
        return job.op.macs

    def unheeded_keys(self, job):
        return {}

    def warm_up(self):
        pass

    def run(self, job, options, progress):
        jobs_run.append((job, options))
        progress(0.5)
        self._make_trouble(progress)
        breakdown = {
            "launch": LAUNCH_CYCLES,
            "tensor": job.op.macs,
            "global_memory": COLD_CYCLES * (job.start is Start.COLD),
            "drain": DRAIN_CYCLES * job.drain,
        }
        sampled = job.op.macs > SAMPLED_ABOVE_MACS and not options.exact
        return Measurement(
            method=Method.SAMPLED if sampled else Method.SIMULATED,
            cycles=sum(breakdown.values()),
            counters={"macs": job.macs, "dram_write_bytes": 32 * job.drain},
            breakdown=breakdown,
            busy_cycles={"tensor": float(job.op.macs)},
            mapping={"tile": (64, 64, 32), "stages": 2},
        )

    def _make_trouble(self, progress):
        match self.spec.trouble:
            case Trouble.DEADLOCK:
                raise Deadlock("nothing can move\n  sm0 waits on l2")
            case Trouble.BUG:
                raise ZeroDivisionError("a bug")
            case Trouble.KILLED:
                os.kill(os.getpid(), signal.SIGKILL)
            case Trouble.ENDLESS:
                Path(f"{os.getpid()}.pid").touch()
                while True:
                    time.sleep(0.01)
                    progress(0.5)


# Two engines: `a`, the default, at 1 GHz, and `b` at half that.
ARCH_YAML = """\
name: chip
default_engine: a
engines:
  a: {kind: fake}
  b:
    kind: fake
    clock: 500 MHz
    has_int8: false
dram: {standard: HBM2, channels: 1}
"""


def arch(overrides=None):
    engines = {"a": {"kind": "fake"}, "b": {"kind": "fake", "clock": "500 MHz"}}
    dram = {"standard": "HBM2", "channels": 1}
    return des_sim.load_arch({"default_engine": "a", "engines": engines, "dram": dram}, overrides)


def run_command_line():
    """Be `des-sim` with this engine added, in a process of its own."""
    from des_sim.cli.main import main

    # A shell starts its background jobs with Ctrl-C ignored, and children inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    registry.KINDS["fake"] = KIND
    sys.exit(main())
