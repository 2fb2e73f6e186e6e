"""Prints what the examples of docs/extending.md do. test_extending.py runs it where they exist."""

import json

import des_sim
from cache_owner import Owner
from des_sim.engines.gpu.assembler import Assembler, compute
from des_sim.engines.gpu.sm.state import SmEvent
from gpus import small_gpu, watched_run

ONE_TILE = {"layers": [{"op": "gemm", "m": 1, "n": 32, "k": 8, "dtype": "int8"}]}


def issuing_warps(scheduler):
    arch = small_gpu(sms=1, sub_cores_per_sm=1, warp_scheduler=scheduler)
    asm = Assembler(arch.engines["gpu"])
    asm.emit(*(compute("FFMA", asm.registers(1)) for _ in range(2)))
    _, events = watched_run(arch, [asm.finish("independent", grid=(1,), warps=3)])
    return [int(e.subject) for e in events if e.kind is SmEvent.ISSUE and e.detail < 2]


def hits_by_pass(policy):
    owner = Owner(
        ways=4, replacement=small_gpu(l2__replacement=policy).engines["gpu"].l2.replacement
    )
    return [sum(owner.load(line) for line in range(6)) for _ in range(3)]


def with_cipher(bytes_per_cycle):
    changes = {"cipher_bytes_per_cycle": bytes_per_cycle, "dma": {"memory": "ideal"}}
    arch = des_sim.load_arch("systolic32", {"engines.npu": changes})
    return des_sim.Simulation(arch, ONE_TILE)


if __name__ == "__main__":
    seen = {
        "issuing_warps": {name: issuing_warps(name) for name in ("gto", "youngest")},
        "hits_in_4_ways": {name: hits_by_pass(name) for name in ("lru", "lip")},
        "cipher": {rate: with_cipher(rate).run().steps[0].to_dict() for rate in (2, 32)},
        "cipher_event": with_cipher(2).step(within="cipher").text,
    }
    print(json.dumps(seen))
