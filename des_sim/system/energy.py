"""Gives finished steps their energy: what they counted, times the architecture's table."""

from collections.abc import Mapping

import attrs

from des_sim.energy.model import Work
from des_sim.energy.spec import MIB
from des_sim.results.measurement import Method
from des_sim.results.result import REQUESTS_OP, Step
from des_sim.system import registry
from des_sim.system.architecture import Architecture
from des_sim.system.tasks import dtype_on
from des_sim.workload.layers import DType, Layer

_KIB = 2**10
_PJ_PER_UJ, _MW_PER_W = 10**6, 10**3


class EnergyMeter:
    def __init__(self, arch: Architecture) -> None:
        self._arch = arch
        self._models = {
            name: model_class(spec, arch.dram, arch.energy)
            for name, spec in arch.engines.items()
            if (model_class := registry.energy_class(spec))
        }
        # By engine and memory.
        self.sram_byte_pj: Mapping[str, Mapping[str, float]] = {
            engine: {
                name: arch.energy.sram.byte_pj(name, sram.size_bytes)
                for name, sram in model.srams.items()
            }
            for engine, model in self._models.items()
        }
        static, dram = arch.energy.static, arch.dram
        self._dram_w = dram.channels * dram.ranks * static.dram_rank_mw / _MW_PER_W
        self.static_w = static.board_w + self._engines_mw() / _MW_PER_W + self._dram_w

    def with_energy(self, step: Step, layer: Layer | None) -> Step:
        """A measured step lacks most of the counts, so it gets no energy at all."""
        if step.op == REQUESTS_OP:
            return self._completed(step, {}, self._dram_w)
        model = self._models.get(step.engine)
        if model is None or step.method == Method.MEASURED.value:
            return step
        work = Work(DType.FP16)  # A trace's counters do not tell its types apart.
        if layer:
            work = Work(dtype_on(self._arch.engines[step.engine], layer), layer.op)
        moved_bytes, byte_pj = model.sram_bytes(step, work), self.sram_byte_pj[step.engine]
        srams_pj = {name: moved_bytes[name] * pj for name, pj in byte_pj.items()}
        return self._completed(step, {**model.logic_pj(step, work), **srams_pj}, self.static_w)

    def _engines_mw(self) -> float:
        """An engine draws it while another one runs, too."""
        models = self._models.values()
        srams = (sram for model in models for sram in model.srams.values())
        sram_mib = sum(sram.size_bytes * sram.copies for sram in srams) / MIB
        logic_mw = sum(model.logic_mw for model in models)
        return logic_mw + sram_mib * self._arch.energy.static.sram_mib_mw

    def _completed(self, step: Step, engine_pj: Mapping[str, float], static_w: float) -> Step:
        counters, table = step.counters, self._arch.energy.dram
        moved_bytes = counters["dram_read_bytes"] + counters["dram_write_bytes"]
        # An ideal memory has no rows.
        opened_kib = counters.get("dram_activates", 0) * self._arch.dram.row_bytes / _KIB
        dram_pj = moved_bytes * table.byte_pj + opened_kib * table.activate_kib_pj
        energy = {name: pj / _PJ_PER_UJ for name, pj in {**engine_pj, "dram": dram_pj}.items()}
        return attrs.evolve(step, energy={**energy, "static": static_w * step.time_us})
