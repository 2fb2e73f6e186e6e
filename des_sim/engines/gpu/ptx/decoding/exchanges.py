"""The instructions at which lanes meet: barriers, shuffles, votes, matches and reductions."""

from collections.abc import Callable

from des_sim.engines.gpu.ptx.ops import ALL_LANES, DISCARD, ZERO, Decoding, Op, Unit
from des_sim.engines.gpu.ptx.running.kinds import NEGATED, SIGNED, Combine, Exchange, Shuffle
from des_sim.engines.gpu.ptx.syntax import TYPE_BITS, Not, Operand

_SHUFFLES = {
    "up": Shuffle.UP,
    "down": Shuffle.DOWN,
    "bfly": Shuffle.BUTTERFLY,
    "idx": Shuffle.INDEX,
}
_VOTES = {"all": Combine.ALL, "any": Combine.ANY, "uni": Combine.UNIFORM, "ballot": Combine.BALLOT}
_REDUCTIONS = {each.name.lower(): each for each in Combine if each >= Combine.ADD}
_BARRIERS = {
    "sync": Exchange.BARRIER,
    "arrive": Exchange.BARRIER_ARRIVE,
    "red": Exchange.BARRIER_REDUCE,
}


def whole_warp(decoding: Decoding) -> Op:
    """Return the op that gathers a warp's lanes."""
    return Op(Unit.WARP, Exchange.SYNC, sources=(decoding.slots.of(ALL_LANES),))


def _barrier(decoding: Decoding) -> Op:
    if decoding.take("cluster"):
        raise decoding.statement.refusal("is for clusters of blocks, which are not supported")
    if decoding.take("warp"):
        return Op(Unit.WARP, Exchange.SYNC, sources=_split(decoding, 0)[:1])
    decoding.take("cta")
    decoding.take("aligned")
    kind, everyone = decoding.choose(_BARRIERS), decoding.slots.of(ALL_LANES)
    if kind is not Exchange.BARRIER_REDUCE:
        given = decoding.operands(2) if kind is Exchange.BARRIER_ARRIVE else decoding.operands(1, 2)
        return Op(Unit.WARP, kind, (), (everyone, *(decoding.source(n, "u32") for n in given)))
    result, *given_numbers, predicate = decoding.operands(3, 4)
    number, threads = (*(decoding.source(each, "u32") for each in given_numbers), ZERO)[:2]
    decoding.take_type(["u32", "pred"])
    value, flags = _predicate(decoding, predicate)
    return Op(
        Unit.WARP,
        kind,
        (decoding.result(result),),
        (everyone, number, threads, value),
        dtype=1,
        variant=decoding.choose({"popc": Combine.ADD, "and": Combine.ALL, "or": Combine.ANY}),
        flags=flags,
    )


def _shuffle(decoding: Decoding) -> Op:
    partners, (results, *given) = _split(decoding, 4)
    decoding.take_type(["b32"])
    sources = partners, *(decoding.source(each, "b32") for each in given)
    variant = decoding.choose(_SHUFFLES)
    return Op(Unit.WARP, Exchange.SHUFFLE, _results(decoding, results), sources, 32, 0, variant)


def _vote(decoding: Decoding) -> Op:
    partners, (result, predicate) = _split(decoding, 2)
    decoding.take_type(["pred", "b32"])
    value, flags = _predicate(decoding, predicate)
    return _combine(decoding, decoding.choose(_VOTES), result, (partners, value), 1, flags)


def _match(decoding: Decoding) -> Op:
    partners, (results, value) = _split(decoding, 2)
    how = decoding.choose({"any": Combine.MATCH_ANY, "all": Combine.MATCH_ALL})
    type_name = decoding.take_type(["b32", "b64"])
    sources = partners, decoding.source(value, type_name)
    return _combine(decoding, how, results, sources, TYPE_BITS[type_name])


def _reduce(decoding: Decoding) -> Op:
    partners, (result, value) = _split(decoding, 2)
    how, type_name = decoding.choose(_REDUCTIONS), decoding.take_type(["u32", "s32", "b32"])
    sources = partners, decoding.source(value, type_name)
    return _combine(decoding, how, result, sources, 32, SIGNED * (type_name == "s32"))


def _elect(decoding: Decoding) -> Op:
    partners, (results,) = _split(decoding, 1)
    return _combine(decoding, Combine.ELECT, results, (partners, ZERO), 1)


def _combine(
    decoding: Decoding,
    how: Combine,
    results: Operand,
    sources: tuple[int, int],
    bits: int,
    flags: int = 0,
) -> Op:
    places = _results(decoding, results)
    return Op(Unit.WARP, Exchange.COMBINE, places, sources, bits, variant=how, flags=flags)


def _split(decoding: Decoding, count: int) -> tuple[int, tuple[Operand, ...]]:
    """Return the lanes that take part, and the other operands. Before sm_70 it named no lanes."""
    if not decoding.take("sync"):
        return ZERO, decoding.operands(count)
    *others, partners = decoding.operands(count + 1)
    return decoding.source(partners, "b32"), tuple(others)


def _results(decoding: Decoding, operand: Operand) -> tuple[int, ...]:
    return (*map(decoding.result, decoding.items(operand, 1, 2)), DISCARD)[:2]


def _predicate(decoding: Decoding, operand: Operand) -> tuple[int, int]:
    if isinstance(operand, Not):
        return decoding.source(operand.predicate, "pred"), NEGATED
    return decoding.source(operand, "pred"), 0


DECODERS: dict[str, Callable[[Decoding], Op]] = {
    "bar": _barrier,
    "barrier": _barrier,
    "shfl": _shuffle,
    "vote": _vote,
    "match": _match,
    "redux": _reduce,
    "elect": _elect,
}
