"""`des-sim calibrate`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from des_sim.cli.options import (
    PATH,
    exact_option,
    jobs_option,
    json_option,
    load_arch,
    sample_option,
    set_option,
)

if TYPE_CHECKING:
    from des_sim.tools.calibrate.calibration import Calibration


@click.command(short_help="Fit an architecture to measurements from a real chip.")
@click.argument("arch_source", metavar="ARCH")
@click.argument("measurements", type=PATH, nargs=-1, required=True)
@click.option(
    "--out", metavar="FILE", type=PATH, required=True, help="Write the fitted architecture here."
)
@click.option(
    "--fit",
    "requests",
    metavar="KEY[=LOW..HIGH]",
    multiple=True,
    help="Fit this parameter too, by default from half to twice its value. May be repeated.",
)
@set_option
@json_option
@sample_option
@exact_option
@jobs_option
def calibrate(
    *,
    arch_source: str,
    measurements: tuple[Path, ...],
    out: Path,
    requests: tuple[str, ...],
    settings: tuple[str, ...],
    as_json: bool,
    sample: int | None,
    exact: bool,
    jobs: int | None,
) -> None:
    """Fit ARCH's time model to MEASUREMENTS, and report its error on rows left out of the fit.

    MEASUREMENTS are tables of shapes and their times, as for `compare`.
    """
    from des_sim.cli.output import announce_compiling, emit, warn
    from des_sim.formats import result_files, whole_files
    from des_sim.formats.measured.files import read_shapes
    from des_sim.formats.measured.table import pooled
    from des_sim.report import progress
    from des_sim.tools.calibrate.calibration import calibrate_on
    from des_sim.tools.compare.jobs import Effort
    from des_sim.tools.compare.shapes import sample_of

    arch = load_arch(arch_source, settings)
    table = pooled([sample_of(read_shapes(path), sample) for path in measurements])
    whole_files.check(out.parent, [out.name])
    if out.exists() and any(map(out.samefile, measurements)):
        raise click.BadParameter("that would overwrite the measurements", param_hint="--out")

    announce_compiling()
    with progress.progress_bar() as draw:
        effort = Effort(exact=exact, processes=jobs, progress=draw)
        result = calibrate_on(arch, table, requests, effort)
    warn(result.warnings)
    try:
        whole_files.write(out.parent, {out.name: result.to_yaml()})
    finally:
        emit(result_files.to_json(result.to_dict()) if as_json else _summary(result))


def _summary(result: "Calibration") -> str:
    from des_sim.inputs.text import printable
    from des_sim.report.columns import Column, lines

    errors = {
        "before": result.mape_before,
        "after": result.mape,
        f"cross-validated, {result.folds} folds": result.cross_validated_mape,
    }
    numbers = {**result.fitted, **dict.fromkeys(result.earlier_marks, "(earlier)")}
    names = ["Fitted", *(f"  {key}" for key in numbers), "", "Mean absolute error"]
    names += [f"  {name}" for name in errors]
    values = ["", *map(str, numbers.values()), "", "", *(f"{e:.1f}%" for e in errors.values())]
    title = f"{result.arch.name} on {result.rows:,} rows of {result.measurements}"
    text = [title, "", *lines([Column(names), Column(values, numeric=True)])]
    return "".join(f"{printable(line)}\n" for line in text)
