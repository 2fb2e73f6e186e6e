"""Cuts a workload's layers loose from each other, so that they can run in any order."""

import collections
import functools
from typing import NamedTuple

import attrs

from des_sim.engines.base import EngineSpec, Job
from des_sim.inputs.errors import InputError, quoted, suggestion
from des_sim.system.architecture import Architecture
from des_sim.system.blame import blame_layer
from des_sim.system.models import resident_repeats
from des_sim.workload.layers import DType, Layer, Native, Start, Workload
from des_sim.workload.ops import for_engines


class Task(NamedTuple):
    """A job and the engine it runs on. Equal tasks are simulated once."""

    engine: str
    job: Job


def tasks_by_layer(arch: Architecture, workload: Workload) -> list[collections.Counter[Task]]:
    """Return, for each layer, its tasks and how often each runs."""
    if not arch.engines:
        raise InputError(
            f"{quoted(arch.name)} has only DRAM, so nothing in it can run layers",
            field="engines",
            fix="Give it a trace of requests, or use an architecture with an engine, such as qv100",
            location=arch.origin.location if arch.origin else None,
        )
    layers = workload.layers
    engines = [_engine_of(workload, index, arch) for index in range(len(layers))]
    tasks = []
    for index, (layer, engine) in enumerate(zip(layers, engines, strict=True)):
        follows = index > 0 and engines[index - 1] == engine
        hands_over = (
            index + 1 < len(layers)
            and engines[index + 1] == engine
            and layers[index + 1].start is not Start.COLD
        )
        dtype = dtype_on(arch.engines[engine], layer)
        repeats = _repeats(layer, engine, dtype, follows=follows, hands_over=hands_over)
        room_bytes = arch.engines[engine].resident_bytes
        warm = resident_repeats(workload.model, layer, dtype.size_bytes, room_bytes)
        tasks.append(_warmed(repeats, warm) if warm else repeats)
    return tasks


def dtype_on(engine: EngineSpec, layer: Layer) -> DType:
    return engine.native_dtype if layer.dtype is Native.NATIVE else layer.dtype


def fallback_warning(arch: Architecture, workload: Workload) -> str | None:
    """Say which layers run on the default engine for want of their own, if any do."""
    asked = (layer.engine for layer in workload.layers)
    lacking = [name for name in asked if name is not None and _find(name, arch) is None]
    if not lacking:
        return None
    return (
        f"{quoted(arch.name)} has no engine {' or '.join(map(quoted, dict.fromkeys(lacking)))}, "
        f"so {quoted(arch.default_engine)} runs the layers meant for it "
        f"({len(lacking):,} of {len(workload.layers):,})"
    )


def _repeats(
    layer: Layer, engine: str, dtype: DType, *, follows: bool, hands_over: bool
) -> collections.Counter[Task]:
    """Treat `count: n` as n layers in a row, of which only the first and last can differ."""
    op = for_engines(layer.op)
    job_from = functools.partial(
        Job, op=op, dtype=dtype, tiling=layer.tiling, extra_macs=op.macs - layer.op.macs
    )

    def task(*, follows: bool, hands_over: bool) -> Task:
        start = Start.COLD if layer.start is Start.CHAINED and not follows else layer.start
        return Task(engine, job_from(start=start, drain=not hands_over))

    if layer.count == 1:
        return collections.Counter([task(follows=follows, hands_over=hands_over)])
    to_itself = layer.start is not Start.COLD
    repeats = collections.Counter([task(follows=follows, hands_over=to_itself)])
    if layer.count > 2:
        repeats[task(follows=True, hands_over=to_itself)] += layer.count - 2
    repeats[task(follows=True, hands_over=hands_over)] += 1
    return repeats


def _warmed(repeats: collections.Counter[Task], count: int) -> collections.Counter[Task]:
    """Return the repeats, of which the first `count` now start warm."""
    changed: collections.Counter[Task] = collections.Counter()
    for task, times in repeats.items():
        warm = min(count, times)
        job = attrs.evolve(task.job, start=Start.WARM, resident=True)
        changed[task._replace(job=job)] += warm
        changed[task] += times - warm
        count -= warm
    return +changed


def _find(engine: str, arch: Architecture) -> str | None:
    if engine in arch.engines:
        return engine
    return next((name for name in arch.engines if name.lower() == engine.lower()), None)


def _engine_of(workload: Workload, index: int, arch: Architecture) -> str:
    layer = workload.layers[index]
    if layer.engine is None:
        return arch.default_engine
    if (name := _find(layer.engine, arch)) is not None:
        return name
    if workload.engine_fallback:
        return arch.default_engine
    error = InputError(
        f"{quoted(arch.name)} has no engine {quoted(layer.engine)}",
        field="engine",
        fix=suggestion(layer.engine, arch.engines),
    )
    raise blame_layer(error, layer, index)
