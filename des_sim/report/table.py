"""The table that `run` prints. It is plain text, so it reads the same in a file."""

import collections
import math
import textwrap
from collections.abc import Callable, Mapping, Sequence

from des_sim.inputs.text import printable
from des_sim.report import energy, line_table
from des_sim.report.columns import Column, abridged, lines, size_text, total_width
from des_sim.report.requests import figure_lines
from des_sim.results.measurement import Method
from des_sim.results.result import KERNEL_OP, REQUESTS_OP, ModelFigures, Result, Step

# How the cycles of a step that was not wholly simulated are marked, and what that means.
_MARKS = {
    Method.SAMPLED.value: ("~", "Sampled: extrapolated from a part. --exact simulates it all."),
    Method.MEASURED.value: ("*", "Measured on a real GPU. n/a: not in the export."),
}
_DRAM_COUNTERS = ("dram_read_bytes", "dram_write_bytes")
_LEAST_NAME_WIDTH = 16
_MOST_KERNEL_NAME_WIDTH = 60  # A mangled name can run to thousands of characters.
_LEAST_NAMED_SHARE = 0.02
_COSTLIEST_LINES = 5


def render(result: Result, width: int, *, abridge_names: bool = True) -> str:
    """Return the table, with as much detail as fits `width`. Numbers are never cut."""
    steps = result.steps
    title = printable(f"{result.workload} on {result.arch}")
    if [step.op for step in steps] == [REQUESTS_OP]:
        wrapped = [line for note in _totals(result) for line in textwrap.wrap(note, width)]
        return "\n".join([title, "", *figure_lines(steps[0]), "", *wrapped]) + "\n"
    figures = _figures(result)
    name_width = max(width - total_width([Column([""]), *figures]), _LEAST_NAME_WIDTH)
    columns = [_names(steps, name_width if abridge_names else None), *figures]
    joules = _energies(steps)
    if energy.is_known(steps) and (not abridge_names or total_width([*columns, joules]) <= width):
        columns.insert(-1, joules)
    for extra in (_column("next", steps, _runner_up), _column("tiling", steps, _tiling)):
        if any(extra.cells[1:]) and total_width([*columns, extra]) <= width:
            columns.append(extra)

    header, *rows, total = lines(columns)
    rule = "-" * total_width(columns)
    notes = _totals(result)
    methods = {step.method for step in steps}
    notes += [" ".join(note) for method, note in _MARKS.items() if method in methods]
    wrapped = [line for note in notes for line in textwrap.wrap(note, max(width, len(rule)))]
    by_line = line_table.text(steps, _COSTLIEST_LINES, width)
    return "\n".join([title, "", header, rule, *rows, rule, total, "", *by_line, *wrapped]) + "\n"


def _column(
    header: str,
    steps: Sequence[Step],
    cell: Callable[[Step], str],
    total: str = "",
    *,
    numeric: bool = False,
) -> Column:
    return Column([header, *map(cell, steps), total], numeric)


def _names(steps: Sequence[Step], width: int | None) -> Column:
    def name(step: Step) -> str:
        repeats = f" x{step.count}" if step.count > 1 else ""
        text = printable(step.name)
        if step.op == KERNEL_OP:
            text = abridged(text, _MOST_KERNEL_NAME_WIDTH)
        return (text if width is None else abridged(text, width - len(repeats))) + repeats

    header = "kernel" if all(step.op == KERNEL_OP for step in steps) else "layer"
    return _column(header, steps, name, "total")


def _figures(result: Result) -> list[Column]:
    steps = result.steps
    one_engine = len({step.engine for step in steps}) == 1
    # The cycles of different clocks do not add up.
    total_cycles = f"{sum(step.cycles for step in steps):,}" if one_engine else ""
    tensor_us = math.fsum(step.utilization.get("tensor", 0) * step.time_us for step in steps)
    total_tensor = f"{_share(tensor_us, result.time_us):.1%}" if tensor_us else "-"
    if "n/a" in map(_tensor, steps):
        total_tensor = "n/a"
    columns = [
        _column("cycles", steps, _cycles, total_cycles, numeric=True),
        _column("time us", steps, _time, f"{result.time_us:,.2f}", numeric=True),
        _column("tensor", steps, _tensor, total_tensor, numeric=True),
        _column("DRAM", steps, lambda step: _dram([step]), _dram(steps), numeric=True),
        _column("bottleneck", steps, _bottleneck),
    ]
    if result.predicted_us is not None:
        total = f"{result.predicted_us:,.2f}"
        columns.insert(2, _column("predicted us", steps, _predicted, total, numeric=True))
    if not one_engine:
        columns.insert(0, _column("engine", steps, lambda step: printable(step.engine)))
    return columns


def _energies(steps: Sequence[Step]) -> Column:
    def text(some: Sequence[Step]) -> str:
        known = all(step.energy for step in some)
        return energy.energy_text(energy.total_uj(some)) if known else "n/a"

    return _column("energy", steps, lambda step: text([step]), text(steps), numeric=True)


def _is_measured(step: Step) -> bool:
    return step.method == Method.MEASURED.value


def _cycles(step: Step) -> str:
    mark, _ = _MARKS.get(step.method, ("", ""))
    return f"{mark}{step.cycles:,}"


def _time(step: Step) -> str:
    return f"{step.time_us:,.2f}"


def _predicted(step: Step) -> str:
    return f"{step.predicted_us:,.2f}"


def _tensor(step: Step) -> str:
    utilization = step.utilization.get("tensor")
    if utilization is None and _is_measured(step):
        return "n/a"
    return f"{utilization:.1%}" if utilization else "-"


def _dram(steps: Sequence[Step]) -> str:
    """An export may have only the sum of reads and writes, or neither."""
    total_bytes = 0.0
    for step in steps:
        names = ["dram_bytes"] if "dram_bytes" in step.counters else _DRAM_COUNTERS
        if _is_measured(step) and not step.counters.keys() >= set(names):
            return "n/a"
        total_bytes += sum(step.counters.get(name, 0) for name in names)
    return size_text(total_bytes)


def _share(part: float, whole: float) -> float:
    return part / whole if whole else 0


def _bottleneck(step: Step) -> str:
    name = step.bottleneck
    if not name or _is_measured(step):
        return "-"
    if [name] == step.causes[:1]:
        return f"{name} {_share(step.breakdown[name], step.cycles):.0%}"
    return f"{name} {step.utilization[name.removesuffix('_bandwidth')]:.0%}"


def _runner_up(step: Step) -> str:
    for cause in [cause for cause in step.causes if cause != step.bottleneck][:1]:
        if step.breakdown[cause] and not _is_measured(step):
            return f"{cause} {step.breakdown[cause] / step.cycles:.0%}"
    return ""


def _tiling(step: Step) -> str:
    mapping = step.mapping
    if "tile" not in mapping:
        return ""
    parts = ["x".join(map(str, mapping["tile"]))]
    if stages := mapping.get("stages"):
        parts.append(f"{stages} stage{'s' if stages > 1 else ''}")
    if mapping.get("split_k", 1) > 1:
        parts.append(f"split {mapping['split_k']}")
    return ", ".join(parts)


def _totals(result: Result) -> list[str]:
    has_energy = energy.is_known(result.steps)
    lines = [_where_the_time_went(result), *([_energy(result.steps)] if has_energy else [])]
    lines += [_loop(step) for step in result.steps if "iterations_per_line" in step.mapping]
    return lines + (_model(result.model) if result.model else [])


def _loop(step: Step) -> str:
    per_line, iterations = step.mapping["iterations_per_line"], step.counters["iterations"]
    return (
        f"{step.cycles * per_line / iterations:,.2f} cycles for each cache line of work "
        f"({per_line:g} iterations), {step.counters['flops'] / step.time_us / 1e3:,.2f} GFLOP/s"
    )


def _model(model: ModelFigures) -> list[str]:
    size = f"Model: {model.parameters:,} parameters in {size_text(model.weights_bytes)}"
    if model.cache_bytes:
        size += f", and {size_text(model.cache_bytes)} of keys and values"
    if model.time_to_first_token_us is None:
        return [size]
    tokens = f"Time to first token: {model.time_to_first_token_us / 1000:,.3f} ms"
    if model.tokens_per_second is not None:
        tokens += f", then {model.tokens_per_second:,.2f} tokens per second"
    return [size, tokens]


def _energy(steps: Sequence[Step]) -> str:
    total_uj = energy.total_uj(steps)
    shares = {name: uj / total_uj for name, uj in energy.by_component(steps).items()}
    amount = energy.energy_text(total_uj) + energy.coverage(steps)
    parts = f": {_largest(shares)}" if shares else ""
    return f"Energy, an estimate: {amount} at {energy.power_text(steps)}{parts}"


def _where_the_time_went(result: Result) -> str:
    shares: dict[str, float] = collections.defaultdict(float)
    total_us = result.time_us
    for step in result.steps:
        for cause, cycles in step.breakdown.items():
            shares[cause] += _share(cycles, step.cycles) * _share(step.time_us, total_us)
    return f"Where the time went: {_largest(shares)}"


def _largest(shares: Mapping[str, float]) -> str:
    ranked = sorted(shares.items(), key=lambda item: -item[1])
    named = [(cause, share) for cause, share in ranked if share >= _LEAST_NAMED_SHARE]
    rest = math.fsum(share for _, share in ranked[len(named) :])
    if round(rest * 100):
        named.append(("other", rest))
    return ", ".join(f"{printable(cause)} {share:.0%}" for cause, share in named)
