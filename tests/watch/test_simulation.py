import itertools
import random
import signal

import pytest

import des_sim
from des_sim.tools.watch import search
from gpus import small_gpu
from refusals import refusal
from systolic.npus import conv, gemm, npu
from watch.runs import NAMES, events, inputs, plain, simulation, stepped

every_run = pytest.mark.parametrize("name", NAMES)


@pytest.fixture(params=["by stretches", "by instants"])
def _either_way(request, monkeypatch):
    """How a search goes depends on the host's speed, so both ways must find the same."""
    seconds = -1 if request.param == "by stretches" else 1e9
    monkeypatch.setattr(search, "patience_seconds", lambda _: seconds)


either_way = pytest.mark.usefixtures("_either_way")


@every_run
def test_stepping_gives_the_result_of_a_plain_run_and_events_in_order(name):
    seen, result = stepped(name)
    assert result.to_dict() == plain(name).to_dict()
    assert [event.cycle for event in seen] == sorted(event.cycle for event in seen)
    assert [event.layer for event in events(name, "begin")] == [s.name for s in result.steps]


def test_step_returns_each_event_and_then_none():
    sim = simulation("ideal memory")
    assert list(sim) == events("ideal memory")
    assert (sim.step(), sim.finished) == (None, True)
    assert sim.cycle == sum(step.cycles for step in plain("ideal memory").steps)
    assert sim.run() == plain("ideal memory")


def test_a_layer_begins_where_those_before_it_end():
    cycles = [step.cycles for step in plain("gpu").steps]
    assert [event.cycle for event in events("gpu", "begin")] == [0, cycles[0], sum(cycles[:2])]


def test_there_is_an_event_for_everything_that_is_counted():
    counted = plain("kernels").steps
    assert len(events("kernels", "issue")) == sum(s.counters["warp_instructions"] for s in counted)
    counters, burst_bytes = (
        plain("requests").steps[0].counters,
        inputs("requests")[0].dram.burst_bytes,
    )
    assert len(events("requests", "read")) * burst_bytes == counters["dram_read_bytes"]
    assert len(events("requests", "write")) * burst_bytes == counters["dram_write_bytes"]
    assert len(events("requests", "activate")) == counters["dram_activates"]


@either_way
@every_run
def test_any_walk_back_and_forth_meets_the_same_events_and_ends_the_same(name):
    rng, sim, truth, at = random.Random(name), simulation(name), events(name), -1
    for _ in range(8):
        count = rng.choice([1, 2, 7, len(truth) // 9, len(truth) // 3])
        if rng.random() < 0.55 and at + count < len(truth):
            at, event = at + count, sim.step(count)
        else:
            at, event = max(at - count, -1), sim.back(count)
        assert event == (truth[at] if at >= 0 else None)
    assert sim.run().to_dict() == plain(name).to_dict()
    assert sim.back() == truth[-1]


@every_run
def test_running_to_a_cycle_stops_before_its_events_either_way(name):
    sim, truth = simulation(name), events(name)
    for share in (0.7, 0.2, 0.9):
        cycle = truth[int(share * len(truth))].cycle
        result = sim.run(until=cycle)
        assert (sim.cycle, result.complete) == (cycle, False)
        assert result.steps == plain(name).steps[: len(result.steps)]
        first = next(index for index, event in enumerate(truth) if event.cycle >= cycle)
        assert (sim.step(), sim.back()) == (truth[first], truth[first - 1] if first else None)


def warp(number):
    return lambda event: event.details.get("warp") == number


@either_way
@pytest.mark.parametrize(
    ("name", "condition", "wanted"),
    [
        ("gpu", "sm[1]", lambda e: e.component == "sm[1]"),
        ("gpu", "sm[0].warp[1]", lambda e: e.component == "sm[0]" and warp(1)(e)),
        ("gpu", "sm.tensor", lambda e: e.details.get("pipe") == "tensor"),
        ("gpu", "opcode stg", lambda e: e.details.get("opcode") == "STG"),
        ("gpu", "pc 0x30 in sm[0]", lambda e: (e.component, e.details.get("pc")) == ("sm[0]", 48)),
        ("gpu", "layer [al]*", lambda e: e.kind == "begin" and e.layer != "first"),
        ("kernels", "LDG", lambda e: e.details.get("opcode", "").startswith("LDG.")),
        ("kernels", "stall 90", lambda e: e.details.get("stall_cycles", 0) >= 90),
        ("systolic", "array", lambda e: e.component == "array"),
        ("systolic", "dma", lambda e: e.component.startswith("dma.")),
        ("systolic", "stall 0 in array", lambda e: e.text.startswith("starts tile")),
        ("systolic", "opcode WRITE", lambda e: e.kind == "write"),
        ("mixed", "sm[0].load_store", lambda e: e.component == "sm[0]" and in_load_store(e)),
        ("requests", "address 0x2090", lambda e: e.details.get("address") == 2 * 4160),
        ("requests", "dram.bank[1]", lambda e: e.details.get("bank") == 1),
    ],
)
def test_a_condition_stops_at_just_the_events_that_meet_it(name, condition, wanted):
    sim, truth = simulation(name), list(filter(wanted, events(name)))
    assert truth
    for event in truth[:4]:
        sim.run(until=condition)
        assert sim.event == event


def in_load_store(event):
    return event.details.get("pipe", "load_store") == "load_store" and "warp" in event.details


@either_way
def test_stepping_can_be_confined_in_both_directions():
    sim, part = simulation("gpu"), "sm[0].warp[0]"
    truth = [event for event in events("gpu") if event.component == "sm[0]" and warp(0)(event)]
    assert sim.step(len(truth), within=part) == truth[-1]
    assert sim.back(len(truth) - 3, within=part) == truth[2]


@either_way
def test_a_counter_stops_it_in_the_cycle_that_takes_it_past_the_number():
    issues, sim = events("kernels", "issue"), simulation("kernels")
    count = len(issues) - 40  # In the second kernel: the total runs on.
    sim.run(until=f"warp_instructions > {count}")
    assert sim.cycle == issues[count].cycle
    assert sim["warp_instructions"] == sum(event.cycle <= sim.cycle for event in issues)


@either_way
def test_a_full_queue_stops_it_as_it_fills():
    sim = simulation("requests")
    sim.run(until="full dram.read_queue")
    capacity = inputs("requests")[0].dram.read_queue
    assert sim["dram.read_queue"] == {"depth": capacity, "capacity": capacity}
    slow = simulation("requests")
    slow.run(until=f"dram.read_queue.depth == {capacity}")
    assert sim.cycle == slow.cycle


def test_a_warp_shows_the_instruction_that_it_issues_next_and_when():
    sim, seen = simulation("gpu"), set()
    issues = [e for e in events("gpu", "issue") if e.component == "sm[0]" and warp(0)(e)]
    for issue, following in itertools.pairwise(issues):
        if issue.details["opcode"] == "EXIT":
            break
        sim.run(until=issue.cycle + 1)
        state = sim["sm[0].warp[0]"]
        assert state.pc == following.details["pc"]
        assert state.next.startswith(following.details["opcode"])
        assert (state.ready_cycle or 0) <= following.cycle
        seen.add(state.waits_for)
    assert {"a load", "the load_store pipe"} <= seen


def test_a_channel_shows_the_rows_that_its_commands_left_open():
    sim, rows = simulation("requests"), {}
    sim.run(until=events("requests", "activate")[20].cycle + 1)
    for event in events("requests"):
        if event.cycle < sim.cycle and event.kind in ("activate", "precharge"):
            rows[event.details["bank"]] = event.details.get("row")
    assert {number: sim["dram"][0].bank[number].open_row for number in rows} == rows
    assert sim["dram.open_banks"] == sum(row is not None for row in rows.values())


@pytest.mark.parametrize("dataflow", ["os", "ws", "is"])
@pytest.mark.parametrize("keys", [{}, {"arrays": 2}, {"size": "64 B", "bandwidth": 1}])
def test_the_wavefront_shows_every_product_once(dataflow, keys):
    layer = gemm(7, 9, 10)
    sim = des_sim.Simulation(npu(4, 3, dataflow, **keys), {"dtype": "int8", "layers": [layer]})
    busy, cycle = 0, 0
    while not sim.run(until=(cycle := cycle + 1)).complete:
        busy += sim["array.busy_pes"]
    assert busy == 7 * 9 * 10


def test_the_wavefront_is_a_diagonal():
    sim = des_sim.Simulation(npu(), {"dtype": "int8", "layers": [gemm(4, 4, 8)]})
    sim.run(until=sim.step(within="array").cycle + 3)
    assert sim["array.wavefront"].split("\n")[:4] == ["###.", "##..", "#...", "...."]


def test_a_sampled_layer_is_stepped_through_its_samples():
    arch, workload = (
        npu(),
        des_sim.load_workload({"layers": [gemm(4000, 4000, 4000), conv(1, 3, 1, 1)]}),
    )
    result, sim = des_sim.simulate(arch, workload), des_sim.Simulation(arch, workload)
    assert result.steps[0].method == "sampled"
    sim.run(until=f"layer {result.steps[1].name}")
    assert sim.cycle == result.steps[0].cycles
    assert sim.back().layer == result.steps[0].name
    assert sim.run() == result


@pytest.mark.parametrize(
    ("ask", "told"),
    [
        (lambda sim: sim["sm[0].wrap[1]"], "Did you mean 'warp'?"),
        (lambda sim: sim["darm"], "Did you mean 'dram'?"),
        (lambda sim: sim["sm[3]"], "Use sm[0] to sm[2]"),
        (lambda sim: sim["sm[0"], "is no path"),
        (lambda sim: sim.step(within="sm[0].tenser"), "Did you mean 'tensor'?"),
        (lambda sim: sim.step(0), "no whole number"),
        (lambda sim: sim.run(until=-1), "no whole number"),
        (lambda sim: sim.run(until="layer frist"), "Did you mean 'first'?"),
        (lambda sim: sim.run(until="opcode HMAA"), "Did you mean 'HMMA'?"),
        (lambda sim: sim.run(until="full l2_to_darm"), "Did you mean 'l2_to_dram'?"),
        (lambda sim: sim.run(until="warp_instructons > 4"), "Did you mean 'warp_instructions'?"),
        (lambda sim: sim.run(until="sm[0] > 4"), "is no number"),
        (lambda sim: sim.run(until="adress 0x40"), "Did you mean 'address'?"),
    ],
)
def test_a_mistake_gets_a_suggestion_and_moves_nothing(ask, told):
    sim = simulation("gpu")
    assert told in str(refusal(ask, sim))
    assert sim.step() == events("gpu")[0]


def test_ctrl_c_leaves_it_able_to_go_on():
    sim = simulation("gpu")

    def interrupt(event):
        if event == events("gpu", "issue")[9]:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        sim.run(until=interrupt)
    assert sim.cycle < plain("gpu").steps[0].cycles
    assert sim.run() == plain("gpu")


def test_a_layer_that_cannot_run_is_refused_at_once():
    workload = {"layers": [gemm(64, 64, 64)]}
    assert "tensor" in str(refusal(des_sim.Simulation, small_gpu(tensor_cores_per_sm=0), workload))


def test_the_vector_unit_and_dma_show_their_work():
    sim = simulation("systolic")
    event = sim.step(within="vector")
    unit = sim["vector"]
    cycles = unit.ready_cycle - event.cycle
    assert event.text == f"starts {unit.operations:,} operations: {cycles:,} cycles"
    sim = simulation("systolic")
    for _ in range(8):
        sim.step(within="dma.in")
        sim.run(until=sim.cycle + 1)
        own = [e for e in events("systolic") if e.component == "dma.in" and e.cycle < sim.cycle]
        assert sim["dma"]["in"].in_flight == sum(1 if "starts" in e.text else -1 for e in own)
