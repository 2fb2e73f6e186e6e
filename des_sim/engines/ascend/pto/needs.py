"""Which cores a kernel needs, from the instructions that its code can reach in each build."""

import collections
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from des_sim.engines.ascend.program import CoreKind, Cores
from des_sim.toolchain.tools import run_tool

_SYMBOL = re.compile(r"[0-9a-f]+ .{7} (\S+)\t[0-9a-f]+ +(?:\.\w+ )?(\S+)")
_SECTION = re.compile(r"RELOCATION RECORDS FOR \[(.*)\]:")
_REFERENCE = re.compile(r"[0-9a-f]+ R_\w+ +([^\s+-]+)")

# By the runtime's function that shows it.
_USES = {
    "des_sim_uses_cube": CoreKind.CUBE.value,
    "des_sim_uses_vector": CoreKind.VECTOR.value,
    "des_sim_uses_other_cores": "other cores",
    "des_sim_uses_sub_block": "sub-block",
    **{f"__tsan_write{size}": "stores" for size in (1, 2, 4, 8, "_range")},
}


def uses_of(object_file: Path, functions: Sequence[str]) -> list[list[str]]:
    """Return what each function uses, directly or not. Each must have a section to itself."""
    sections: dict[str, str] = {}
    references: dict[str, set[str]] = collections.defaultdict(set)
    current = ""
    for line in run_tool(["objdump", "--syms", "--reloc", object_file]).splitlines():
        if found := _REFERENCE.match(line):
            references[current].add(sections.get(found[1], found[1]))
        elif found := _SECTION.match(line):
            current = found[1]
        elif (found := _SYMBOL.match(line)) and found[1] != "*UND*":
            sections[found[2]] = found[1]
    reached = (_reachable(sections[function], references) for function in functions)
    return [sorted({_USES[name] for name in each & _USES.keys()}) for each in reached]


def _reachable(start: str, references: Mapping[str, set[str]]) -> set[str]:
    reached, waiting = {start}, [start]
    while waiting:
        new = references.get(waiting.pop(), set()) - reached
        reached |= new
        waiting += new
    return reached


def working_kinds(uses: Mapping[CoreKind, Collection[str]]) -> list[CoreKind]:
    """Return the kinds of core that have a part in a kernel, given the builds that define it.

    Without `#if` around it, a core's code is in the other's build too, where it does not count.
    """

    def works(kind: CoreKind) -> bool:
        has_tiles = any(each.value in uses[kind] for each in CoreKind)
        return kind.value in uses[kind] or ("other cores" in uses[kind] and not has_tiles)

    if kinds := list(filter(works, uses)):
        return kinds
    # It has only scalar code, or only another core's tiles, which the engine will refuse.
    return [max(uses, key=lambda kind: (bool(uses[kind]), kind is CoreKind.VECTOR))]


def cores_for(uses: Mapping[CoreKind, Collection[str]]) -> Cores:
    kinds = working_kinds(uses)
    if kinds == [CoreKind.CUBE]:
        return Cores.CUBE
    if kinds == [CoreKind.VECTOR] and "sub-block" not in uses[CoreKind.VECTOR]:
        return Cores.VECTOR
    return Cores.MIXED
