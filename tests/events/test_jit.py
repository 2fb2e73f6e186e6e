"""The disk cache, seen from fresh interpreters that run a copy of the events package."""

import ast
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import des_sim
from des_sim.events.jit_cache import imported_sources

PACKAGE = Path(des_sim.__file__).parent

CALLER = """
from des_sim.events.jit import jit
from des_sim.callee import value

@jit
def call():
    return value()
"""
CALLEE = """
from des_sim.events.jit import inline

@inline
def value():
    return {}
"""
MAIN = """
from des_sim.caller import call
from des_sim.events.jit import on_first_compile

on_first_compile(lambda: print("compiling"))
print(call())
"""


@pytest.fixture
def tree(tmp_path):
    shutil.copytree(PACKAGE / "events", tmp_path / "des_sim/events")
    (tmp_path / "des_sim/__init__.py").touch()
    (tmp_path / "des_sim/caller.py").write_text(CALLER)
    (tmp_path / "des_sim/callee.py").write_text(CALLEE.format(1))
    return tmp_path


def run(tree, cache="cache", first="", **settings):
    environment = os.environ | {"DES_SIM_CACHE": str(tree / cache), "NUMBA_DISABLE_JIT": "0"}
    command = [sys.executable, "-c", first + MAIN]
    done = subprocess.run(
        command, cwd=tree, env=environment | settings, capture_output=True, text=True, check=True
    )
    return done.stdout.split()


def test_cached_code_is_used_until_a_callee_in_another_file_changes(tree):
    assert run(tree) == ["compiling", "1"]
    assert run(tree) == ["1"]
    (tree / "des_sim/callee.py").write_text(CALLEE.format(22))
    assert run(tree) == ["compiling", "22"]


def test_code_without_bounds_checks_is_not_reused_with_them(tree):
    run(tree, NUMBA_BOUNDSCHECK="0")
    assert run(tree, NUMBA_BOUNDSCHECK="1") == ["compiling", "1"]


def test_code_runs_uncached_when_the_cache_folder_cannot_be_made(tree):
    (tree / "file").touch()
    assert run(tree, cache="file/cache") == ["compiling", "1"]
    assert not list(tree.rglob("*.bin"))


def test_a_damaged_file_is_replaced_and_serves_a_copy_of_the_package(tree):
    run(tree)
    (saved,) = tree.rglob("*.bin")
    saved.write_bytes(saved.read_bytes()[:-100])
    assert run(tree) == ["compiling", "1"]
    shutil.copytree(tree / "des_sim", tree / "elsewhere/des_sim")
    assert run(tree / "elsewhere", cache="../cache") == ["1"]


def test_a_full_disk_leaves_nothing_in_the_cache(tree):
    pytest.importorskip("resource")
    full = "import resource\nresource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))\n"
    assert run(tree, first=f"import sys; sys.dont_write_bytecode = True\n{full}")[-1] == "1"
    assert not [path for path in (tree / "cache").rglob("*") if path.is_file()]


def modules_imported(source):
    for node in ast.parse(source.read_text()).body:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"the cache key cannot follow a relative import in {source}"
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_the_key_follows_every_import_in_the_package():
    for source in PACKAGE.rglob("*.py"):
        names = modules_imported(source)
        files = {PACKAGE.parent / f"{name.replace('.', '/')}.py" for name in names}
        assert {file for file in files if file.is_file()} <= imported_sources(source), source
