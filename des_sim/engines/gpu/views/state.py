"""One SM's state, as a tree of plain values."""

import functools
from collections.abc import Callable

from des_sim.engines.gpu.isa import Pipe
from des_sim.engines.gpu.sm.component import Sms
from des_sim.engines.gpu.spec import WARP_LANES
from des_sim.engines.gpu.views.warps import live_slots, read_warp
from des_sim.events.clock import NEVER
from des_sim.events.jit import Record
from des_sim.events.view import Tree
from des_sim.memory.views import cache_tree


def sm_tree(sms: Sms, number: int, of_slot: Callable[[int], object]) -> Tree:
    sm, gpu = sms.state[number], sms.gpu
    cores, live = sm["sub_cores"][: gpu.sub_cores_per_sm], live_slots(sm)
    slots = range(gpu.threads_per_sm // WARP_LANES)
    issued = cores["instructions"].sum(axis=0)
    return {
        "blocks": int(sm["blocks"]["resident"].sum()),
        "live_warps": len(live),
        "warp_instructions": int(issued.sum()),
        "queued_accesses": int(cores["queue_count"].sum()),
        "l1": cache_tree(sm["l1"]),
        "sub_core": {index: _sub_core(core) for index, core in enumerate(cores)},
        "warp": {
            slot: functools.partial(of_slot, slot) if slot in live else None for slot in slots
        },
    }


def _sub_core(core: Record) -> Tree:
    used = {f"{pipe.name.lower()}_instructions": int(core["instructions"][pipe]) for pipe in Pipe}
    return {
        "live_warps": int(core["warp_count"]),
        "queued_accesses": int(core["queue_count"]),
        "warp_instructions": sum(used.values()),
        "counters": used,
    }


def warp_tree(sms: Sms, number: int, slot: int, cycle_at: Callable[[int], int]) -> Tree:
    cycle = sms.clock.cycle_at(sms.kernel.limit_ps)
    warp = read_warp(sms.state[number], sms.launches[-1][1], slot, cycle)
    known = warp.ready_cycle < NEVER
    return {
        "block": warp.block,
        "sub_core": warp.sub_core,
        "pc": warp.pc,
        "next": warp.instruction,
        "waits_for": warp.waits_for or "its turn to issue",
        "registers": " ".join(warp.registers),
        "ready_cycle": cycle_at(sms.clock.time_ps(warp.ready_cycle)) if known else None,
    }
