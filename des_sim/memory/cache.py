"""A sectored, set-associative cache with miss registers: its tags and state, without timing.

Its owner decides when each access happens, and moves the data that the cache asks for. A line is
reserved at the miss and pinned until its fills return. If a whole set is pinned the access goes
round the cache, so only the miss registers limit how many misses are in flight.
"""

from des_sim.events.jit import Record, Records, inline, jit, record
from des_sim.events.prefetch import prefetch
from des_sim.events.span import INT, SPAN, Arena, items
from des_sim.memory import replacement
from des_sim.memory.hashing import DIVISOR, HASH_CODES, divisor, split_stirred
from des_sim.memory.protocol import count_sectors
from des_sim.memory.spec import CacheSpec, WritePolicy

NONE = -1  # No line, no slot, no miss register.
_PINNED = 1 << 62  # Added to a rank.
_SLOTS_PER_FETCH = 8  # In a line of the host's cache.
_PREFETCH_WAYS = 32

_new_rank = replacement.RANK.function()

# Masks of sectors. One that is dirty but not valid was written in part.
LINE = record(valid="i2", dirty="i2", pending="i2", newest_miss="i2")

MISS = record(
    slot="i4",
    tag="i4",  # `tag` and `requester` are the owner's.
    requester="i2",
    sectors="i2",  # Asked for.
    awaited="i2",  # Not yet here.
    fetch="i2",  # To be fetched for this miss; the other awaited ones are already on their way.
    next="i2",  # In the free list, its line's list or the answered list.
)

# All count sectors.
COUNTERS = record(reads="i8", read_misses="i8", writes="i8")

CACHE = record(
    tags=SPAN,
    ranks=SPAN,
    lines=SPAN,
    misses=SPAN,
    sets=DIVISOR,
    ways="i8",
    hash_code="i8",
    policy="i8",
    write_through="i8",
    write_allocate="i8",
    misses_per_sector="i8",  # 0 for any number.
    accesses="i8",
    free_miss="i8",
    first_answered="i8",
    last_answered="i8",
    evicted_line="i8",  # By the last access, which leaves the write-back to the owner.
    evicted_dirty="i8",
    counters=COUNTERS,
)


class CacheArrays:
    """Sets up CACHE records, each an equal slice of `spec`, and owns their arrays."""

    def __init__(self, arena: Arena, caches: Records, spec: CacheSpec, slices: int = 1) -> None:
        self._caches = caches
        self.sets = spec.size_bytes // (slices * spec.ways * spec.line_bytes)
        shape = (len(caches), self.sets * spec.ways)
        self._tags = arena.zeros(shape, INT)
        self._ranks = arena.zeros(shape, INT)
        misses = arena.zeros((len(caches), spec.miss_registers), MISS)
        misses["next"] = [*range(1, spec.miss_registers), NONE]
        caches["tags"] = arena.spans(self._tags)
        caches["ranks"] = arena.spans(self._ranks)
        caches["lines"] = arena.spans(arena.zeros(shape, LINE))
        caches["misses"] = arena.spans(misses)
        caches["sets"] = divisor(self.sets)
        caches["hash_code"] = HASH_CODES[spec.set_hash]
        caches["policy"] = replacement.RANK.code(spec.replacement)
        caches["write_through"] = spec.write_policy is WritePolicy.WRITE_THROUGH
        caches["write_allocate"] = spec.write_allocate
        caches["misses_per_sector"] = spec.misses_per_sector or 0
        caches["first_answered"] = NONE
        self.invalidate(spec.ways)

    def invalidate(self, ways: int) -> None:
        """Empty the caches, which hold no dirty line and await no fill, and use `ways` of them."""
        self._tags.fill(NONE)
        self._ranks.fill(replacement.EMPTY_RANK)
        self._caches["ways"] = ways


@inline
def set_of(cache: Record, index: int) -> int:
    """Return a set's first slot. `index` numbers the lines that this cache or slice can hold."""
    return int(split_stirred(index, cache["sets"], cache["hash_code"])[1] * cache["ways"])


@inline
def expect_access(cache: Record, first_slot: int) -> None:
    """Let the host start fetching a set's state."""
    for slot in range(
        first_slot, first_slot + min(cache["ways"], _PREFETCH_WAYS), _SLOTS_PER_FETCH
    ):
        prefetch(items(cache["tags"], INT), slot)
        prefetch(items(cache["ranks"], INT), slot)
        prefetch(items(cache["lines"], LINE), slot)


@inline
def expect_fill(cache: Record, index: int) -> None:
    """Let the host start fetching what `fill` will need."""
    slot = int(items(cache["misses"], MISS)[index]["slot"])
    prefetch(items(cache["ranks"], INT), slot)
    prefetch(items(cache["lines"], LINE), slot)


@inline
def find(cache: Record, first_slot: int, line: int) -> int:
    """Return the slot that holds `line`, or NONE."""
    tags = items(cache["tags"], INT)
    for slot in range(first_slot, first_slot + cache["ways"]):
        if tags[slot] == line:
            return slot
    return NONE


@inline
def absent_sectors(cache: Record, slot: int, sectors: int) -> int:
    return sectors if slot == NONE else sectors & ~int(items(cache["lines"], LINE)[slot]["valid"])


@inline
def sectors_to_fetch(cache: Record, slot: int, sectors: int) -> int:
    if slot == NONE:
        return sectors
    state = items(cache["lines"], LINE)[slot]
    return sectors & ~int(state["valid"] | state["pending"])


@inline
def read_hit(cache: Record, slot: int, sectors: int) -> None:
    cache["counters"]["reads"] += count_sectors(sectors)
    _touch(cache, slot)


@inline
def can_miss(cache: Record, slot: int, sectors: int) -> bool:
    """If not, the access must wait for a fill."""
    waiting = 0
    if cache["misses_per_sector"] and slot != NONE:
        index = int(items(cache["lines"], LINE)[slot]["newest_miss"])
        while index != NONE:
            miss = items(cache["misses"], MISS)[index]
            waiting += int(miss["awaited"] & sectors != 0)
            index = int(miss["next"])
    return bool(cache["free_miss"] != NONE and waiting < max(cache["misses_per_sector"], 1))


@jit
def read_miss(cache: Record, first_slot: int, slot: int, line: int, sectors: int) -> int:
    """Take a miss register, as `can_miss` must allow, and return its index."""
    index = int(cache["free_miss"])
    miss = items(cache["misses"], MISS)[index]
    cache["free_miss"] = miss["next"]
    miss["sectors"] = sectors
    miss["awaited"] = absent_sectors(cache, slot, sectors)
    miss["fetch"] = sectors_to_fetch(cache, slot, sectors)
    miss["next"] = NONE
    cache["counters"]["reads"] += count_sectors(sectors)
    cache["counters"]["read_misses"] += count_sectors(int(miss["awaited"]))
    slot = claim(cache, first_slot, slot, line)
    miss["slot"] = slot
    if slot != NONE:
        state = items(cache["lines"], LINE)[slot]
        state["pending"] |= miss["fetch"]
        miss["next"] = state["newest_miss"]
        state["newest_miss"] = index
        items(cache["ranks"], INT)[slot] |= _PINNED
    return index


@jit
def write(cache: Record, first_slot: int, line: int, sectors: int, partial: int) -> bool:
    """Write sectors without fetching them. Return whether the next level must get them too."""
    cache["counters"]["writes"] += count_sectors(sectors)
    cache["evicted_dirty"] = 0
    slot = find(cache, first_slot, line)
    if slot != NONE or cache["write_allocate"]:
        slot = claim(cache, first_slot, slot, line)
    if slot == NONE:
        return True
    state = items(cache["lines"], LINE)[slot]
    state["valid"] |= sectors & ~partial
    if not cache["write_through"]:
        state["dirty"] |= sectors
    return bool(cache["write_through"])


@inline
def modify(cache: Record, slot: int, sectors: int) -> bool:
    """Change sectors that were just read. Return whether the next level must get them too."""
    if slot == NONE or cache["write_through"]:
        return True
    items(cache["lines"], LINE)[slot]["dirty"] |= sectors
    return False


@jit
def install(cache: Record, first_slot: int, line: int, sectors: int) -> None:
    """Make sectors present, in no time. A line that this evicts is not written back."""
    slot = claim(cache, first_slot, find(cache, first_slot, line), line)
    if slot != NONE:
        items(cache["lines"], LINE)[slot]["valid"] |= sectors


@jit
def fill(cache: Record, index: int) -> None:
    """The data fetched for a miss has come. Move the misses it completes to the answered list."""
    misses = items(cache["misses"], MISS)
    slot, arrived = int(misses[index]["slot"]), misses[index]["fetch"]
    # The line lists its misses newest first. Answering each at this one place reverses that.
    behind = NONE if cache["first_answered"] == NONE else int(cache["last_answered"])
    if slot == NONE:
        _answer(cache, index, behind)
        return
    state = items(cache["lines"], LINE)[slot]
    state["valid"] |= arrived
    state["pending"] &= ~arrived
    waiting, before = int(state["newest_miss"]), NONE
    while waiting != NONE:
        miss = misses[waiting]
        following = int(miss["next"])
        miss["awaited"] &= ~arrived
        if miss["awaited"]:
            before = waiting
        else:
            if before == NONE:
                state["newest_miss"] = following
            else:
                misses[before]["next"] = following
            _answer(cache, waiting, behind)
        waiting = following
    if state["newest_miss"] == NONE:
        items(cache["ranks"], INT)[slot] &= ~_PINNED


@inline
def take_answered(cache: Record) -> Record:
    """Free the first answered miss and return it. It is valid until the next miss."""
    index = cache["first_answered"]
    miss = items(cache["misses"], MISS)[index]
    cache["first_answered"] = miss["next"]
    miss["next"] = cache["free_miss"]
    cache["free_miss"] = index
    return miss


@inline
def _answer(cache: Record, index: int, behind: int) -> None:
    """Put a miss in the answered list, just after `behind`, or first if that is NONE."""
    misses = items(cache["misses"], MISS)
    if behind == NONE:
        misses[index]["next"] = cache["first_answered"]
        cache["first_answered"] = index
    else:
        misses[index]["next"] = misses[behind]["next"]
        misses[behind]["next"] = index
    if misses[index]["next"] == NONE:
        cache["last_answered"] = index


@inline
def _touch(cache: Record, slot: int) -> None:
    cache["accesses"] += 1
    ranks = items(cache["ranks"], INT)
    rank = _new_rank(cache["policy"], ranks[slot] & ~_PINNED, cache["accesses"])
    ranks[slot] = rank | ranks[slot] & _PINNED


@jit
def claim(cache: Record, first_slot: int, slot: int, line: int) -> int:
    """Return the line's slot, evicting another line if it has none; NONE if all are pinned."""
    cache["evicted_dirty"] = 0
    if slot != NONE:
        _touch(cache, slot)
        return slot
    cache["accesses"] += 1
    slot = _victim(cache, first_slot)
    if slot != NONE:
        tags, state = items(cache["tags"], INT), items(cache["lines"], LINE)[slot]
        cache["evicted_line"] = tags[slot]
        cache["evicted_dirty"] = state["dirty"]
        tags[slot] = line
        state["valid"] = state["dirty"] = state["pending"] = 0
        state["newest_miss"] = NONE
        rank = _new_rank(cache["policy"], replacement.EMPTY_RANK, cache["accesses"])
        items(cache["ranks"], INT)[slot] = rank
    return slot


@inline
def _victim(cache: Record, first_slot: int) -> int:
    ranks, ways = items(cache["ranks"], INT), cache["ways"]
    lowest = _PINNED
    for slot in range(first_slot, first_slot + ways):
        lowest = min(lowest, ranks[slot])
    if lowest == _PINNED:
        return NONE
    way = replacement.first_way_searched(cache["policy"], cache["accesses"], ways)
    while ranks[first_slot + way] != lowest:
        way = way + 1 if way + 1 < ways else 0
    return first_slot + way
