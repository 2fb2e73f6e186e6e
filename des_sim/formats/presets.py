"""Finds the file that a path or a preset's name stands for."""

import enum
import os.path
from pathlib import Path

from des_sim.inputs import paths, schema
from des_sim.inputs.errors import InputError, Location, shortened, suggestion
from des_sim.inputs.nodes import Node

_LONGEST_SHOWN_PATH = 400


class Role(enum.Enum):
    """What a file describes. The value is the folder of its presets."""

    ARCH = "arch"
    WORKLOAD = "workloads"

    @property
    def noun(self) -> str:
        return "an architecture" if self is Role.ARCH else "a workload"


# A folder stands for the first of these that it holds.
_FILES_OF_FOLDER = {
    Role.ARCH: ("gpgpusim.config",),
    Role.WORKLOAD: (
        *("kernelslist.g", "kernelslist", "traces/kernelslist.g", "traces/kernelslist"),
        "config.json",
    ),
}


def presets(role: Role) -> dict[str, Path]:
    """Return the files that ship with the simulator, by name."""
    root = _presets_folder()
    found = {path.stem: path for path in sorted((root / role.value).glob("*.yaml"))}
    if role is Role.WORKLOAD:
        found |= {path.parent.name: path for path in sorted(root.glob("traces/*/kernelslist.g"))}
        found |= {path.stem: path for path in sorted(root.glob(f"{role.value}/loops/*.c"))}
    return found


def find_kernel(path: Path) -> Path:
    """Return a loop kernel's file or, if there is none, the example of that name."""
    example = _presets_folder() / Role.WORKLOAD.value / "loops" / f"{path.stem}.c"
    names = {path.stem, example.name, f"workloads/loops/{example.name}"}
    is_example = path.as_posix() in names and not paths.exists(path)
    return example if is_example and paths.exists(example) else path


def _presets_folder() -> Path:
    """A wheel has them inside the package, and a checkout beside it."""
    package = Path(__file__).resolve().parents[1]
    return package / "presets" if (package / "presets").is_dir() else package.parent


def file_in(folder: Path, role: Role | None) -> Path | None:
    """Return the file that a folder of Accel-Sim's, or of a model, stands for."""
    roles = sorted(Role, key=lambda other: other is not role)
    files = (folder / name for each in roles for name in _FILES_OF_FOLDER[each])
    return next(filter(os.path.isfile, files), None)


def _names_of(preset: str, path: Path) -> list[Path]:
    """A preset also goes by its path in the repository."""
    if path.suffix == ".c":
        return [Path(preset), Path(path.name), Path(*path.parts[-3:])]
    if path.stem == preset:
        return [Path(preset), Path(*path.parts[-2:])]
    return [Path(preset), Path(*path.parts[-3:]), Path(*path.parts[-3:-1])]


def find(name: str, role: Role | None, folder: Path = Path()) -> Path:
    """Return the file `name` in `folder` or, failing that, the preset of that name.

    Presets of the other role are found too, so that the reader can say what was mixed up.
    """
    path = paths.path_from(folder, name)
    exists = bool(name) and paths.exists(path)
    if exists and not path.is_dir():
        return path
    if exists and (inside := file_in(path, role)):
        return inside
    for candidate in sorted(Role, key=lambda other: other is not role):
        for preset, preset_path in presets(candidate).items():
            if Path(name.lower()) in _names_of(preset, preset_path):
                return preset_path
    if exists:
        raise InputError("is a folder", fix="Name a file in it", location=Location(str(path)))
    known = [preset for other in Role if role in (other, None) for preset in presets(other)]
    beside = paths.nearest_beside(path) if path.suffix else ""
    advice = f"Did you mean {beside!r}?" if beside else suggestion(Path(name).stem, known)
    raise InputError(
        "no such file or preset",
        fix=f"Check the path, or name a preset. {advice}",
        location=Location(_shown(path) if name else "''"),
    )


def _shown(missing: Path) -> str:
    """A file's content is sometimes given in place of its path."""
    return shortened(str(missing)) if len(str(missing)) > _LONGEST_SHOWN_PATH else str(missing)


def read_source(node: Node, field: str, role: Role, folder: Path) -> Path:
    """Find what a value in a file names."""
    name = schema.read(str, node, field)
    try:
        return find(name, role, folder)
    except InputError as error:
        error.cause = f"{error.location}: {error.cause}"
        raise schema.placed(error, node, field) from None
