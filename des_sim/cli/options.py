"""Flags that mean the same in several commands."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from des_sim.system.architecture import Architecture

# What is wrong with a path is for its reader or writer to say.
PATH = click.Path(readable=False, path_type=Path)

set_option = click.option(
    "--set",
    "settings",
    metavar="KEY=VALUE",
    multiple=True,
    help="Change the architecture, as in engines.gpu.sms=40. May be repeated.",
)
json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print JSON, and nothing else, on stdout."
)
exact_option = click.option(
    "--exact", is_flag=True, help="Simulate very large layers in full, never sampled."
)
jobs_option = click.option(
    "--jobs",
    metavar="N",
    type=click.IntRange(min=1),
    help="The most processes to use; the result is the same. Default: as many as will help.",
)
assign_option = click.option(
    "--assign",
    "assignment",
    metavar="FILE",
    type=PATH,
    help="Correct which of the export's kernels ran each layer. Its columns are layer,kernels.",
)
jam_option = click.option(
    "--jam",
    "jams",
    metavar="QUEUE",
    multiple=True,
    help="Stop a queue from delivering, as in dram_to_l2[0], to see the machine get stuck.",
)
sample_option = click.option(
    "--sample",
    metavar="N",
    type=click.IntRange(min=1),
    help="Use only N of a table's rows, always the same ones.",
)


def load_arch(source: str, settings: Iterable[str]) -> "Architecture":
    """Return ARCH as `--set` changes it."""
    from des_sim.formats import arch_yaml, document, overrides, presets

    changes = [overrides.from_flag(setting) for setting in settings]
    return arch_yaml.read_arch(document.open_document(source, presets.Role.ARCH), changes)
