"""`des-sim debug`."""

import click

from des_sim.cli import options
from des_sim.cli.workload_options import Choices, workload_options


@click.command(short_help="Step through a run, event by event.")
@click.argument("arch_source", metavar="ARCH")
@click.argument("workload_source", metavar="WORKLOAD")
@options.set_option
@options.exact_option
@workload_options
@options.jam_option
def debug(
    *,
    arch_source: str,
    workload_source: str,
    settings: tuple[str, ...],
    exact: bool,
    choices: Choices,
    jams: tuple[str, ...],
) -> None:
    """Run WORKLOAD on ARCH under a prompt, which also reads commands from a pipe.

    Type `help` at the prompt, or try: step, break, continue, back, print, queues, where, quit.
    """
    from des_sim import api
    from des_sim.cli.output import announce_compiling, emit
    from des_sim.engines.base import RunOptions
    from des_sim.tools.watch import jam, player, prompt, session

    arch = options.load_arch(arch_source, settings)
    workload = api.load_workload(workload_source, **choices)
    announce_compiling()
    script = jam.jammed(player.Script(arch, workload, RunOptions(exact=exact)), jams)
    prompt.Prompt(session.Session(script), emit).run()
