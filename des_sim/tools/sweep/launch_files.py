"""The files that a launch file's kernels are built from, wherever they are copied to."""

import os
from pathlib import Path

import attrs

from des_sim.inputs.errors import InputError, quoted
from des_sim.toolchain.headers import plain_path, with_headers
from des_sim.workload.launches import Launches


def sources_of(launches: Launches) -> list[Path]:
    """Return the source and, of C++, every header that it might include but the system's."""
    if launches.functions is not None:
        raise InputError(
            f"{quoted(launches.name)} is a Python function, whose changes a sweep cannot see",
            fix="Put it in a file, and give load_launch that file and its name",
        )
    if launches.source.suffix.lower() in (".py", ".ptx"):
        return [plain_path(launches.source)]
    return with_headers(launches.source, launches.include, launches.defines)


def place_among(launches: Launches, sources: list[Path], path: Path) -> Path:
    """Return a path from the folder that holds all the sources and the folders of headers."""
    folders = [*(each.parent for each in sources), *map(plain_path, launches.include)]
    return plain_path(path).relative_to(os.path.commonpath(folders))


def relocated(launches: Launches, sources: list[Path], root: Path) -> Launches:
    """Return the launches that read copies of their sources under `root`."""
    include = tuple(root / place_among(launches, sources, each) for each in launches.include)
    for folder in include:
        folder.mkdir(parents=True, exist_ok=True)
    source = root / place_among(launches, sources, launches.source)
    return attrs.evolve(launches, source=source, include=include)
