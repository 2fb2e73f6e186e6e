"""The launch file, and the Python call."""

import json
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import des_sim
from ascends import run, small_ascend
from des_sim import tiles
from des_sim.cli.main import main
from des_sim.tiles import ALL
from refusals import refusal

SOURCE = """
from des_sim import tiles

def apply(core, name, x, z, *more):
    print("chatter")
    tile = core.ub(x.size, x.dtype)
    core.TLOAD(tile, x)
    core.pipe_barrier(tiles.ALL)
    getattr(core, name)(tile, tile, *more)
    core.pipe_barrier(tiles.ALL)
    core.TSTORE(z, tile)

@tiles.vector_kernel
def scale(core, x, z, factor):
    apply(core, "TMULS", x, z, factor * globals().get("EXTRA", 1))

@tiles.vector_kernel
def shift(core, fields):
    apply(core, "TADDS", fields[0], fields[0], fields[1])
"""
LAUNCHES = """\
source: kernels.py
buffers:
  x: {file: x.npy}
  z: {shape: [2, 3], dtype: fp32}
launches:
  - {kernel: scale, grid: 1, args: [x, z, 2.5]}
  - {kernel: shift, args: [[z, {fp32: -1}]]}
"""
X = np.arange(6, dtype=np.float32).reshape(2, 3)


@pytest.fixture
def saved(write):
    def save(launches=LAUNCHES, x=X):
        write("in/kernels.py", SOURCE)
        np.save("in/x.npy", x)
        return write("in/launch.yaml", launches)

    return save


def simulate(path, **choices):
    return des_sim.simulate(small_ascend(), des_sim.load_workload(path, **choices))


def test_buffers_persist_and_are_saved(saved, capsys):
    assert main(["run", "ascend910b", saved(), "--json", "--out", "out"]) == 0
    out, err = capsys.readouterr()
    assert [step["name"] for step in json.loads(out)["steps"]] == ["scale", "shift"]
    assert "chatter" in err
    assert np.array_equal(np.load("out/buffers/z.npy"), 2.5 * X - 1)
    assert np.array_equal(np.load("out/buffers/x.npy"), X)


def test_a_result_s_inputs_run_again(saved):
    result = simulate(saved(LAUNCHES + "defines: {EXTRA: 2}\ntime_limit: 2 s\n"))
    assert np.array_equal(result.buffers["z"], 5 * X - 1)
    again = simulate(json.loads(json.dumps(result.inputs["workload"])))
    assert again.to_dict() == result.to_dict()
    assert np.array_equal(again.buffers["z"], result.buffers["z"])


@pytest.mark.parametrize(
    ("choice", "names"),
    [({"kernel_name": "shi|none"}, ["shift"]), ({"launch_count": 1}, ["scale"])],
)
def test_launches_that_are_not_reported_still_run(saved, choice, names):
    result = simulate(saved(), **choice)
    assert [step.name for step in result.steps] == names
    assert np.array_equal(result.buffers["z"], 2.5 * X - 1)


def test_a_filter_that_matches_nothing_lists_the_kernels(saved):
    assert "launches scale, shift" in refusal(simulate, saved(), kernel_name="abs")


@pytest.mark.parametrize("x", [X.astype(">f4"), np.asfortranarray(X)])
def test_byte_order_and_layout_of_a_file_do_not_matter(saved, x):
    assert np.array_equal(simulate(saved(x=x)).buffers["z"], 2.5 * X - 1)


@pytest.mark.parametrize("form", [np.uint16, ml_dtypes.bfloat16])
def test_bf16_comes_and_goes_as_its_bits(saved, form):
    launches = LAUNCHES.replace("x.npy", "x.npy, dtype: bf16").replace("dtype: fp32", "dtype: bf16")
    path = saved(launches, X.astype(ml_dtypes.bfloat16).view(form))
    assert main(["run", "ascend910b", path, "--out", "out"]) == 0
    assert np.array_equal(np.load("out/buffers/z.npy").view(ml_dtypes.bfloat16), 2.5 * X - 1)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("kernels.py", "none.py", "launch.yaml:1: source: there is no file 'none.py'"),
        ("kernels.py", "x.npy", "launch.yaml:1: source: no engine runs 'x.npy'"),
        ("x.npy", "y.npy", "launch.yaml:3: buffers.x.file: there is no file"),
        ("x.npy", "kernels.py", "launch.yaml:3: buffers.x.file: 'kernels.py' is not a whole .npy"),
        (
            "x.npy",
            "x.npy, dtype: fp16",
            "launch.yaml:3: buffers.x.dtype: is fp16, and 'x.npy' holds",
        ),
        ("x.npy", "x.npy, shape: 7", "launch.yaml:3: buffers.x.shape: has 7 elements"),
        ("  z: {", "  ../z: {", "launch.yaml:4: buffers.../z: is no buffer's name"),
        ("[2, 3]", "[100000, 100000]", "launch.yaml:4: buffers.z: takes the buffers past"),
        ("grid: 1", "grid: 0", "launch.yaml:6: launches[0].grid: is no grid"),
        ("grid: 1", "block: 32", "launch.yaml:6: launches[0].block: is for a GPU"),
        ("[x, z, 2.5]", "[x, zz, 2.5]", "launch.yaml:6: launches[0].args[1]: 'zz' is no number"),
        ("[x, z, 2.5]", "[x, z]", "launch.yaml:6: launches[0].args: missing a required argument"),
        ("kernel: shift", "kernel: shif", "launch.yaml:7: launches[1].kernel: the source has no"),
        ("fp32: -1", "uint8: -1", "launch.yaml:7: launches[1].args[0][1]: -1 is no uint8"),
        ("launches:", "lunches:", "Did you mean 'launches'?"),
    ],
)
def test_what_is_wrong_is_named(saved, old, new, message):
    assert message in refusal(simulate, saved(LAUNCHES.replace(old, new, 1)))


def test_a_source_that_cannot_be_run_is_named_with_its_line(saved):
    path = saved()
    for ending in ("def (", "import no_such_module"):
        Path("in/kernels.py").write_text(f"\n\n{ending}\n")
        assert "kernels.py:3: " in refusal(simulate, path)


def test_a_chip_without_the_engine_refuses_it(saved):
    workload = des_sim.load_workload(saved())
    assert "'qv100' has none" in refusal(des_sim.simulate, des_sim.load_arch("qv100"), workload)


def test_a_fault_exits_with_3(saved, capsys):
    path = saved()
    Path("in/kernels.py").write_text(SOURCE.replace("core.pipe_barrier(tiles.ALL)", "pass"))
    assert main(["run", "ascend910b", path]) == 3
    assert "kernels.py:7, from " in capsys.readouterr().err


@tiles.vector_kernel
def double(core, x, z):
    core.TLOAD(tile := core.ub(x.size, x.dtype), x)
    core.pipe_barrier(ALL)
    core.TADD(tile, tile, tile)
    core.pipe_barrier(ALL)
    core.TSTORE(z, tile)


def test_the_python_call_changes_views_in_place():
    whole = np.arange(12, dtype=np.float32)
    run(double, whole[::2], whole[::2])
    assert whole.tolist() == [n * (2 - n % 2) for n in range(12)]


def test_a_loaded_launch_leaves_its_arrays_alone(saved):
    saved()
    workload = des_sim.load_launch("in/kernels.py", "scale", args=[X, z := 0 * X, 3])
    assert np.array_equal(des_sim.simulate(small_ascend(), workload).buffers["arg1"], 3 * X)
    assert not z.any()


def test_torch_tensors_work_too():
    torch = pytest.importorskip("torch")
    x, z = torch.arange(8).bfloat16().requires_grad_(), torch.zeros(8).bfloat16()
    run(double, x, z)
    assert torch.equal(z, 2 * x)


def test_arguments_that_cannot_be_buffers_are_refused():
    whole = np.zeros(12, np.float32)
    assert "args[1]: overlaps arg0" in refusal(run, double, whole[:8], whole[4:])
    assert "args[1]: is a str" in refusal(run, double, whole, "z")
    assert "complex" in refusal(run, double, whole, whole.astype(complex))
    assert "@tiles.vector_kernel" in refusal(run, double.function, whole, whole)
