"""What a machine counted in one run, and the Measurement that such counts make."""

from collections.abc import Mapping

from des_sim.engines.gpu.isa import Pipe
from des_sim.engines.gpu.machine import GpuMachine
from des_sim.engines.gpu.sm.state import Cause
from des_sim.engines.gpu.spec import GpuSpec
from des_sim.engines.gpu.timing import sub_cores_per_tensor_group
from des_sim.mapping.arithmetic import apportion
from des_sim.memory.dram.spec import DramSpec

# Flat, so that tallies can be weighted and added. Keys that start with "." are not counters.
Tally = dict[str, int]

CYCLES = ".cycles"
ONCE_PER_KERNEL = ("kernels", ".drain")
BUSY_CAUSES = [cause.name.lower() for cause in Cause if cause is not Cause.IDLE]


def take_tally(machine: GpuMachine) -> Tally:
    """Breakdown entries count issue slots: a cycle of the whole GPU is one for each sub-core."""
    gpu, host, sms = machine.gpu, machine.host, machine.sms
    slots = gpu.sms * gpu.sub_cores_per_sm
    spent = {cause.name.lower(): cycles for cause, cycles in sms.slot_cycles().items()}
    spent["drain"] = slots * host.drain_cycles
    instructions = sms.instructions()
    return {
        CYCLES: host.cycle,
        ".load_store_busy": int(sms.state["load_store"]["busy_cycles"].sum()),
        **{f".{pipe.name.lower()}_held": cycles for pipe, cycles in sms.held_cycles().items()},
        ".l2_busy": int(machine.l2.state["port_busy_cycles"].sum()),
        **{f".{cause}": cycles for cause, cycles in spent.items()},
        "kernels": host.launches,
        "sm_active_cycles": int(sms.state["active_cycles"].sum()),
        "warp_active_cycles": int(sms.state["warp_cycles"].sum()),
        "warp_instructions": sum(instructions.values()),
        **{f"{pipe.name.lower()}_instructions": count for pipe, count in instructions.items()},
        **sms.counters(),
        **{f"l2_{name}": count for name, count in machine.l2.counters().items()},
        **machine.dram.counters(),
    }


def counters_of(tally: Tally) -> dict[str, int]:
    return {name: count for name, count in tally.items() if not name.startswith(".")}


def breakdown_of(tally: Tally, gpu: GpuSpec) -> dict[str, int]:
    """Return the mean over issue slots, in whole cycles that sum to the total."""
    launch_cycles = tally["kernels"] * gpu.launch_cycles
    working_cycles = tally[CYCLES] - launch_cycles
    slots = {cause: tally[f".{cause}"] for cause in BUSY_CAUSES}
    charged = sum(slots.values()) + tally[".drain"]
    slots["idle"] = max(working_cycles * gpu.sms * gpu.sub_cores_per_sm - charged, 0)
    slots["drain"] = tally[".drain"]
    return {"launch": launch_cycles, **apportion(working_cycles, slots)}


def busy_cycles_of(tally: Tally, gpu: GpuSpec, dram: DramSpec) -> Mapping[str, float]:
    """Return the cycles that each resource would need for its work at its peak rate."""
    sub_cores = gpu.sms * gpu.sub_cores_per_sm
    dram_bytes = tally["dram_read_bytes"] + tally["dram_write_bytes"]
    pipes = {pipe.name.lower(): tally[f".{pipe.name.lower()}_held"] / sub_cores for pipe in Pipe}
    pipes["tensor"] *= gpu.tensor_core.sustained * sub_cores_per_tensor_group(gpu)
    return {
        **pipes,
        "load_store": tally[".load_store_busy"] / gpu.sms,
        "l2": tally[".l2_busy"] / (dram.channels * gpu.l2.slices_per_channel),
        "dram": dram_bytes * gpu.clock_hz / dram.peak_bytes_per_second,
    }
