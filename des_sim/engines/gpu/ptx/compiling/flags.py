"""The compiler flags that a launch may give. None of them names a file or a program."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from des_sim.inputs.errors import InputError, quoted

_BOOLEAN = "true|false"
# By their long names, with what their values may be.
_FLAGS = {
    "use_fast_math": "",
    "ftz": _BOOLEAN,
    "prec-div": _BOOLEAN,
    "prec-sqrt": _BOOLEAN,
    "fmad": _BOOLEAN,
    "device-debug": "",
    "restrict": "",
    "extra-device-vectorization": "",
    "extended-lambda": "",
    "expt-relaxed-constexpr": "",
    "std": r"c\+\+(11|14|17|20)",
    "maxrregcount": r"[1-9]\d{0,2}",
    "gpu-architecture": r"(sm|compute)_\d{2,3}",
}
_LONG_NAMES = {
    "G": "device-debug",
    "arch": "gpu-architecture",
    "expt-extended-lambda": "extended-lambda",
}
# People paste these with the rest. They are about host code or warnings, or are always on.
_WITHOUT_EFFECT = re.compile(r"-O[0-3]|-[gw]|--?lineinfo|--generate-line-info")
_OWN_KEYS = {"-D": "Use `defines`", "-I": "Use `include`"}


class Flags(NamedTuple):
    options: tuple[str, ...]  # For the compiler of C++.
    sm_version: int | None
    register_limit: int | None


def read_flags(words: Sequence[str]) -> Flags:
    values, rest = {"std": "c++17"}, iter(words)
    for word in rest:
        if _WITHOUT_EFFECT.fullmatch(word):
            continue
        name, equals, value = word.lstrip("-").partition("=")
        name = _LONG_NAMES.get(name, name)
        if name not in _FLAGS:
            fix = _OWN_KEYS.get(word[:2], f"Use any of {', '.join(f'--{n}' for n in _FLAGS)}")
            raise InputError(f"{quoted(word)} is not allowed", field="compiler_flags", fix=fix)
        values[name] = value if equals or not _FLAGS[name] else next(rest, "")
        if not re.fullmatch(_FLAGS[name], values[name], re.ASCII):
            cause = f"--{name} cannot be {quoted(values[name])}"
            raise InputError(cause, field="compiler_flags", fix="See docs/cuda.md")
    target, registers = values.pop("gpu-architecture", ""), values.pop("maxrregcount", "")
    if "device-debug" not in values:  # That has line info of its own.
        values["generate-line-info"] = ""
    return Flags(
        tuple(f"--{name}={value}" if value else f"--{name}" for name, value in values.items()),
        int(target.partition("_")[2]) if target else None,
        int(registers) if registers else None,
    )
