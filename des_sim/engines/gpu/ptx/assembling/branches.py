"""Branches that ptxas does without: those to the next block or to an exit, and short ones."""

from des_sim.engines.gpu.ptx.assembling.flow import Flow
from des_sim.engines.gpu.ptx.assembling.recipes import stages_of
from des_sim.engines.gpu.ptx.assembling.steps import Code, Step

_MOST_PREDICATED = 7  # Instructions on one side of a branch.
_UNPREDICATED = ("BRA", "BRX", "BAR", "CALL", "BSSY")


def simplify_branches(code: Code, flow: Flow) -> None:
    """Inner branches come later, and go first."""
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
        elif len(successors) == 2 and not _predicate(step, code, flow, block):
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


def _predicate(branch: Step, code: Code, flow: Flow, block: int) -> bool:
    """Return whether both sides are short, and meet. They then wait for the condition instead."""
    sides = [_side(flow, block, successor) for successor in flow.successors[block]]
    if sides[0][1] != sides[1][1]:
        return False
    bodies = [
        [step for each in blocks for step in code[each] if step.recipe] for blocks, _ in sides
    ]
    jumps = [body.pop() for body in bodies if _branch_of(body)]
    for opcodes in map(_opcodes, bodies):
        if len(opcodes) > _MOST_PREDICATED or any(o.startswith(_UNPREDICATED) for o in opcodes):
            return False
    for jump in jumps:
        jump.remove()
    for body in filter(None, bodies):
        body[0].sources = tuple(dict.fromkeys(body[0].sources + branch.sources))
    branch.recipe = ""
    return True


def _side(flow: Flow, branch: int, block: int) -> tuple[list[int], int]:
    """Return the blocks in a row that only this way leads to, and the one after them."""
    blocks: list[int] = []
    while (
        flow.predecessors[block] == [blocks[-1] if blocks else branch]
        and len(flow.successors[block]) == 1
    ):
        blocks.append(block)
        block = flow.successors[block][0]
    return blocks, block
