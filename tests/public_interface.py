"""The public interface, as facts of one line each. Adding to it makes no earlier fact untrue."""

import enum
import inspect
import typing

import attrs
import click

import des_sim
from des_sim import scalesim, tiles
from des_sim.cli import main
from des_sim.cli.app import app
from des_sim.engines.ascend.isa.table import OPERATIONS, SYNC_SIGNATURES
from des_sim.engines.ascend.program import CoreKind, Place
from des_sim.engines.ascend.python.core import Core
from des_sim.engines.ascend.python.operands import GlobalTensor, LocalTile
from des_sim.formats.presets import Role, presets
from des_sim.formats.workload_yaml import _SYNTAX
from des_sim.inputs import schema
from des_sim.inputs.errors import Location
from des_sim.memory.dram.spec import DramSpec
from des_sim.memory.dram.standards import STANDARDS
from des_sim.results.code_profile import LineCost
from des_sim.results.loop_analysis import LoopAnalysis
from des_sim.results.result import ModelFigures, Step
from des_sim.system import registry
from des_sim.system.time_model import TimeModel
from des_sim.tools.watch.commands import Commands
from des_sim.tools.watch.event import Event
from des_sim.workload.element_types import ELEMENT_TYPES
from des_sim.workload.layers import DType, Start, TilingChoice

# Programs are handed these, and never name or build them.
HANDED = (Step, ModelFigures, LineCost, Event, LoopAnalysis, Location, GlobalTensor, LocalTile)
BUILT_BY_PROGRAMS = ("Simulation", "scalesim")
# The manual does not name these, so they are internal.
INTERNAL = {
    *("Step.activity", "Step.code", "Step.causes", "LoopAnalysis.series", "IncompleteRun.after"),
    *("InputError.arch_key", "InputError.context", "GlobalTensor.as_operand"),
    *("LocalTile.as_operand", "take_unit_flag", "give_unit_flag", "ReadScalar"),
}
ONE_OP_OF_EACH_CLASS = "conv conv_transpose gemm attention gather copy softmax maxpool add"
OPERATORS = ("__getitem__", "__iter__", "__len__")


def facts():
    groups = (_python(), _tile_kernels(), _command_line(), _files())
    return {fact for group in groups for fact in group}


def _python():
    for module in (des_sim, scalesim, tiles):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            yield f"{path} exists"
            if inspect.isfunction(value) or name in BUILT_BY_PROGRAMS:
                yield from _signature(path, value)
            if inspect.isclass(value):
                yield from _members(value)
    for handed in HANDED:
        yield from _members(handed)
    yield from (
        f"InputError.{name} exists"
        for name in vars(des_sim.InputError(""))
        if _is_public(f"InputError.{name}")
    )


def _is_public(path):
    name = path.rpartition(".")[2]
    return path not in INTERNAL and (name in OPERATORS or not name.startswith("_"))


def _members(owner):
    if issubclass(owner, Exception):
        bases = (
            base for base in owner.__mro__[1:] if base.__name__ in ("InputError", "ValueError")
        )
        yield from (f"{owner.__name__} is caught as {base.__name__}" for base in bases)
    for name in {*vars(owner), *inspect.get_annotations(owner)}:
        if _is_public(path := f"{owner.__name__}.{name}"):
            yield f"{path} exists"
            if inspect.isfunction(member := vars(owner).get(name)) and name not in OPERATORS:
                yield from _signature(path, member)


def _signature(path, function):
    """A new parameter passes only if it has a default and moves no other."""
    listed = [
        each for each in inspect.signature(function).parameters.values() if each.name != "self"
    ]
    named = [each for each in listed if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)]
    yield f"{path} needs ({', '.join(each.name for each in named if each.default is each.empty)})"
    for place, each in enumerate(named):
        default = "" if each.default is each.empty else f"={_plain(each.default)!r}"
        where = "by name" if each.kind is each.KEYWORD_ONLY else f"at {place}"
        yield f"{path} takes {each.name}{default} {where}"


def _tile_kernels():
    core = Core(Place(**dict.fromkeys(Place._fields, 0) | {"kind": CoreKind.CUBE}))
    names = (*vars(core), *OPERATIONS, *SYNC_SIGNATURES)
    yield from (f"core.{name} exists" for name in names if _is_public(name))
    yield from _signature("core.ub", core.ub)


def _command_line():
    for name in ("OK", "FAILURE", "BAD_INPUT", "MACHINE_FAULT", "INTERRUPTED"):
        yield f"des-sim exits {getattr(main, name)} for {name}"
    for name, command in {"": app, **app.commands}.items():
        yield from _flags(f"des-sim {name}".strip(), command)
    yield from (f"debugger has {name[3:]}" for name in vars(Commands) if name.startswith("do_"))


def _flags(path, command):
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    options = [each for each in command.params if isinstance(each, click.Option)]
    needed = sorted(each.opts[0] for each in options if each.required)
    yield f"{path} needs {sum(each.required for each in arguments)} arguments and {needed}"
    for place, each in enumerate(arguments):
        yield f"{path} takes {'many' if each.nargs < 0 else 'one'} at {place}"
    for each in options:
        for flag in each.opts + each.secondary_opts:
            yield f"{path} {flag} takes {0 if each.is_flag or each.count else each.nargs} values"
            if each.multiple:
                yield f"{path} {flag} may be repeated"
            yield from (f"{path} {flag} may be {c}" for c in getattr(each.type, "choices", ()))


def _files():
    for role in Role:
        yield from (f"preset {name} is {role.noun}" for name in presets(role))
    for name in presets(Role.ARCH):
        for engine, spec in des_sim.load_arch(name).engines.items():
            yield f"preset {name} has engines.{engine} of kind {registry.kind_of(spec)}"
    specs = {kind: registry.spec_class(kind) for kind in registry.KINDS}
    for path, spec in (specs | {"dram": DramSpec, "time_model": TimeModel}).items():
        yield from _keys(f"arch {path}", spec)
    yield from (f"layer op may be {op}" for op in _SYNTAX)
    for op in ONE_OP_OF_EACH_CLASS.split():
        yield from _keys(f"layer {op}", _SYNTAX[op].op_class, _SYNTAX[op].implied)
    yield from _keys("layer tiling", TilingChoice)
    choices = {
        "arch dram.standard": STANDARDS,
        "buffer dtype": ELEMENT_TYPES,
        "layer dtype": map(_plain, DType),
        "layer start": map(_plain, Start),
    }
    yield from (f"{path} may be {name}" for path, names in choices.items() for name in names)


def _keys(path, spec, hidden=()):
    """A stored file relies on each key's default, its choices and its range."""
    for key, field in schema.fields_by_key(spec).items():
        if key in hidden:
            continue
        here, default = f"{path}.{key}", _plain(field.default)
        yield f"{here} exists"
        if _is_plain(default):
            yield f"{here} defaults to {default}"
        yield from _ranges(here, attrs.fields_dict(spec)[field.name].validator)
        for inner in _classes_in(field.annotation):
            if issubclass(inner, enum.Enum):
                yield from (f"{here} may be {choice.value}" for choice in inner)
            elif attrs.has(inner):
                yield from _keys(here, inner)


def _ranges(path, validator):
    for check in getattr(validator, "_validators", [validator]):
        if inspect.isfunction(check) and check.__code__.co_freevars == ("high", "low"):
            high, low = (cell.cell_contents for cell in check.__closure__)
            yield f"{path} ranges from {low} to {high}"


def _classes_in(annotation):
    if arguments := typing.get_args(annotation):
        return [inner for each in arguments for inner in _classes_in(each)]
    return [annotation] if inspect.isclass(annotation) else []


def _plain(value):
    return value.value if isinstance(value, enum.Enum) and value is not attrs.NOTHING else value


def _is_plain(value):
    if type(value) is tuple:
        return all(map(_is_plain, value))
    return isinstance(value, int | float | str | None)


def broken(pinned, current):
    """Return the pinned facts that no longer hold. A range may have grown."""
    ranges = dict(filter(None, map(_range_in, current)))

    def has_grown(fact):
        path, (low, high) = _range_in(fact) or ("", (0, 0))
        return path in ranges and ranges[path][0] <= low and high <= ranges[path][1]

    return sorted(fact for fact in set(pinned) - set(current) if not has_grown(fact))


def _range_in(fact):
    path, _, bounds = fact.partition(" ranges from ")
    return (path, tuple(map(float, bounds.split(" to ")))) if bounds else None
