"""What is issued for PTX, what it waits for, and in which order."""

import random
from pathlib import Path

import pytest

from des_sim.engines.gpu.isa import GENERAL_REGISTERS, MAX_WAITS
from des_sim.engines.gpu.ptx.assembling.assemble import assemble
from des_sim.engines.gpu.ptx.assembling.entries import MOST_ENTRIES
from des_sim.engines.gpu.ptx.assembling.predication import predicate
from des_sim.engines.gpu.ptx.linking.link import link
from des_sim.engines.gpu.ptx.reading.module import read_module
from des_sim.engines.gpu.ptx.syntax import Address, Integer
from des_sim.engines.gpu.streams.decode import is_known

EXAMPLES = Path(__file__).parents[2] / "workloads" / "cuda"

KERNEL = """
.version 8.0
.target sm_80
.address_size 64
.entry kernel(.param .u64 data, .param .u32 n) {{
    .reg .pred %p<9>; .reg .b16 %h<9>; .reg .b32 %r<999>; .reg .f32 %f<999>; .reg .b64 %rd<9>;
    .shared .align 16 .b8 tile[4096];
    ld.param.u64 %rd0, [data];
    ld.global.v4.b32 {{%r0, %r1, %r2, %r3}}, [%rd0];
    ld.global.v4.f32 {{%f0, %f1, %f2, %f3}}, [%rd0+16];
    ld.global.v2.b64 {{%rd1, %rd2}}, [%rd0+32];
    bra.uni START;
START:
    {body}
    ret;
}}
"""


def program_of(body):
    module = read_module(KERNEL.format(body=body), "test.ptx")
    return link(module, module.functions["kernel"], {})


def issued(body, register_limit=255, sm_version=80):
    """Return the instructions of the body alone."""
    program = predicate(program_of(body), sm_version)
    _, *blocks = assemble(program, sm_version, register_limit).blocks
    return [each for block in blocks for statement in block for each in statement.machine][:-1]


def names(instructions):
    return [each.opcode.partition(".")[0] for each in instructions]


def only(name, instructions):
    return [each for each in instructions if each.opcode.partition(".")[0] == name]


def waits_for(consumer, producer):
    return not set(producer.results).isdisjoint((*consumer.waits, *consumer.results))


KEEP_R, KEEP_F, KEEP_RD = (
    f"st.global.b{bits} [%rd1], {register};"
    for bits, register in ((32, "%r9"), (32, "%f9"), (64, "%rd8"))
)
KEEP_HALVES = "st.global.v2.b16 [%rd1], {%h0, %h1};"
STORE_R2 = "st.global.b32 [%rd1], %r2;"


@pytest.mark.parametrize(
    ("body", "work"),
    [
        (f"mov.b32 %r8, %r0; mov.b32 %r9, %r8; {KEEP_R}", ""),
        (f"ld.param.u32 %r8, [n]; add.s32 %r9, %r8, %r0; {KEEP_R}", "IADD3"),
        (f"mov.b64 %rd8, {{%r0, %r1}}; {KEEP_RD}", ""),
        (f"cvt.u64.u32 %rd8, %r0; {KEEP_RD}", ""),
        ("cvta.to.global.u64 %rd3, %rd1; add.s64 %rd4, %rd3, 8; st.global.b32 [%rd4], %r0;", ""),
        (f"mul.wide.s32 %rd3, %r0, 4; add.s64 %rd8, %rd2, %rd3; {KEEP_RD}", "IMAD"),
        (f"shl.b32 %r8, %r0, 3; add.s32 %r9, %r8, %r1; {KEEP_R}", "LEA"),
        (f"mul.f32 %f8, %f0, %f1; add.f32 %f9, %f8, %f2; {KEEP_F}", "FFMA"),
        (f"mul.rn.f32 %f8, %f0, %f1; add.rn.f32 %f9, %f8, %f2; {KEEP_F}", "FMUL FADD"),
        (f"neg.f32 %f7, %f0; abs.f32 %f8, %f1; max.f32 %f9, %f7, %f8; {KEEP_F}", "FMNMX"),
        (f"and.b32 %r7, %r0, %r1; not.b32 %r8, %r2; xor.b32 %r9, %r7, %r8; {KEEP_R}", "LOP3"),
        (
            f"and.b32 %r7, %r0, %r1; or.b32 %r8, %r2, %r3; xor.b32 %r9, %r7, %r8; {KEEP_R}",
            "LOP3 LOP3",
        ),
        (
            f"setp.lt.s32 %p0,%r0,5; setp.lt.s32 %p1,%r1,5; or.pred %p2,%p0,%p1; @%p2 {STORE_R2}",
            "ISETP ISETP",
        ),
        (f"popc.b32 %r7, %r0; popc.b32 %r8, %r0; sub.s32 %r9, %r7, %r8; {KEEP_R}", "POPC IADD3"),
        ("sqrt.rn.f32 %f9, %f0; st.global.b32 [%rd1], %r0;", ""),
        (f"add.s64 %rd8, %rd1, %rd2; {KEEP_RD}", "IADD3 IADD3"),
        (f"div.u32 %r9, %r0, 16; {KEEP_R}", "SHF"),
        (f"div.full.f32 %f9, %f0, 3.0; {KEEP_F}", "FMUL"),
        (f"cvt.rn.f16.f32 %h0, %f0; cvt.rn.f16.f32 %h1, %f1; {KEEP_HALVES}", "F2FP"),
        (f"cvt.u16.u32 %h0, %r0; cvt.u16.u32 %h1, %r1; {KEEP_HALVES}", "PRMT"),
        (f"mov.b32 {{%h0, %h1}}, %r0; {KEEP_HALVES}", ""),
    ],
)
def test_what_is_charged(body, work):
    assert names(issued(body)) == [*work.split(), "STG"]


def test_an_expression_is_not_repeated_work_once_its_source_has_changed():
    body = "popc.b32 %r7, %r0; brev.b32 %r0, %r0; popc.b32 %r8, %r0; sub.s32 %r9, %r7, %r8;"
    assert names(issued(body + KEEP_R)).count("POPC") == 2


@pytest.mark.parametrize(("sm_version", "opcode"), [(80, "I2F"), (86, "I2FP")])
def test_later_chips_convert_a_word_in_the_integer_pipe(sm_version, opcode):
    assert names(issued(f"cvt.rn.f32.s32 %f9, %r0; {KEEP_F}", sm_version=sm_version))[0] == opcode


@pytest.mark.parametrize(("first", "second"), [("div.u32", "rem.u32"), ("div.full.f32",) * 2])
def test_divisions_by_one_number_share_its_reciprocal(first, second):
    def reciprocals(divisor):
        body = f"{first} %r7, %r0, %r2; {second} %r8, %r1, {divisor}; add.s32 %r9, %r7, %r8;"
        return names(issued(body + KEEP_R)).count("MUFU")

    assert (reciprocals("%r2"), reciprocals("%r3")) == (1, 2)


def test_a_dependency_passes_through_what_is_removed():
    load, store = issued(
        "ld.global.b64 %rd3, [%rd1]; mov.b64 {%r7, %r8}, %rd3; mov.b64 %rd4, {%r7, %r8};"
        "cvta.to.global.u64 %rd5, %rd4; add.s64 %rd6, %rd5, 64; st.global.b32 [%rd6], %r0;"
    )
    assert waits_for(store, load)


def loop(body):
    """Return the instructions of one turn."""
    program = program_of(f"LOOP: {body} setp.lt.s32 %p0, %r0, 99; @%p0 bra LOOP; {KEEP_F}")
    blocks = zip(program.blocks, assemble(program, 80, 255).blocks, strict=True)
    (turn,) = (code for index, (block, code) in enumerate(blocks) if index in block.successors)
    return [each for statement in turn for each in statement.machine]


def test_the_copies_that_carry_values_round_a_loop_are_free():
    turn = loop("add.f32 %f9, %f0, %f1; add.s32 %r8, %r0, 1; mov.f32 %f0, %f9; mov.b32 %r0, %r8;")
    assert sorted(names(turn)) == ["BRA", "FADD", "IADD3", "ISETP"]


def test_work_that_is_the_same_in_every_turn_leaves_the_loop():
    turn = loop("sin.approx.f32 %f8, %f1; add.f32 %f9, %f9, %f8; add.s32 %r0, %r0, 1;")
    assert sorted(names(turn)) == ["BRA", "FADD", "IADD3", "ISETP"]


def test_a_value_fetched_for_the_next_turn_does_not_hold_up_this_one():
    turn = loop(
        "mov.f32 %f8, %f0; ld.global.f32 %f0, [%rd1]; fma.rn.f32 %f9, %f9, %f8, %f8;"
        "add.s32 %r0, %r0, 1;"
    )
    (load,), (work,) = only("LDG", turn), only("FFMA", turn)
    assert not waits_for(work, load)


@pytest.mark.parametrize(("length", "branches"), [(2, 0), (20, 1)])
def test_only_a_short_branch_becomes_predication(length, branches):
    skipped = "fma.rn.f32 %f9, %f9, %f9, %f1;" * length
    code = issued(
        f"mov.f32 %f9, %f0; setp.eq.s32 %p0, %r0, 0; @%p0 bra END; {skipped} END: {KEEP_F}"
    )
    assert names(code).count("BRA") == branches
    (test,) = only("ISETP", code)
    assert waits_for(code[code.index(test) + 1], test)


def test_the_loads_of_several_short_branches_are_in_flight_together():
    body = "mov.f32 %f9, %f0;" + "".join(
        f"setp.eq.s32 %p{i}, %r{i}, 0; @%p{i} bra END{i}; ld.global.f32 %f1{i}, [%rd1+{4 * i}];"
        f"add.f32 %f9, %f9, %f1{i}; END{i}:"
        for i in range(4)
    )
    assert loads_ahead(issued(body + KEEP_F)) == 4


@pytest.mark.parametrize(("wait", "crosses"), [("bar.sync 0", True), ("bar.warp.sync 15", False)])
def test_tensor_cores_work_on_through_a_barrier_of_the_block(wait, crosses):
    sums = "{%f0, %f1, %f2, %f3}"
    product = (
        f"mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {sums}, {{%r0, %r1}}, {{%r2}}, {sums};"
    )
    after = "ld.global.f32 %f8, [%rd2]; add.f32 %f9, %f8, %f0;"
    order = names(issued(f"{product * 3} {wait}; {after} {KEEP_F}"))
    assert ("HMMA" in order[order.index("LDG") :]) == crosses


@pytest.mark.parametrize(
    ("stride", "loads"), [(16, ["LDS.128"]), (8, ["LDS.64"] * 2), (4, ["LDS"] * 4)]
)
def test_neighbouring_shared_loads_merge_as_far_as_they_are_aligned(stride, loads):
    body = f"mov.u32 %r7, tile; mad.lo.s32 %r8, %r0, {stride}, %r7;"
    body += "".join(f"ld.shared.f32 %f{5 + i}, [%r8+{4 * i}];" for i in range(4))
    code = issued(body + "st.global.v4.f32 [%rd1], {%f5, %f6, %f7, %f8};")
    assert [each.opcode for each in only("LDS", code)] == loads
    assert all(waits_for(code[-1], load) for load in only("LDS", code))


def sum_of_loads(count, load="ld.global", between=""):
    body = "mov.f32 %f9, %f0;" + "".join(
        f"{load}.f32 %f{10 + i}, [%rd1+{4 * i}]; add.f32 %f9, %f9, %f{10 + i}; {between}"
        for i in range(count)
    )
    return body + KEEP_F


def loads_ahead(instructions):
    order = names(instructions)
    return order[: order.index("FADD")].count("LDG")


@pytest.mark.parametrize(
    ("load", "between", "ahead"),
    [
        ("ld.global", "", 8),
        ("ld.global", "st.shared.f32 [tile], %f9;", 8),
        ("ld.global.nc", "st.global.f32 [%rd2], %f9;", 8),
        ("ld.global", "st.global.f32 [%rd2], %f9;", 1),
        ("ld.global", "st.f32 [%rd2], %f9;", 1),
        ("ld.global.nc", "st.shared.f32 [tile], %f9; bar.sync 0;", 1),
        ("ld.global", "red.shared.add.f32 [tile], %f9;", 1),
        ("ld.global", "mov.u32 %r9, %clock;", 1),
    ],
)
def test_loads_go_first_unless_something_is_in_their_way(load, between, ahead):
    assert loads_ahead(issued(sum_of_loads(8, load, between))) == ahead


def test_loads_go_ahead_only_as_far_as_the_registers_allow():
    few, many = (loads_ahead(issued(sum_of_loads(100), limit)) for limit in (16, 255))
    assert 4 < few < 16 < many


def test_an_entry_is_not_reused_while_its_load_is_in_flight():
    in_flight, loads = set(), 0
    for instruction in issued(sum_of_loads(300)):
        assert in_flight.isdisjoint(instruction.results)
        in_flight -= set(instruction.waits)
        if instruction.opcode.startswith("LDG"):
            in_flight |= set(instruction.results)
            loads += 1
            assert instruction.results.stop < GENERAL_REGISTERS + 64
    assert loads == 300


def held_at_once(count):
    loads = "".join(f"ld.global.f32 %f{10 + i}, [%rd1+{4 * i}];" for i in range(count))
    return loads + "".join(f"st.global.f32 [%rd1+{8 * i}], %f{10 + i};" for i in range(count))


def test_each_value_that_is_held_takes_a_register_up_to_the_limit():
    def registers(count, limit=255):
        return assemble(program_of(held_at_once(count)), 80, limit).registers_per_thread

    assert registers(150) - registers(50) == 100
    assert registers(150, limit=64) == 64


def test_the_scoreboard_has_a_bound():
    highest = max(each.results.stop for each in issued(held_at_once(2 * MOST_ENTRIES)))
    assert highest <= GENERAL_REGISTERS + MOST_ENTRIES


def test_a_statement_that_nobody_knows_is_left_for_the_decoders_to_refuse():
    body = "frobnicate.b32 %r9, %r0; add %r9; ld.global %r9; mov.b32; mma.sync %r9; cvt %r9, %r0;"
    program = program_of(body)
    assert len(assemble(program, 80, 255).blocks[1]) == len(program.blocks[1].statements)


@pytest.mark.parametrize("file", sorted(EXAMPLES.glob("*.ptx")), ids=lambda file: file.stem)
def test_the_examples_keep_their_statements_and_issue_what_the_sm_knows(file):
    module = read_module(file.read_text(), file.name)
    for kernel in (each for each in module.functions.values() if each.is_kernel):
        program = link(module, kernel, {})
        for block, code in zip(program.blocks, assemble(program, 80, 255).blocks, strict=True):
            assert sorted(map(id, block.statements)) == sorted(id(each.statement) for each in code)
            for instruction in (each for statement in code for each in statement.machine):
                assert is_known(instruction.opcode)
                assert len(instruction.waits) <= MAX_WAITS - 2


def random_statement(rng):
    a, b, c = (f"%r{rng.randrange(8)}" for _ in range(3))
    address = f"{rng.choice(['.global', '.shared', ''])}.b32 @ [%rd1+{4 * rng.randrange(3)}]"
    return rng.choice(["", "", "@%p0 "]) + rng.choice(
        [
            f"{rng.choice(['add.s32', 'xor.b32', 'mul.lo.s32', 'div.u32'])} {a}, {b}, {c};",
            f"mov.b32 {a}, {b};",
            f"setp.lt.s32 %p0, {a}, {b};",
            f"ld{address.replace('@', f'{a},')};",
            f"st{address.replace('@', '')}, {a};",
            rng.choice(["bar.sync 0;", "membar.gl;", f"shfl.sync.bfly.b32 {a}, {b}, 1, 31, -1;"]),
        ]
    )


def meanings(statements):
    """Return for each a digest of all that it sees. Others may write memory at any barrier."""
    state, seen = {}, {}
    for statement in statements:
        spaces = [s for s in ("global", "shared") if s in statement.modifiers] or [
            "global",
            "shared",
        ]
        read = [o for o in statement.operands[1:] if not isinstance(o, Integer | Address)]
        written = list(statement.operands[:1])
        if statement.opcode == "ld":
            read += spaces
        elif statement.opcode in ("st", "bar", "membar", "shfl"):
            written = spaces + written * (statement.opcode == "shfl")
            read += spaces
        if statement.guard:
            read += [statement.guard, *written]
        seen[statement] = hash((id(statement), *map(state.get, read)))
        state.update(dict.fromkeys(written, seen[statement]))
    return seen, state


@pytest.mark.parametrize("seed", range(30))
def test_the_order_never_changes_a_value(seed):
    rng = random.Random(seed)
    body = "".join(random_statement(rng) for _ in range(80))
    program = program_of(f"LOOP: {body} @%p0 bra LOOP;")
    block, code = max(
        zip(program.blocks, assemble(program, 80, rng.choice([12, 255])).blocks, strict=True),
        key=lambda pair: len(pair[1]),
    )
    order = [each.statement for each in code]
    assert order != list(block.statements)
    assert order[-1] is block.statements[-1]
    assert meanings(order) == meanings(block.statements)
