"""mma and movmatrix as ops.

The sources of a product are the registers of A, B and C in turn. Its `source_dtype`, `variant`,
`immediate` and `dtype` are the layouts of A, B, C and D, and `flags` is its Mode.
"""

from des_sim.engines.gpu.ptx.matrix import fragments
from des_sim.engines.gpu.ptx.matrix.execute import Kind, Mode
from des_sim.engines.gpu.ptx.matrix.fragments import FAMILY_OF, LAYOUT_INDEX, Fragment, N, Shape
from des_sim.engines.gpu.ptx.ops import Decoding, Op, Unit

OPCODES = frozenset({"mma", "movmatrix"})
ORDERS = {"row": True, "col": False}


def decode(decoding: Decoding) -> Op:
    decoding.take("sync")
    decoding.take("aligned")
    return _product(decoding) if decoding.opcode == "mma" else _transpose(decoding)


def _transpose(decoding: Decoding) -> Op:
    for modifier in ("m8n8", "trans", "b16"):
        decoding.take_type([modifier])
    result, source = decoding.operands(2)
    return Op(
        Unit.MATRIX, Kind.TRANSPOSE, (decoding.result(result),), (decoding.source(source, "b32"),)
    )


def _product(decoding: Decoding) -> Op:
    if sparse := decoding.take("sp", "sp::ordered_metadata", "block_scale"):
        raise decoding.statement.refusal(f"is not supported with .{sparse}")
    a, b, c, d = _fragments(decoding)
    result, *operands = decoding.operands(4)
    return Op(
        Unit.MATRIX,
        Kind.PRODUCT,
        results=tuple(map(decoding.result, decoding.items(result, d.registers))),
        sources=tuple(
            decoding.source(item, fragment.type if fragment.type in ("f32", "f64") else "b32")
            for fragment, operand in zip((a, b, c), operands, strict=True)
            for item in decoding.items(operand, fragment.registers)
        ),
        source_dtype=LAYOUT_INDEX[a],
        variant=LAYOUT_INDEX[b],
        immediate=LAYOUT_INDEX[c],
        dtype=LAYOUT_INDEX[d],
        flags=_mode(decoding, a.type, d.type),
    )


def _fragments(decoding: Decoding) -> tuple[Fragment, Fragment, Fragment, Fragment]:
    d_type = decoding.take_type(("f16", "f32", "f64", "s32"))
    a_type = decoding.take_type([name for name in FAMILY_OF if d_type in FAMILY_OF[name].sums])
    family = FAMILY_OF[a_type]
    b_type, c_type = decoding.take_type(family.factors), decoding.take_type(family.sums)
    shape: Shape = decoding.choose({shape.name: shape for shape in family.shapes})
    a_by_rows, b_by_rows = decoding.choose(ORDERS), decoding.choose(ORDERS)
    if a_type == "f16" and shape == fragments.VOLTA_SHAPE:
        return (
            fragments.volta_factor(is_along_k=a_by_rows, is_b=False),
            fragments.volta_factor(is_along_k=not b_by_rows, is_b=True),
            fragments.volta_accumulator(c_type),
            fragments.volta_accumulator(d_type),
        )
    if b_by_rows or not a_by_rows:
        raise decoding.statement.refusal("exists only with .row.col")
    return (
        fragments.factor(a_type, shape.m, shape.k, is_b=False),
        fragments.factor(b_type, N, shape.k, is_b=True),
        fragments.accumulator(c_type, shape.m),
        fragments.accumulator(d_type, shape.m),
    )


def _mode(decoding: Decoding, a_type: str, d_type: str) -> Mode:
    if a_type == "b1":
        decoding.take_type(["popc"])
        return decoding.choose({"and": Mode.PLAIN, "xor": Mode.XOR})
    if d_type == "f64":
        decoding.take("rn")
    return Mode.SATURATE if d_type == "s32" and decoding.take("satfinite") else Mode.PLAIN
