"""A `gpgpusim.config` and the `trace.config` beside it, as a GPU that mimics Accel-Sim."""

from pathlib import Path

from des_sim.formats.accelsim.config_core import core_settings
from des_sim.formats.accelsim.config_memory import clocks_hz, dram_settings, memory_settings
from des_sim.formats.accelsim.options import Options, Setting, tree
from des_sim.formats.document import Document
from des_sim.inputs.paths import as_name

_MAIN_NAME, _TRACE_NAME = "gpgpusim.config", "trace.config"


def read_config(path: Path) -> Document:
    if path.name == _TRACE_NAME and path.with_name(_MAIN_NAME).is_file():
        path = path.with_name(_MAIN_NAME)
    beside = path.with_name(_TRACE_NAME)
    options = Options([path, beside] if beside.is_file() and beside != path else [path])
    gpu: dict[str, Setting] = {
        "kind": ("gpu", ""),
        "clock": (f"{clocks_hz(options).core} Hz", "gpgpu_clock_domains"),
        **core_settings(options),
        **memory_settings(options),
    }
    name = path.absolute().parent.name if path.name == _MAIN_NAME else path.stem
    settings: dict[str, Setting] = {
        "name": (as_name(name), ""),
        "description": ("Mimics Accel-Sim with this configuration", ""),
        **{f"engines.gpu.{key}": setting for key, setting in gpu.items()},
        **{f"dram.{key}": setting for key, setting in dram_settings(options).items()},
    }
    return Document(tree(options, settings), path, tuple(_warnings(path, options)))


def _warnings(path: Path, options: Options) -> list[str]:
    warnings = list(options.approximations)
    if "trace_opcode_latency_initiation_sp" not in options:
        warnings.append(
            f"{path}: there is no {_TRACE_NAME} with latencies beside it, "
            "so instructions take Accel-Sim's defaults"
        )
    if unused := options.unused():
        warnings.append(f"{path}: these options have no effect here: {' '.join(unused)}")
    return warnings
