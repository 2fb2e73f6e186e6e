"""The machine instructions that stand for one statement, before its neighbours are looked at.

A recipe is opcodes in stages, with commas between the stages. The first waits for the statement's
sources, each other for the one before it, and the last instruction gives the results.
"""

import functools

from des_sim.engines.gpu.ptx.assembling import accesses, arithmetic
from des_sim.engines.gpu.ptx.program import REMOVED_BRANCH

_CONTROL = {
    "bra": "BRA",
    REMOVED_BRANCH: "",
    "brx": "BRX",
    "exit": "EXIT",
    "trap": "BPT.TRAP",
    "brkpt": "BPT.TRAP",
    "vprintf": "CALL.ABS",
    "assertfail": "CALL.ABS",
    "nanosleep": "NANOSLEEP",
    "shfl": "SHFL",
    "vote": "VOTE",
    "activemask": "VOTE",
    "match": "MATCH",
    "redux": "REDUX, MOV",
    "elect": "ELECT",
    "movmatrix": "MOVM.16.MT88",
}
_VOLTA_SHAPE = "884"


@functools.lru_cache(maxsize=4096)
def recipe_of(opcode: str, modifiers: tuple[str, ...]) -> str:
    if opcode in _CONTROL:
        return _CONTROL[opcode]
    if opcode in ("bar", "barrier"):
        return _barrier(modifiers)
    if opcode == "mma":
        return _product(modifiers)
    if opcode in accesses.OPCODES:
        return accesses.recipe_of(opcode, modifiers)
    return arithmetic.recipe_of(opcode, modifiers)


@functools.lru_cache(maxsize=4096)
def stages_of(recipe: str) -> tuple[tuple[str, ...], ...]:
    return tuple(tuple(stage.split()) for stage in recipe.split(",") if stage)


def _barrier(modifiers: tuple[str, ...]) -> str:
    if "warp" in modifiers:
        return "WARPSYNC"
    if "red" in modifiers:
        return "BAR.RED, B2R.RESULT"
    return "BAR.ARV" if "arrive" in modifiers else "BAR.SYNC"


def _product(modifiers: tuple[str, ...]) -> str:
    shapes = (each for each in modifiers if each[:1] == "m" and each[1:2].isdigit())
    shape = "".join(filter(str.isdigit, next(shapes, "")))
    given = set(modifiers)
    if "f64" in given:
        return f"DMMA.{shape}"
    if "b1" in given:
        return f"BMMA.{shape}"
    if "s32" in given:
        return f"IMMA.{shape}.{'S4.S4' if given & {'s4', 'u4'} else 'S8.S8'}"
    sums = "F32" if "f32" in given else "F16"
    if given & {"e4m3", "e5m2"}:
        return f"QMMA.{shape}.{sums}"
    if shape == _VOLTA_SHAPE:
        steps = range(4 if sums == "F32" else 2)
        return " ".join(f"HMMA.{shape}.{sums}.{sums}.STEP{step}" for step in steps)
    factors = "".join(f".{name.upper()}" for name in ("bf16", "tf32") if name in given)
    return f"HMMA.{shape}.{sums}{factors}"
