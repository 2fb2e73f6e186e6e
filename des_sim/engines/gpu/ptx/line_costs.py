"""What each line of a kernel cost."""

import collections
from collections.abc import Mapping

import numpy as np

from des_sim.engines.gpu.ptx.running.source import ExecutedBlocks
from des_sim.engines.gpu.ptx.source_text import text_of, users_lines
from des_sim.engines.gpu.ptx.syntax import Origin
from des_sim.engines.gpu.streams.source import StreamedKernel
from des_sim.mapping.arithmetic import apportion
from des_sim.results.code_profile import Line, LineCost

_COUNTS = ("executions", "bank_conflicts", "sectors", "excess_sectors")


def line_costs(kernel: StreamedKernel, breakdown: Mapping[str, int]) -> tuple[LineCost, ...]:
    """Call it once the kernel has run. Lines that issued nothing are left out."""
    source = kernel.source
    assert isinstance(source, ExecutedBlocks)
    code, issued = source.task.code, source.issued
    slot_cycles = np.add.reduceat(kernel.instruction_cycles, issued["instruction"])
    figures = np.column_stack([slot_cycles, *(issued[name] for name in _COUNTS)])
    rows: dict[Line, list[int]] = collections.defaultdict(list)
    texts: dict[Line, str] = {}
    pcs = code.pcs_of_machine
    for row in np.flatnonzero(issued["executions"]).tolist():
        origin = code.statements[pcs[row]].origin
        rows[line := own_line(origin)].append(row)
        if line not in texts:
            texts[line] = text_of(line, origin.ptx.file) if origin.source else origin.text
    totals = {line: figures[rows[line]].sum(axis=0).tolist() for line in sorted(rows)}
    # Idle cycles are shared out too, or every line of a small grid would come to nothing.
    running_cycles = sum(breakdown.values()) - breakdown["launch"] - breakdown["drain"]
    cycles = apportion(running_cycles, {str(at): t[0] for at, t in enumerate(totals.values())})
    return tuple(
        LineCost(*line, texts[line], cycles[str(at)], *counts[1:])
        for at, (line, counts) in enumerate(totals.items())
    )


def own_line(origin: Origin) -> Line:
    """Return the innermost that the user wrote."""
    return (users_lines(origin) or [origin.ptx])[-1]
