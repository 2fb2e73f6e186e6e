"""Kernels' names, arguments and shapes, as a launch gives them."""

import shutil
import struct
import sys

import numpy as np
import pytest

import des_sim
from des_sim.cli.main import main
from des_sim.inputs.errors import InputError
from ptx_kernels import HEADER, small_gpu


def echo(name, declared, size_bytes, directives="", tail="", use=""):
    """It copies the bytes of its second parameter to its first."""
    copies = "".join(
        f"ld.param.u8 %r1, [value+{at}]; st.global.u8 [%rd1+{at}], %r1;" for at in range(size_bytes)
    )
    return f"""{HEADER}.visible .entry {name}(.param .u64 out, .param {declared}{tail}) {directives}
        {{ .reg .b32 %r<4>; .reg .b64 %rd<4>; ld.param.u64 %rd1, [out]; {use} {copies} ret; }}"""


def passed(write, value, declared, size_bytes, name="k", block=1, **keys):
    out, file = (
        np.zeros(size_bytes, np.uint8),
        write("k.ptx", echo(name, declared, size_bytes, **keys)),
    )
    des_sim.launch(small_gpu(), file, "k", block=block, args=[out, value])
    return out.tobytes()


@pytest.mark.parametrize(
    ("value", "declared", "name", "code"),
    [
        (2, ".f32 value", "k", "f"),
        (np.float64(0.5), ".f32 value", "k", "f"),
        (np.int64(-3), ".u32 value", "k", "i"),
        (4.0, ".u32 value", "k", "i"),
        (2**32 - 1, ".u32 value", "k", "I"),
        (True, ".u8 value", "_Z1kPhb", "?"),
        (1.5, ".b32 value", "k", "f"),
        (3, ".b64 value", "_Z1kPhd", "d"),
        (3, ".align 2 .b8 value[2]", "_Z1kPh6__half", "e"),
    ],
)
def test_a_number_takes_its_parameters_type(write, value, declared, name, code):
    expected = struct.pack(code, int(value) if code in "iI" else value)
    assert passed(write, value, declared, len(expected), name) == expected


def test_bare_bits_are_a_float_if_the_kernel_uses_them_as_one(write):
    use = "ld.param.b32 %r2, [value]; add.f32 %r3, %r2, %r2;"
    assert passed(write, 2, ".b32 value", 4, use=use) == struct.pack("f", 2)


@pytest.mark.parametrize(("kind", "bits"), [("f16", 0x3E00), ("bf16", 0x3FC0)])
def test_two_bytes_are_a_half_if_the_kernel_uses_them_as_one(write, kind, bits):
    use = f".reg .b16 %h; ld.param.b16 %h, [value]; cvt.f32.{kind} %r2, %h;"
    assert passed(write, 1.5, ".align 2 .b8 value[2]", 2, use=use) == struct.pack("H", bits)


def test_what_points_to_a_double_is_not_one(write):
    use = "red.add.f64 [%rd1], 0d0000000000000000;"
    assert passed(write, 2, ".f64 value", 8, use=use) == struct.pack("d", 2)


def test_a_struct_is_padded_as_in_c(write):
    fields = [np.int8(1), [np.int16(2), np.float64(3)], None, np.float32(4)]
    expected = struct.pack("b7xhdQf4x", 1, 2, 3, 0, 4)
    assert passed(write, fields, ".align 8 .b8 value[40]", 40) == expected


@pytest.mark.parametrize(
    ("value", "declared", "name", "said"),
    [
        (2.5, ".u32 value", "k", "is 2.5"),
        (2**32, ".u32 value", "k", "is 4294967296"),
        (2**31, ".u32 value", "_Z1kPhi", "parameter is int"),
        (1e39, ".f32 value", "k", "fp32"),
        (np.ones(2), ".u32 value", "k", "is the buffer 'arg1'"),
        (np.ones(2), ".f64 value", "k", "is the buffer 'arg1'"),
        (5, ".u64 value", "_Z1kPhPf", r"float ?\*"),
        (5, ".align 4 .b8 value[8]", "k", "List its fields"),
        ([np.int32(1)], ".align 4 .b8 value[8]", "k", "has 4 bytes"),
    ],
)
def test_an_argument_that_does_not_fit_is_named(write, value, declared, name, said):
    with pytest.raises(InputError, match=rf"args\[1\]: .*{said}"):
        passed(write, value, declared, 4, name)


def test_tritons_hidden_arguments_and_its_block_may_be_left_out(write):
    hidden = ", .param .u64 .ptr .global .align 1 scratch, .param .u64 .ptr .global .align 1 more"
    keys = {"block": None, "directives": ".reqntid 128", "tail": hidden}
    assert passed(write, 7, ".u32 value", 1, **keys) == b"\7"
    with pytest.raises(InputError, match="has 2, and the kernel takes 4"):
        passed(write, 7, ".u32 value", 1, use="ld.param.u64 %rd2, [more]; st.u8 [%rd2], 0;", **keys)


@pytest.mark.parametrize(("sm_version", "warnings"), [(75, 1), (80, 0)])
def test_an_instruction_that_the_gpu_lacks_gets_a_warning(write, sm_version, warnings):
    arch = des_sim.load_arch("qv100", {"engines.gpu.sms": 1, "engines.gpu.sm_version": sm_version})
    file = write("k.ptx", echo("k", ".u32 value", 1, use="redux.sync.add.u32 %r2, %r3, 1;"))
    result = des_sim.launch(arch, file, "k", block=1, args=[np.zeros(1, np.uint8), 1])
    assert ["needs sm_80" in each for each in result.warnings] == [True] * warnings


def test_an_array_of_another_type_gets_a_warning(write):
    file = write("k.ptx", echo("_Z1kPfi", ".u32 value", 4))
    (warning,) = des_sim.launch(small_gpu(), file, "k", block=1, args=[np.zeros(4), 1]).warnings
    assert "holds fp64" in warning


DOUBLING = f"""{HEADER}.entry k(.param .u64 p) {{ .reg .b64 %rd<3>; .reg .f32 %f;
    ld.param.u64 %rd1, [p]; cvta.to.global.u64 %rd2, %rd1; add.u64 %rd2, %rd2, 4;
    ld.global.f32 %f, [%rd2]; add.f32 %f, %f, %f; st.global.f32 [%rd2], %f; }}"""


def test_so_does_one_that_a_kernel_without_types_reads_as_another(write):
    def warnings(array):
        return des_sim.launch(small_gpu(), file, "k", block=1, args=[array]).warnings

    file = write("k.ptx", DOUBLING)
    assert not warnings(np.ones(2, np.float32))
    assert "holds fp64, and a kernel takes it as a pointer to fp32" in warnings(np.ones(2))[0]


@pytest.mark.parametrize("value", [0, 1])
def test_a_read_only_array_that_would_have_changed_gets_a_warning(write, value):
    array = np.broadcast_to(np.float32(value), 2)
    result = des_sim.launch(small_gpu(), write("k.ptx", DOUBLING), "k", block=1, args=[array])
    assert ["arg0 is read-only" in each for each in result.warnings] == [True] * value
    assert result.buffers["arg0"].tolist() == [value, 2 * value]


def test_a_bad_keyword_goes_by_its_own_name(write):
    with pytest.raises(InputError, match=r"^grid: is no grid"):
        des_sim.load_launch(write("k.ptx", DOUBLING), "k", grid=0)


def test_a_result_does_not_say_where_the_runtime_is_installed(write):
    text = f"""{HEADER}.extern .func (.param .b64 r) malloc (.param .b64 n);
        .entry k() {{ .param .b64 n; .param .b64 r; st.param.b64 [n], 8;
        call.uni (r), malloc, (n); }}"""
    file = write("k.ptx", text)
    (step,) = des_sim.launch(small_gpu(), file, "k", block=1).steps
    assert {cost.file for cost in step.lines} == {str(file), "runtime.ptx"}


@pytest.mark.parametrize(
    ("launch", "directives", "said"),
    [
        ("kernel: scale, block: 1", "", "kernel: the source has no kernel 'scale'"),
        ("kernel: k", "", "block: is missing"),
        ("kernel: k, block: [32, 33]", "", "block: has 1,056 threads"),
        ("kernel: k, block: 256", ".maxntid 128, 1, 1", "launch bounds allow 128"),
        ("kernel: k, block: 64", ".reqntid 128", "requires [128, 1, 1]"),
        ("kernel: k, block: 1, grid: [1, 65536]", "", "grid: can be at most 65,535"),
        ("kernel: k, block: 1, shared_bytes: 1 MiB", "", "shared_bytes: the block fits no SM"),
    ],
)
def test_a_bad_launch_is_refused_before_any_runs(write, capsys, launch, directives, said):
    write("k.ptx", echo("k", ".u32 value", 4, directives))
    faulting = "{kernel: k, block: 128, args: [null, 1]}"
    text = f"source: k.ptx\nlaunches:\n- {faulting}\n- {{{launch}, args: [null, 1]}}\n"
    assert main(["run", "a100", write("launch.yaml", text)]) == 2
    error = capsys.readouterr().err
    assert "launch.yaml:4" in error
    assert said in " ".join(error.split())


def test_an_unsupported_instruction_exits_2_and_a_fault_3(write, capsys):
    file = write(
        "l.yaml",
        "source: k.ptx\nbuffers: {x: {shape: 3, dtype: uint8}}\nlaunches:\n"
        "- {kernel: k, block: 1, args: [x, 1]}\n",
    )
    write("k.ptx", echo("k", ".u32 value", 4, use="wgmma.fence.sync.aligned;"))
    assert main(["run", "h100", file]) == 2
    assert "k.ptx:5: wgmma.fence" in capsys.readouterr().err
    write("k.ptx", echo("k", ".u32 value", 4))
    assert main(["run", "h100", file]) == 3
    error = " ".join(capsys.readouterr().err.split())
    assert all(part in error for part in ("thread (0, 0, 0)", "k.ptx:5", "byte 3 of buffer 'x'"))


def test_a_buffer_with_a_variables_name_is_its_start(write):
    text = f"""{HEADER}.const .u32 _ZN2ns5tableE[3] = {{1, 2, 3}}; .global .u32 sum;
        .entry k() {{ .reg .b32 %r<3>; ld.const.u32 %r1, [_ZN2ns5tableE];
        ld.const.u32 %r2, [_ZN2ns5tableE+8]; add.u32 %r1, %r1, %r2; st.global.u32 [sum], %r1; }}"""
    file, total = write("k.ptx", text), np.zeros(1, np.int32)
    des_sim.launch(small_gpu(), file, "k", block=1, symbols={"table": np.int32([40]), "sum": total})
    assert total[0] == 43
    for symbols, said in ({"tabel": total}, "is no __device__"), ({"sum": np.zeros(2)}, "only 4"):
        with pytest.raises(InputError, match=said):
            des_sim.launch(small_gpu(), file, "k", block=1, symbols=symbols)


def test_buffers_persist_and_launches_that_are_not_reported_still_run(write):
    write(
        "k.ptx",
        f"""{HEADER}.entry k(.param .u64 p) {{ .reg .b64 %rd1; ld.param.u64 %rd1, [p];
        red.global.add.u32 [%rd1], 1; }}""",
    )
    launches = "".join(f"- {{kernel: k, grid: {n}, block: 33, args: [x]}}\n" for n in (1, 2, 4))
    file = write(
        "l.yaml", "source: k.ptx\nbuffers: {x: {shape: 1, dtype: int32}}\nlaunches:\n" + launches
    )
    result = des_sim.simulate(small_gpu(), des_sim.load_workload(file, launch_count=1))
    assert (len(result.steps), result.buffers["x"][0]) == (1, 7 * 33)


TEMPLATE = """#include <cstdio>
struct Pair { char tag; double value; };
namespace ns {
template <typename T, int N> __global__ void fill(T* out, Pair pair) {
    out[threadIdx.x] = N * SCALE + pair.value;
    if (!threadIdx.x) printf("%c %.1f\\n", pair.tag, pair.value);
}}
"""


@pytest.fixture(params=["nvcc", "nvrtc"])
def compiler(request, monkeypatch):
    if request.param == "nvrtc":
        pytest.importorskip("cuda.bindings")
        monkeypatch.setenv("PATH", "")
    elif not shutil.which("nvcc"):
        pytest.skip("needs nvcc")


def test_a_template_is_made_by_its_name(write, compiler, capsys):
    out, pair = np.zeros(3, np.float32), [np.int8(ord("x")), np.float64(0.5)]
    file, options = (
        write("my kernels/k.cu", TEMPLATE),
        {"block": 3, "defines": {"SCALE": "(1 + 1)"}},
    )
    des_sim.launch(small_gpu(), file, "ns::fill<float, 7>", args=[out, pair], **options)
    assert out.tolist() == [14.5] * 3
    assert "x 0.5\n" in capsys.readouterr().err


def test_both_compilers_have_what_kernels_use_of_the_standard_library(write, compiler):
    headers = "float.h", "climits", "stdint.h", "cmath", "string.h", "algorithm", "vector"
    text = "".join(f"#include <{name}>\n" for name in headers) + (
        "using namespace std; __global__ void k(float* out) { uint i = threadIdx.x; "
        "std::size_t j = min(uint32_t(i), INT_MAX); "
        "out[j] = fminf(std::sqrt(out[j]) * M_SQRT2 + exp(0.f), FLT_MAX); }"
    )
    out = np.float32([2, 8])
    des_sim.launch(small_gpu(), write("k.cu", text), "k", block=2, args=[out])
    assert out.tolist() == pytest.approx([3, 5])


def test_a_compile_error_names_its_line(write, compiler):
    with pytest.raises(InputError, match=r"k.cu:2: .*missing"):
        des_sim.launch(
            small_gpu(), write("k.cu", "\n__global__ void k() { missing(); }"), "k", block=1
        )


def test_a_cu_file_without_a_compiler_says_what_would_work(write, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setitem(sys.modules, "cuda", None)
    monkeypatch.delitem(sys.modules, "des_sim.engines.gpu.ptx.compiling.nvrtc", False)
    with pytest.raises(InputError, match=r"nvcc on PATH.*\.ptx"):
        des_sim.launch(small_gpu(), write("k.cu", TEMPLATE), "k", block=1)
