"""Turns an arithmetic statement into an Op."""

from des_sim.engines.gpu.ptx.arithmetic.decoding import (
    bits,
    comparisons,
    conversions,
    floating,
    integers,
    video,
)
from des_sim.engines.gpu.ptx.ops import Decoding, Op

_DECODERS = {
    **floating.DECODERS,
    **integers.DECODERS,
    **bits.DECODERS,
    **comparisons.DECODERS,
    **conversions.DECODERS,
    **video.DECODERS,
}
OPCODES = frozenset(_DECODERS)


def decode(decoding: Decoding) -> Op:
    is_on_floats = any(name.startswith(("f16", "bf16", "f32", "f64")) for name in decoding.left)
    if is_on_floats and decoding.opcode in floating.DECODERS:
        return floating.DECODERS[decoding.opcode](decoding)
    return _DECODERS[decoding.opcode](decoding)
