"""The debugger on launches of PTX. Expected values come from NumPy and from the events seen."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

import des_sim
from des_sim.cli.main import main
from des_sim.engines.base import RunOptions
from des_sim.events.faults import MachineFault
from des_sim.inputs.errors import InputError
from des_sim.tools.watch.player import Script
from des_sim.tools.watch.prompt import Prompt
from des_sim.tools.watch.session import Session
from gpus import small
from ptx_kernels import kernel_text

CUDA = Path(__file__).parents[2] / "workloads" / "cuda"
N = 300
X, Y = np.arange(N, dtype=np.float32), np.full(N, 0.5, np.float32)
LANES = np.arange(32)


@pytest.fixture(scope="module")
def arch():
    """Later blocks have to wait for a slot."""
    return small("a100", sms=2, blocks_per_sm=1, launch_cycles=10)


@pytest.fixture
def launch_file(tmp_path):
    def write(source, launches, **arrays):
        if isinstance(source, str):
            (tmp_path / "k.ptx").write_text(source)
        for name, array in arrays.items():
            np.save(tmp_path / f"{name}.npy", array)
        buffers = {name: {"file": f"{name}.npy"} for name in arrays}
        named = "k.ptx" if isinstance(source, str) else str(source)
        file = tmp_path / "launch.yaml"
        file.write_text(json.dumps({"source": named, "buffers": buffers, "launches": launches}))
        return file

    return write


@pytest.fixture
def saxpy(launch_file):
    def write(n=N, times=1):
        launch = {"kernel": "saxpy", "grid": 5, "block": 64, "args": [n, 2.0, "x", "y"]}
        return launch_file(CUDA / "saxpy.ptx", [launch] * times, x=X, y=Y)

    return write


@pytest.fixture
def own(arch, launch_file):
    def simulation(body, declarations="", grid=1, block=32, **arrays):
        launch = {"kernel": "test", "grid": grid, "block": block, "args": list(arrays)}
        text = kernel_text(body, list(arrays.values()), declarations)
        return des_sim.Simulation(arch, launch_file(text, [launch], **arrays))

    return simulation


def ptx_line(file, text):
    lines = (CUDA / file).read_text().split("\n")
    return next(number for number, line in enumerate(lines, 1) if text in line)


def hits(sim, condition):
    while not sim.run(until=condition).complete:
        yield sim.event


def test_a_register_has_its_value_from_the_issue_of_its_statement(arch, saxpy):
    sim, warp, own = des_sim.Simulation(arch, saxpy()), "block[3].warp[1]", slice(224, 256)
    seen = []
    while not (event := sim.step(within=warp)).details.get("instruction", "").startswith("ret"):
        seen.append(event.details.get("instruction", ""))
        has_run = any(each.startswith("fma") for each in seen)
        assert np.array_equal(sim["%f4"], (2 * X + Y)[own] * has_run)
    assert has_run
    assert sim["last.statement"].startswith("ret")
    assert sim[f"{warp}.%r1"].tolist() == [*range(224, 256)]
    assert sim["%r1[5]"] == 229
    assert sim["%tid.x"].tolist() == [*range(32, 64)]
    assert np.array_equal(sim["%f2.uint32"], X[own].view(np.uint32))
    assert np.array_equal(sim["%f2.fp16"], X[own].view(np.float16).reshape(32, 2))
    assert sim[f"global[{sim['%rd6[2]']}].fp32[1]"] == X[226]
    sim.back(len(seen), within=warp)
    assert not sim["%f4"].any()
    assert sim.run().to_dict() == des_sim.simulate(arch, des_sim.load_workload(saxpy())).to_dict()


def test_lanes_that_branch_away_take_no_part(arch, saxpy):
    sim = des_sim.Simulation(arch, saxpy())
    sim.run(until="opcode st.global in block[4].warp[1]")
    last = sim["last"]
    assert last.lanes == f"0-{N - 288 - 1}"
    assert np.array_equal(last["%f4"][: N - 288], (2 * X + Y)[288:])
    assert np.array_equal(sim["%p1"], LANES + 288 >= N)


def test_a_buffer_has_just_the_stores_that_have_been_issued(arch, saxpy):
    sim, expected = des_sim.Simulation(arch, saxpy(times=2)), Y.copy()
    stores = list(hits(des_sim.Simulation(arch, saxpy(times=2)), "opcode STG"))
    assert len(stores) == 20
    for event in hits(sim, "opcode STG"):
        expected = Y.copy()
        for store in (each.details for each in stores if each.cycle <= event.cycle):
            own = slice(first := store["block"] * 64 + store["warp_in_block"] * 32, first + 32)
            expected[own] += 2 * X[own]
        assert np.array_equal(sim["buffers.y"], expected)
    assert np.array_equal(sim["buffers.y"], 4 * X + Y)


def test_shared_memory_and_atomics_follow_the_order_of_issue(arch, launch_file):
    x = np.arange(1, 513, dtype=np.int32)
    launch = {"kernel": "reduce", "grid": 4, "block": 128, "shared_bytes": 16}
    file = launch_file(
        CUDA / "reduction.ptx", [launch | {"args": ["x", 512, "total"]}], x=x, total=x[:1] * 0
    )
    sums = x.reshape(4, 4, 32).sum(axis=2)
    writes = ["opcode st.shared", "opcode atom"]
    events, sim = list(hits(des_sim.Simulation(arch, file), writes)), des_sim.Simulation(arch, file)
    for event in hits(sim, writes):
        shared, total = np.zeros_like(sums), 0
        for each in (each.details for each in events if each.cycle <= event.cycle):
            block, warp = each["block"], each["warp_in_block"]
            if "atom" in each["instruction"]:
                total += sums[block].sum()
            else:
                shared[block, warp] = sums[block, warp]
        assert sim["shared.warp_sums.int32"].tolist() == shared[event.details["block"]].tolist()
        assert sim["buffers.total[0]"] == total
    assert total == x.sum()


# Block 0 dawdles, so that block 1 issues its atomic first, though it comes second in the values.
TICKETS = """setp.eq.u32 %p1, %r1, 0; selp.u32 %r3, 30, 1, %p1;
    wait: sub.u32 %r3, %r3, 1; setp.ne.u32 %p2, %r3, 0; @%p2 bra wait;
    atom.global.add.u32 %r4, [%a0], 1; st.global.u32 [%at1], %r4;"""


def test_registers_agree_with_the_result_whatever_the_timing(own):
    sim = own(TICKETS, grid=2, count=np.zeros(1, np.int32), out=np.zeros(64, np.int32))
    sim.run(until="opcode atom")
    assert sim.event.details["block"] == 1
    tickets = sim["%r4"]
    assert sim["buffers.count[0]"] == 32
    sim.run(until="buffers.count[0] > 32")
    assert sim["buffers.count[0]"] == 64
    assert np.array_equal(sim.run().buffers["out"][32:], tickets)


def test_blocks_that_wait_for_each_other_can_be_followed(own):
    body = """red.global.add.u32 [%a0], 1;
        spin: ld.volatile.global.u32 %r3, [%a0]; setp.lt.u32 %p1, %r3, 64; @%p1 bra spin;
        add.u32 %r4, %r3, %t; st.global.u32 [%at1], %r4;"""
    sim = own(body, grid=2, count=np.zeros(1, np.int32), out=np.zeros(64, np.int32))
    for event in hits(sim, "opcode st"):
        own_threads = LANES + 32 * event.details["block"]
        assert np.array_equal(sim["%r4"], 64 + own_threads)
        assert np.array_equal(sim["buffers.out"][own_threads], 64 + own_threads)
    assert sim["buffers.count.uint8"].tolist() == [64, 0, 0, 0]


def test_a_breakpoint_on_a_register_stays_with_its_warp(own):
    sim = own(TICKETS, grid=2, count=np.zeros(1, np.int32), out=np.zeros(64, np.int32))
    sim.run(until="opcode sub in block[0]")
    sim.run(until="%r3[7] == 12")
    assert sim["block[0].warp[0].%r3"].tolist() == [12] * 32
    assert "sub.u32" in sim["block[0].warp[0].last.statement"]


def test_local_memory_wide_stores_and_untyped_floats(own):
    body = """.local .align 4 .b8 own[8]; .shared .align 16 .b8 tile[512]; .shared .b32 copied[32];
        ld.global.b32 %r3, [%at0]; add.f32 %r4, %r3, %r3; st.local.b32 [own+4], %r4;
        mov.u32 %r5, tile; mad.lo.u32 %r5, %t, 16, %r5; st.shared.v4.b32 [%r5], {%t, 1, 2, %t};
        mov.u32 %r6, copied; mad.lo.u32 %r6, %t, 4, %r6; bar.sync 0;
        cp.async.ca.shared.global [%r6], [%at0], 4; cp.async.wait_all;"""
    sim = own(body, x=X[:32])
    sim.run(until="opcode bar")
    assert sim["%r4"].dtype == np.float32
    assert np.array_equal(sim["local[4].fp32[1]"][:, 0], 2 * X[:32])
    assert sim["shared.tile.int32[32,4]"].tolist() == [[n, 1, 2, n] for n in range(32)]
    assert not sim["shared[512].fp32[32]"].any()
    sim.run(until="opcode cp.async.ca")
    assert np.array_equal(sim["shared.copied.fp32"], X[:32])


def test_a_device_function_has_its_own_registers(own):
    function = """.func (.reg .b32 result) square(.reg .b32 given)
        { .reg .b32 %r<4>; mul.lo.u32 %r3, given, given; add.u32 result, %r3, 1; ret; }"""
    body = "add.u32 %r3, %t, 7; call (%r4), square, (%r3); st.global.u32 [%at0], %r4;"
    sim = own(body, function, out=np.zeros(32, np.int32))
    sim.run(until="opcode add in block[0]")
    while "result" not in sim.event.details.get("instruction", ""):
        sim.step(within="block[0].warp[0]")
    assert np.array_equal(sim["%r3"], (LANES + 7) ** 2)
    sim.run(until="opcode st")
    assert np.array_equal(sim["%r3"], LANES + 7)


def test_breakpoints_on_lines(arch, saxpy):
    file, store = saxpy(), ptx_line("saxpy.ptx", "st.global")
    issues = (event for event in des_sim.Simulation(arch, file) if event.kind == "issue")
    own = {(e.details["warp"], e.details["ptx_line"]): e for e in issues if e.details["block"] == 2}
    completing = sorted(own.values(), key=lambda event: (event.cycle, event.details["warp"]))
    for condition, key, number in [
        ("line 3", "line", 3),
        ("line saxpy.cu:4", "line", 4),
        (f"line ptx:{store}", "ptx_line", store),
        (f"line cuda/saxpy.ptx:{store}", "ptx_line", store),
    ]:
        found = list(hits(des_sim.Simulation(arch, file), f"{condition} in block[2]"))
        assert found
        assert found == [event for event in completing if event.details[key] == number]


def test_a_statement_that_issues_nothing_can_be_broken_on(arch, saxpy):
    sim = des_sim.Simulation(arch, saxpy())
    sim.run(until=f"line ptx:{ptx_line('saxpy.ptx', 'cvta.to.global.u64')}")
    assert sim["%rd3[0]"] == sim["%rd2[0]"] != 0


def test_a_fault_leaves_its_warp_to_be_looked_at(arch, saxpy):
    sim = des_sim.Simulation(arch, saxpy(n=N + 1))
    with pytest.raises(MachineFault, match="out of bounds"):
        sim.run()
    fault = sim["fault"]
    assert (fault.block, fault.warp, fault.lane) == (4, 1, N - 288)
    assert sim[f"%r1[{fault.lane}]"] == N
    assert "ld.global" in sim["last.statement"]
    assert np.array_equal(sim["buffers.y"], np.where(np.arange(N) < 288, 2 * X + Y, Y))
    assert sim["fault.before[1].statement"] != fault.statement
    assert sim["block[4].warp[0].live_lanes"] == "none"
    assert sim["sm[0].live_warps"] == 0


def test_a_stuck_block_shows_where_each_warp_waits(own):
    body = "setp.lt.u32 %p1, %t, 32; @%p1 bra other; bar.sync 1; ret; other: bar.sync 2;"
    sim = own(body, block=64, out=X)
    with pytest.raises(MachineFault):
        sim.run()
    assert [warp.waits_for for warp in sim["block[0].warp"].values()] == ["barrier 2", "barrier 1"]


@pytest.mark.parametrize(
    ("path", "said"),
    [
        ("%r9", "Did you mean"),
        ("%r1[32]", "shape"),
        ("%r1.fp64", "has no fp64"),
        ("block[5]", r"block\[0\] to block\[4\]"),
        ("block[0].warp[2]", r"warp\[1\]"),
        ("shared[0].fp32[1]", "No byte"),
        ("global[16].fp32[1]", "No buffer"),
        ("global[0x100000000].fp32[301]", "fits"),
        ("global[0x100000000].fp32[0:4]", "A range may follow"),
    ],
)
def test_mistaken_paths_are_explained(arch, saxpy, path, said):
    sim = des_sim.Simulation(arch, saxpy())
    with pytest.raises(InputError, match="no current warp"):
        sim["%r1"]
    sim.run(until="line 3")
    with pytest.raises(InputError, match=said):
        sim[path]


def test_a_session_at_the_prompt(arch, saxpy):
    said = []
    prompt = Prompt(
        Session(Script(arch, des_sim.load_workload(saxpy()), RunOptions())), said.append
    )

    def say(line):
        said.clear()
        prompt.execute(line)
        return "".join(said)

    assert "no such instruction" in say("break line 1")
    assert "no such instruction" in say("break block[0].warp[2]")
    assert "from saxpy.cu:4" in say("until opcode fma")
    listing = [line for line in say("list").split("\n") if line.startswith("->")]
    assert "y[i] = a * x[i] + y[i]" in listing[0]
    assert "FFMA" in listing[1]
    assert "fma.rn.f32" in listing[1]
    say("focus block[2].warp[1]")
    say("until opcode ld.global in block[2].warp[1]")
    assert f"{160:#010x}" in say("print %r1.hex")
    assert prompt.completions("print ", "%f") == ["%f1", "%f2", "%f3", "%f4"]
    say("continue")
    assert say("print buffers.y[3]") == "6.5\n"


def test_recordings_have_statements_and_lines(saxpy, tmp_path, capsys):
    flags = ["--timeline", "--log-instructions", "block[1].warp[0]", "--component", "sm"]
    out = tmp_path / "out"
    assert main(["run", "a100", str(saxpy()), "--out", str(out), *flags]) == 0
    place = f"saxpy.ptx:{ptx_line('saxpy.ptx', 'st.global')}, from saxpy.cu:4"
    rows = list(csv.DictReader((out / "instructions.csv").read_text().splitlines()))
    (store,) = (row for row in rows if row["instruction"].startswith("STG"))
    assert store["instruction"].endswith(f"(st.global.f32 [%rd7], %f4 at {place})")
    events = json.loads((out / "trace.json").read_text())["traceEvents"]
    stores = [each["args"] for each in events if each["name"].startswith("STG")]
    assert [(each["code"], each["pc"]) for each in stores] == [(place, store["pc"])] * 10
