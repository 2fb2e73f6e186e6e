"""Branches that ptxas does without: those to the next block, to an exit, or over a jump."""

from des_sim.engines.gpu.ptx.assembling.flow import Flow
from des_sim.engines.gpu.ptx.assembling.recipes import stages_of
from des_sim.engines.gpu.ptx.assembling.steps import Code, Step


def simplify_branches(code: Code, flow: Flow) -> None:
    for block in reversed(flow.order):
        step = _branch_of(code[block])
        if step is None or not step.recipe:
            continue
        successors = flow.successors[block]
        target = max(successors, key=lambda successor: successor != block + 1)
        if target == block + 1:
            step.remove()
        elif _opcodes(code[target]) == ["EXIT"] and not code[target][-1].sources:
            step.recipe = "EXIT"
        elif len(successors) == 2:
            _invert(code, flow, block, target)


def _branch_of(steps: list[Step]) -> Step | None:
    statement = steps[-1].statement if steps else None
    is_branch = statement and statement.opcode == "bra" and "call" not in statement.modifiers
    return steps[-1] if is_branch else None


def _opcodes(steps: list[Step]) -> list[str]:
    return [opcode for step in steps for stage in stages_of(step.recipe) for opcode in stage]


def _invert(code: Code, flow: Flow, block: int, target: int) -> None:
    """A branch over a jump is one branch, on the opposite condition."""
    over = block + 1
    if target == over + 1 and flow.predecessors[over] == [block]:
        jump = _branch_of(code[over])
        if jump and not jump.sources and _opcodes(code[over]) == ["BRA"]:
            jump.remove()
