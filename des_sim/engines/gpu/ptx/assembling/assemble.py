"""The passes from a program to its assembly."""

import collections
from collections.abc import Mapping

from des_sim.engines.gpu.isa import MAX_WAITS
from des_sim.engines.gpu.ptx.assembling import entries, liveness, scheduling
from des_sim.engines.gpu.ptx.assembling.branches import simplify_branches
from des_sim.engines.gpu.ptx.assembling.coalescing import coalesce
from des_sim.engines.gpu.ptx.assembling.flow import Flow
from des_sim.engines.gpu.ptx.assembling.merging import merge_accesses
from des_sim.engines.gpu.ptx.assembling.recipes import stages_of
from des_sim.engines.gpu.ptx.assembling.selection import select
from des_sim.engines.gpu.ptx.assembling.steps import Code, Place, Step
from des_sim.engines.gpu.ptx.program import Assembled, Assembly, MachineInstruction, Program

_MOST_WAITS = MAX_WAITS - 2
# The stack pointer, two that every kernel is charged for, and one lost to alignment.
_RESERVED_REGISTERS = 4
# With one register more than each of these, an SM holds fewer warps.
_OCCUPANCY_STEPS = (32, 40, 48, 56, 64, 72, 80, 96, 128, 168, 255)


def assemble(program: Program, sm_version: int, register_limit: int) -> Assembly:
    flow = Flow(program)
    code = select(program, flow, sm_version)
    liveness.remove_dead_steps(code)
    merge_accesses(code)
    coalesce(code, flow)
    simplify_branches(code, flow)
    live = liveness.live_places(code, flow)
    needed = _registers(code, live)
    budget = min(next((n for n in _OCCUPANCY_STEPS if n >= needed), needed), register_limit)
    loaded = _loaded_places(code, flow)
    for index, steps in enumerate(code):
        late = loaded[flow.loops[index]]
        steps[:] = scheduling.schedule(steps, live[index].after, late, budget - _RESERVED_REGISTERS)
    registers = min(_registers(code, live), budget)
    entry_of = entries.assign_entries(code, live)
    return Assembly(tuple(_emit(steps, entry_of) for steps in code), registers)


def _registers(code: Code, live: list[liveness.Live]) -> int:
    return _RESERVED_REGISTERS + max(
        max(liveness.words_in_use(steps, block.after))
        for steps, block in zip(code, live, strict=True)
    )


def _loaded_places(code: Code, flow: Flow) -> Mapping[tuple[int, ...], set[Place]]:
    """Return those that global loads fill, by the loops that the loads are in."""
    loaded: dict[tuple[int, ...], set[Place]] = collections.defaultdict(set)
    for steps, loops in zip(code, flow.loops, strict=True):
        loaded[loops].update(p for step in steps if scheduling.is_slow(step) for p in step.results)
    return loaded


def _emit(steps: list[Step], entry_of: Mapping[Place, int]) -> tuple[Assembled, ...]:
    """Work that has no statement goes with the next one, or else with the last."""
    block: list[Assembled] = []
    machine: tuple[MachineInstruction, ...] = ()
    for step in steps:
        if step.recipe:
            machine += _instructions(step, entry_of)
        if step.statement:
            block.append(Assembled(step.statement, machine, step.merged_bytes))
            machine = ()
    if block and machine:
        block[-1] = block[-1]._replace(machine=block[-1].machine + machine)
    return tuple(block)


def _instructions(step: Step, entry_of: Mapping[Place, int]) -> tuple[MachineInstruction, ...]:
    written = [entry_of[place] for place in step.results]
    results = range(min(written), max(written) + 1) if written else range(0)
    read = dict.fromkeys([entry_of[place] for place in step.sources])
    waits = tuple([entry for entry in read if entry not in results][:_MOST_WAITS])
    early_waits = tuple(read)[:_MOST_WAITS]
    stages = stages_of(step.recipe)
    if len(stages) == 1 == len(stages[0]):
        return (MachineInstruction(stages[0][0], results, waits),)
    instructions, scratch = [], range(entries.SCRATCH, entries.SCRATCH + 1)
    for stage in stages:
        instructions += [MachineInstruction(opcode, waits=early_waits) for opcode in stage]
        instructions[-1] = instructions[-1]._replace(
            results=results if stage is stages[-1] else scratch
        )
        early_waits = (entries.SCRATCH,)
    return tuple(instructions)
