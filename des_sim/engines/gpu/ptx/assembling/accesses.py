"""The recipes of statements that reach memory."""

from des_sim.engines.gpu.ptx.syntax import TYPE_BITS

_FENCES = ("membar", "fence")
_HINTS = ("prefetch", "prefetchu", "applypriority", "discard")
OPCODES = frozenset(
    ("ld", "ldu", "st", "atom", "red", "ldmatrix", "stmatrix", "cp", "mbarrier", *_FENCES, *_HINTS)
)

_SPACES = ("global", "shared", "local", "const", "param")
_LOADS = {"global": "LDG.E", "shared": "LDS", "local": "LDL", "const": "LDC", "param": "LDC"}
_STORES = {"global": "STG.E", "shared": "STS", "local": "STL"}
_ATOMICS = {"global": "ATOMG.E", "shared": "ATOMS"}
_OPERATIONS = ("add", "min", "max", "inc", "dec", "and", "or", "xor", "exch", "cas")
_VECTORS = {"v2": 2, "v4": 4, "v8": 8}


def space_of(modifiers: tuple[str, ...]) -> str:
    """Return "" for a generic address."""
    names = (each.partition("::")[0] for each in modifiers)
    return next((name for name in names if name in _SPACES), "")


def width_bytes(modifiers: tuple[str, ...]) -> int:
    bits = next((TYPE_BITS[each] for each in modifiers if each in TYPE_BITS), 32)
    return bits * next((_VECTORS[each] for each in modifiers if each in _VECTORS), 1) // 8


def recipe_of(opcode: str, modifiers: tuple[str, ...]) -> str:
    if opcode in _FENCES:
        return "MEMBAR.SC.CTA" if "cta" in modifiers else "MEMBAR.SC.GPU ERRBAR CCTL.IVALL"
    if opcode in _HINTS:
        return "CCTL.E"
    if opcode == "cp":
        return _copy(modifiers)
    if opcode == "mbarrier":
        return _memory_barrier(modifiers)
    if opcode in ("ldmatrix", "stmatrix"):
        count = ".4" if "x4" in modifiers else ".2" if "x2" in modifiers else ""
        return f"{opcode[:2].upper()}SM.16.{'MT88' if 'trans' in modifiers else 'M88'}{count}"
    fence = "MEMBAR.ALL " if {"release", "acq_rel"} & set(modifiers) else ""
    if opcode in ("atom", "red"):
        return fence + _atomic(opcode, modifiers)
    space = space_of(modifiers)
    name = _STORES.get(space, "ST.E") if opcode == "st" else _LOADS.get(space, "LD.E")
    return fence + name + _size(modifiers) + (_coherence(modifiers) if ".E" in name else "")


def _size(modifiers: tuple[str, ...]) -> str:
    bits = 8 * width_bytes(modifiers)
    return "" if bits == 32 else f".U{bits}" if bits < 32 else f".{bits}"


def _coherence(modifiers: tuple[str, ...]) -> str:
    given = set(modifiers)
    if given & {"volatile", "cv", "sys", "mmio"}:
        return ".STRONG.SYS"
    if given & {"cg", "gpu"}:
        return ".STRONG.GPU"
    return ".CONSTANT" if "nc" in given else ""


def _atomic(opcode: str, modifiers: tuple[str, ...]) -> str:
    space = space_of(modifiers)
    operation = next((each for each in modifiers if each in _OPERATIONS), "add").upper()
    if space == "shared":
        if any(each.startswith(("f", "bf")) for each in modifiers):
            # Shared memory has no adder for floats. This is one turn of the loop that does it.
            return f"FADD, ATOMS.CAST.SPIN{_size(modifiers)}, ISETP, BRA"
        return f"ATOMS.{operation}{_size(modifiers)}"
    name = "RED.E" if opcode == "red" and space else _ATOMICS.get(space, "ATOM.E")
    return f"{name}.{operation}{_size(modifiers)}.STRONG.GPU"


def _copy(modifiers: tuple[str, ...]) -> str:
    if "commit_group" in modifiers:
        return "LDGDEPBAR"
    if "wait_group" in modifiers:
        return "DEPBAR.LE"
    if "wait_all" in modifiers:
        return "LDGDEPBAR DEPBAR.LE"
    if "mbarrier" in modifiers:
        return "ARRIVES.LDGSTSBAR.64"
    return "LDGSTS.E.BYPASS.128" if "cg" in modifiers else "LDGSTS.E"


def _memory_barrier(modifiers: tuple[str, ...]) -> str:
    is_shared = space_of(modifiers) == "shared"
    if "pending_count" in modifiers:
        return "LOP3.LUT"
    if "init" in modifiers or "inval" in modifiers:
        return "STS.64" if is_shared else "ST.E.64"
    if "test_wait" in modifiers or "try_wait" in modifiers:
        return f"{'LDS' if is_shared else 'LD.E'}.64, LOP3.LUT, ISETP"
    return f"{'ATOMS' if is_shared else 'ATOM.E'}.ARRIVE.64"
