"""A cache on its own, for tests of what it keeps."""

import numpy as np

from des_sim.events.span import Arena, items
from des_sim.memory import cache
from des_sim.memory.cache import CACHE, MISS, NONE, CacheArrays
from des_sim.memory.spec import AddressHash, CacheSpec

HIT = "hit"


class Owner:
    """Drives a cache as a timing model would. Line n lies in set n modulo `sets`."""

    def __init__(self, *, sets=1, ways=2, miss_registers=8, **options):
        spec = CacheSpec(
            size_bytes=sets * ways * 256,
            ways=ways,
            line_bytes=256,
            latency_cycles=1,
            miss_registers=miss_registers,
            set_hash=AddressHash.NONE,
            **options,
        )
        self.arena, records = Arena(), np.zeros(1, CACHE)
        self.arrays, self.state = CacheArrays(self.arena, records, spec), records[0]
        self.misses = items(self.state["misses"], MISS)

    def slot(self, line):
        return cache.find(self.state, cache.set_of(self.state, line), line)

    def read(self, line, sectors=1):
        """Return HIT or the miss register."""
        slot = self.slot(line)
        if not cache.absent_sectors(self.state, slot, sectors):
            cache.read_hit(self.state, slot, sectors)
            return HIT
        index = cache.read_miss(self.state, cache.set_of(self.state, line), slot, line, sectors)
        self.misses[index]["tag"] = index
        return index

    def fetch(self, miss):
        return self.misses[miss]["fetch"]

    def fill(self, *misses):
        """Return the misses answered, in order."""
        for miss in misses:
            cache.fill(self.state, miss)
        answered = []
        while self.state["first_answered"] != NONE:
            answered.append(int(cache.take_answered(self.state)["tag"]))
        return answered

    def load(self, line, sectors=1):
        """Read, with any fill coming at once, and return whether it hit."""
        miss = self.read(line, sectors)
        if miss != HIT:
            self.fill(miss)
        return miss == HIT

    def write(self, line, sectors=1, partial=0):
        """Return whether the write goes on to the next level."""
        return cache.write(self.state, cache.set_of(self.state, line), line, sectors, partial)

    def written_back(self):
        dirty = self.state["evicted_dirty"]
        return (self.state["evicted_line"], dirty) if dirty else None
