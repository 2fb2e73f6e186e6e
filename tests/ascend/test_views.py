"""The timeline, the instruction log, msprof's files and the debugger, on launches."""

import collections
import csv
import io
import itertools
import json
import re
import sys
from pathlib import Path, PurePath

import numpy as np
import pytest

import des_sim
from ascends import SMALL, small_ascend
from des_sim import tiles
from des_sim.cli.main import main
from des_sim.engines.ascend import sync
from des_sim.engines.ascend.views.pipes import OPCODES
from des_sim.engines.base import RunOptions
from des_sim.tiles import ALL, MTE2, MTE3, V
from des_sim.tools.watch.player import Script
from des_sim.tools.watch.recording import Recording
from des_sim.tools.watch.timeline import record

SOURCE = """\
from des_sim import tiles
from des_sim.tiles import FIX, MTE2, MTE3, V

def order(core, source, target):
    core.set_flag(source, target, 0)
    core.wait_flag(source, target, 0)

@tiles.vector_kernel
def double(core, x, z):
    tile, result = core.ub((4, 16), x.dtype), core.ub((4, 16), x.dtype)
    core.TLOAD(tile, x[core.block])
    order(core, MTE2, V)
    core.TADD(result, tile, tile)
    order(core, V, MTE3)
    core.TSTORE(z[core.block], result)

@tiles.vector_kernel
def negate(core, x, z):
    double(core, x, z)

@tiles.vector_kernel
def stuck(core, x, z):
    core.TLOAD(core.ub((4, 16), x.dtype), x[0])
    core.wait_flag(MTE2, V, 1)

@tiles.vector_kernel
def racy(core, x, z):
    tile = core.ub((4, 16), x.dtype)
    core.TLOAD(tile, x[0])
    core.TABS(tile, tile)

@tiles.mixed_kernel
def meet(core, x, z):
    if core.is_cube:
        core.wait_flag_dev(0)
    else:
        core.ffts_cross_core_sync(V, 1 | 2 << 4)
"""
X = np.arange(4 * 4 * 16, dtype=np.float32).reshape(4, 4, 16)
BUFFERS = {"x": {"file": "x.npy"}} | {n: {"shape": [4, 4, 16], "dtype": "fp32"} for n in "yZ"}
SETTINGS = [f"--set={key}={value}" for key, value in SMALL.items()]


def line_of(text):
    return 1 + [text in line for line in SOURCE.splitlines()].index(True)


@pytest.fixture
def launches(write):
    """Each launch reads what the one before it wrote."""

    def save(*kernels, source="k.py"):
        write(source, SOURCE)
        np.save("x.npy", X)
        listed = [
            {"kernel": kernel, "grid": 4, "args": list(pair)}
            for kernel, pair in zip(kernels, ("xy", "yZ", "Zy"), strict=False)
        ]
        write("k.json", json.dumps({"source": source, "buffers": BUFFERS, "launches": listed}))
        return "k.json"

    return save


def run(workload, *flags):
    return main(["run", "ascend910b", workload, *SETTINGS, "--out", "out", *flags])


def rows_of(path):
    with Path(path).open(newline="") as file:
        return list(csv.DictReader(file))


def first_ns(event):
    return round(1000 * event["ts"])


def end_ns(event):
    return round(1000 * (event["ts"] + event["dur"]))


class Timeline:
    def __init__(self):
        events = json.loads(Path("out/trace.json").read_text())["traceEvents"]
        named = {(e["name"], e["tid"]): e["args"].get("name") for e in events if e["ph"] == "M"}
        self.tracks, self._ends = collections.defaultdict(list), collections.defaultdict(dict)
        for event in events:
            group = named["process_name", event["pid"]].removeprefix("npu.")
            if group.startswith("core") and event["ph"] != "M":
                event["track"] = f"{group}.{named['thread_name', event['tid']]}"
                if event["ph"] == "X":
                    self.tracks[event["track"]].append(event)
                elif event["ph"] in "sf":
                    self._ends[event["id"]][event["ph"]] = event

    @property
    def arrows(self):
        """The slices that each joins."""
        assert all(ends["s"]["ts"] < ends["f"]["ts"] for ends in self._ends.values())
        return [(self._around(ends["s"]), self._around(ends["f"])) for ends in self._ends.values()]

    def _around(self, end):
        (found,) = (
            e for e in self.tracks[end["track"]] if first_ns(e) <= first_ns(end) < end_ns(e)
        )
        return found

    def named(self, name, track=""):
        own = (event for key, events in self.tracks.items() if track in key for event in events)
        return [event for event in own if event["name"] == name]


def test_vabs_lies_between_its_transfers(write):
    assert run("ascend_abs", "--timeline") == 0
    timeline = Timeline()
    cores = [f"core{number}.veccore{sub}" for number in (0, 1) for sub in (0, 1)]
    assert {track.rpartition(".")[0] for track in timeline.tracks} == set(cores)
    for core in cores:
        names = {"MTE2": "MOV_OUT_TO_UB", "VECTOR": "VABS", "MTE3": "MOV_UB_TO_OUT"}
        stages = [timeline.named(name, f"{core}.{pipe}") for pipe, name in names.items()]
        assert len(stages[0]) == 65536 // 4096 // 4
        for load, vabs, store in zip(*stages, strict=True):
            assert end_ns(load) <= first_ns(vabs) < end_ns(vabs) <= first_ns(store)
            assert (vabs["args"]["instruction"], vabs["args"]["bytes"]) == ("TABS", 2 * 4096)


@pytest.mark.parametrize("example", ["ascend_abs", "ascend_softmax", "ascend_matmul_silu"])
def test_each_wait_has_an_arrow_from_its_set(write, example):
    assert run(example, "--timeline") == 0
    timeline = Timeline()
    for own in timeline.tracks.values():
        assert all(end_ns(one) <= first_ns(other) for one, other in itertools.pairwise(own))
    waits = timeline.named("WAIT_FLAG") + timeline.named("WAIT_FLAG_DEV")
    assert sorted(id(wait) for _, wait in timeline.arrows) == sorted(map(id, waits))
    for source, wait in timeline.arrows:
        assert source["name"].startswith("SET_")
        assert source["args"]["flag"] == wait["args"]["flag"]
        assert (source["pid"] == wait["pid"]) == (wait["name"] == "WAIT_FLAG")
    within_cores = [id(source) for source, wait in timeline.arrows if wait["name"] == "WAIT_FLAG"]
    assert len(set(within_cores)) == len(within_cores)


def test_a_wait_for_both_vector_cores_has_an_arrow_from_each(launches):
    assert run(launches("meet"), "--timeline", "--core-id", "1") == 0
    ends = collections.Counter((s["track"], w["track"]) for s, w in Timeline().arrows)
    assert ends == {(f"core1.veccore{n}.VECTOR", "core1.cubecore0.SCALAR"): 2 for n in (0, 1)}


@pytest.mark.parametrize(("kernel", "last"), [("stuck", "WAIT_FLAG"), ("racy", "VABS")])
def test_a_fault_leaves_a_timeline_that_ends_at_it(launches, kernel, last):
    flags = "--timeline", "--log-instructions", "vector"
    assert run(launches("double", kernel), *flags) == 3
    assert last in {own[-1]["name"] for own in Timeline().tracks.values()}
    row = rows_of("out/instructions.csv")[-1]
    assert (row["instruction"].split()[0], row["complete_cycle"]) == (last, "")


def test_facts_and_arrows_count_towards_a_timeline_s_size():
    script = Script(small_ascend(), des_sim.load_workload("ascend_abs"), RunOptions())

    def recorded(size_bytes):
        chunks, remark = record(Recording(script=script, selectors=()), size_bytes, lambda _: None)
        return b"".join(chunks), remark

    whole, _ = recorded(10**8)
    data, remark = recorded(len(whole) - 1)
    assert len(data) < len(whole)
    assert "coarsened" in remark
    assert {event["ph"] for event in json.loads(data)["traceEvents"]} == set("MCX")


def test_a_layer_has_tracks_too_and_no_values(write):
    write("layer.yaml", "layers: [{op: gemm, m: 64, n: 64, k: 64}]")
    assert run("layer.yaml", "--timeline", "--core-id", "0") == 0
    timeline = Timeline()
    assert timeline.named("MMAD", "core0.cubecore0.CUBE")
    assert len(timeline.arrows) == len(timeline.named("WAIT_FLAG"))
    sim = simulation("layer.yaml")
    sim.run(until="MMAD")
    assert sim[f"{sim.event.component}.dst"].startswith("no values")


def test_msprof_s_files_agree_with_the_log(launches):
    assert run(launches("double"), "--log-instructions", "core0.veccore1") == 0
    stem = "out/OPPROF_des_sim/simulator/core0.veccore1/core0.veccore1"
    instructions, lines = rows_of(f"{stem}_instr_exe.csv"), rows_of(f"{stem}_code_exe.csv")
    assert ",".join(instructions[0]) == "instr,addr,pipe,call_count,cycles,running_time(us),detail"
    assert ",".join(lines[0]) == "code,call_count,cycles,running_time(us)"
    log = [
        (
            row["instruction"],
            row["pipe"],
            range(int(row["issue_cycle"]), int(row["complete_cycle"])),
        )
        for row in rows_of("out/instructions.csv")
    ]
    assert sorted(
        (row["instr"], row["pipe"], int(row["cycles"])) for row in instructions
    ) == sorted((text.split()[0], pipe, len(cycles)) for text, pipe, cycles in log)
    assert len({row["addr"] for row in instructions}) == len(instructions) == 7
    costs = [int(row["cycles"]) for row in instructions]
    assert costs == sorted(costs, reverse=True)
    for row in lines:
        own = [c for text, _, c in log if re.search(rf"{PurePath(row['code']).name}\b", text)]
        assert (int(row["call_count"]), int(row["cycles"])) == (len(own), sum(map(len, own)))
        assert row["running_time(us)"] == f"{len(set().union(*own)) / 1800:.2f}"


def folders():
    found = Path("out/OPPROF_des_sim").rglob("*_instr_exe.csv")
    return sorted(path.parent.relative_to("out/OPPROF_des_sim").as_posix() for path in found)


def test_each_run_s_folders_replace_the_last_one_s(launches):
    assert run(launches("double", "negate", "double"), "--core-id", "1") == 0
    own = "double/0", "double/1", "negate/0"
    assert folders() == [f"{each}/simulator/core1.veccore{n}" for each in own for n in (0, 1)]
    assert run("k.json", "--kernel-name", "negate", "--core-id", "0") == 0
    assert folders() == ["simulator/core0.veccore0", "simulator/core0.veccore1"]
    Path("a.trace").write_text("0x40 READ 0\n")
    assert main(["run", "ddr4", "a.trace", "--out", "out"]) == 0
    assert not list(Path("out").glob("*OPPROF*"))


def test_a_source_s_name_stays_text(launches):
    assert run(launches("double", source='=1+"a",b.py')) == 0
    for row in rows_of(next(Path("out").rglob("*_code_exe.csv"))):
        assert not row["code"].startswith("=")
        assert '=1+"a",b.py:' in row["code"]


@pytest.mark.parametrize("given", [["0|2"], ["0", "2"], ["2, 0"], ["0-0|2"]])
def test_core_id_limits_the_files_and_the_timeline(launches, given, capsys):
    flags = [f"--core-id={each}" for each in given]
    assert run("ascend_matmul_silu", "--set=engines.npu.cores=3", "--timeline", *flags) == 0
    wanted = {f"core{n}.{kind}" for n in (0, 2) for kind in ("cubecore0", "veccore0", "veccore1")}
    assert {each.split("/")[1] for each in folders()} == wanted
    assert {track.rpartition(".")[0] for track in Timeline().tracks} == wanted


@pytest.mark.parametrize("given", ["2", "-1", "0|x", "", "|", "1-0", "0.5", "9" * 5000])
def test_a_bad_core_id_is_refused_with_the_range(launches, given, capsys):
    assert run(launches("double"), f"--core-id={given}") == 2
    assert "Use 0 to 1" in capsys.readouterr().err
    assert not Path("out").exists()


def simulation(path, **choices):
    return des_sim.Simulation(small_ascend(), des_sim.load_workload(path, **choices))


def test_stepping_either_way_gives_the_same_events_and_the_plain_result(launches):
    sim = simulation(launches("double", "negate"))
    events = list(iter(lambda: sim.step(within="core1.veccore0"), None))
    plain = des_sim.simulate(small_ascend(), des_sim.load_workload("k.json"))
    assert sim.run().to_dict() == plain.to_dict()
    assert (sim.run().buffers["Z"] == 4 * X).all()
    assert sum(event.kind == "issue" for event in events) == 2 * 7
    for count in (1, 5, len(events) // 2):
        del events[len(events) - count + 1 :]
        assert sim.back(count, within="core1.veccore0") == events.pop()


@pytest.mark.parametrize(
    "condition",
    ["opcode VADD", "opcode tadd", f"line k.py:{line_of('TADD')}", "address 0x1ff"],
)
def test_a_break_stops_at_the_instruction_with_its_operands(launches, condition):
    sim = simulation(launches("double", "negate"), kernel_name="negate")
    sim.run(until=f"{condition} in core1.veccore0")
    assert (sim.event.layer, sim.event.component) == ("negate", "core1.veccore0.VECTOR")
    assert sim.event.details["opcode"] == "VADD"
    core = "core1.veccore0"
    assert (sim[f"{core}.vector.src1"] == 2 * X[2]).all()
    assert (sim[f"{core}.VECTOR.dst"] == 4 * X[2]).all()
    assert (sim[f"{core}.ub[0x100].fp32[2,32]"] == 4 * X[2].reshape(2, 32)).all()
    assert (sim[f"{core}.ub[0].dn.fp32[16,4]"] == 2 * X[2].T).all()
    assert sim[f"{core}.ub[4].uint32[1][0]"] == (2 * X[2, 0, 1]).view(np.uint32)
    assert (sim["buffers.y[1,0:2]"] == 2 * X[1, :2]).all()
    assert not sim["buffers.Z[2]"].any()
    assert sim[f"{core}.MTE3"].waits_for == "flag V -> MTE3 0"
    assert sim[f"{core}.MTE3"].queue.startswith("MOV_UB_TO_OUT")


def test_a_break_on_a_stall_and_on_a_value(launches):
    sim = simulation(launches("double", "negate"))
    waits = [e for e in simulation("k.json") if e.details.get("stall_cycles", 0) >= 250]
    for wait in waits:
        sim.run(until="stall 250")
        assert sim.event == wait
    assert len(waits) >= 8
    sim.run(until=0)
    sim.run(until="buffers.z[3,0:2][1,0] > 0")
    assert sim.event.details["value"] == 4 * X[3, 1, 0]


def test_a_cube_s_operands_are_matrices_whatever_their_layout():
    sim = des_sim.Simulation("ascend910b", "ascend_matmul_silu")
    sim.run(until="opcode MMAD in core1")
    a, b, core = sim["buffers.a[64:128]"], sim["buffers.b"], "core1.cubecore0"
    assert (sim[f"{core}.cube.src0"] == a).all()
    assert (sim[f"{core}.l0b[0].fp16[128,128]"] == b).all()
    assert (sim[f"{core}.l1[0].fp16[64,128]"] == a).all()
    assert np.allclose(sim[f"{core}.cube.dst"], a.astype(float) @ b.astype(float), atol=1e-4)


def test_raised_flags_and_a_full_queue_show():
    @tiles.vector_kernel
    def kernel(core, x):
        core.set_flag(MTE2, MTE3, 3)
        for _ in range(4):
            core.TEXP(*[core.ub(4096, "fp32", 0)] * 2)
        core.pipe_barrier(ALL)
        core.wait_flag(V, MTE2, 0)

    sim = des_sim.Simulation(small_ascend(queue=2), des_sim.load_launch(kernel, args=[X]))
    sim.run(until="full vector.queue")
    sim.run(until=sim.cycle + 10)
    assert sim["core0.veccore0.flags"] == "flag MTE2 -> MTE3 3"
    assert sim["core0.veccore0.scalar.waits_for"] == "room in the queue of VECTOR"
    with pytest.raises(des_sim.MachineFault, match="deadlock"):
        sim.run()
    assert sim["core0.veccore0.mte2.waits_for"] == "flag V -> MTE2 0"


@pytest.mark.parametrize(
    "path",
    [
        *("l1[0]", "ub.fp16", "ub[0].fp17", "ub[0].fp16[0]", "ub[0].fp16[1,2,3]", "ub[0:4]"),
        *("ub[0x30000].int8[1]", "ub[0].fp16[999999999999,999999999999]", "ub[0].fp16[4][4]"),
        *("ub[0].fp16[4].x", "vector[1:2]", "ub[0].fp16[4][0,0]"),
    ],
)
def test_a_mistaken_path_is_refused(launches, path):
    with pytest.raises(des_sim.InputError):
        simulation(launches("double"))[f"core0.veccore0.{path}"]


def test_the_prompt_stays_short_on_a_whole_chip(capsys, monkeypatch):
    commands = "until VCMAX", "print", "print cores", "print core0", "queues", "print buffers.x"
    text = "\n".join([*commands, "print core0.veccore0.vector.src0"]).encode()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(text))))
    assert main(["debug", "ascend910b", "ascend_softmax"]) == 0
    answers = capsys.readouterr().out.split("(des-sim)")
    assert not any("error" in answer for answer in answers)
    assert len(answers) > len(commands)
    assert max(answer.count("\n") for answer in answers) < 30


def test_every_machine_name_can_be_broken_on():
    folder = Path(sync.__file__).parent
    text = "".join(path.read_text() for path in (folder / "sync.py", *folder.glob("isa/*.py")))
    names = set(re.findall(r'"((?:V|MOV_|LOAD_|FIX_|SET_|WAIT_)[A-Z0-9_]+)"', text))
    assert {"VABS", "SET_FLAG"} <= names <= set(OPCODES)
