"""Guards, reordering and merged accesses change the timing of a run, and never its values."""

import random

import numpy as np
import pytest

from ptx_kernels import run

REGISTERS, CELLS, LANES = 4, 3, 32
OPERATIONS = {"add.u32": np.add, "xor.b32": np.bitwise_xor, "mul.lo.u32": np.multiply}


class RandomCode:
    """Writes nested branches, and does what they say to each lane's registers and cells."""

    def __init__(self, seed, state):
        self.rng, self.labels = random.Random(seed), 0
        self.registers, self.cells = state[:REGISTERS], state[REGISTERS:]
        self.flags = np.zeros((2, LANES), bool)

    def statements(self, count, lanes, depth=0):
        kinds = [self.arithmetic, self.copy, self.load, self.store, self.test]
        kinds += [lambda lanes: self.branch(lanes, depth + 1)] * (2 - depth)
        return "".join(self.rng.choice(kinds)(lanes) for _ in range(count))

    def pick(self, count):
        return self.rng.choices(range(REGISTERS), k=count)

    def arithmetic(self, lanes):
        (d, a, b), name = self.pick(3), self.rng.choice(list(OPERATIONS))
        OPERATIONS[name](self.registers[a], self.registers[b], self.registers[d], where=lanes)
        return f"{name} %r1{d}, %r1{a}, %r1{b};"

    def copy(self, lanes):
        d, a = self.pick(2)
        np.copyto(self.registers[d], self.registers[a], where=lanes)
        return f"mov.b32 %r1{d}, %r1{a};"

    def load(self, lanes):
        (d,), cell = self.pick(1), self.rng.randrange(CELLS)
        np.copyto(self.registers[d], self.cells[cell], where=lanes)
        return f"ld.global.b32 %r1{d}, {address(REGISTERS + cell)};"

    def store(self, lanes):
        (a,), cell = self.pick(1), self.rng.randrange(CELLS)
        np.copyto(self.cells[cell], self.registers[a], where=lanes)
        return f"st.global.b32 {address(REGISTERS + cell)}, %r1{a};"

    def test(self, lanes):
        (a, b), flag = self.pick(2), self.rng.randrange(2)
        np.less(self.registers[a], self.registers[b], self.flags[flag], where=lanes)
        return f"setp.lt.u32 %p{flag}, %r1{a}, %r1{b};"

    def branch(self, lanes, depth):
        flag, is_negated, n = self.rng.randrange(2), self.rng.random() < 0.5, self.labels
        taken, self.labels = self.flags[flag] != is_negated, n + 1
        first = self.statements(self.rng.randrange(4), lanes & ~taken, depth)
        second = self.statements(self.rng.randrange(3), lanes & taken, depth)
        first += f"bra.uni END{n};" if second else ""
        return f"@{'!' * is_negated}%p{flag} bra ELSE{n}; {first} ELSE{n}: {second} END{n}:"


def address(row):
    return f"[%at0+{4 * LANES * row}]"


@pytest.mark.parametrize("seed", range(20))
def test_random_branches_give_each_lane_its_own_values(seed):
    state = np.random.default_rng(seed).integers(2**32, size=(REGISTERS + CELLS, LANES), dtype="u4")
    expected = state.copy()
    body = "".join(f"ld.global.b32 %r1{n}, {address(n)};" for n in range(REGISTERS))
    body += "mov.pred %p0, 0; mov.pred %p1, 0;"
    body += RandomCode(seed, expected).statements(24, np.ones(LANES, bool))
    body += "".join(f"st.global.b32 {address(n)}, %r1{n};" for n in range(REGISTERS))
    run(body, state)
    assert state.tolist() == expected.tolist()


@pytest.mark.parametrize(("stride_bytes", "conflicts"), [(16, 0), (32, 4)])
def test_a_merged_access_has_the_conflicts_of_a_wide_one(stride_bytes, conflicts):
    """Eight lanes go at a time, so at twice their width each eighth takes a second pass."""
    loads = "".join(f"ld.shared.b32 %r1{n}, [%r4+{4 * n}];" for n in (1, 0, 3, 2))
    body = f"mov.u32 %r3, tile; mad.lo.u32 %r4, %t, {stride_bytes}, %r3; {loads}"
    body += "mad.wide.u32 %rd0, %t, 16, %a0; st.global.v4.b32 [%rd0], {%r10, %r11, %r12, %r13};"
    ran = run(body, np.ones(4 * LANES, np.uint32), declarations=".shared .align 16 .b8 tile[1024];")
    assert ran.measurement.counters["shared_bank_conflicts"] == conflicts
