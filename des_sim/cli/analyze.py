"""`des-sim analyze`. Its flags are Kerncraft's."""

from pathlib import Path

import click

from des_sim.cli.options import PATH, json_option, load_arch, set_option

_MODELS = ("ECM", "ECMData", "ECMCPU", "Roofline", "RooflineFLOP", "LC")
_UNITS = ("cy/CL", "cy/It", "It/s", "FLOP/s")
_NEED_A_COMPILER = ("RooflineASM", "RooflineIACA", "Benchmark")
# Kerncraft's, for its compiler and its analyser of machine code.
_IDLE_OPTIONS = "-i --incore-model -C --compiler --compiler-flags --asm-block --pointer-increment"
_IDLE_FLAGS = "-v --verbose --ignore-warnings --clean-intermediates"
JSON_NAME, CSV_NAME, PAGE_NAME = "analysis.json", "analysis.csv", "analysis.html"


def _refuse_compiling(
    _context: click.Context, _option: click.Parameter, models: tuple[str, ...]
) -> tuple[str, ...]:
    for model in filter(_NEED_A_COMPILER.__contains__, models):
        raise click.BadParameter(f"{model} needs compiled code. Use Roofline or ECM.")
    return models


@click.command(short_help="Find which level of a CPU's memory limits a C loop nest.")
@click.argument("kernel", type=PATH)
@click.option(
    "-m", "--machine", required=True, help="A Kerncraft machine file, or a CPU's architecture."
)
@click.option(
    "-D",
    "--define",
    "defines",
    nargs=2,
    multiple=True,
    metavar="NAME VALUE",
    help="Set a constant: 1000, 1e6, 10-20, 100-1000:10 or 100-1e6:20log. May be repeated.",
)
@click.option(
    "-p",
    "--pmodel",
    "models",
    type=click.Choice((*_MODELS, *_NEED_A_COMPILER), case_sensitive=False),
    callback=_refuse_compiling,
    metavar="|".join(_MODELS),
    multiple=True,
    help="What to print: by default ECM and Roofline. May be repeated.",
)
@click.option(
    "-P",
    "--cache-predictor",
    "predictor",
    type=click.Choice(("LC", "SIM"), case_sensitive=False),
    metavar="LC|SIM",
    help="Layer conditions, or simulation (the default, except with -p LC alone).",
)
@click.option("-c", "--cores", type=click.IntRange(min=1), default=1, help="That run the loop.")
@click.option(
    "-u", "--unit", type=click.Choice(_UNITS, case_sensitive=False), metavar="|".join(_UNITS)
)
@click.option(
    "--in-core",
    nargs=2,
    type=float,
    metavar="T_OL T_nOL",
    help="The core's cycles for a cache line of work, in place of the estimate.",
)
@click.option(
    "--exact", is_flag=True, help="Simulate every set of the caches, however long it takes."
)
@click.option(*_IDLE_OPTIONS.split(), "for_compiler", multiple=True, hidden=True)
@click.option(*_IDLE_FLAGS.split(), count=True, hidden=True, expose_value=False)
@set_option
@json_option
@click.option(
    "--out", metavar="DIR", type=PATH, help="Save both predictors' figures, and their plots, here."
)
def analyze(
    *,
    kernel: Path,
    machine: str,
    defines: tuple[tuple[str, str], ...],
    models: tuple[str, ...],
    predictor: str | None,
    cores: int,
    unit: str | None,
    in_core: tuple[float, float] | None,
    exact: bool,
    for_compiler: tuple[str, ...],
    settings: tuple[str, ...],
    as_json: bool,
    out: Path | None,
) -> None:
    """Predict the cache traffic of KERNEL, a loop nest in C, and apply ECM and Roofline to it."""
    from des_sim.cli.output import announce_compiling, emit, warn
    from des_sim.formats import result_files, whole_files
    from des_sim.formats.loops.table import to_csv
    from des_sim.report import loop_text, progress
    from des_sim.tools.analyze import run

    arch = load_arch(machine, settings)
    constants: dict[str, list[str]] = {}
    for name, value in defines:
        constants.setdefault(name, []).append(value)
    if out:
        whole_files.check(out, [JSON_NAME, CSV_NAME, PAGE_NAME])
    predictor = predictor or ("LC" if set(models) == {"LC"} else "SIM")
    if predictor == "SIM" or out:
        announce_compiling()
    with progress.progress_bar() as draw:
        analysis = run.analyze(
            arch,
            kernel,
            constants,
            predictor=predictor,
            both=bool(out),
            cores=cores,
            in_core=in_core,
            exact=exact,
            conditions_only=set(models) == {"LC"},
            progress=draw,
        )
    warn(analysis.warnings)
    if for_compiler:
        warn(["nothing is compiled, so flags for the compiler and its analyser have no effect"])
    if "LC" in models and not analysis.layer_conditions:
        warn(["layer conditions do not apply to this kernel; -P LC says why"])
    data = result_files.to_json(analysis.to_dict())
    try:
        if out:
            from des_sim.report.pages.analysis_page import analysis_page

            files = {CSV_NAME: to_csv(analysis), PAGE_NAME: analysis_page(analysis)}
            whole_files.write(out, files | {JSON_NAME: data})
    finally:
        shown = [*map(loop_text.Model, models or ("ECM", "Roofline"))]
        in_unit = loop_text.Unit(unit) if unit else None
        emit(data if as_json else loop_text.render(analysis, shown, in_unit))
