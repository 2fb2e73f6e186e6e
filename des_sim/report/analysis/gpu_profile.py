"""What a GPU's figures mean, and which parameter governs each of its limits."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from des_sim.report.analysis import totals
from des_sim.report.analysis.parameters import Change
from des_sim.report.analysis.profile import Diagnosis, Profile
from des_sim.report.html.wording import counted, percent, ratio
from des_sim.results.result import Step

_PIPES = ("fp32", "fp16", "fp64", "integer", "special", "branch", "uniform", "texture")
_NARROW_TYPES = ("int8", "fp8", "int4", "int1")
_WITHOUT_WARPS = ("launch", "idle", "drain")
_LIMITS = {
    "tensor": "the tensor cores",
    "load_store": "the load/store units",
    "shared_memory": "shared memory's latency",
    "barrier": "barriers",
    "drain": "writing back",
    "l2_bandwidth": "L2 bandwidth",
}
# Of the time in which there were warps. Above it, waiting for a part means waiting for its rate.
_CONGESTED = 0.4
_NEARLY = 0.6


def _pipe_name(pipe: str) -> str:
    return pipe.upper() if pipe.startswith("fp") else pipe


class GpuProfile(Profile):
    causes: ClassVar[Mapping[str, str]] = {
        "launch": "waiting for a launch",
        "tensor": "issuing to the tensor cores or waiting for them",
        "arithmetic": "issuing plain arithmetic or waiting for its pipe",
        "dependency": "waiting for an arithmetic result",
        "load_store": "issuing memory instructions or waiting to",
        "shared_memory": "waiting for loads from shared memory",
        "global_memory": "waiting for loads from global memory",
        "barrier": "waiting for the rest of a block",
        "idle": "issue slots that had no warp",
        "drain": "waiting for the last writes to reach DRAM",
    }
    part_names: ClassVar[Mapping[str, str]] = {
        **{pipe: f"{_pipe_name(pipe)} pipes" for pipe in _PIPES},
        "tensor": "tensor cores",
        "load_store": "load/store units",
        "l2": "L2",
        "dram": "DRAM",
    }

    def mac_roofs(self, steps: Sequence[Step]) -> dict[str, float]:
        tensor = self._number("tensor_cores_per_sm") * self._number("tensor_core.macs_per_cycle")
        per_sm = {"tensor cores": tensor}
        # A result does not say which types a kernel used, but only a narrower one can be faster.
        reached = max(
            (ratio(step.counters.get("macs", 0), step.cycles) for step in steps), default=0
        )
        for dtype in _NARROW_TYPES:
            rate = self._number(f"tensor_core.rates.{dtype}")
            if reached > max(per_sm.values()) * self._number("sms") and rate > 1:
                per_sm[f"tensor cores in {dtype}"] = rate * tensor
        if not all(step.utilization.get("tensor") for step in steps):
            per_sm["FP32"] = self._number("pipes.fp32.lanes")
        return {name: macs * self._sm_cycles_per_second() for name, macs in per_sm.items()}

    def instruction_roofs(self) -> dict[str, float]:
        return {"issue": self._number("sub_cores_per_sm") * self._sm_cycles_per_second()}

    def parts(self, step: Step) -> dict[str, float]:
        sm_cycles = self._number("sms") * step.cycles
        slot_cycles = sm_cycles * self._number("sub_cores_per_sm")
        count = step.counters
        parts = super().parts(step)
        if "sm_active_cycles" in count:
            parts["SMs with a warp"] = ratio(count["sm_active_cycles"], sm_cycles)
        if "warp_instructions" in count:
            parts["issue slots"] = ratio(count["warp_instructions"], slot_cycles)
        if "l2" in step.utilization:
            parts["crossbar"] = self._crossbar_share(step)
        return parts

    def diagnose(self, step: Step, limit: str) -> Diagnosis:
        evidence = self._evidence(step, limit)
        if limit == "idle":
            return self._idle(step)
        if limit == "launch" and (kernels := step.counters.get("kernels", 0) / step.count) > 1:
            diagnosis = super().diagnose(step, limit)
            return diagnosis._replace(evidence=f"{evidence}, since it takes {kernels:g} kernels")
        if limit == "global_memory":
            name, changes = self._memory_limit(step)
        elif limit == "arithmetic" or limit in _PIPES:
            pipes = [limit] if limit in _PIPES else _busiest_pipes(step)
            name = f"the {' and '.join(map(_pipe_name, pipes))} pipes"
            changes = [self._doubled(*(f"pipes.{pipe}.lanes" for pipe in pipes))]
        elif limit == "dependency":
            pipe = max(_PIPES, key=lambda pipe: self._latency_cycles_in(step, pipe))
            name = f"the latency of the {self.part_name(pipe)}"
            changes = [self._halved(f"pipes.{pipe}.latency_cycles")]
        elif limit in _LIMITS:
            name, changes = _LIMITS[limit], self._changes(step, limit)
            if limit in ("load_store", "shared_memory") and (passes := _conflict_passes(step)) > 1:
                name = "bank conflicts in shared memory"
                evidence += (
                    f", and conflicts add {passes:.1f} passes to the mean memory instruction. "
                    "Padding or swizzling the tiles removes them"
                )
        else:
            return super().diagnose(step, limit)
        return Diagnosis(name, evidence, changes)

    def _changes(self, step: Step, limit: str) -> list[Change]:
        match limit:
            case "tensor":
                return [self._doubled("tensor_cores_per_sm")]
            case "load_store":
                return self._load_store_changes(step)
            case "shared_memory":
                return [self._halved("shared_memory.latency_cycles")]
            case "barrier":
                return [self._halved("barrier_latency_cycles")]
            case "l2_bandwidth":
                return [self._doubled("l2.slices_per_channel")]
        if totals.counter([step], "dram_write_bytes"):
            return self._more_bandwidth()
        return [self._halved("crossbar.link_latency_cycles")]

    def _load_store_changes(self, step: Step) -> list[Change]:
        """An SM has one unit, whose rate no key sets. It also stalls on what lies behind it."""
        if congested := self._congested_memory(step, step.utilization.get("load_store", 0)):
            return congested[1]
        if _blocks(step) > self._number("sms"):
            return [self._doubled("sms")]
        return [self._doubled("clock")]

    def _idle(self, step: Step) -> Diagnosis:
        """Empty slots last as long as the others take, so what holds up those governs both."""
        evidence = self._evidence(step, "idle")
        sms, blocks = int(self._number("sms")), int(_blocks(step))
        if blocks and sms:
            evidence += f", with {counted(blocks, 'block')} for {counted(sms, 'SM')}"
        working = [cause for cause in step.causes if cause not in _WITHOUT_WARPS]
        if not (working and step.breakdown[working[0]]):
            return Diagnosis("too little parallel work", evidence)
        inner = self.diagnose(step, working[0])
        evidence += f", and the other slots were bound by {inner.limit}"
        return Diagnosis("too little parallel work", evidence, inner.changes)

    def _memory_limit(self, step: Step) -> tuple[str, list[Change]]:
        if congested := self._congested_memory(step):
            return congested
        # Every load that leaves the SM crosses four links, and only some go on to DRAM.
        misses = totals.counter([step], "l2_read_miss_sectors")
        missed = ratio(misses, totals.counter([step], "l2_read_sectors"))
        dram_cycles = 2 * self._parameters.number("dram.latency") * self._number("clock") / 1e12
        changes = [self._halved("crossbar.link_latency_cycles"), self._less_dram_latency()]
        if missed * dram_cycles > 4 * self._number("crossbar.link_latency_cycles"):
            changes.reverse()
        return f"memory latency ({percent(missed)} of reads missed in L2)", changes

    def _congested_memory(self, step: Step, least: float = 0) -> tuple[str, list[Change]] | None:
        shares = {
            "DRAM": step.utilization.get("dram", 0),
            "L2": step.utilization.get("l2", 0),
            "crossbar": self._crossbar_share(step, _blocks(step)),
        }
        part = max(shares, key=lambda part: shares[part])
        if shares[part] < least or _while_running(step, shares[part]) < _CONGESTED:
            return None
        changes = {
            "DRAM": self._more_bandwidth(),
            "L2": self._changes(step, "l2_bandwidth"),
            "crossbar": [self._doubled("crossbar.port_bytes_per_cycle")],
        }
        return f"{part} bandwidth", changes[part]

    def _crossbar_share(self, step: Step, blocks: float = 0) -> float:
        """Of the busier direction, at the side with fewer ports, or those that `blocks` can use."""
        sectors = max(totals.counter([step], f"l2_{way}_sectors") for way in ("read", "write"))
        slices = self._parameters.number("dram.channels") * self._number("l2.slices_per_channel")
        ports = min(self._number("sms"), slices, blocks or slices)
        peak_bytes = ports * self._number("crossbar.port_bytes_per_cycle") * step.cycles
        return ratio(sectors * self._number("l2.sector"), peak_bytes)

    def _latency_cycles_in(self, step: Step, pipe: str) -> float:
        instructions = totals.counter([step], f"{pipe}_instructions")
        return instructions * self._number(f"pipes.{pipe}.latency_cycles")

    def _sm_cycles_per_second(self) -> float:
        return self._number("sms") * self._number("clock")


def _busiest_pipes(step: Step) -> list[str]:
    """Widening one gains nothing while another is as busy."""
    shares = totals.largest_first({pipe: step.utilization.get(pipe, 0) for pipe in _PIPES})
    first, second, *_ = shares
    return [first, second] if shares[second] > _NEARLY * shares[first] else [first]


def _conflict_passes(step: Step) -> float:
    conflicts = totals.counter([step], "shared_bank_conflicts")
    return ratio(conflicts, totals.counter([step], "load_store_instructions"))


def _while_running(step: Step, share: float) -> float:
    """Turn a share of all cycles into one of those between the launch and the drain."""
    outside = step.breakdown.get("launch", 0) + step.breakdown.get("drain", 0)
    return ratio(share * step.cycles, step.cycles - outside)


def _blocks(step: Step) -> float:
    blocks = step.mapping.get("blocks")
    return blocks if isinstance(blocks, int) and 0 < blocks < 2**64 else 0
