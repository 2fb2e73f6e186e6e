"""`des-sim export`."""

from pathlib import Path

import click

from des_sim.cli.options import load_arch, set_option
from des_sim.cli.workload_options import Choices, model_options


@click.command(short_help="Write a workload's layers as an Accel-Sim trace.")
@click.argument("arch_source", metavar="ARCH")
@click.argument("workload_source", metavar="WORKLOAD")
@click.option(
    "--out",
    metavar="DIR",
    required=True,
    type=click.Path(readable=False, path_type=Path),
    help="Write kernelslist.g and the kernel files in this folder.",
)
@set_option
@click.option(
    "--layer",
    "layers",
    metavar="NAME",
    multiple=True,
    help="Write only the layer of this name. May be repeated.",
)
@click.option("--xz", is_flag=True, help="Compress the kernel files. Accel-Sim reads either kind.")
@model_options
def export(
    *,
    arch_source: str,
    workload_source: str,
    out: Path,
    settings: tuple[str, ...],
    layers: tuple[str, ...],
    xz: bool,
    choices: Choices,
) -> None:
    """Lower WORKLOAD's layers for the GPU of ARCH, and write their kernels as an Accel-Sim trace.

    Prints the path of the trace's kernelslist.g, which both Accel-Sim and `des-sim run` take.
    """
    from des_sim.api import load_workload
    from des_sim.cli.output import announce_compiling, emit, warn
    from des_sim.export import export_trace
    from des_sim.report.progress import progress_bar

    arch = load_arch(arch_source, settings)
    workload = load_workload(workload_source, **choices)
    warn(arch.warnings)
    announce_compiling()
    with progress_bar() as draw:
        path = export_trace(arch, workload, out, layers=layers, xz=xz, progress=draw)
    emit(f"{path}\n")
