"""The figures of a trace of requests. It is one step, so they go down the page."""

from des_sim.report.columns import Column, lines, size_text
from des_sim.results.result import Step


def figure_lines(step: Step) -> list[str]:
    count = step.counters
    kinds = f"{count['read_requests']:,} reads, {count['write_requests']:,} writes"
    merged = f", {count['merged_requests']:,} of them merged" if count["merged_requests"] else ""
    read, written = size_text(count["dram_read_bytes"]), size_text(count["dram_write_bytes"])
    rows = [
        ("requests", f"{count['requests']:,}", kinds + merged),
        ("cycles", f"{step.cycles:,}", f"{step.time_us:,.2f} us"),
        (
            "bandwidth GB/s",
            f"{count['bandwidth_gb_s']:,.2f}",
            f"{step.utilization['dram']:.1%} of peak; {read} read, {written} written",
        ),
        (
            "row hits",
            f"{count['row_hit_rate']:.1%}",
            f"activates {count['dram_activates']:,}, refreshes {count['dram_refreshes']:,}",
        ),
    ]
    if count["read_requests"]:
        spread = (
            f"{name} {count[f'{name}_read_latency_cycles']:,}" for name in ("p50", "p99", "max")
        )
        detail = f"{count['mean_read_latency_cycles']:,.1f} cycles; {', '.join(spread)}"
        rows.append(("read latency ns", f"{count['mean_read_latency_ns']:,.1f}", detail))
    names, figures, details = zip(*rows, strict=True)
    return lines([Column(names), Column(figures, numeric=True), Column(details)])
