"""A cycle-level, discrete-event simulator of ML hardware.

The names in `__all__` are the public interface. They load on first use, so that importing the
package is quick.
"""

import importlib
from typing import TYPE_CHECKING

from des_sim.version import __version__

if TYPE_CHECKING:
    from des_sim.api import load_arch, load_workload, simulate
    from des_sim.events.faults import MachineFault
    from des_sim.export import export_trace
    from des_sim.inputs.errors import InputError
    from des_sim.launches import launch, load_launch
    from des_sim.results.result import IncompleteRun, Result
    from des_sim.tools.analyze.run import analyze
    from des_sim.tools.sweep.interface import sweep
    from des_sim.tools.watch.simulation import Simulation

__all__ = [
    "IncompleteRun",
    "InputError",
    "MachineFault",
    "Result",
    "Simulation",
    "__version__",
    "analyze",
    "export_trace",
    "launch",
    "load_arch",
    "load_launch",
    "load_workload",
    "simulate",
    "sweep",
]

_MODULE_OF_NAME = {
    "IncompleteRun": "des_sim.results.result",
    "InputError": "des_sim.inputs.errors",
    "MachineFault": "des_sim.events.faults",
    "Result": "des_sim.results.result",
    "Simulation": "des_sim.tools.watch.simulation",
    "analyze": "des_sim.tools.analyze.run",
    "export_trace": "des_sim.export",
    "launch": "des_sim.launches",
    "load_arch": "des_sim.api",
    "load_launch": "des_sim.launches",
    "load_workload": "des_sim.api",
    "simulate": "des_sim.api",
    "sweep": "des_sim.tools.sweep.interface",
}


def __getattr__(name: str) -> object:
    if name not in _MODULE_OF_NAME:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_MODULE_OF_NAME[name]), name)


def __dir__() -> list[str]:
    return __all__
