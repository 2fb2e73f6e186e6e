"""A user's program. It keeps to what the manual promises, and is run in a copy of this folder."""

from pathlib import Path

import numpy as np

import des_sim
from des_sim.scalesim import scalesim

MACS = 32**3

gpu = des_sim.load_arch("gpu.yaml", {"engines.gpu.clock": "2 GHz"})
small = des_sim.load_workload("small.yaml")
result = des_sim.simulate(gpu, small, exact=True, jobs=1, progress=lambda share, name: None)
first = result.steps[0]
assert (first.name, first.counters["macs"]) == ("first", MACS)
assert abs(first.time_us - first.cycles / 2000) < 1e-9
assert sum(first.breakdown.values()) == first.cycles

sim = des_sim.Simulation(gpu, small)
assert sim.step().layer == "first"
assert not sim.run(until="opcode HMMA in sm[0]").complete
assert {"warp", "pc", "opcode"} <= sim.event.details.keys()
assert sim["sm[0].warp[0]"].waits_for is not None
assert sim["warp_instructions"] == sim["counters"].warp_instructions > 0
assert sim["l2_to_dram[0].depth"] >= 0
assert sim["dram[0].bank[0]"]
assert sim.run().to_dict()["steps"] == result.to_dict()["steps"]

array = des_sim.load_arch("systolic.yaml")
rows = des_sim.sweep(array, [small], {"engines.npu.rows": "16..32x2"}, jobs=1)
assert [(row["engines.npu.rows"], row["status"], row["macs"]) for row in rows] == [
    (16, "ok", MACS),
    (32, "ok", MACS),
]

x, y = np.arange(32, dtype=np.float32), np.zeros(32, np.float32)
fields = [np.float32(1), np.int32(0)]
des_sim.launch(gpu, "kernels.ptx", "affine", grid=1, block=32, args=[x, y, 2, fields])
assert (y == 2 * x + 1).all()

analysis = des_sim.analyze("cpu.yaml", "copy.c", {"N": 10**8}, predictor="LC")
assert analysis.points[0]["levels"]["L1"]["misses"] == 2

assert des_sim.export_trace(gpu, small, "exported", layers=["second"]).name == "kernelslist.g"

study = scalesim(save_disk_space=True, verbose=False, config="scale.cfg", topology="topology.csv")
study.run_scale(top_path="reports")
assert study.get_total_cycles() > 4 * 4 * 4 // (4 * 4)
assert Path("reports/array/COMPUTE_REPORT.csv").exists()

try:
    des_sim.load_workload({"layers": [{"op": "gemm", "m": 0, "n": 1, "k": 1}]})
    raise AssertionError("it was not refused")
except des_sim.InputError as error:
    refusal = error
assert refusal.field == "layers[0].m"
assert refusal.cause
assert refusal.fix
