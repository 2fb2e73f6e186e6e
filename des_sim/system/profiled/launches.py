"""A profile's launches, each with its role and figures. A launch is known by its place in them."""

from collections.abc import Collection, Iterable, Sequence

from des_sim.engines.gpu.spec import GpuSpec
from des_sim.results.profile import Figures, Profile
from des_sim.system.profiled import figures
from des_sim.system.profiled.alignment import BUSY_TENSOR_SHARE, Launch
from des_sim.system.profiled.roles import PRODUCTS, Role, dtype_of, role_of
from des_sim.workload.layers import DType

Run = tuple[int, ...]  # The places of the kernels that together ran a layer once.


class Launches:
    def __init__(self, profile: Profile, gpu: GpuSpec) -> None:
        self.profile = profile
        self.figures = [figures.figures_of(kernel, gpu) for kernel in profile.kernels]
        self.each: list[Launch] = []
        kinds: dict[object, int] = {}
        pipes = gpu.sms * gpu.sub_cores_per_sm
        for kernel, measured in zip(profile.kernels, self.figures, strict=True):
            kind = kinds.setdefault((kernel.name, kernel.grid, kernel.block), len(kinds))
            role, dtype = role_of(kernel.name), dtype_of(kernel.name)
            cycles, tensor_cycles = figures.cycles_of(measured, gpu), measured["tensor_cycles"]
            if cycles and (tensor_cycles or 0) > BUSY_TENSOR_SHARE * cycles * pipes:
                role = Role.GEMM if role is Role.OTHER else role
                dtype = DType.TF32 if dtype is DType.FP32 and role in PRODUCTS else dtype
            self.each.append(Launch(kind, role, dtype, cycles, tensor_cycles))
        self.kinds = [launch.kind for launch in self.each]

    def __len__(self) -> int:
        return len(self.each)

    def with_role(self, roles: Collection[Role], places: Iterable[int]) -> list[int]:
        return [place for place in places if self.each[place].role in roles]

    def beside(self, place: int, step: int, stops: Collection[Role]) -> range:
        """Return the places after one, or with a step of -1 before it, up to one of these roles."""
        end = place + step
        while 0 <= end < len(self) and self.each[end].role not in stops:
            end += step
        return range(place + step, end, step)

    def with_its_parts(self, place: int) -> Run:
        if self.each[place].role not in PRODUCTS:
            return (place,)
        before = self.with_role([Role.PROLOGUE], self.beside(place, -1, PRODUCTS))
        after = self.with_role([Role.EPILOGUE], self.beside(place, 1, PRODUCTS))
        return (*reversed(before), place, *after)

    def main_of(self, run: Run) -> int:
        products = self.with_role(PRODUCTS, run)
        return max(products or run, key=lambda place: self.each[place].cycles or 0)

    def ids_of(self, run: Run) -> tuple[int, ...]:
        return tuple(self.profile.kernels[place].id for place in run)

    def total_of(self, places: Iterable[int]) -> Figures:
        return figures.total(self.figures[place] for place in places)

    def typical_of(self, runs: Sequence[Run]) -> Figures:
        """A median, since one disturbed run can take twice as long."""
        return figures.median(map(self.total_of, runs))
