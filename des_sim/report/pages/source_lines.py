"""The lines of a user's kernels that kept the pipes at work for longest."""

import collections
from pathlib import PurePath

from markupsafe import Markup

from des_sim.report import line_table
from des_sim.report.analysis.run import Run
from des_sim.report.html import colours
from des_sim.report.html.bars import Bar, Segment, bars
from des_sim.report.html.page import Section
from des_sim.report.html.tables import table
from des_sim.report.html.wording import percent, ratio, short
from des_sim.results.code_profile import Site

_TITLE = "The costliest source lines"
_MOST_ROWS = 12
# As the causes that they stand for.
_COLOURS = {
    "CUBE": colours.BLUE,
    "VECTOR": colours.TEAL,
    "MTE1": colours.GREEN,
    "MTE2": colours.ORANGE,
    "MTE3": colours.PINK,
    "FIXP": colours.RED,
    "SCALAR": colours.SKY,
}


def source_lines_section(run: Run) -> Section:
    if rows := line_table.rows(run.steps, _MOST_ROWS):
        note = (
            "A wait falls to the line that waits, so a slow load shows at the first use of its "
            "value. Uncoalesced sectors are those beyond the fewest that could hold a warp's bytes."
        )
        body = table(line_table.HEADERS, rows, text_columns=line_table.TEXT_COLUMNS)
        return Section(_TITLE, body, note)
    return _by_pipe(run)


def _by_pipe(run: Run) -> Section:
    cycles: collections.Counter[Site] = collections.Counter()
    for core in (core for step in run.steps if step.code for core in step.code.cores):
        cycles.update({site: cost.cycles for site, cost in core.sites.items() if site.is_work})
    costliest, total = cycles.most_common(_MOST_ROWS), cycles.total()
    colour_of = colours.assign((site.pipe for site, _ in costliest), _COLOURS)
    rows = [
        Bar(
            _label(site),
            [Segment(own, colour_of[site.pipe], f"{own:,} cycles")],
            percent(ratio(own, total)),
            short(f"{site.instruction}: {site.mnemonic}", 40),
        )
        for site, own in costliest
    ]
    note = "Of the cycles that all pipes of all cores were at work. Waits for flags are left out."
    body = bars(rows, legend=colour_of) if rows else Markup()
    return Section(_TITLE, body, note)


def _label(site: Site) -> str:
    """A caller in the same file has only its number."""
    own, *callers = reversed(site.lines)
    places = [f"{PurePath(own.file).name}:{own.number}"]
    for each in callers:
        places.append(f"{PurePath(each.file).name}:" * (each.file != own.file) + str(each.number))
    return short(", from ".join(places))
