"""Makes each launch ready to run, so that whatever is wrong with one shows before any runs."""

from collections.abc import Callable
from typing import NamedTuple

import attrs

from des_sim.engines.gpu.ptx.binding import bounds
from des_sim.engines.gpu.ptx.binding.arguments import Packer
from des_sim.engines.gpu.ptx.binding.device_memory import allocate
from des_sim.engines.gpu.ptx.binding.generations import too_new
from des_sim.engines.gpu.ptx.binding.parameters import Kind, kinds_of
from des_sim.engines.gpu.ptx.binding.source import open_source
from des_sim.engines.gpu.ptx.compiling.ptxas import usage_of
from des_sim.engines.gpu.ptx.kernel import PtxKernel, Shape
from des_sim.engines.gpu.ptx.linking.link import link
from des_sim.engines.gpu.ptx.syntax import Function
from des_sim.engines.gpu.spec import GpuSpec
from des_sim.toolchain.cache import BuildCache
from des_sim.workload.launches import Launches


class BoundLaunch(NamedTuple):
    kernel: PtxKernel
    shape: Shape
    parameters: bytes
    registers_from: str  # ptxas or estimate


class _Built(NamedTuple):
    kernel: PtxKernel
    kinds: list[Kind]
    registers_from: str


class Binder:
    def __init__(
        self, launches: Launches, gpu: GpuSpec, cache: BuildCache, warn: Callable[[str], None]
    ) -> None:
        """The caller fills the buffers of `memory`, and closes it."""
        self._launches, self._gpu, self._cache, self._warn = launches, gpu, cache, warn
        self._source = open_source(launches, gpu.sm_version, cache)
        self.memory, self._addresses = allocate(launches, self._source.module)
        self._packer = Packer(launches.buffers, self.memory, warn)
        self._built: dict[tuple[str, int], _Built] = {}

    def bind(self, index: int) -> BoundLaunch:
        launch, function = self._launches.launches[index], self._source.kernels[index]
        with self._launches.blaming(index):
            shape = bounds.shape_of(launch, function)
            flag = self._source.flags.register_limit
            key = launch.kernel, bounds.register_limit(function, shape, self._gpu, flag)
            if key not in self._built:
                self._built[key] = self._build(function, *key)
            kernel, kinds, registers_from = self._built[key]
            parameters = self._packer.pack(launch.arguments, kernel.program.parameters, kinds)
            bounds.check_footprint(kernel.footprint(shape), self._gpu)
        return BoundLaunch(kernel, shape, parameters, registers_from)

    def _build(self, function: Function, name: str, register_limit: int) -> _Built:
        source = self._source
        program = attrs.evolve(link(source.module, function, self._addresses), name=name)
        if warning := too_new(program, self._gpu.sm_version):
            self._warn(warning)
        sm_version = max(self._gpu.sm_version or 0, source.module.sm_version)
        usage = usage_of(
            source.text, function.name, sm_version, source.flags.register_limit, self._cache
        )
        if usage and usage.spilled_bytes:
            spills = f"ptxas spills {usage.spilled_bytes:,} bytes of registers in {name}"
            self._warn(f"{spills}, and that traffic is not simulated")
        kernel = PtxKernel(
            program,
            self._gpu,
            registers_per_thread=usage.registers_per_thread if usage else None,
            register_limit=register_limit,
        )
        return _Built(kernel, kinds_of(function), "ptxas" if usage else "estimate")
