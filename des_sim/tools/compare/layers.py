"""Compares an architecture with a profile of a workload's layers."""

import collections
from collections.abc import Iterator, Mapping

import attrs

from des_sim.engines.base import Job
from des_sim.engines.gpu.spec import GpuSpec
from des_sim.formats.arch_yaml import write_arch
from des_sim.formats.measured.table import TimeKind
from des_sim.formats.workloads import write_workload
from des_sim.inputs.errors import InputError
from des_sim.results.comparison import ComparedLayer, Helpers, ProfileComparison
from des_sim.results.measurement import Measurement
from des_sim.results.profile import NO_FIGURES, Figures, some_of
from des_sim.system.architecture import Architecture
from des_sim.system.profiled.assignment import Assignment
from des_sim.system.profiled.figures import SECTOR_BYTES, cycles_of, scaled
from des_sim.system.steps import make_step
from des_sim.system.tasks import dtype_on
from des_sim.tools.compare import conditions
from des_sim.tools.compare.jobs import Effort, Label, simulate_jobs
from des_sim.workload.layers import DType, Layer, Start, Workload
from des_sim.workload.ops import op_name


def compare_layers(arch: Architecture, assignment: Assignment, effort: Effort) -> ProfileComparison:
    """Simulate on the GPU each layer that has a kernel, wherever the workload would put it."""
    workload, gpu, profile = assignment.workload, assignment.gpu, assignment.launches.profile
    if all(assignment.launches.typical_of(runs) == NO_FIGURES for runs in assignment.runs):
        raise InputError(
            f"has no figure to compare for the layers; it has {some_of(list(profile.units))}",
            fix="Profile with --metrics gpu__time_duration.sum,sm__cycles_active.avg as well",
            location=profile.location,
        )
    dtypes = zip(workload.layers, assignment.dtypes, strict=True)
    jobs = [_job(layer, dtype or dtype_on(gpu, layer), gpu) for layer, dtype in dtypes]
    labels: dict[Job, Label] = {}
    for layer, job, runs in zip(workload.layers, jobs, assignment.runs, strict=True):
        if runs:
            location = layer.origin.location if layer.origin else None
            labels.setdefault(job, Label(layer.name, location))
    simulated = simulate_jobs(arch, assignment.engine, labels, effort)
    layers = [_compared(assignment, index, job, simulated) for index, job in enumerate(jobs)]
    retyped = _retyped(workload, jobs, gpu)
    return ProfileComparison(
        arch=arch.name,
        workload=workload.name,
        profile=profile,
        passes=assignment.passes,
        outside=assignment.outside,
        layers=tuple(layers),
        helpers=_helpers(assignment),
        warnings=(*arch.warnings, *workload.warnings, *assignment.warnings, *retyped),
        inputs={
            "arch": write_arch(arch),
            "workload": write_workload(workload),
            "options": {"exact": effort.exact},
        },
    )


def _compared(
    assignment: Assignment, index: int, job: Job, simulated: Mapping[Job, Measurement]
) -> ComparedLayer:
    layer, runs = assignment.workload.layers[index], assignment.runs[index]
    op, gpu, launches = op_name(layer.op), assignment.gpu, assignment.launches
    compared = ComparedLayer(name=layer.name, op=op, count=layer.count, dtype=job.dtype.value)
    if not runs:
        return compared
    repeats = [(simulated[job], layer.count)]
    return attrs.evolve(
        compared,
        kernel=launches.profile.kernels[launches.main_of(runs[0])].name,
        runs=tuple(map(launches.ids_of, runs)),
        simulated=scaled(_figures(simulated[job], gpu), layer.count),
        measured=scaled(launches.typical_of(runs), layer.count),
        step=make_step(layer.name, op, assignment.engine, gpu.clock_hz, repeats),
    )


def _job(layer: Layer, dtype: DType, gpu: GpuSpec) -> Job:
    """The profiler empties the caches before each kernel, unless it is told not to."""
    job = conditions.timed_job(layer.op, dtype, TimeKind.NCU_CYCLES, gpu)
    start = Start.WARM if layer.start is Start.WARM else job.start
    return attrs.evolve(job, start=start, tiling=layer.tiling)


def _figures(run: Measurement, gpu: GpuSpec) -> Figures:
    counters = run.counters
    elapsed_cycles = conditions.timed_cycles(run, TimeKind.NCU_DURATION, gpu)

    def sectors(level: str) -> float:
        own = counters[f"{level}_read_sectors"] + counters[f"{level}_write_sectors"]
        return own * gpu.l2.sector_bytes / SECTOR_BYTES

    return {
        "active_cycles": conditions.active_cycles(run, gpu),
        "elapsed_cycles": elapsed_cycles,
        "time_us": elapsed_cycles * 10**6 / gpu.clock_hz,
        "tensor_cycles": run.busy_cycles["tensor"] * gpu.sms * gpu.sub_cores_per_sm,
        "l1_sectors": sectors("l1"),
        "l2_sectors": sectors("l2"),
        "dram_read_bytes": counters["dram_read_bytes"],
        "dram_write_bytes": counters["dram_write_bytes"],
        "dram_bytes": counters["dram_read_bytes"] + counters["dram_write_bytes"],
    }


def _retyped(workload: Workload, jobs: list[Job], gpu: GpuSpec) -> Iterator[str]:
    pairs = zip(workload.layers, jobs, strict=True)
    others = [job.dtype.value for layer, job in pairs if job.dtype is not dtype_on(gpu, layer)]
    if others:
        yield (
            f"{len(others):,} layer(s) are simulated in the type of their kernels, "
            f"{' or '.join(dict.fromkeys(others))}, and not in the workload's"
        )


def _helpers(assignment: Assignment) -> tuple[Helpers, ...]:
    """The longest kind comes first."""
    launches = assignment.launches
    by_kind = collections.defaultdict(list)
    for place in assignment.helpers:
        by_kind[launches.each[place].role.value].append(place)
    helpers = [
        Helpers(
            kind=kind,
            kernels=len(places) / assignment.passes,
            names=tuple(dict.fromkeys(launches.profile.kernels[place].name for place in places)),
            measured=scaled(launches.total_of(places), 1 / assignment.passes),
        )
        for kind, places in by_kind.items()
    ]
    return tuple(sorted(helpers, key=lambda each: -(cycles_of(each.measured, assignment.gpu) or 0)))
