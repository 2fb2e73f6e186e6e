"""The instructions that take an address."""

import re
from collections.abc import Callable

from des_sim.engines.gpu.ptx.arithmetic.floats import Format
from des_sim.engines.gpu.ptx.ops import DISCARD, Decoding, Op, Unit
from des_sim.engines.gpu.ptx.running import kinds
from des_sim.engines.gpu.ptx.running.addresses import window_of
from des_sim.engines.gpu.ptx.running.kinds import Access, Space, Update
from des_sim.engines.gpu.ptx.syntax import TYPE_BITS, Address, Integer, Not, Operand, Register
from des_sim.engines.gpu.shared_banks import MAX_WIDTH_BYTES

_SPACES = {
    **dict.fromkeys(("global", "const"), Space.GLOBAL),
    **dict.fromkeys(("shared", "shared::cta", "shared::cluster"), Space.SHARED),
    "local": Space.LOCAL,
    **dict.fromkeys(("param", "param::entry"), Space.PARAM),
}
_TYPES = [name for name, bits in TYPE_BITS.items() if 8 <= bits <= 64]
_VECTORS = {"v2": 2, "v4": 4, "v8": 8}
_ORDERED = ("volatile", "relaxed", "acquire", "release", "acq_rel", "mmio")
# These change no value here, as every access is seen at once by every thread.
_HINT = re.compile(r"weak|cta|cluster|gpu|sys|nc|c[agsv]|lu|w[bt]|L[12]::\w+|noftz")

_UPDATES = {
    "add": Update.ADD,
    "inc": Update.INCREMENT,
    "dec": Update.DECREMENT,
    "min": Update.MIN,
    "max": Update.MAX,
    "and": Update.AND,
    "or": Update.OR,
    "xor": Update.XOR,
    "exch": Update.EXCHANGE,
    "cas": Update.COMPARE_AND_SWAP,
}
_MBARRIER_UPDATES = {
    "init": Update.INIT,
    "inval": Update.INIT,
    "arrive": Update.ARRIVE,
    "arrive_drop": Update.ARRIVE_AND_DROP,
    "test_wait": Update.TEST_PHASE,
    "try_wait": Update.TEST_PHASE,
}
_MBARRIER_BYTES = 8


def _load(decoding: Decoding) -> Op:
    result, address = _operands_and_policy(decoding, 2)
    count, type_name = decoding.choose(_VECTORS, 1), decoding.take_type(_TYPES)
    results = tuple(map(decoding.result, decoding.items(result, count)))
    op = _op(decoding, Access.LOAD, address, type_name, count, results=results)
    return op._replace(flags=op.flags | kinds.POLLS * _is_ordered(decoding))


def _store(decoding: Decoding) -> Op:
    address, value = _operands_and_policy(decoding, 2)
    count, type_name = decoding.choose(_VECTORS, 1), decoding.take_type(_TYPES)
    values = tuple(decoding.source(each, type_name) for each in decoding.items(value, count))
    _refuse_read_only(decoding)
    return _op(decoding, Access.STORE, address, type_name, count, values=values)


def _atomic(decoding: Decoding) -> Op:
    update, has_result = decoding.choose(_UPDATES), decoding.opcode == "atom"
    given = _operands_and_policy(decoding, 2 + has_result + (update is Update.COMPARE_AND_SWAP))
    count, type_name = decoding.choose(_VECTORS, 1), decoding.take_type(_TYPES)
    results = (DISCARD,) * count
    if has_result:
        results = tuple(map(decoding.result, decoding.items(given[0], count)))
    address, *groups = given[has_result:]
    values = tuple(decoding.source(v, type_name) for g in groups for v in decoding.items(g, count))
    _refuse_read_only(decoding)
    op = _op(decoding, Access.ATOMIC, address, type_name, count, results=results, values=values)
    op = op._replace(rounding=update, flags=op.flags | kinds.POLLS * has_result)
    if "f" not in type_name or update >= Update.EXCHANGE:
        return op
    if update is not Update.ADD or type_name == "tf32":
        raise decoding.statement.refusal(f"is supported on .{type_name} only with .add")
    return op._replace(
        rounding=Update.ADD_FLOATS,
        source_dtype=Format[type_name.removesuffix("x2").upper()],
        flags=op.flags | kinds.PAIRED * type_name.endswith("x2"),
    )


def _mbarrier(decoding: Decoding) -> Op:
    name = decoding.take_type(_MBARRIER_UPDATES)
    update = Update.TEST_PARITY if decoding.take("parity") else _MBARRIER_UPDATES[name]
    decoding.take("noComplete")
    decoding.take_type(["b64"])
    given, result = decoding.operands(1, 2, 3, 4), DISCARD
    if update is not Update.INIT:
        first, *others = decoding.operands(2, 3, 4)
        given, result = tuple(others), decoding.result(first)
    value = decoding.source(given[1] if len(given) > 1 else Integer(1), "b64")
    op = _op(decoding, Access.ATOMIC, given[0], "b64", results=(result,), values=(value,))
    return op._replace(rounding=update, flags=op.flags | kinds.POLLS * name.endswith("wait"))


def _copy(decoding: Decoding) -> Op:
    decoding.take_type(["async"])
    if decoding.take("mbarrier"):
        return _arrive_after_copies(decoding)
    if decoding.take("bulk", "reduce"):
        raise decoding.statement.refusal("is a bulk copy, which is not supported")
    given = decoding.operands(3, 4, 5)
    target, source, size, *rest = given[:-1] if "L2::cache_hint" in decoding.left else given
    if (width_bytes := decoding.number(size)) not in (4, 8, 16):
        raise decoding.statement.refusal(f"can copy 4, 8 or 16 bytes, and not {width_bytes}")
    decoding.take_type(["shared", "shared::cta"])
    base, offset_bytes, _ = _address(decoding, target)
    to_read = rest[0] if rest else size
    if isinstance(to_read, Not):
        raise decoding.statement.refusal("is not supported with a negated predicate")
    values = base, decoding.slots.of(offset_bytes), decoding.source(to_read, "u32")
    op = _op(decoding, Access.COPY, source, "b8", values=values)
    ignores = isinstance(to_read, Register) and to_read.type == "pred"
    return op._replace(dtype=width_bytes, flags=op.flags | kinds.IGNORES_SOURCE * ignores)


def _arrive_after_copies(decoding: Decoding) -> Op:
    """The copies have landed already, so without .noinc it adds one to the count and takes it."""
    decoding.take_type(["arrive"])
    decoding.take_type(["b64"])
    count = decoding.slots.of(int(bool(decoding.take("noinc"))))
    (address,) = decoding.operands(1)
    op = _op(decoding, Access.ATOMIC, address, "b64", results=(DISCARD,), values=(count,))
    return op._replace(rounding=Update.ARRIVE)


def _matrices(decoding: Decoding) -> Op:
    for required in ("sync", "aligned", "m8n8", "b16"):
        decoding.take_type([required])
    count, (first, second) = decoding.choose({"x1": 1, "x2": 2, "x4": 4}), decoding.operands(2)
    if decoding.opcode == "ldmatrix":
        results = tuple(map(decoding.result, decoding.items(first, count)))
        op = _op(decoding, Access.LOAD_MATRICES, second, "b16", results=results)
    else:
        values = tuple(decoding.source(each, "b32") for each in decoding.items(second, count))
        op = _op(decoding, Access.STORE_MATRICES, first, "b16", values=values)
    return op._replace(flags=op.flags | kinds.TRANSPOSED * bool(decoding.take("trans")))


def _convert_address(decoding: Decoding) -> Op:
    result, address = decoding.operands(2)
    space, sign = decoding.choose(_SPACES), -1 if decoding.take("to") else 1
    decoding.take("u64", "u32")
    return Op(
        Unit.MEMORY,
        Access.MOVE_ADDRESS if decoding.opcode == "cvta" else Access.IS_IN_SPACE,
        (decoding.result(result),),
        (decoding.source(address, "u64"),),
        variant=space,
        immediate=sign * window_of(space),
    )


def _op(
    decoding: Decoding,
    kind: Access,
    address: Operand,
    type_name: str,
    count: int = 1,
    *,
    results: tuple[int, ...] = (),
    values: tuple[int, ...] = (),
) -> Op:
    size_bytes = TYPE_BITS[type_name] // 8
    if size_bytes * count > MAX_WIDTH_BYTES:
        raise decoding.statement.refusal(f"is wider than {MAX_WIDTH_BYTES} bytes")
    base, offset_bytes, flags = _address(decoding, address)
    decoding.left = [m for m in decoding.left if m not in _ORDERED and not _HINT.fullmatch(m)]
    return Op(
        Unit.MEMORY,
        kind,
        results,
        (base, *values),
        dtype=size_bytes,
        variant=decoding.choose(_SPACES, Space.GENERIC),
        flags=flags | kinds.SIGNED * type_name.startswith("s"),
        immediate=offset_bytes,
    )


def _address(decoding: Decoding, operand: Operand) -> tuple[int, int, int]:
    """Return its base, its offset and its flags."""
    if not isinstance(operand, Address):
        raise decoding.statement.refusal("needs an address, in square brackets")
    base, offset_bytes = operand.base, (operand.offset_bytes + 2**63) % 2**64 - 2**63
    is_narrow = isinstance(base, Register) and TYPE_BITS[base.type] < 64
    return (
        decoding.source(base or Integer(0), "u64"),
        offset_bytes,
        kinds.NARROW_ADDRESS * is_narrow,
    )


def _operands_and_policy(decoding: Decoding, count: int) -> tuple[Operand, ...]:
    return decoding.operands(count + ("L2::cache_hint" in decoding.left))[:count]


def _is_ordered(decoding: Decoding) -> bool:
    """Whether a loop of such loads may be waiting for another thread."""
    return bool({*_ORDERED, "cv"} & set(decoding.statement.modifiers))


def _refuse_read_only(decoding: Decoding) -> None:
    if space := decoding.take("const", "param", "param::entry"):
        raise decoding.statement.refusal(f"writes to .{space}, which a kernel can only read")


DECODERS: dict[str, Callable[[Decoding], Op]] = {
    "ld": _load,
    "ldu": _load,
    "st": _store,
    "atom": _atomic,
    "red": _atomic,
    "mbarrier": _mbarrier,
    "cp": _copy,
    "ldmatrix": _matrices,
    "stmatrix": _matrices,
    "cvta": _convert_address,
    "isspacep": _convert_address,
}
