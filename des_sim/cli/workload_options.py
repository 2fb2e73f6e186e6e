"""The flags that shape a workload, for every command that takes one."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import click

# The keyword arguments of `load_workload`.
Choices: TypeAlias = Mapping[str, Any]


def _dims(_: object, __: object, settings: tuple[str, ...]) -> dict[str, str]:
    pairs = [setting.rpartition("=") for setting in settings]
    for name, _, value in pairs:
        if not (name.strip() and value.strip()):
            raise click.BadParameter(f"write NAME=VALUE, such as batch=1, not {name + value!r}")
    return {name.strip(): value.strip() for name, _, value in pairs}


def _constants(_: object, __: object, pairs: tuple[tuple[str, str], ...]) -> dict[str, str]:
    constants = dict(pairs)
    for name, value in pairs:
        if constants[name] != value:
            raise click.BadParameter(f"{name!r} has two values, and a run takes one")
    return constants


def _count(flag: str, text: str, least: int = 1) -> Callable[[Any], Any]:
    return click.option(flag, metavar="N", type=click.IntRange(min=least), help=text)


_FOR_MODELS = {
    "batch": _count("--batch", "The batch of a model. Of a list of layers, multiply each one's."),
    "dtype": click.option("--dtype", metavar="TYPE", help="Run every layer in this, such as bf16."),
    "dims": click.option(
        "--dim",
        "dims",
        metavar="NAME=VALUE",
        multiple=True,
        callback=_dims,
        help="Set a dynamic dimension of an ONNX model. May be repeated.",
    ),
    "prompt_tokens": _count("--prompt-tokens", "Of a config.json: the length of the input."),
    "new_tokens": _count("--new-tokens", "Of a config.json: how many tokens to generate.", 0),
}
_FOR_CODE = {
    "kernel_name": click.option(
        "--kernel-name",
        metavar="PATTERN",
        multiple=True,
        help="Of a trace or a launch file, the kernels whose names contain this. May be repeated.",
    ),
    "launch_count": _count("--launch-count", "Only the first N launches of those."),
    "constants": click.option(
        "-D",
        "--define",
        "constants",
        nargs=2,
        metavar="NAME VALUE",
        multiple=True,
        callback=_constants,
        help="Set a constant of a loop nest in C, as in -D N 1e6. May be repeated.",
    ),
}


def _gathered(options: Mapping[str, Any], command: Callable[..., None]) -> Callable[..., None]:
    """Add the flags, which the command gets together, as `choices`."""

    @functools.wraps(command)
    def gather(**flags: Any) -> None:
        choices = {name: flags.pop(name) for name in options}
        command(choices=choices, **flags)

    for option in reversed([*options.values()]):
        option(gather)
    return gather


workload_options = functools.partial(_gathered, _FOR_MODELS | _FOR_CODE)
model_options = functools.partial(_gathered, _FOR_MODELS)  # For a command that takes only layers.
