"""Reads a Kerncraft machine file as an architecture with one `cpu` engine."""

import math
import re
import textwrap
from pathlib import Path
from typing import Any

from des_sim.formats.document import Document
from des_sim.inputs import schema
from des_sim.inputs.errors import InputError, quoted
from des_sim.inputs.nodes import ListNode, MapNode, Node, ScalarNode, from_python, join
from des_sim.inputs.scalars import DECIMAL, parse_float
from des_sim.inputs.text import read_text
from des_sim.inputs.typography import with_plain_spaces
from des_sim.inputs.yaml_tree import parse_yaml

# Parts that describe compilers and the host. Their YAML tags are PyYAML's own.
_UNUSED_PARTS = re.compile(
    r"^(?:machine state|compiler|in-core model|(?:non-)?overlapping model) *:.*"
    r"(?:\n(?:[ \t#-].*)?$)*",
    re.MULTILINE,
)
_RATE = re.compile(rf"(?!-)({DECIMAL}) *([kKMGT]?)B */ *(s|cy)")
_PREFIXES = {"": 1, "k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12}
_POLICIES = {"RR": "random"}
_AS_MEASURED = "full socket memory bandwidth"
_LINK_FIX = "Write it like upstream throughput: [32 B/cy, half-duplex]"
_CHANNEL_GB_S = 21  # What a channel of DDR4-3200 sustains.
_ASSUMED_DRAM = (
    "a Kerncraft machine file does not describe its DRAM. Unless dram is set, it is assumed to be "
    "enough channels of DDR4-3200 for the file's bandwidth"
)


def read_machine(path: Path) -> Document:
    text = textwrap.dedent(with_plain_spaces(read_text(path)))
    text = _UNUSED_PARTS.sub(lambda part: "\n" * part[0].count("\n"), text)
    root = _Entry(parse_yaml(text, str(path)), "")
    *caches, memory = _levels(root)
    cores = root.get("cores per NUMA domain") or root["cores per socket"]
    line = root["cacheline size"]
    names = [level["level"].text for level in caches]
    measured = _measured(root, names, memory["level"].text)
    rate, full_duplex = _link(memory)
    per_cycle = None if rate.text == _AS_MEASURED else rate.rate("cy")
    if not (per_cycle or measured.get("MEM")):
        fix = "Add its benchmarks, or give a rate such as 16 B/cy here"
        raise rate.error("the file has no measured bandwidth for the memory", fix)
    engine = {
        "kind": "cpu",
        "clock": root["clock"],
        "cores": cores,
        "line": line,
        "core": _core(root, measured.get(names[0], {})),
        "caches": {
            name: _cache(caches, number, line.read(int, "B")) for number, name in enumerate(names)
        },
        "memory": {
            "overlaps": memory.get("transfers overlap"),
            "full_duplex": full_duplex,
            "bytes_per_cycle": per_cycle,
            "load_penalty_cycles": memory.get("penalty cycles per cacheline load"),
            "store_penalty_cycles": memory.get("penalty cycles per cacheline store"),
        },
        "benchmarks": {"kernels": _kernels(root), "gb_s": measured},
    }
    by_kernel = measured.get("MEM", {})
    lists = [by_kernel["load"]] if "load" in by_kernel else by_kernel.values()
    best_gb_s = max((each for rates in lists for each in rates[: cores.read(int)]), default=1)
    best_gb_s = per_cycle * root["clock"].read(int, "Hz") / 1e9 if per_cycle else best_gb_s
    content = {
        "description": root.get("model name"),
        "engines": {"cpu": engine},
        "dram": {"standard": "DDR4", "channels": min(math.ceil(best_gb_s / _CHANNEL_GB_S), 512)},
    }
    return Document(schema.as_map(_tree(content, root.node), ""), path, (_ASSUMED_DRAM,))


class _Entry:
    """A value of the file, with its place for messages."""

    def __init__(self, node: Node, path: str) -> None:
        self.node, self.path = node, path

    def __getitem__(self, key: str) -> "_Entry":
        mapping = schema.as_map(self.node, self.path)
        return _Entry(schema.required(mapping, key, self.path), join(self.path, key))

    def get(self, key: str) -> "_Entry | None":
        return self[key] if schema.as_map(self.node, self.path).get(key) else None

    def entries(self) -> dict[str, "_Entry"]:
        keys = schema.as_map(self.node, self.path).entries
        return {key: entry for key in keys if (entry := self.get(key))}

    def items(self) -> list["_Entry"]:
        if not isinstance(self.node, ListNode):
            raise self.error("must be a list")
        return [_Entry(node, f"{self.path}[{at}]") for at, node in enumerate(self.node.items)]

    def read(self, kind: type, unit: str = "") -> Any:
        return schema.read(kind, self.node, self.path, unit)

    @property
    def text(self) -> str:
        return str(self.read(str))

    def rate(self, per: str) -> float:
        """Return bytes a second or a cycle. A gigabyte is 1e9."""
        if not (found := _RATE.fullmatch(self.text)) or found[3] != per:
            raise self.error(
                f"expected bytes per {per}, such as 32 B/{per}, found {quoted(self.text)}"
            )
        return parse_float(found[1]) * _PREFIXES[found[2]]

    def error(self, cause: str, fix: str = "Correct it") -> InputError:
        return InputError(cause, field=self.path, fix=fix, location=self.node.location)


def _tree(value: object, parent: Node) -> Node:
    """What comes from the file keeps its line."""
    if isinstance(value, _Entry):
        return value.node
    if isinstance(value, dict):
        own = next((each.node for each in value.values() if isinstance(each, _Entry)), parent)
        return MapNode({key: _tree(each, own) for key, each in value.items()}, own.location)
    return from_python(value, parent.location)


def _levels(root: _Entry) -> list[_Entry]:
    hierarchy = root["memory hierarchy"]
    levels = hierarchy.items()
    names = {level["level"].text for level in levels}
    if len(levels) < 2 or len(names) < len(levels) or levels[-1].get("cache per group"):
        raise hierarchy.error("must list the caches and then the memory, each with its own name")
    return levels


def _cache(caches: list[_Entry], number: int, line_bytes: int) -> dict[str, object]:
    level, own = caches[number], caches[number]["cache per group"]
    if (size := own.get("cl_size")) and size.read(int) != line_bytes:
        raise size.error(f"must be the cacheline size, {line_bytes}")
    following = caches[number + 1]["level"].text if number + 1 < len(caches) else None
    for key in ("load_from", "store_to", "victims_to"):
        if (target := own.get(key)) and target.text != following:
            raise target.error(f"must be the next cache, which is {following or 'none'}")
    policy, above = own.get("replacement_policy"), caches[number - 1]["cache per group"]
    cache = {
        "ways": own["ways"],
        "size": f"{own['sets'].read(int) * own['ways'].read(int) * line_bytes} B",
        "replacement": _POLICIES.get(policy.text.upper(), policy) if policy else None,
        "write_allocate": own.get("write_allocate"),
        "write_back": own.get("write_back"),
        "shared": level["cores per group"].read(int) > 1,
        "overlaps": level.get("transfers overlap"),
    }
    if not number:
        return cache
    rate, full_duplex = _link(level)
    return cache | {
        "bytes_per_cycle": rate.rate("cy"),
        "full_duplex": full_duplex,
        "takes_victims": bool(above.get("victims_to")),
        "takes_fills": bool(above.get("load_from")),
    }


def _link(level: _Entry) -> tuple[_Entry, bool]:
    """Return its rate, and whether it is full duplex. Older files have the longer key."""
    link = level.get("upstream throughput") or level.get("non-overlap upstream throughput")
    if not link:
        raise level.error("has no upstream throughput", _LINK_FIX)
    parts = link.items()
    if len(parts) != 2 or parts[1].text not in ("half-duplex", "full-duplex"):
        raise link.error("is no rate and direction", _LINK_FIX)
    return parts[0], parts[1].text == "full-duplex"


def _core(root: _Entry, l1_gb_s: dict[str, list[float]]) -> dict[str, object]:
    """The file has no widths of vectors or of ports, so they follow from its rates."""
    flops = root["FLOPs per cycle"]
    rates = {
        ours: {
            "total": flops[theirs]["total"],
            **{key.lower(): _number(flops[theirs].get(key)) for key in ("ADD", "MUL")},
        }
        for ours, theirs in (("fp32", "SP"), ("fp64", "DP"))
    }
    total, has_fma = flops["DP"]["total"].read(float), bool(_number(flops["DP"].get("FMA")))
    lanes = 2 ** max(round(math.log2(max(total, 1) / (4 if has_fma else 2))), 0)
    load_bytes = 2 * 8 * lanes
    if measured := l1_gb_s.get("load"):
        per_cycle = measured[0] * 1e9 / max(root["clock"].read(int, "Hz"), 1)
        load_bytes = 2 ** max(round(math.log2(max(per_cycle, 1))), 3)
    return {
        "flops_per_cycle": rates,
        "fma": has_fma,
        "vector": f"{min(8 * lanes, 256)} B",
        "load_bytes_per_cycle": load_bytes,
        "store_bytes_per_cycle": load_bytes // 2,
    }


def _number(entry: _Entry | None) -> _Entry | None:
    """A generated file says INFORMATION_REQUIRED where its author has left a gap."""
    is_number = (
        entry and isinstance(entry.node, ScalarNode) and re.match(r"[\d.]*[1-9]", entry.text)
    )
    return entry if is_number else None


def _kernels(root: _Entry) -> dict[str, object]:
    benchmarks = root.get("benchmarks")
    keys = {"reads": "read streams", "writes": "write streams", "updates": "read+write streams"}
    return {
        name: {ours: kernel[theirs]["streams"] for ours, theirs in keys.items()}
        for name, kernel in (benchmarks["kernels"].entries() if benchmarks else {}).items()
    }


def _measured(root: _Entry, caches: list[str], memory: str) -> dict[str, dict[str, list[float]]]:
    """Those with one thread on each core."""
    benchmarks = root.get("benchmarks")
    levels = benchmarks["measurements"].entries() if benchmarks else {}
    for name in levels.keys() - {*caches, memory}:
        raise levels[name].error(f"is none of the levels, which are {', '.join([*caches, memory])}")
    return {
        "MEM" if name == memory else name: {
            kernel: [round(each.rate("s") / 1e9, 9) for each in rates.items()]
            for kernel, rates in level["1"]["results"].entries().items()
        }
        for name, level in levels.items()
    }
