"""What the figures of a loop on a CPU mean, and which parameter governs each limit."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from des_sim.report.analysis.parameters import Change
from des_sim.report.analysis.profile import Diagnosis, Profile
from des_sim.results.result import Step

_LINKS = {f"l{number}_link": number for number in range(2, 7)}


class CpuProfile(Profile):
    causes: ClassVar[Mapping[str, str]] = {
        "compute": "the core's arithmetic and stores",
        "l1_loads": "loading registers from L1",
        **{cause: f"moving lines between L{n - 1} and L{n}" for cause, n in _LINKS.items()},
        "memory_link": "moving lines on and off the chip",
        "memory_penalty": "the penalty for each line of memory",
        "global_memory": "waiting for DRAM",
    }
    part_names: ClassVar[Mapping[str, str]] = {
        "compute": "core",
        "l1_loads": "loads from L1",
        **{cause: f"L{n - 1}-L{n} link" for cause, n in _LINKS.items()},
        "memory_link": "link to memory",
        "memory_penalty": "memory's penalty",
        "dram": "DRAM",
    }

    def flop_roofs(self, steps: Sequence[Step]) -> dict[str, float]:
        dtype = "fp64" if steps[0].mapping.get("element_bytes") == 8 else "fp32"
        per_cycle = self._number(f"core.flops_per_cycle.{dtype}.total")
        return {f"one core, {dtype}": per_cycle * self._number("clock")}

    def diagnose(self, step: Step, limit: str) -> Diagnosis:
        if limit not in self.causes:
            return super().diagnose(step, limit)
        name, changes = self.part_name(limit), self._more_bandwidth()
        if limit == "compute":
            name, changes = self._in_core(str(step.mapping.get("in_core_limit")))
        elif limit == "global_memory":
            name = "the latency of memory"
            changes = [self._doubled("memory.lines_in_flight"), self._less_dram_latency()]
        elif limit == "memory_penalty":
            changes = [self._halved("memory.load_penalty_cycles", "memory.store_penalty_cycles")]
        elif limit == "l1_loads":
            changes = [self._doubled("core.load_bytes_per_cycle")]
        elif limit in _LINKS:
            name, changes = f"the {name}", self._wider_link(_LINKS[limit])
        return Diagnosis(name, self._evidence(step, limit), changes)

    def _in_core(self, limit: str) -> tuple[str, list[Change]]:
        rates = (
            f"{dtype}.{rate}" for dtype in ("fp32", "fp64") for rate in ("total", "add", "mul")
        )
        changes = {
            "arithmetic": self._doubled(*(f"core.flops_per_cycle.{rate}" for rate in rates)),
            "stores": self._doubled("core.store_bytes_per_cycle"),
            "division": self._halved("core.div_cycles"),
            "dependences": self._halved(
                *(f"core.{operation}_latency_cycles" for operation in ("add", "mul", "div"))
            ),
        }
        return (f"the core's {limit}", [changes[limit]]) if limit in changes else ("the core", [])

    def _wider_link(self, number: int) -> list[Change]:
        """Causes count the caches, whatever their names."""
        keys = (key for key in self._parameters.values if key.startswith(f"{self._prefix}caches."))
        caches = [key.removesuffix(".ways") for key in keys if key.endswith(".ways")]
        return [
            self._parameters.scaled(2, f"{own}.bytes_per_cycle")
            for own in caches[number - 1 : number]
        ]
