"""Makes one wide access to shared memory of narrow neighbours, if it is sure to be aligned."""

import collections
from collections.abc import Iterator

from des_sim.engines.gpu.ptx.assembling import accesses
from des_sim.engines.gpu.ptx.assembling.hazards import effects_of
from des_sim.engines.gpu.ptx.assembling.steps import Code, Step
from des_sim.engines.gpu.ptx.syntax import Address, Integer, Operand, Register, Statement

_WIDEST_BYTES = 16
_Neighbours = dict[int, Step]  # By offset from one base.


def merge_accesses(code: Code) -> None:
    runs = [(base, run) for steps in code for base, run in _runs(steps) if len(run) > 1]
    alignments = _alignments(code, [base for base, _ in runs if base])
    for base, run in runs:
        for width_bytes in (_WIDEST_BYTES, _WIDEST_BYTES // 2):
            if base is None or alignments[base] >= width_bytes:
                _merge(run, width_bytes)


def _runs(steps: list[Step]) -> Iterator[tuple[Register | None, _Neighbours]]:
    """Yield loads with no store between them, and stores with no load."""
    runs: dict[Register | None, _Neighbours] = collections.defaultdict(dict)
    kind = ""
    for step in steps:
        if step.statement is None:
            continue
        statement = step.statement
        effects = effects_of(statement.opcode, statement.modifiers)
        if "shared" in effects.reads + effects.writes:
            address = _plain_address(step, statement)
            if statement.opcode != kind or len(effects.writes) > 1:
                yield from runs.items()
                runs, kind = collections.defaultdict(dict), statement.opcode
            if address and (address.base is None or isinstance(address.base, Register)):
                runs[address.base].setdefault(address.offset_bytes, step)
        for register in step.writes:
            if register in runs:
                yield register, runs.pop(register)
    yield from runs.items()


def _plain_address(step: Step, statement: Statement) -> Address | None:
    if statement.guard or step.recipe.partition(".")[0] not in ("LDS", "STS"):
        return None
    effects = effects_of(statement.opcode, statement.modifiers)
    if effects.reads + effects.writes != ("shared",) or any(p.is_variable for p in step.results):
        return None
    return next((each for each in statement.operands if isinstance(each, Address)), None)


def _merge(run: _Neighbours, width_bytes: int) -> None:
    """The first of the loads is issued, or the last of the stores."""
    spans: dict[int, list[int]] = collections.defaultdict(list)
    for offset in run:
        spans[offset // width_bytes].append(offset)
    for offsets in spans.values():
        steps = [run[offset] for offset in offsets]
        covered = sum(accesses.width_bytes(s.statement.modifiers) for s in steps if s.statement)
        if len(steps) < 2 or covered != width_bytes:
            continue
        name = steps[0].recipe.partition(".")[0]
        results = tuple(place for step in steps for place in step.results)
        sources = tuple(dict.fromkeys(place for step in steps for place in step.sources))
        for offset in offsets:
            run.pop(offset).remove()
        issued = steps[0] if name == "LDS" else steps[-1]
        issued.recipe, issued.merged_bytes = f"{name}.{8 * width_bytes}", width_bytes
        issued.results, issued.sources = results, sources


def _alignments(code: Code, wanted: list[Register]) -> dict[Register, int]:
    """Return for these, and all that feed them, a power of two that divides their every value."""
    writers: dict[Register, list[Step]] = collections.defaultdict(list)
    for step in (step for steps in code if wanted for step in steps):
        for register in step.writes:
            writers[register].append(step)
    known: dict[Register, int] = {}
    fed: dict[Register, list[Register]] = collections.defaultdict(list)
    while wanted:
        if (register := wanted.pop()) not in known:
            known[register] = _WIDEST_BYTES
            for source in (source for step in writers[register] for source in step.reads):
                fed[source].append(register)
                wanted.append(source)
    pending = list(known)
    while pending:
        register = pending.pop()
        found = (_alignment(step.statement, known) for step in writers[register] if step.statement)
        if (least := min(found, default=1)) < known[register]:
            known[register] = least
            pending += fed[register]
    return known


def _alignment(statement: Statement, known: dict[Register, int]) -> int:
    def of(operand: Operand) -> int:
        if isinstance(operand, Integer):
            return operand.value & -operand.value or _WIDEST_BYTES
        return known.get(operand, 1) if isinstance(operand, Register) else 1

    opcode, sources = statement.opcode, statement.operands[1:]
    if "hi" in statement.modifiers or not sources:
        return 1
    if opcode in ("mov", "cvt", "cvta", "neg", "add", "sub", "or", "xor", "selp"):
        return min(map(of, sources[:2]))
    if opcode == "and":
        return max(map(of, sources))
    if opcode in ("mul", "mad") and len(sources) > 1:
        return min([of(sources[0]) * of(sources[1]), *map(of, sources[2:])])
    if opcode == "shl" and isinstance(sources[-1], Integer):
        return of(sources[0]) << min(max(sources[-1].value, 0), _WIDEST_BYTES)
    return 1
