"""Opens a file of measurements. Its content says which kind it is."""

from pathlib import Path

from des_sim.formats.measured.assignment_file import read_corrections
from des_sim.formats.measured.ncu import read_profile
from des_sim.formats.measured.ncu_lines import is_export
from des_sim.formats.measured.table import MeasuredTable, read_measured_table
from des_sim.formats.workloads import AnyWorkload
from des_sim.inputs.errors import InputError, Location, quoted
from des_sim.inputs.table import tidied
from des_sim.inputs.text import read_text
from des_sim.results.profile import Profile
from des_sim.system.architecture import Architecture
from des_sim.system.profiled.assignment import Assignment, assign
from des_sim.workload.layers import Workload

MAX_EXPORT_BYTES = 256 * 2**20


def read_measurements(path: Path) -> MeasuredTable | Profile:
    if path.suffix.lower() in (".ncu-rep", ".nsight-cuprof-report"):
        fix = "Export it with: ncu --import FILE --csv --page raw"
        raise InputError("is Nsight Compute's binary report", fix=fix, location=Location(str(path)))
    text = tidied(read_text(path, MAX_EXPORT_BYTES))
    return read_profile(text, path) if is_export(text) else read_measured_table(text, path)


def read_export(path: Path) -> Profile:
    measurements = read_measurements(path)
    if isinstance(measurements, MeasuredTable):
        raise InputError(
            "is a table of shapes, and an export of Nsight Compute is needed here",
            fix="Give the output of ncu --csv, or use: des-sim compare ARCH TABLE",
            location=Location(str(path)),
        )
    return measurements


def read_assignment(
    arch: Architecture, workload: AnyWorkload, export: Path, corrections: Path | None
) -> Assignment:
    profile = read_export(export)
    if not isinstance(workload, Workload):
        cause = f"is matched to layers, and {quoted(workload.name)} has none"
        raise InputError(cause, fix="Give a workload of layers", location=profile.location)
    corrected = read_corrections(corrections, workload, profile) if corrections else []
    return assign(arch, workload, profile, corrected)


def read_shapes(path: Path) -> MeasuredTable:
    measurements = read_measurements(path)
    if isinstance(measurements, Profile):
        raise InputError(
            "is an export of Nsight Compute, which does not give its kernels' shapes",
            fix="Give a table of shapes and times, or use: des-sim compare ARCH EXPORT WORKLOAD",
            location=measurements.location,
        )
    return measurements
