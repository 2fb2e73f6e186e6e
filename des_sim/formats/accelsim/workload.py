"""A workload with the key `trace`, which names a command list, its folder or one kernel's file."""

from pathlib import Path
from typing import Any

from des_sim.formats.accelsim.command_list import description_of, is_kernel_file, read_commands
from des_sim.formats.accelsim.selection import select
from des_sim.formats.document import FORMAT, Document
from des_sim.formats.kernel_choice import read_choice
from des_sim.formats.presets import Role
from des_sim.inputs import schema
from des_sim.inputs.errors import InputError, Location
from des_sim.inputs.paths import as_name
from des_sim.workload.traces import KernelFile, KernelTrace

_KEYS = ("format", "name", "description", "trace", "kernel_name", "launch_count")


def as_document(path: Path) -> Document:
    whole = path.absolute()
    if is_kernel_file(path):
        name, description = path.name.partition(".")[0], ""
    else:
        # The tracer calls the folder `traces`, inside one for the program.
        folder = whole.resolve().parent
        name = (folder.parent if folder.name == "traces" else folder).name
        description = description_of(path)
    return Document.naming("trace", path, name=as_name(name), description=description)


def read_workload(document: Document) -> KernelTrace:
    root = document.root
    schema.check_keys(root, _KEYS, "")
    path = document.source_at("trace", Role.WORKLOAD)
    choice = read_choice(root)
    commands = select(read_commands(path), choice)
    if not any(isinstance(command, KernelFile) for command in commands):
        fix = "Give a kernelslist.g with lines such as kernel-1.traceg"
        raise InputError("lists no kernel", fix=fix, location=Location(str(path)))
    return KernelTrace(
        name=document.name("trace"),
        description=document.description,
        path=path.absolute(),
        kernel_names=choice.patterns,
        launch_count=choice.launch_count,
        commands=tuple(commands),
    )


def write_workload(trace: KernelTrace) -> dict[str, Any]:
    optional = {
        "description": trace.description,
        "trace": str(trace.path),
        "kernel_name": list(trace.kernel_names),
        "launch_count": trace.launch_count,
    }
    return {"format": FORMAT, "name": trace.name} | {k: v for k, v in optional.items() if v}
