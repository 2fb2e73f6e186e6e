"""A C++ source file's kernels, ready to be launched."""

import codecs
import contextlib
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from des_sim.engines.ascend.program import CoreKind, Cores, Limits, Place, Program, TileKernel
from des_sim.engines.ascend.pto import core_process, needs, wire
from des_sim.engines.ascend.pto.build import Build, Builder
from des_sim.engines.ascend.pto.diagnostics import compile_error
from des_sim.engines.ascend.pto.origins import Origins
from des_sim.engines.ascend.pto.toolchain import find_compiler
from des_sim.inputs.errors import InputError, Location, quoted, suggestion
from des_sim.mapping.arguments import Argument, packed
from des_sim.memory.global_memory import GlobalMemory
from des_sim.toolchain.cache import open_cache
from des_sim.toolchain.tools import ToolFailure

_INSTANCE = re.compile(r"([\w:]+) *(<[\w:<>, *+-]*>)")


class _Part(NamedTuple):
    """What one kind of core runs of a kernel."""

    build: Build
    number: int
    arguments: bytes


class _Kernel(NamedTuple):
    name: str
    cores: Cores
    parts: Mapping[CoreKind, _Part]
    source: "Source"

    def program(self, place: Place) -> Program:
        if part := self.parts.get(place.kind):
            yield from self.source.run(part, place)


class Source:
    def __init__(
        self,
        path: Path,
        builder: Builder,
        texts: Mapping[CoreKind, str],
        memory: GlobalMemory,
        limits: Limits,
    ) -> None:
        self._path, self._builder, self._texts = path, builder, texts
        self._memory, self._limits = memory, limits
        self._builds = builder.build(texts)
        self._origins: dict[Path, Origins] = {}
        self._running: set[core_process.CoreProcess] = set()

    @property
    def kernel_names(self) -> Sequence[str]:
        """`bind` also takes any other instance of a template."""
        names = (
            name for each in self._builds.values() for name in (*each.entries, *each.instances)
        )
        return list(dict.fromkeys(names))

    def bind(self, name: str, arguments: Sequence[Argument]) -> TileKernel:
        """An InputError has a location only if the source is at fault."""
        name, builds = self._find(name)
        entries = {
            kind: each.entries[name] for kind, each in builds.items() if name in each.entries
        }
        uses = {kind: entry.uses for kind, entry in entries.items()}
        parts = {}
        for kind in needs.working_kinds(uses):
            number, parameters, _ = entries[kind]
            parts[kind] = _Part(builds[kind], number, packed(name, parameters, arguments))
        return _Kernel(name, needs.cores_for(uses), parts, self)

    def run(self, part: _Part, place: Place) -> Program:
        program, memory = part.build.program, self._memory
        if program not in self._origins:
            self._origins[program] = Origins(part.build, lambda file: _shown(file, self._path))
        request = wire.run_request(part.number, part.arguments, place, memory, self._limits.time_s)
        process = core_process.CoreProcess(program, memory.fileno(), self._origins[program], place)
        self._running.add(process)
        try:
            yield from process.instructions(request, self._limits)
        finally:
            process.close()
            self._running.discard(process)

    def close(self) -> None:
        for process in list(self._running):
            process.close()
        for origins in self._origins.values():
            origins.close()

    def _find(self, given: str) -> tuple[str, Mapping[CoreKind, Build]]:
        """Return a kernel's full name, and the builds that have it."""
        plain = [name for each in self._builds.values() for name in each.entries]
        templates = [name for each in self._builds.values() for name in each.templates]
        if name := _in_full(given, plain):
            return name, self._builds
        if (instance := _INSTANCE.fullmatch(given)) and (name := _in_full(instance[1], templates)):
            with _reporting(self._path):
                return name + instance[2], self._builder.build(self._texts, name + instance[2])
        if _in_full(given, templates):
            fix = f"Give its arguments, as in {given}<half, 128>"
            raise InputError(f"the kernel {quoted(given)} is a template", fix=fix)
        cause = f"{self._path.name} has no kernel {quoted(given)}"
        if choices := [*self.kernel_names, *(f"{name}<...>" for name in templates)]:
            raise InputError(cause, fix=suggestion(given, choices))
        raise InputError(cause, fix="A kernel is a function marked __global__, with no overloads")


@contextlib.contextmanager
def open_source(
    path: Path,
    *,
    include: Sequence[Path],
    defines: Mapping[str, str],
    generation: int,
    memory: GlobalMemory,
    limits: Limits,
) -> Iterator[Source]:
    """Compile it, unless that has been done before. Leaving ends every process of its kernels."""
    _check_inputs(path, include, defines)
    with open_cache("pto") as cache:
        builder = Builder(find_compiler(), cache)
        with _reporting(path):
            texts = builder.preprocess(path, include, defines, generation)
            source = Source(path, builder, texts, memory, limits)
        with contextlib.closing(source):
            yield source


def _check_inputs(path: Path, include: Sequence[Path], defines: Mapping[str, str]) -> None:
    if not path.is_file():
        raise InputError("there is no such file", location=Location(str(path)))
    with path.open("rb") as file:
        if file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
            cause = "is UTF-16, which the compiler cannot read"
            raise InputError(cause, fix="Save it as UTF-8", location=Location(str(path)))
    for folder in include:
        if not folder.is_dir():
            raise InputError(f"there is no folder {folder}", field="include")
    for name, value in defines.items():
        if not re.fullmatch(r"[A-Za-z_]\w*(\([\w, .]*\))?", name):
            raise InputError(f"{quoted(name)} cannot be a macro's name", field="defines")
        if re.search(r"[\0\r\n]", value):
            raise InputError(f"the value of {name} must be one line of text", field="defines")


def _in_full(given: str, names: Sequence[str]) -> str | None:
    """A name may leave out its namespaces, if no other is the same without them."""
    matches = {given} & set(names) or {name for name in names if name.endswith(f"::{given}")}
    return matches.pop() if len(matches) == 1 else None


def _shown(file: str, source: Path) -> str:
    """Return a file's path in the way that the user gave the source's."""
    return os.path.normpath(file) if source.is_absolute() else os.path.relpath(file)


@contextlib.contextmanager
def _reporting(source: Path) -> Iterator[None]:
    try:
        yield
    except ToolFailure as failure:
        raise compile_error(str(failure), lambda file: _shown(file, source)) from None
