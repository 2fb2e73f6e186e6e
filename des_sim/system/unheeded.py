"""Warns of layers' keys that their engine has no use for. One file may serve several engines."""

import collections
from collections.abc import Callable, Iterable, Iterator, Mapping

from des_sim.engines.base import Engine
from des_sim.inputs.errors import quoted
from des_sim.system.tasks import Task
from des_sim.workload.layers import Workload


def unheeded_warnings(
    workload: Workload,
    layer_tasks: Mapping[int, Iterable[Task]],
    engine_named: Callable[[str], Engine],
) -> Iterator[str]:
    """Yield one for each engine and key, however many layers have it."""
    layer_names = collections.defaultdict(list)
    for index, tasks in layer_tasks.items():
        engine, job = next(iter(tasks))
        for key, instead in engine_named(engine).unheeded_keys(job).items():
            layer_names[engine, key, instead].append(workload.layers[index].name)
    for (engine, key, instead), (first, *others) in layer_names.items():
        layers = quoted(first) + (f" and {len(others):,} more" if others else "")
        yield f"in layer {layers}, {key} has no effect on engine {quoted(engine)}: {instead}"
