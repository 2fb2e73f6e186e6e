"""Builds a source into a program for each kind of core."""

import concurrent.futures
import functools
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from des_sim.engines.ascend.isa.table import OPERATIONS
from des_sim.engines.ascend.program import CoreKind
from des_sim.engines.ascend.pto import dialect, needs, wire
from des_sim.engines.ascend.pto.toolchain import OWN_FOLDER, Compiler
from des_sim.mapping.arguments import Parameter
from des_sim.toolchain.cache import BuildCache
from des_sim.toolchain.tools import run_tool

_LANGUAGE = "-std=gnu++17", "-w"
# Unoptimized code compiles soonest, and each of its calls keeps its line. The sanitizer's own
# library is never linked: runtime/ defines its hooks, to follow calls and __gm__ pointers.
_KERNEL_FLAGS = (
    *_LANGUAGE,
    *("-O0", "-gdwarf-4", "-g1", "-fsanitize=thread", "-ffunction-sections", "-fdata-sections"),
    *("-fno-threadsafe-statics", "-Wno-narrowing", "-fdiagnostics-color=never"),
)
# Host code is dropped, so that it may call what does not exist here.
_LINK_FLAGS = "-no-pie", "-Wl,--gc-sections,--as-needed,--wrap=memcpy,--wrap=memmove,--wrap=memset"
_NPU_ARCHS = {220: 2201, 310: 3101}
_GUARDS = {CoreKind.CUBE: "CUBE", CoreKind.VECTOR: "VEC"}


class Entry(NamedTuple):
    number: int  # Its place in the program's table.
    parameters: list[Parameter]
    uses: list[str]


class Build(NamedTuple):
    program: Path
    entries: dict[str, Entry]  # By the kernel's name.
    templates: list[str]
    instances: list[str]
    user_files: list[str]


class Builder:
    """Its methods raise ToolFailure."""

    def __init__(self, compiler: Compiler, cache: BuildCache) -> None:
        self._compiler, self._cache = compiler, cache

    def preprocess(
        self, path: Path, include: Sequence[Path], defines: Mapping[str, str], generation: int
    ) -> dict[CoreKind, str]:
        """What comes out has all that a build depends on, so it is the build's key."""
        headers = OWN_FOLDER / "include"
        flags = [
            *("-E", "-x", "c++", *_LANGUAGE, "-fdiagnostics-color=never"),
            *("-include", str(headers / "des_sim" / "builtins.hpp")),
            *(f"-I{folder.absolute()}" for folder in (headers, *include)),
        ]

        def for_kind(kind: CoreKind) -> str:
            macros = {**_macros(kind, generation), **defines}
            definitions = (f"-D{name}={value}" for name, value in macros.items())
            return self._compiler.run(*flags, *definitions, path.absolute())

        with concurrent.futures.ThreadPoolExecutor() as pool:
            return dict(zip(CoreKind, pool.map(for_kind, CoreKind), strict=True))

    def build(self, texts: Mapping[CoreKind, str], instance: str = "") -> dict[CoreKind, Build]:
        """With `instance`, build that instance of a template instead of the plain kernels."""
        runtime = self._cache.folder((self._compiler, _own_code()), self._compile_runtime)

        def build_one(text: str) -> Build:
            fill = functools.partial(self._compile, text, instance, runtime)
            return _read_build(self._cache.folder((runtime.name, instance, text), fill))

        different = list(dict.fromkeys(texts.values()))
        with concurrent.futures.ThreadPoolExecutor() as pool:
            builds = dict(zip(different, pool.map(build_one, different), strict=True))
        return {kind: builds[text] for kind, text in texts.items()}

    def _compile_runtime(self, folder: Path) -> None:
        sources = sorted(OWN_FOLDER.glob("runtime/*.cpp"))
        self._compiler.run(*_LANGUAGE, "-O2", "-c", *sources, folder=folder)

    def _compile(self, preprocessed: str, instance: str, runtime: Path, folder: Path) -> None:
        source = dialect.translate(preprocessed)
        names = source.kernels
        if instance:
            names = [instance] if instance.partition("<")[0] in source.templates else []
        text, code, program = (folder / name for name in ("kernels.ii", "kernels.o", "program"))
        text.write_bytes(os.fsencode(source.text + dialect.entry_table(names)))
        self._compiler.run(*_KERNEL_FLAGS, "-c", text, "-o", code)
        self._compiler.run(*_LINK_FLAGS, code, *sorted(runtime.glob("*.o")), "-o", program)
        parameters = wire.described_kernels(run_tool([program, wire.DESCRIBE]))
        uses = needs.uses_of(code, [dialect.entry_symbol(index) for index in range(len(names))])
        manifest = {
            "entries": list(zip(names, parameters, uses, strict=True)),
            "templates": source.templates,
            "instances": source.instances,
            "user_files": dialect.user_files(preprocessed),
        }
        (folder / "manifest.json").write_text(json.dumps(manifest))
        text.unlink()
        code.unlink()


def _read_build(folder: Path) -> Build:
    manifest = json.loads((folder / "manifest.json").read_text())
    entries = {
        name: Entry(index, [Parameter(*each) for each in parameters], uses)
        for index, (name, parameters, uses) in enumerate(manifest.pop("entries"))
    }
    return Build(folder / "program", entries, **manifest)


def _macros(kind: CoreKind, generation: int) -> dict[str, str]:
    guard = _GUARDS[kind]
    flags = (
        "__CCE__",
        f"__DAV_{guard}__",
        f"__DAV_C{generation}__",
        f"__DAV_C{generation}_{guard}__",
    )
    instructions = " ".join(f"EACH({name})" for name in OPERATIONS if name.isupper())
    return {
        **dict.fromkeys(flags, "1"),
        "__CCE_AICORE__": str(generation),
        "__NPU_ARCH__": str(_NPU_ARCHS[generation]),
        "DES_SIM_INSTRUCTIONS(EACH)": instructions,
        "main": "des_sim_host_main",
    }


@functools.cache
def _own_code() -> list[bytes]:
    """Return all of ours that has a part in a build."""
    patterns = "*.py", "runtime/*", "include/des_sim/*"
    return [path.read_bytes() for each in patterns for path in sorted(OWN_FOLDER.glob(each))]
