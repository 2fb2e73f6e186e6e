"""An engine of `kind: cpu` in an architecture."""

from collections.abc import Mapping

import attrs

from des_sim.inputs.errors import InputError
from des_sim.inputs.fields import power_of_two, within
from des_sim.memory.dram.spec import DramSpec
from des_sim.memory.spec import Replacement
from des_sim.workload.layers import DType

MEMORY = "MEM"
MAX_CACHES = 6

_rate = within(0.01, 10**6)
_cycles = within(0, 10**4)


@attrs.frozen(kw_only=True)
class FlopRates:
    """Of one core, with full vectors. A fused multiply-add counts as two in `total`."""

    total: float = attrs.field(validator=_rate)
    add: float | None = attrs.field(default=None, validator=_rate)  # None: half the total.
    mul: float | None = attrs.field(default=None, validator=_rate)


@attrs.frozen(kw_only=True)
class FlopsByType:
    fp32: FlopRates
    fp64: FlopRates


@attrs.frozen(kw_only=True)
class CoreSpec:
    flops_per_cycle: FlopsByType
    fma: bool = True
    vector_bytes: int = attrs.field(validator=[within(8, 256), power_of_two])
    load_bytes_per_cycle: float = attrs.field(validator=_rate)
    store_bytes_per_cycle: float = attrs.field(validator=_rate)
    add_latency_cycles: float = attrs.field(default=4, validator=_cycles)
    mul_latency_cycles: float = attrs.field(default=4, validator=_cycles)
    div_latency_cycles: float = attrs.field(default=14, validator=_cycles)
    # For each 8 bytes of a vector.
    div_cycles: float = attrs.field(default=2, validator=_cycles)

    def flops(self, element_bytes: int) -> FlopRates:
        return self.flops_per_cycle.fp64 if element_bytes > 4 else self.flops_per_cycle.fp32


@attrs.frozen(kw_only=True)
class LevelSpec:
    """A cache, and its link to the one before it."""

    size_bytes: int = attrs.field(validator=within(32, 2**30))
    ways: int = attrs.field(validator=within(1, 1024))
    replacement: Replacement = Replacement.LRU
    write_allocate: bool = True  # Otherwise a write that misses puts its line in without a fetch.
    write_back: bool = True
    shared: bool = False
    takes_victims: bool = False  # The clean lines that the cache before it evicts.
    takes_fills: bool = True  # Otherwise lines from further out go round it.
    bytes_per_cycle: float | None = attrs.field(default=None, validator=_rate)
    full_duplex: bool = False
    overlaps: bool = False  # With all other transfers. Of the first cache: its loads do.


@attrs.frozen(kw_only=True)
class MemorySpec:
    overlaps: bool = False
    full_duplex: bool = False
    # For ECM, in place of any measured bandwidth.
    bytes_per_cycle: float | None = attrs.field(default=None, validator=_rate)
    load_penalty_cycles: float = attrs.field(default=0, validator=_cycles)  # For each line.
    store_penalty_cycles: float = attrs.field(default=0, validator=_cycles)
    # That a core may have asked for and not yet got. Only a run uses it.
    lines_in_flight: int = attrs.field(default=32, validator=within(1, 1024))
    # These two stand in where there are no measured bandwidths.
    share_of_peak: float = attrs.field(default=0.8, validator=within(0.01, 1))
    core_gb_s: float | None = attrs.field(default=None, validator=_rate)


@attrs.frozen(kw_only=True)
class Streams:
    """Of a benchmark kernel. One that is updated counts among the reads and the writes too."""

    reads: int = attrs.field(validator=within(0, 1000))
    writes: int = attrs.field(validator=within(0, 1000))
    updates: int = attrs.field(default=0, validator=within(0, 1000))


@attrs.frozen(kw_only=True)
class Benchmarks:
    kernels: Mapping[str, Streams] = attrs.field(factory=dict, hash=False)
    # By level and kernel, for one core and each further one, without write-allocate traffic.
    gb_s: Mapping[str, Mapping[str, tuple[float, ...]]] = attrs.field(factory=dict, hash=False)

    def __attrs_post_init__(self) -> None:
        for level, by_kernel in self.gb_s.items():
            for kernel, rates in by_kernel.items():
                if kernel not in self.kernels or min(rates, default=0) <= 0:
                    cause = "needs an entry under kernels, and bandwidths above 0"
                    raise InputError(cause, field=f"gb_s.{level}.{kernel}", fix="Correct it")


@attrs.frozen(kw_only=True)
class CpuSpec:
    clock_hz: int = attrs.field(validator=within(10**7, 10**11))
    cores: int = attrs.field(validator=within(1, 4096))  # That share the memory.
    line_bytes: int = attrs.field(default=64, validator=[within(32, 256), power_of_two])
    core: CoreSpec
    caches: Mapping[str, LevelSpec] = attrs.field(hash=False)  # From the core outwards.
    memory: MemorySpec = MemorySpec()
    benchmarks: Benchmarks = Benchmarks()

    def __attrs_post_init__(self) -> None:
        if not 1 <= len(self.caches) <= MAX_CACHES or MEMORY in self.caches:
            cause = f"needs 1 to {MAX_CACHES} caches, of which none is named {MEMORY}"
            raise InputError(cause, field="caches")
        for number, (name, level) in enumerate(self.caches.items()):
            if level.size_bytes % (level.ways * self.line_bytes):
                cause = f"is no whole number of sets of {level.ways} lines"
                raise InputError(cause, field=f"caches.{name}.size")
            if number and level.bytes_per_cycle is None:
                cause = "is missing: every cache but the first has a link"
                raise InputError(cause, field=f"caches.{name}.bytes_per_cycle")

    def sets(self, name: str, active_cores: int) -> int:
        """Return one core's share."""
        level = self.caches[name]
        sharers = min(active_cores, self.cores) if level.shared else 1
        return max(level.size_bytes // (level.ways * self.line_bytes * sharers), 1)

    def capacity_bytes(self, name: str, active_cores: int) -> int:
        return self.sets(name, active_cores) * self.caches[name].ways * self.line_bytes

    @property
    def native_dtype(self) -> DType:
        return DType.FP32

    @property
    def resident_bytes(self) -> int:
        return max(level.size_bytes for level in self.caches.values())

    def check_dram(self, dram: DramSpec) -> None:
        """Its caches work with any DRAM."""
