"""Wires one core's path from DRAM, and times a pass of a loop nest on it."""

import math
from collections.abc import Callable, Iterator

import attrs

from des_sim.engines.base import Progress
from des_sim.engines.cpu import in_core
from des_sim.engines.cpu.chunks import Chunk, Chunks
from des_sim.engines.cpu.ecm import link_cycles
from des_sim.engines.cpu.ledger import WAITING, Ledger
from des_sim.engines.cpu.nest import Nest
from des_sim.engines.cpu.pipeline import Core, Item, Prefetcher, Shared, Stage, Work, Writeback
from des_sim.engines.cpu.spec import CpuSpec
from des_sim.engines.cpu.turns import Turns
from des_sim.events.clock import Clock
from des_sim.events.kernel import Kernel
from des_sim.events.queue import Queue
from des_sim.events.schedule import Schedule
from des_sim.mapping.arithmetic import apportion
from des_sim.memory.dma_streams import DmaStreams
from des_sim.memory.dram.spec import DramSpec
from des_sim.results.measurement import Measurement, Method

_QUEUED_CHUNKS = 2
_OF_A_CACHE = ("loads", "hits", "misses", "stores", "evicts")
_NEXT_TO_NO_CYCLES = 1e-6  # A core with nothing to compute still shows each chunk as an event.


def measure(
    cpu: CpuSpec, dram: DramSpec, chunks: Chunks, schedule: Schedule, progress: Progress | None
) -> Measurement:
    kernel, clock, nest = Kernel(schedule), Clock.from_hz(cpu.clock_hz), chunks.nest
    # A transfer crosses the latency four times, by way of its port. A cache's miss does twice.
    halved = attrs.evolve(dram, latency_ps=math.ceil(dram.latency_ps / 2))
    memory = DmaStreams(kernel, clock, halved, None)
    shared = Shared(kernel, clock, nest, memory, Turns(kernel), Ledger(kernel))

    # Parts are made from the core outwards, which is also the order in which they win a turn.
    out: Queue[Item] = Queue(kernel, "writeback.chunks", _QUEUED_CHUNKS)
    writeback = Writeback(shared, out, chunks.iterations, progress)
    stages: list[Stage] = []
    works = [*_on_chip(cpu, nest), *_of_memory(cpu, dram)]
    for work in works:
        # There is room for the prefetcher to be a chunk ahead for each of its lines.
        capacity = _QUEUED_CHUNKS + cpu.memory.lines_in_flight * (work is works[-1])
        source: Queue[Item] = Queue(kernel, f"{work.name}.chunks", capacity)
        stages.append((Stage if stages else Core)(shared, work, source, out))
        out.writer, out = work.name, source
    Prefetcher(shared, chunks, cpu.memory.lines_in_flight, out)

    kernel.run(writeback)
    measurement = _measurement(shared, stages, chunks, cpu, dram)
    kernel.arena.recycle()
    return measurement


def _on_chip(cpu: CpuSpec, nest: Nest) -> Iterator[Work]:
    core, (first, *further) = in_core.estimate(cpu.core, nest), cpu.caches.values()

    def in_proportion(cycles_per_line: float) -> Callable[[Chunk], float]:
        return lambda chunk: cycles_per_line * chunk.iterations / nest.iterations_per_line

    def link(level: int) -> Work:
        spec = further[level - 1]

        def cycles_of(chunk: Chunk) -> float:
            counts = chunk.counts[level]
            return link_cycles(spec, counts.loads, counts.stores, cpu.line_bytes)

        name = f"l{level + 1}"
        return Work(name, f"{name}_link", cycles_of, not spec.overlaps, level, _OF_A_CACHE)

    computing = in_proportion(max(core.overlapping_cycles, _NEXT_TO_NO_CYCLES))
    yield Work("core", "compute", computing, takes_turns=False)
    yield Work(
        "l1", "l1_loads", in_proportion(core.load_cycles), not first.overlaps, 0, _OF_A_CACHE
    )
    yield from map(link, range(1, len(cpu.caches)))


def _of_memory(cpu: CpuSpec, dram: DramSpec) -> Iterator[Work]:
    """Lines enter and leave the chip at DRAM's peak rate. A penalty never overlaps."""
    memory, level = cpu.memory, len(cpu.caches)
    line_cycles = cpu.line_bytes * cpu.clock_hz / dram.peak_bytes_per_second

    def costing(load_cycles: float, store_cycles: float) -> Callable[[Chunk], float]:
        return lambda chunk: (
            load_cycles * len(chunk.read_lines) + store_cycles * len(chunk.written_lines)
        )

    if any(penalties := (memory.load_penalty_cycles, memory.store_penalty_cycles)):
        yield Work("penalty", "memory_penalty", costing(*penalties), takes_turns=True)
    moving = costing(line_cycles, line_cycles)
    yield Work("memory", "memory_link", moving, not memory.overlaps, level, ("loads", "stores"))


def _measurement(
    shared: Shared, stages: list[Stage], chunks: Chunks, cpu: CpuSpec, dram: DramSpec
) -> Measurement:
    """A sample's figures are scaled to the whole pass."""
    nest, ledger, period_ps = shared.nest, shared.ledger, shared.clock.period_ps
    counted = {name: n for stage in stages for name, n in stage.counters().items()}
    counters = {
        name: (2 * count * nest.iterations + chunks.iterations) // (2 * chunks.iterations)
        for name, count in (counted | shared.memory.counters()).items()
    }
    scale = nest.iterations / chunks.iterations / period_ps
    cycles = math.ceil(shared.kernel.now_ps * scale)
    causes = [stage.work.cause for stage in stages]
    in_turns = [stage.work.cause for stage in stages if stage.work.takes_turns]
    moved_bytes = counters["dram_read_bytes"] + counters["dram_write_bytes"]
    return Measurement(
        method=Method.SIMULATED if chunks.iterations == nest.iterations else Method.SAMPLED,
        cycles=cycles,
        counters=counters,
        breakdown=apportion(cycles, ledger.charged_ps([*causes, WAITING], in_turns)),
        busy_cycles={
            **{cause: ledger.busy_ps(cause) * scale for cause in causes},
            "dram": moved_bytes / dram.peak_bytes_per_second * 1e12 / period_ps,
        },
        mapping={
            "element_bytes": nest.kernel.element_bytes,
            "iterations_per_line": nest.iterations_per_line,
            "in_core_limit": in_core.estimate(cpu.core, nest).limit,
            "timed_iterations": chunks.iterations,
        },
    )
