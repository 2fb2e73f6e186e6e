"""wmma as ordinary statements, so that its timing comes from the accesses that it really makes."""

from collections.abc import Sequence
from typing import NamedTuple

from des_sim.engines.gpu.ptx.matrix.decode import ORDERS
from des_sim.engines.gpu.ptx.matrix.fragments import ELEMENTS, FAMILY_OF, N, Shape
from des_sim.engines.gpu.ptx.matrix.rewriting import Rewriter
from des_sim.engines.gpu.ptx.matrix.tiling import FACTOR_SHAPES, SUM_SHAPES, Tiling, tiling
from des_sim.engines.gpu.ptx.matrix.transfers import Transfer
from des_sim.engines.gpu.ptx.ops import Decoding, Slots
from des_sim.engines.gpu.ptx.program import Program
from des_sim.engines.gpu.ptx.syntax import Group, Operand, Statement

_TF32_STEP_K = 4  # ptxas takes two steps, although m16n8k8 exists.


def expand(program: Program) -> Program:
    """Return the program without wmma. Raises InputError for one that is malformed."""
    if all(each.opcode != "wmma" for block in program.blocks for each in block.statements):
        return program
    return Rewriter(program).rewrite("wmma", _write)


def _write(code: Rewriter, statement: Statement) -> None:
    decoding = Decoding(statement, Slots())
    decoding.take("sync")
    decoding.take("aligned")
    action = decoding.take_type(("load", "store", "mma"))
    if action == "mma":
        _multiply(code, decoding)
    else:
        Transfer(code, decoding, is_load=action == "load").emit()
    decoding.finish()


class _Held(NamedTuple):
    tiling: Tiling
    registers: Sequence[Operand]

    def part(self, rows: range, columns: range) -> Group:
        count = self.tiling.tile_registers
        return Group(
            tuple(
                register
                for index, tile in enumerate(self.tiling.tiles)
                if tile.row in rows and tile.column in columns
                for register in self.registers[index * count :][:count]
            )
        )


def _multiply(code: Rewriter, decoding: Decoding) -> None:
    types = _types(decoding)
    shape = decoding.choose({each.name: each for each in FACTOR_SHAPES[types[1]]})
    for _ in "ab":
        decoding.choose(ORDERS)  # Loading has undone the difference.
    tilings = [tiling(matrix, shape, name) for matrix, name in zip("dabc", types, strict=True)]
    d, a, b, c = (
        _Held(each, decoding.items(operand, each.registers))
        for each, operand in zip(tilings, decoding.operands(4), strict=True)
    )
    left, right = (b, a) if shape.is_transposed else (a, b)
    step = Shape(left.tiling.band_rows, _TF32_STEP_K if types[1] == "tf32" else shape.k)
    mnemonic = _mnemonic(decoding, step, [each.tiling.type for each in (d, left, right, c)])
    # One mma must not overwrite what a later one reads.
    is_safe = set(d.registers).isdisjoint([*a.registers, *b.registers]) and (
        d == c or set(d.registers).isdisjoint(c.registers)
    )
    register_type = f"b{max(d.tiling.bits, 32)}"
    sums = d if is_safe else _Held(d.tiling, [code.fresh(register_type) for _ in d.registers])
    for depths in _steps(shape.k, step.k):
        for rows in _steps(left.tiling.rows, step.m):
            for columns in _steps(right.tiling.rows, N):
                factors = left.part(rows, depths), right.part(columns, depths)
                addend = (sums if depths.start else c).part(rows, columns)
                code.emit(mnemonic, sums.part(rows, columns), *factors, addend)
    if not is_safe:
        for result, source in zip(d.registers, sums.registers, strict=True):
            code.emit(f"mov.{register_type}", result, source)


def _types(decoding: Decoding) -> tuple[str, str, str, str]:
    """Return those of D, A, B and C. Factors of f16 go without saying."""
    is_f16 = sum(modifier in ELEMENTS for modifier in decoding.left) <= 2
    d_type = decoding.take_type(FAMILY_OF["f16"].sums if is_f16 else SUM_SHAPES)
    factors = [name for name in FACTOR_SHAPES if d_type in FAMILY_OF[name].sums]
    a_type = "f16" if is_f16 else decoding.take_type(factors)
    family = FAMILY_OF[a_type]
    b_type = "f16" if is_f16 else decoding.take_type(family.factors)
    return d_type, a_type, b_type, decoding.take_type(family.sums)


def _mnemonic(decoding: Decoding, step: Shape, types: Sequence[str]) -> str:
    before, after = None, []
    if types[1] == "b1":
        after = [decoding.take_type(("xor", "and")), decoding.take_type(["popc"])]
    elif types[0] == "s32":
        before = decoding.take("satfinite")
    elif types[0] == "f64":
        before = decoding.take("rn", "rz", "rm", "rp")
    return ".".join(
        filter(None, ("mma.sync.aligned", step.name, "row.col", before, *types, *after))
    )


def _steps(length: int, step: int) -> list[range]:
    return [range(start, start + step) for start in range(0, length, step)]
