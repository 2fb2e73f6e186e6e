"""A configuration and a topology, from reading the files to writing the reports."""

import functools
from collections.abc import Callable, Iterator
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING

import attrs

from des_sim.compat.scalesim import limits, reports
from des_sim.compat.scalesim.figures import Figures, figures_of
from des_sim.compat.scalesim.layer import Layer, product_of_row
from des_sim.compat.scalesim.layout_choice import Layouts, choose_layouts
from des_sim.compat.scalesim.linear_time import linear_time_us
from des_sim.compat.scalesim.link import Link, plain_links
from des_sim.compat.scalesim.simulation import Simulation
from des_sim.formats import whole_files
from des_sim.formats.scalesim.config import read_config
from des_sim.formats.scalesim.contents import ARRAY_CLOCK_HZ, Row
from des_sim.formats.scalesim.topology import read_topology_with_warnings
from des_sim.inputs.errors import InputError, Location, quoted
from des_sim.inputs.text import printable
from des_sim.results.profile import some_of
from des_sim.workload.ops import DENSE

if TYPE_CHECKING:
    from des_sim.compat.scalesim.gpu_rows import GpuRows
    from des_sim.system.architecture import Architecture

Say = Callable[[str], None]

_HEADING = f"{'LayerID':>7}  {'Total Cycles':>15}  {'Stall Cycles':>15}  {'Util %':>6}  Layer"


class Study:
    """Making one reads and checks all input, so bad input leaves nothing behind."""

    def __init__(
        self,
        config: Path,
        topology: Path | None,
        layout: Path | None,
        gemm: bool | None,
        *,
        export: Path | None = None,
        corrections: Path | None = None,
    ) -> None:
        self._config_path = config
        self._has_export = export is not None
        self._corrections = corrections
        self.config = read_config(config)
        self._check_run_name()
        limits.check_sparsity(self.config)
        self._topology_path = topology or self._named_topology()
        read = read_topology_with_warnings(self._topology_path, gemm)
        self._rows = read.rows
        self.warnings = [*self.config.warnings, *read.warnings, *self._notices()]
        layouts = choose_layouts(self.config, self._rows, layout, self.warnings.append)
        self._layers = [self._layer(*pair) for pair in zip(self._rows, layouts, strict=True)]
        count = 0
        for row in self._rows:
            count += self._copies(row)
            limits.check_layer_count(count, row)
        if export:
            self.warnings += self._gpu_rows.measure(export, corrections)

    def run(self, root: Path, *, traces: bool, say: Say, warn: Say) -> list[Figures]:
        """Write the files under `root`, and return the figures of each LayerID."""
        folder = root / self.config.run_name
        if traces or self._uses_dram_model:
            limits.check_traceable(self.config)
        whole_files.check(folder, (*reports.NAMES, *reports.COMPARISONS))
        with whole_files.Drafts() as drafts:
            results = self._run_layers(drafts if traces else None, folder, say, warn)
            self._write_reports(drafts, folder, results)
        if self._has_export and (comparison := self._gpu_rows.comparison()):
            comparison.write(folder, self._corrections, text_name=reports.COMPARISON)
        total_cycles = sum(figures.cycles for figures in results)
        say(f"{'All':>7}  {total_cycles:15,}\nThe reports are in {printable(str(folder))}")
        return results

    def _run_layers(
        self, traces: whole_files.Drafts | None, folder: Path, say: Say, warn: Say
    ) -> list[Figures]:
        links_of = functools.cache(self._links)
        simulate = functools.cache(lambda layer: _simulate(layer, links_of(layer)))
        on_gpu = iter(() if all(self._layers) else self._gpu_rows.figures())
        untimely: list[str] = []
        results: list[Figures] = []
        say(_HEADING)
        for row, layer in zip(self._rows, self._layers, strict=True):
            figures = simulate(layer) if layer else next(on_gpu)
            if layer and (model := self.config.time_linear_model):
                time_us = linear_time_us(model, layer, figures.cycles)
                if time_us <= 0:
                    time_us = max(figures.cycles, 1) * 10**6 / ARRAY_CLOCK_HZ
                    untimely.append(row.name)
                figures = attrs.evolve(figures, time_us=time_us)
            say(_summary(len(results), row, self._copies(row), figures))
            for _ in range(self._copies(row)):
                if traces and layer:
                    _write_traces(traces, folder / f"layer{len(results)}", layer, links_of(layer))
                results.append(figures)
        if untimely:
            warn(
                f"TimeLinearModel: {self.config.time_linear_model} gives a negative time for "
                f"{some_of(untimely)}. It is replaced by the cycles over a clock of 1 GHz"
            )
        return results

    def _write_reports(
        self, drafts: whole_files.Drafts, folder: Path, results: list[Figures]
    ) -> None:
        files = reports.report_files(results, self.config)
        drafts.write(folder, files)
        compared = (folder / reports.COMPARISON).exists()
        for name in {*reports.NAMES, *reports.COMPARISONS * compared} - files.keys():
            drafts.remove(folder / name)

    def _check_run_name(self) -> None:
        name = self.config.run_name
        path = PureWindowsPath(name)  # It knows both separators, and drives.
        if path.anchor or ".." in path.parts or not name.isprintable():
            raise InputError(
                f"{quoted(name)} is not a folder inside the output folder",
                field="run_name",
                fix="Use a plain name, and choose the place with -p",
                location=self.config.origins.get("run_name", Location(str(self._config_path))),
            )

    def _named_topology(self) -> Path:
        named = self.config.topology_path
        if named is None:
            location = Location(str(self._config_path))
            raise InputError("names no topology", fix="Give one with -t", location=location)
        beside = self._config_path.parent / named
        return beside if beside.exists() and not named.exists() else named

    def _notices(self) -> Iterator[str]:
        config, rows = self.config, self._rows
        if self._has_export and config.tensor_cores is None:
            yield "the configuration has no [gpu] TensorCores, so the GPU is an Orin Nano's"
        if self._uses_dram_model:
            yield "UseRamulatorTrace: timing comes from des_sim's DRAM model, not from Ramulator"
        elif config.use_ramulator_trace:
            yield "UseRamulatorTrace counts only with InterfaceBandwidth: USER"
        if any(map(self._is_on_gpu, rows)):
            yield (
                f"GPU rows are {'measured' if self._has_export else 'simulated'} "
                "and count the cycles of an Orin-like GPU. "
                "They have no traces, and 0 for Mapping Efficiency and the SRAM columns"
            )
        elif any(row.target == "gpu" for row in rows):
            yield "GPU rows run on the array, since the configuration has no [gpu] TensorCores"
        if not config.sparsity and any(row.sparsity != DENSE for row in rows):
            yield "the topology's sparsity counts only with SparsitySupport: true"

    @property
    def _uses_dram_model(self) -> bool:
        return self.config.use_ramulator_trace and self.config.bandwidth_words is not None

    def _is_on_gpu(self, row: Row) -> bool:
        return row.target == "gpu" and (self._has_export or self.config.tensor_cores is not None)

    def _copies(self, row: Row) -> int:
        return row.channels if row.is_depthwise and not self._is_on_gpu(row) else 1

    def _layer(self, row: Row, layouts: Layouts) -> Layer | None:
        if self._is_on_gpu(row):
            return None
        ratio = row.sparsity if self.config.sparsity else DENSE
        layer = Layer(config=self.config, product=product_of_row(row), ratio=ratio, layouts=layouts)
        limits.check_layer(layer, row)
        return layer

    # The other engines take long to import, so these do it only for files that need them.

    @functools.cached_property
    def _arch(self) -> "Architecture":
        from des_sim.api import load_arch

        return load_arch(self._config_path)

    def _links(self, layer: Layer) -> list[Link]:
        if not self._uses_dram_model:
            return plain_links(self.config)
        from des_sim.compat.scalesim.dram_timing import timed_links

        array = self._arch.engines[self._arch.default_engine]
        return timed_links(layer, self._arch.dram, array.clock_hz)

    @functools.cached_property
    def _gpu_rows(self) -> "GpuRows":
        from des_sim.compat.scalesim.gpu_rows import GpuRows

        return GpuRows(self._arch, self.config, self._topology_path, self._rows)


def _simulate(layer: Layer, links: list[Link]) -> Figures:
    simulation = Simulation(layer, links)
    simulation.run()
    return figures_of(simulation)


def _write_traces(
    drafts: whole_files.Drafts, folder: Path, layer: Layer, links: list[Link]
) -> None:
    from des_sim.compat.scalesim.trace_files import trace_files

    drafts.write(folder, trace_files(layer, links))


def _summary(number: int, row: Row, copies: int, figures: Figures) -> str:
    name = printable(row.name) + (f" (each of {copies} channels)" if copies > 1 else "")
    name += " (measured)" * figures.is_measured
    cycles = f"{figures.cycles:15,}  {figures.stall_cycles:15,}"
    return f"{number:7}  {cycles}  {figures.overall_percent:6.2f}  {name}"
