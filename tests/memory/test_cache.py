import collections
import random

import pytest

from cache_owner import Owner
from des_sim.memory.cache import NONE
from des_sim.memory.spec import Replacement, WritePolicy


@pytest.mark.parametrize("policy", [Replacement.LRU, Replacement.FIFO])
@pytest.mark.parametrize(("sets", "ways"), [(1, 1), (1, 6), (3, 4), (4, 2)])
def test_hits_and_write_backs_match_a_reference_model(policy, sets, ways):
    owner, rng = Owner(sets=sets, ways=ways, replacement=policy), random.Random(1)
    model = [collections.OrderedDict() for _ in range(sets)]
    for _ in range(1000):
        line, sectors = rng.randrange(2 * sets * ways), rng.randrange(1, 256)
        lines, evicted = model[line % sets], None
        if line not in lines and len(lines) == ways:
            victim, (_, dirty) = lines.popitem(last=False)
            evicted = (victim, dirty) if dirty else None
        valid, dirty = lines.setdefault(line, (0, 0))
        if policy is Replacement.LRU:
            lines.move_to_end(line)
        if rng.random() < 0.3:
            owner.write(line, sectors)
            hit, dirty = False, dirty | sectors
        else:
            hit = owner.load(line, sectors)
            assert hit == (sectors & valid == sectors)
        assert hit or owner.written_back() == evicted
        lines[line] = valid | sectors, dirty


def test_the_random_policy_fills_empty_ways_first():
    owner = Owner(ways=8, replacement=Replacement.RANDOM)
    assert [owner.load(line) for line in [*range(8)] * 2] == [False] * 8 + [True] * 8


def test_the_random_policy_evicts_every_way_alike_and_without_a_rhythm():
    owner, slots = Owner(ways=3, replacement=Replacement.RANDOM), []
    for line in range(1800):
        owner.load(line)
        slots.append(owner.slot(line))
    pairs = collections.Counter(zip(slots[::2], slots[1::2], strict=True))
    # A fair draw gives each of the nine pairs 100 with a deviation of 10.
    assert list(pairs.values()) == pytest.approx([100] * 9, abs=40)


def test_only_absent_sectors_are_fetched_and_counted_as_misses():
    owner = Owner()
    owner.load(0, 0b0011)
    assert owner.fetch(owner.read(0, 0b1000_0110)) == 0b1000_0100
    assert owner.state["counters"].tolist() == (2 + 3, 2 + 2, 0)


def test_misses_to_a_sector_share_one_fetch_and_are_answered_oldest_first():
    owner = Owner()
    misses = [owner.read(0) for _ in range(3)]
    assert [owner.fetch(miss) for miss in misses] == [1, 0, 0]
    assert owner.fill(misses[0]) == misses


def test_a_fill_is_answered_after_those_that_came_before_it():
    owner = Owner()
    first, second, third, fourth = (owner.read(line) for line in (0, 1, 0, 1))
    assert owner.fill(second, first) == [second, fourth, first, third]


def test_a_miss_waits_for_sectors_that_another_is_fetching():
    owner = Owner()
    first, second = owner.read(0, 0b01), owner.read(0, 0b11)
    assert owner.fetch(second) == 0b10
    assert owner.fill(second) == []
    assert owner.fill(first) == [first, second]


def test_the_last_miss_register_is_free_again_once_answered():
    owner = Owner(miss_registers=2)
    owner.read(0)
    assert owner.state["free_miss"] != NONE
    miss = owner.read(1)
    assert owner.state["free_miss"] == NONE
    owner.fill(miss)
    assert owner.state["free_miss"] == miss


@pytest.mark.parametrize("policy", Replacement)
def test_a_line_that_awaits_a_fill_is_not_evicted(policy):
    owner = Owner(replacement=policy)
    miss = owner.read(0)
    for line in range(1, 20):
        owner.load(line)
    owner.fill(miss)
    assert owner.load(0)


def test_accesses_go_round_a_pinned_set_until_a_line_is_filled():
    owner = Owner()
    first, _ = owner.read(0), owner.read(1)
    around = owner.read(2)
    assert owner.fill(around) == [around]
    assert owner.slot(2) == NONE
    assert owner.write(2)
    owner.fill(first)
    assert not owner.write(2)


@pytest.mark.parametrize(("partial", "fetched"), [(0b10, 0b110), (0, 0b100)])
def test_a_sector_written_in_part_is_still_fetched_by_a_read(partial, fetched):
    owner = Owner()
    owner.write(0, 0b011, partial)
    assert owner.fetch(owner.read(0, 0b111)) == fetched


def test_a_sector_written_in_part_is_written_back():
    owner = Owner(ways=1)
    owner.write(7, 0b10, partial=0b10)
    owner.load(8)
    assert owner.written_back() == (7, 0b10)


@pytest.mark.parametrize(
    ("policy", "passed_on", "written_back"),
    [(WritePolicy.WRITE_BACK, False, (0, 1)), (WritePolicy.WRITE_THROUGH, True, None)],
)
def test_a_write_reaches_the_next_level_once(policy, passed_on, written_back):
    owner = Owner(ways=1, write_policy=policy)
    assert owner.write(0) == passed_on
    assert owner.load(0)
    owner.load(1)
    assert owner.written_back() == written_back


def test_without_allocation_only_a_write_that_hits_stays():
    owner = Owner(ways=1, write_allocate=False)
    owner.load(0)
    assert (owner.write(0), owner.write(1)) == (False, True)
    assert owner.load(0)


@pytest.mark.parametrize(("lines", "hit"), [(3, True), (4, False)])
def test_invalidating_empties_the_cache_and_sets_its_ways(lines, hit):
    owner = Owner(ways=4)
    owner.load(0)
    owner.arrays.invalidate(3)
    assert [owner.load(line) for line in [*range(lines)] * 2] == [False] * lines + [hit] * lines
