"""`des-sim convert`."""

from pathlib import Path

import click

from des_sim.cli.options import PATH
from des_sim.cli.workload_options import Choices, model_options


@click.command(short_help="Write a model or a topology as a list of layers, to edit.")
@click.argument("source", metavar="WORKLOAD")
@click.argument("destination", metavar="[FILE]", type=PATH, required=False)
@click.option("--out", metavar="FILE", type=PATH, help="The same as FILE.")
@model_options
def convert(*, source: str, destination: Path | None, out: Path | None, choices: Choices) -> None:
    """Write WORKLOAD as our YAML, in FILE or on stdout. It runs as WORKLOAD does.

    WORKLOAD is an ONNX model, a Hugging Face config.json, a SCALE-Sim topology or a preset.
    """
    from des_sim.api import load_workload
    from des_sim.cli.output import emit, warn
    from des_sim.formats import whole_files
    from des_sim.formats.workloads import write_workload
    from des_sim.formats.yaml_writer import to_yaml

    if destination and out:
        raise click.UsageError("Give FILE or --out, not both.")
    path = destination or out
    if path and path.exists() and Path(source).exists() and path.samefile(source):
        raise click.BadParameter("it is WORKLOAD itself, which would be lost", param_hint="FILE")
    workload = load_workload(source, **choices)
    warn(getattr(workload, "warnings", ()))
    text = to_yaml(write_workload(workload))
    if path:
        whole_files.write(path.parent, {path.name: text})
    else:
        emit(text, "utf-8")
