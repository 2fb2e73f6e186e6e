"""A CPU as the system sees an engine. It runs loop nests (`machine.py`), and refuses layers."""

import attrs

from des_sim.engines.base import Job, Progress, RunOptions
from des_sim.engines.cpu.spec import CpuSpec
from des_sim.inputs.errors import InputError
from des_sim.memory.dram.spec import DramSpec
from des_sim.results.measurement import Measurement


@attrs.frozen
class CpuEngine:
    spec: CpuSpec
    dram: DramSpec

    def plan(self, job: Job, options: RunOptions) -> int:
        raise _refusal()

    def unheeded_keys(self, job: Job) -> dict[str, str]:
        raise _refusal()

    def warm_up(self) -> None:
        """No layer gets as far as jitted code."""

    def run(self, job: Job, options: RunOptions, progress: Progress | None = None) -> Measurement:
        raise _refusal()


def _refusal() -> InputError:
    return InputError(
        "a CPU runs loop nests in C, and has no kernels for layers",
        field="op",
        fix="Give it a .c file, such as jacobi2d -D M 1000 -D N 1000, or run the layers on another "
        "engine: one that default_engine names, or that of qv100",
    )
