"""The video instructions, on whole operands, and the dot products."""

from des_sim.engines.gpu.ptx.arithmetic.decoding.comparisons import RELATIONS
from des_sim.engines.gpu.ptx.arithmetic.decoding.forms import (
    COUNT_MODES,
    Decoder,
    arithmetic,
    operands,
    take_flags,
)
from des_sim.engines.gpu.ptx.arithmetic.kinds import U32, Flag, Kind, Video
from des_sim.engines.gpu.ptx.ops import Decoding, Op

_SIGNS = {"u32": 1, "s32": -1}
_SECONDARY = {"add": Flag.THEN_ADD, "min": Flag.THEN_MIN, "max": Flag.THEN_MAX}


def _on_elements(
    decoding: Decoding, kind: Kind, a_width: int, b_width: int, source_count: int = 3
) -> Op:
    """The result is signed if a source is."""
    a_sign, b_sign = decoding.choose(_SIGNS), decoding.choose(_SIGNS)
    where, dtype = operands(decoding, *["b32"] * source_count), 32 * min(a_sign, b_sign)
    return arithmetic(kind, where, dtype, source_dtype=a_sign * a_width, immediate=b_sign * b_width)


def _dot(decoding: Decoding) -> Op:
    if decoding.opcode == "dp4a":
        return _on_elements(decoding, Kind.DOT, 8, 8)
    flags = decoding.choose({"lo": 0, "hi": Flag.HIGH})
    return _on_elements(decoding, Kind.DOT, 16, 8)._replace(flags=flags)


def _video(decoding: Decoding) -> Op:
    name = decoding.opcode[1:].rstrip("24")
    width = {"2": 16, "4": 8}.get(decoding.opcode[-1], 32)
    flags = decoding.choose(_SECONDARY if width == 32 else {"add": Flag.THEN_ADD}, 0)
    source_count = 3 if flags or width < 32 else 2
    if name == "set":
        dtype, variant = U32, decoding.choose(RELATIONS)
    else:
        dtype, variant = 32 * decoding.choose(_SIGNS), Video[name.upper()]
        flags |= take_flags(decoding, {"sat": Flag.SATURATE})
    if name in ("shl", "shr"):
        flags |= decoding.choose(COUNT_MODES)
    op = _on_elements(decoding, Kind.VIDEO, width, width, source_count)
    return op._replace(dtype=dtype, variant=variant, flags=flags)


def _multiply_add(decoding: Decoding) -> Op:
    decoding.choose(_SIGNS)  # The result's, which the sources' decide.
    return _on_elements(decoding, Kind.VIDEO_MULTIPLY_ADD, 32, 32)._replace(
        variant=decoding.choose({"shr7": 7, "shr15": 15}, 0),
        flags=take_flags(decoding, {"sat": Flag.SATURATE, "po": Flag.PLUS_ONE}),
    )


_IN_EVERY_WIDTH = ("vadd", "vsub", "vabsdiff", "vmin", "vmax", "vset")
DECODERS: dict[str, Decoder] = {
    **{f"{name}{count}": _video for name in _IN_EVERY_WIDTH for count in ("", 2, 4)},
    **dict.fromkeys(("vavrg2", "vavrg4", "vshl", "vshr"), _video),
    **dict.fromkeys(("dp4a", "dp2a"), _dot),
    "vmad": _multiply_add,
}
