"""Runs one arithmetic instruction over columns of Python integers."""

import itertools
import random

import numpy as np

from des_sim.engines.gpu.ptx.arithmetic.decode import decode
from des_sim.engines.gpu.ptx.arithmetic.execute import execute
from des_sim.engines.gpu.ptx.ops import ALL_LANES, OP, Decoding, Slots, op_row
from des_sim.engines.gpu.ptx.syntax import (
    Group,
    Integer,
    Not,
    Origin,
    Register,
    Sink,
    Statement,
)
from des_sim.results.code_profile import Line


def _operand(text):
    text = text.strip()
    if "|" in text:
        return Group(tuple(map(_operand, text.split("|"))))
    if text.startswith("!"):
        return Not(_operand(text[1:]))
    if text == "_":
        return Sink()
    return Register(text, "b64") if text[0].isalpha() else Integer(int(text, 0))


def decoded(text, slots):
    """Any group is written as a|b."""
    mnemonic, operands = text.split(maxsplit=1)
    opcode, *modifiers = mnemonic.split(".")
    operands = tuple(map(_operand, operands.split(",")))
    origin = Origin(Line("test.ptx", 1), text)
    decoding = Decoding(Statement(opcode, tuple(modifiers), operands, origin), slots)
    op = decode(decoding)
    decoding.finish()
    return op


def run(text, mask=ALL_LANES, **columns):
    """Return each register's column after the statements, which semicolons separate."""
    slots = Slots()
    ops = np.array([op_row(decoded(each, slots)) for each in text.split(";")], OP)
    for name in columns:
        slots.of(Register(name, "b64"))
    count = len(next(iter(columns.values()), [0]))
    warps = np.zeros((-(-count // 32), len(slots.places), 32), np.int64)
    for key, place in slots.places.items():
        if isinstance(key, int):
            warps[:, place // 32] = key
        elif key is not None and key.name in columns:
            values = np.array([value % 2**64 for value in columns[key.name]], np.uint64)
            warps[:, place // 32] = np.resize(values.view(np.int64), (len(warps), 32))
    for registers, op in itertools.product(warps, ops):
        execute(op, registers.reshape(-1), mask)
    return {
        key.name: warps[:, place // 32].ravel()[:count].tolist()
        for key, place in slots.places.items()
        if isinstance(key, Register)
    }


def as_type(value, name):
    """Return the number that the low bits hold in a type such as s16."""
    bits = int(name.lstrip("bfsu"))
    value %= 2**bits
    return value - 2**bits if name[0] == "s" and value >> bits - 1 else value


def clamped(value, name):
    bits = int(name[1:])
    low = -(2 ** (bits - 1)) if name[0] == "s" else 0
    return min(max(value, low), low + 2**bits - 1)


def integer_rows(*types, count=300):
    """Return pairs of all edge values and random ones, for a source of each type."""
    rng = random.Random(0)

    def edges(name):
        top = 2 ** (int(name[1:]) - 1)
        return [0, 1, 2, -1, -2, top, top - 1, top + 1, 31, 32, 33, 63, 64, 255, 256]

    def any_value(name):
        wild = rng.getrandbits(rng.randint(1, 64))
        return rng.choice([rng.choice(edges(name)), rng.randrange(40), wild, -wild])

    rows = [
        (*pair, *map(any_value, types[2:])) for pair in itertools.product(*map(edges, types[:2]))
    ]
    rows += [tuple(map(any_value, types)) for _ in range(count)]
    return [tuple(map(as_type, row, types)) for row in rows]


def results(mnemonic, rows, widths):
    """Return the instruction's result for each row, with rubbish above each source's bits."""
    names, rng = "abce"[: len(widths)], random.Random(1)
    columns = {
        name: [value % 2**width | rng.getrandbits(64) << width for value in column]
        for name, width, column in zip(names, widths, zip(*rows, strict=True), strict=True)
    }
    return run(f"{mnemonic} d, {', '.join(names)}", **columns)["d"]


def check(mnemonic, result_type, source_types, meaning):
    """The result must also be extended as its type says."""
    rows = integer_rows(*source_types)
    got = results(mnemonic, rows, [int(name[1:]) for name in source_types])
    for row, value in zip(rows, got, strict=True):
        assert value == as_type(as_type(meaning(*row), result_type), "s64"), (mnemonic, row)
