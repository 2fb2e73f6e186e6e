"""Compiles with NVRTC, from the `cuda` extra. It takes device code only."""

import math
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cuda import pathfinder
from cuda.bindings import nvrtc

from des_sim.engines.gpu.ptx.compiling.unit import Output, Unit
from des_sim.toolchain.tools import ToolFailure

_ALWAYS_ON = "--extended-lambda", "--expt-relaxed-constexpr"
_HOST_CODE = re.compile(r"\bmain\s*\(|<<<")
# nvcc has these without an #include.
_MACROS = {
    "INFINITY": "__int_as_float(0x7f800000)",
    "NAN": "__int_as_float(0x7fffffff)",
    "INT_MAX": "0x7fffffff",
    "INT_MIN": "(-INT_MAX - 1)",
    "UINT_MAX": "0xffffffffU",
    "M_PI": repr(math.pi),
    "M_PI_2": repr(math.pi / 2),
    "M_PI_4": repr(math.pi / 4),
    "M_1_PI": repr(1 / math.pi),
    "M_2_PI": repr(2 / math.pi),
    "M_2_SQRTPI": repr(2 / math.sqrt(math.pi)),
    "M_E": repr(math.e),
    "M_LN2": repr(math.log(2)),
    "M_LOG2E": repr(math.log2(math.e)),
    "M_SQRT2": repr(math.sqrt(2)),
    "M_SQRT1_2": repr(math.sqrt(0.5)),
}
_PREAMBLE = (
    "typedef unsigned short ushort; typedef unsigned uint; typedef unsigned long ulong;\n"
    "namespace std { using ::size_t; using ::ptrdiff_t; }\n"
)
_MATH = (
    "abs fabs fmin fmax fmod fma floor ceil round trunc rint copysign sqrt cbrt hypot pow exp exp2 "
    "expm1 log log2 log10 log1p sin cos tan asin acos atan atan2 sinh cosh tanh erf erfc isnan "
    "isinf isfinite"
)
# A file may include these for host code that it leaves out.
_FOR_THE_HOST = "cuda.h iostream iomanip fstream string vector chrono random ctime time.h"


def _also_in_std(names: str) -> str:
    return f"namespace std {{ {''.join(f'using ::{name}; ' for name in names.split())}}}\n"


def _in_std(name: str) -> str:
    return f"#include <cuda/std/{name}>\nnamespace std {{ using namespace ::cuda::std; }}\n"


# NVRTC has no standard library. What kernels use of it is built in, or in CUDA's own.
_HEADERS = {
    **dict.fromkeys((*_FOR_THE_HOST.split(), "string.h"), ""),
    **{
        header: f"#include <cuda/std/c{name}>\n" * (name in ("float", "limits", "stdint"))
        for name in ("assert", "float", "limits", "math", "stddef", "stdint", "stdio", "stdlib")
        for header in (f"{name}.h", f"c{name}")
    },
    **{name: _in_std(name) for name in ("array", "limits", "type_traits", "utility")},
    "cstdint": _in_std("cstdint"),
    "cmath": _also_in_std(_MATH),
    "cstring": _also_in_std("memcpy memset"),
    "algorithm": _also_in_std("min max"),
}


class Nvrtc:
    """Making one raises RuntimeError if the library is not installed."""

    def __init__(self) -> None:
        found = map(pathfinder.find_nvidia_header_directory, ("cudart", "cccl"))
        self._folders = [folder for folder in found if folder]
        self.identity = repr([nvrtc.nvrtcVersion()[1:], self._folders])
        self.sm_versions: list[int] = nvrtc.nvrtcGetSupportedArchs()[1]

    def compile(self, unit: Unit, folder: Path) -> Output:
        texts, names = ([*map(os.fsencode, each)] for each in (_HEADERS.values(), _HEADERS))
        source = os.fsencode(_PREAMBLE + unit.numbered_text())
        _, program = nvrtc.nvrtcCreateProgram(
            source, os.fsencode(unit.path), len(names), texts, names
        )
        try:
            return self._compiled(program, unit)
        finally:
            nvrtc.nvrtcDestroyProgram(program)

    def advice(self, unit: Unit) -> str:
        if not _HOST_CODE.search(unit.text):
            return ""
        return "NVRTC takes no host code: put that within #ifndef __CUDACC_RTC__, or install nvcc"

    def _compiled(self, program: Any, unit: Unit) -> Output:
        instances = [name.encode() for name in unit.instances]
        for name in instances:
            nvrtc.nvrtcAddNameExpression(program, name)
        options = [
            *(f"-arch=compute_{unit.sm_version}", "-default-device", "-w"),
            *(option for option in unit.options if option not in _ALWAYS_ON),
            *(f"-I{folder}" for folder in (*unit.include, *self._folders)),
            *(f"-D{name}={text}" for name, text in {**_MACROS, **unit.defines}.items()),
        ]
        (status,) = nvrtc.nvrtcCompileProgram(program, len(options), [*map(os.fsencode, options)])
        if status:
            log = _text(program, nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog)
            raise ToolFailure(log or status.name)
        mangled = [nvrtc.nvrtcGetLoweredName(program, name)[1].decode() for name in instances]
        return Output(_text(program, nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX), mangled)


def _text(program: Any, size_of: Callable[..., Any], fetch: Callable[..., Any]) -> str:
    room = bytearray(size_of(program)[1])
    fetch(program, room)
    return os.fsdecode(bytes(room.rstrip(b"\0")))
