"""Compiling PTO C++: its errors, its cache, and finding the kernels in it."""

import concurrent.futures
import re
import textwrap
import threading

import numpy as np
import pytest

import des_sim
from ascends import small_ascend
from des_sim.engines.ascend.program import CoreKind
from des_sim.engines.ascend.pto import dialect, needs
from des_sim.engines.ascend.pto.toolchain import OWN_FOLDER, Compiler, find_compiler
from des_sim.toolchain.cache import BuildCache

KERNEL = """\
#include <pto/pto-inst.hpp>
using namespace pto;
void declared_only();
template <typename T> AICORE void body(T* out) {
  Tile<TileType::Vec, T, 1, 8> tile;
  %s
}
extern "C" __global__ AICORE void kernel(__gm__ int* out) { body(out); }
"""


def run(source):
    out = np.zeros(1, np.int32)
    des_sim.launch(small_ascend(), source, "kernel", args=[out])
    return out[0]


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("TSORT32(tile, tile);", "the instruction TSORT32 is not supported"),
        ("pto::TQUANT<1>(tile);", "the instruction TQUANT is not supported"),
        ("vadd(1, 2);", "'vadd'.* it is not supported"),
        ("decltype(tile) other(1);", "a Tile takes one size only if"),
        ("declared_only();", r"uses declared_only\(\), which is not defined"),
        ('#include "absent.h"', "absent.h.* name its folder in `include`"),
    ],
)
def test_an_error_is_at_the_users_line(write, statement, cause):
    with pytest.raises(des_sim.InputError, match=f"^my kernels/a.cpp:6: .*{cause}"):
        run(write("my kernels/a.cpp", KERNEL % statement))


def test_a_source_is_compiled_again_only_if_what_it_includes_changes(write, monkeypatch):
    compiled, real_run = [], Compiler.run

    def counting_run(self, *arguments, **options):
        compiled.extend(each for each in arguments if each == "-c")
        return real_run(self, *arguments, **options)

    source = write("é/a.cpp", KERNEL % '#include "value.h"')
    write("é/value.h", "*out = 1;")
    assert run(source) == 1
    monkeypatch.setattr(Compiler, "run", counting_run)
    assert (run(source), compiled) == (1, [])
    write("é/value.h", "out[1] = 2;")
    with pytest.raises(des_sim.MachineFault, match=r" é/value.h:1, from é/a.cpp:8: "):
        run(source)
    assert compiled == ["-c"]


def test_builds_that_overlap_all_get_one_whole_folder(tmp_path):
    all_started = threading.Barrier(4)

    def fill(folder):
        all_started.wait()
        (folder / "made").touch()

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        folders = set(pool.map(lambda _: BuildCache(tmp_path).folder("key", fill), range(4)))
    (folder,) = tmp_path.iterdir()
    assert folders == {folder}
    assert (folder / "made").exists()


def test_utf16_is_named_as_the_cause(write):
    with pytest.raises(des_sim.InputError, match=r"a\.cpp: is UTF-16"):
        run(write("a.cpp", (KERNEL % "").encode("utf-16")))


def test_a_missing_compiler_is_named(write, monkeypatch):
    source = write("a.cpp", KERNEL % "")
    monkeypatch.setenv("CXX", "no-such-compiler")
    with pytest.raises(des_sim.InputError, match="the compiler 'no-such-compiler' does not run"):
        run(source)
    monkeypatch.delenv("CXX")
    monkeypatch.setenv("PATH", "")
    with pytest.raises(des_sim.InputError, match=r"none of c\+\+, g\+\+, clang\+\+ is installed"):
        run(source)


def test_our_own_code_has_no_warnings():
    strict = "-std=gnu++17", "-fsyntax-only", "-Werror", "-Wall", "-Wextra", "-Wconversion"
    macros = "-D__CCE_AICORE__=220", "-DDES_SIM_INSTRUCTIONS(EACH)=EACH(TADD)"
    header = "-include", OWN_FOLDER / "include" / "pto" / "pto-inst.hpp"
    assert find_compiler().run(*strict, *macros, *header, *OWN_FOLDER.glob("runtime/*.cpp")) == ""


def test_kernels_are_found_among_all_else():
    text = """
        namespace std __attribute__((visibility("default"))) { void f() { auto c = '{'; } }
        const char* a = "__global__ void quoted() { <<<1>>>(", *b = R"x(")<<<2>>>( })x";
        int million = 1'000'000; template <class T> S operator<<<T>(S, T);
        extern "C" { __global__ void declared(); __global__ void declared() {} }
        namespace a { namespace { namespace b :: c { void __global__ nested(int (*f)()) {} } } }
        using namespace a; __global__ __attribute__((noinline)) void
        # 90 "a (1).cpp"
            after() { k<<<n >> 1,
        # 99 "a (1).cpp"
            nullptr, f<g<int>>(s)>>>(x); }
        __global__ void twice(int) {} __global__ void twice(float) {}
        template <int N = (1 > 0)> __global__ void pattern() {}
        template <> __global__ void pattern< 2 >() {}
    """
    found = dialect.translate(text := textwrap.dedent(text))
    assert found[1:] == (["declared", "a::b::c::nested", "after"], ["pattern"], ["pattern< 2 >"])
    assert re.findall(r"<<<.", found.text) == ["<<<1", "<<<2", "<<<T"]
    assert found.text.count("\n") == text.count("\n")
    assert '\n# 99 "a (1).cpp"\n' in found.text


@pytest.mark.parametrize(
    ("cube_build", "vector_build", "kinds", "cores"),
    [
        ([], ["vector"], "vector", "vector"),
        ([], ["vector", "sub-block"], "vector", "mixed"),
        (["cube"], ["sub-block", "stores"], "cube", "cube"),
        (["cube"], ["vector"], "cube vector", "mixed"),
        (["other cores"], ["vector", "other cores"], "cube vector", "mixed"),
        (["vector", "other cores"], ["vector", "other cores"], "vector", "vector"),
        (["stores"], ["stores"], "vector", "vector"),
        (["stores"], [], "cube", "cube"),
    ],
)
def test_the_cores_follow_from_what_each_build_uses(cube_build, vector_build, kinds, cores):
    uses = {CoreKind.CUBE: cube_build, CoreKind.VECTOR: vector_build}
    assert " ".join(kind.value for kind in needs.working_kinds(uses)) == kinds
    assert needs.cores_for(uses).value == cores
