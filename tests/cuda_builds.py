"""Launches the kernels of a .cu file. Set DES_SIM_TEST_FLAGS to try them in another build."""

import functools
import os
import shutil
from pathlib import Path
from unittest import mock

import pytest

import des_sim
from des_sim.engines.gpu.ptx.binding import source as sources
from ptx_kernels import small_gpu

needs_nvcc = pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
_read_once = functools.cache(sources.read_module)


def launcher(name):
    source = Path(__file__).parent / "ptx" / "ordinary" / name
    flags = os.environ.get("DES_SIM_TEST_FLAGS", "-arch=sm_80").split()

    def launch(kernel, grid, block, *args, **options):
        shape = {"grid": grid, "block": block, "args": args}
        with mock.patch.object(sources, "read_module", _read_once):
            des_sim.launch(small_gpu(), source, kernel, compiler_flags=flags, **shape, **options)

    return launch
