"""Runs a workload on an architecture: checks every layer, then simulates each distinct one."""

import collections
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence

from des_sim.engines.base import Engine, Part, Progress, RunOptions
from des_sim.events.faults import MachineFault
from des_sim.inputs.errors import InputError, quoted
from des_sim.results.measurement import Measurement
from des_sim.results.result import Step
from des_sim.system import registry
from des_sim.system.architecture import Architecture
from des_sim.system.blame import blame_engine, blame_layer
from des_sim.system.models import capacity_warning
from des_sim.system.steps import make_step
from des_sim.system.tasks import Task, fallback_warning, tasks_by_layer
from des_sim.system.unheeded import unheeded_warnings
from des_sim.system.workers import run_in_workers, usable_cores
from des_sim.workload.layers import Workload
from des_sim.workload.ops import op_name

# Called with the share of the whole run that is done, and the layer that has just advanced.
RunProgress = Callable[[float, str], None]

# In the unit of `Engine.plan`: about a fifth of a second, which repays starting a process.
_LEAST_COST_PER_WORKER = 2_000_000


def run_workload(
    arch: Architecture,
    workload: Workload,
    options: RunOptions,
    jobs: int | None = 1,
    progress: RunProgress | None = None,
    warn: Callable[[str], None] = lambda _: None,
    known: Mapping[int, Step] | None = None,
) -> Iterator[Step]:
    """Yield a step for each layer. With `jobs=None`, use as many processes as will help.

    `known` has, by index, the steps of layers that are not to be simulated.
    """
    steps = known or {}
    every_layer = enumerate(tasks_by_layer(arch, workload))
    layer_tasks = {index: tasks for index, tasks in every_layer if index not in steps}
    first_layer: dict[Task, int] = {}
    for index, tasks in layer_tasks.items():
        for task in tasks:
            first_layer.setdefault(task, index)
    names = {task: workload.layers[index].name for task, index in first_layer.items()}
    simulator = _Simulator(arch, options, names)

    costs = _costs(arch, workload, options, simulator, first_layer)
    found = fallback_warning(arch, workload), capacity_warning(arch, workload)
    unheeded = unheeded_warnings(workload, layer_tasks, simulator.engine)
    for warning in filter(None, (*workload.warnings, *found, *unheeded)):
        warn(warning)

    for name in dict.fromkeys(task.engine for task in costs):
        simulator.engine(name).warm_up()
    workers = helpful_workers(list(costs.values()), usable_cores()) if jobs is None else jobs
    tracker = _Tracker(costs, names, progress)
    measured = {} if options.follower.in_order else _measure(simulator, costs, workers, tracker)

    def step_of(index: int) -> Step:
        layer = workload.layers[index]
        name = layer.name
        runs: list[tuple[Measurement, int]] = []
        for task, times in layer_tasks[index].items():
            part = simulator.part(task)._replace(step_name=name, times=times, begins_step=not runs)
            runs.append((measured.get(task) or simulator.measure(part, task), times))
        return make_step(name, op_name(layer.op), part.engine, part.clock_hz, runs)

    return (steps.get(index) or step_of(index) for index in range(len(workload.layers)))


def helpful_workers(costs: Sequence[int], cores: int) -> int:
    """Return how many processes shorten a run. It can never take less than its largest task."""
    total, largest = sum(costs), max(costs, default=1)
    worth_starting = 1 + (total - largest) // _LEAST_COST_PER_WORKER
    return min(cores, worth_starting, -(-total // largest))


class _Simulator:
    """Measures tasks, here or in a worker."""

    def __init__(self, arch: Architecture, options: RunOptions, names: Mapping[Task, str]) -> None:
        self._arch = arch
        self._options = options
        self._names = names
        self._classes = {name: registry.engine_class(spec) for name, spec in arch.engines.items()}
        self._engines: dict[str, Engine] = {}

    def __getstate__(self) -> dict[str, object]:
        """A spawned worker builds engines of its own, so they need not be picklable."""
        return vars(self) | {"_engines": {}}

    def engine(self, name: str) -> Engine:
        if name not in self._engines:
            self._engines[name] = self._classes[name](self._arch.engines[name], self._arch.dram)
        return self._engines[name]

    def part(self, task: Task) -> Part:
        return Part(self._names[task], task.engine, self._arch.engines[task.engine].clock_hz, task)

    def measure(self, part: Part, task: Task, progress: Progress | None = None) -> Measurement:
        run = functools.partial(self.engine(task.engine).run, task.job, self._options, progress)
        try:
            return self._options.follower.measure(part, run)
        except MachineFault as fault:
            fault.args = (f"in layer {quoted(part.step_name)}: {fault}",)
            raise

    def __call__(self, task: Task, progress: Progress) -> Measurement:
        return self.measure(self.part(task), task, progress)


def _costs(
    arch: Architecture,
    workload: Workload,
    options: RunOptions,
    simulator: _Simulator,
    first_layer: Mapping[Task, int],
) -> dict[Task, int]:
    """Raises InputError for the first layer that cannot run."""
    costs = {}
    for task, index in first_layer.items():
        try:
            costs[task] = max(simulator.engine(task.engine).plan(task.job, options), 1)
        except InputError as error:
            blame_layer(error, workload.layers[index], index)
            raise blame_engine(error, arch, task.engine) from None
    return costs


class _Tracker:
    """Turns the progress of each task into that of the run, weighting tasks by cost."""

    def __init__(
        self, costs: Mapping[Task, int], names: Mapping[Task, str], progress: RunProgress | None
    ) -> None:
        self._costs = costs
        self._names = names
        self._progress = progress
        self._total_cost = sum(costs.values())
        self._done_cost = 0
        self._done_of_task: collections.Counter[Task] = collections.Counter()

    def __call__(self, task: Task, share: float) -> None:
        done = max(round(self._costs[task] * min(share, 1)), self._done_of_task[task])
        self._done_cost += done - self._done_of_task[task]
        self._done_of_task[task] = done
        if self._progress:
            self._progress(self._done_cost / self._total_cost, self._names[task])


def _measure(
    simulator: _Simulator, costs: Mapping[Task, int], workers: int, tracker: _Tracker
) -> dict[Task, Measurement]:
    if min(workers, len(costs)) > 1:
        # Starting with the largest leaves small tasks to even out the end.
        tasks = sorted(costs, key=lambda task: -costs[task])
        return dict(zip(tasks, run_in_workers(simulator, tasks, workers, tracker), strict=True))
    measured = {}
    for task in costs:
        tracker(task, 0)
        measured[task] = simulator(task, functools.partial(tracker, task))
        tracker(task, 1)
    return measured
