"""The costliest lines of a run's GPU kernels, for the terminal and the report."""

from collections.abc import Sequence
from pathlib import PurePath

from des_sim.inputs.text import printable
from des_sim.report import columns
from des_sim.results.code_profile import LineCost
from des_sim.results.result import Step

HEADERS = ("line", "source", "cycles", "instructions", "bank conflicts", "uncoalesced sectors")
TEXT_COLUMNS = 2
_SUMMED = LineCost._fields.index("cycles")
_LEAST_TEXT_WIDTH = 12


def rows(steps: Sequence[Step], count: int) -> list[list[str]]:
    """Those with the most cycles, and the worst for conflicts and for coalescing."""
    lines = sorted(_over_all(steps), key=lambda line: -line.cycles)
    chosen = lines[:count]
    for waste in ("shared_bank_conflicts", "uncoalesced_sectors"):
        worst = max(lines, key=lambda line: getattr(line, waste), default=None)
        if worst and getattr(worst, waste) and worst not in chosen:
            chosen.append(worst)
    return list(map(_cells, chosen))


def text(steps: Sequence[Step], count: int, width: int) -> list[str]:
    """Return no lines unless some step has its costs."""
    shown = rows(steps, count)
    table = [
        columns.Column([printable(cell) for cell in cells], index >= TEXT_COLUMNS)
        for index, cells in enumerate(zip(HEADERS, *shown, strict=True))
    ]
    place, source, *figures = table
    room = width - columns.total_width([place, columns.Column([""]), *figures])
    cut = columns.Column([columns.abridged(cell, max(room, 1)) for cell in source.cells])
    kept = [place, *[cut] * (room >= _LEAST_TEXT_WIDTH), *figures]
    return [*columns.lines(kept), ""] if shown else []


def _over_all(steps: Sequence[Step]) -> list[LineCost]:
    totals: dict[tuple[str, int], LineCost] = {}
    for cost in (cost for step in steps for cost in step.lines):
        if before := totals.get((cost.file, cost.line)):
            sums = {n: getattr(before, n) + getattr(cost, n) for n in LineCost._fields[_SUMMED:]}
            totals[cost.file, cost.line] = before._replace(**sums)
        else:
            totals[cost.file, cost.line] = cost
    return list(totals.values())


def _cells(cost: LineCost) -> list[str]:
    counts = cost.warp_instructions, cost.shared_bank_conflicts, cost.uncoalesced_sectors
    place = f"{PurePath(cost.file).name}:{cost.line}"
    return [place, cost.text, *(f"{count:,}" for count in (cost.cycles, *counts))]
