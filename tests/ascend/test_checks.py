"""Races, deadlocks and overflows are faults that name their lines."""

import functools
import inspect
import sys

import numpy as np
import pytest

import des_sim
from ascends import fault, run, small_ascend, vector_result
from des_sim import tiles
from des_sim.tiles import ALL, FIX, MTE2, MTE3, M, S, V
from refusals import refusal


def zeros(*shape):
    return np.zeros(shape, np.float32)


def place_of(kernel, text):
    lines, first = inspect.getsourcelines(kernel)
    return f"test_checks.py:{first + next(n for n, line in enumerate(lines) if text in line)}"


def test_a_race_is_one_even_when_the_timing_works():
    @tiles.vector_kernel
    def lucky(core, x):
        tile, other = core.ub(8, "fp32"), core.ub(16384, "fp32")
        core.TLOAD(tile, x)
        for _ in range(50):
            core.TEXP(other, other)
        core.TABS(tile, tile)

    message = fault(lucky, zeros(8))
    assert f"{place_of(lucky, 'TLOAD')}: TLOAD writes it, on core0.veccore0.MTE2" in message
    assert f"{place_of(lucky, 'TABS')}: TABS reads it" in message


def test_padding_in_place_touches_only_what_a_load_leaves():
    @tiles.vector_kernel
    def pad(core, x):
        tile = core.ub((4, 16), "fp32", pad=tiles.Pad.ZERO)
        core.TLOAD(tile[: x.shape[0], : x.shape[1]], x)
        core.TFILLPAD_INPLACE(tile, tile[:2, :5])

    run(pad, zeros(2, 5))
    assert "TFILLPAD_INPLACE writes it" in fault(pad, zeros(3, 5))
    assert "TFILLPAD_INPLACE writes it" in fault(pad, zeros(2, 9))


def test_order_passes_through_a_third_pipe():
    @tiles.vector_kernel
    def copy(core, x, z):
        core.TLOAD(tile := core.ub(8, "fp32"), x)
        for flag in ((MTE2, V, 0), (V, MTE3, 0)):
            core.set_flag(*flag)
            core.wait_flag(*flag)
        core.TSTORE(z, tile)

    run(copy, zeros(8) + 2, z := zeros(8))
    assert np.all(z == 2)


def test_a_flag_orders_only_what_came_before_it():
    @tiles.vector_kernel
    def early(core, x):
        core.set_flag(MTE2, V, 0)
        core.TLOAD(tile := core.ub(8, "fp32"), x)
        core.wait_flag(MTE2, V, 0)
        core.TABS(tile, tile)

    assert "race" in fault(early, zeros(8))


def test_the_scalar_unit_is_ordered_before_later_instructions_but_not_after_earlier_ones():
    @tiles.vector_kernel
    def kernel(core, waits):
        core.SetValue(tile := core.ub(8, "fp32"), 3, -2)
        core.TABS(tile, tile)
        if waits:
            core.set_flag(V, S, 0)
            core.wait_flag(V, S, 0)
        assert core.GetValue(tile, 3) == 2

    run(kernel, True)
    assert "GetValue reads it" in fault(kernel, False)


@pytest.mark.parametrize(("width", "adds", "races"), [(5, 0, False), (6, 0, True), (6, 1, False)])
def test_cores_race_only_on_the_same_bytes(width, adds, races):
    @tiles.vector_kernel
    def columns(core, z):
        core.TEXPANDS(tile := core.ub((4, 8), "fp32"), 1)
        core.pipe_barrier(ALL)
        core.TSTORE(z[:, 5 * core.block :][:, :width], tile[:, :width], adds)

    z = zeros(4, 9000)
    if races:
        assert "byte 20 of 'arg0'" in fault(columns, z, grid=2)
    else:
        run(columns, z, grid=2)
        assert z.sum() == 2 * 4 * width


@pytest.mark.parametrize("differ", [False, True])
def test_both_vector_cores_may_store_the_same_values(differ):
    @tiles.mixed_kernel
    def twice(core, z):
        if not core.is_cube:
            core.TEXPANDS(tile := core.ub(8, "fp32"), 1 + differ * core.sub_block)
            core.pipe_barrier(ALL)
            core.TSTORE(z, tile)

    if differ:
        assert "race" in fault(twice, zeros(8))
    else:
        assert "both vector cores" in run(twice, zeros(8)).warnings[0]


def relay(synchronise):
    """Each vector core reads what the next has written."""

    @tiles.mixed_kernel
    def kernel(core, x, z):
        me = 2 * core.block + core.sub_block
        if not core.is_cube:
            core.TEXPANDS(tile := core.ub(8, "fp32"), me)
            core.pipe_barrier(ALL)
            core.TSTORE(x[me], tile)
        synchronise(core)
        if not core.is_cube:
            core.pipe_barrier(ALL)
            core.TLOAD(tile, x[me ^ 1])
            core.pipe_barrier(ALL)
            core.TSTORE(z[me], tile)

    return kernel


def by_mode(mode):
    def synchronise(core):
        if core.is_cube and mode == 2:
            core.wait_flag_dev(3)
            core.ffts_cross_core_sync(FIX, 1 | mode << 4 | 3 << 8)
        elif not core.is_cube:
            core.ffts_cross_core_sync(MTE3, 1 | mode << 4 | 3 << 8)
            core.wait_flag_dev(3)

    return synchronise


def within_the_block(core):
    if core.is_cube:
        for method in (core.wait_intra_block, core.set_intra_block):
            method(M, 1)
            method(M, 17)
    else:
        core.set_intra_block(MTE3, 1)
        core.wait_intra_block(MTE2, 1)


@pytest.mark.parametrize("synchronise", [*map(by_mode, range(3)), within_the_block])
def test_cross_core_flags_order_cores(synchronise):
    assert not run(relay(synchronise), zeros(4, 8), z := zeros(4, 8), grid=2).warnings
    assert z[:, 0].tolist() == [1, 0, 3, 2]


def test_without_them_cores_race():
    assert "cross-core flag" in fault(relay(lambda core: None), zeros(4, 8), zeros(4, 8), grid=2)


def test_buffer_tokens_go_round_in_program_order():
    @tiles.vector_kernel
    def copy(core, x, z):
        tile = core.ub(8, "fp32")
        for row in range(3):
            for pipe, move, *operands in (
                (MTE2, core.TLOAD, tile, x[row]),
                (MTE3, core.TSTORE, z[row], tile),
            ):
                core.get_buf(pipe, 0)
                move(*operands)
                core.rls_buf(pipe, 0)

    x = np.arange(24, dtype=np.float32).reshape(3, 8)
    assert not run(copy, x, z := zeros(3, 8)).warnings
    assert np.array_equal(z, x)


def test_a_deadlock_names_each_wait():
    @tiles.vector_kernel
    def stuck(core):
        core.wait_flag(MTE2, V, 0)
        core.set_flag(V, MTE2, 1)
        core.wait_flag(V, MTE2, 1)
        core.set_flag(MTE2, V, 0)

    message = fault(stuck)
    assert f"{place_of(stuck, 'wait_flag(MTE2')}: core0.veccore0.VECTOR waits for flag" in message
    assert f"{place_of(stuck, 'wait_flag(V')}: core0.veccore0.MTE2 waits for flag" in message


def test_a_wait_before_its_set_needs_room_in_the_queue():
    @tiles.vector_kernel
    def ahead(core):
        tile = core.ub(8, "fp32")
        core.wait_flag(MTE2, V, 0)
        for _ in range(4):
            core.TABS(tile, tile)
        core.set_flag(MTE2, V, 0)

    run(ahead, queue=4)
    assert "deadlock" in fault(ahead, queue=3)


def test_flags_left_raised_or_set_twice_get_warnings():
    @tiles.vector_kernel
    def careless(core):
        core.set_flag(V, MTE2, 2)
        core.set_flag(V, MTE2, 2)
        core.pipe_barrier(ALL)
        core.wait_flag(V, MTE2, 2)

    twice, left = run(careless, grid=3).warnings
    assert "can count no more" in twice
    assert "flag V -> MTE2 2 is left raised at the end of careless, on core0.veccore0 and 2" in left


def test_overflows():
    @tiles.vector_kernel
    def beyond(core, address):
        core.TEXPANDS(core.ub(16, "fp32", address), 0)

    run(beyond, 192 * 1024 - 64)
    message = fault(beyond, 192 * 1024 - 32)
    assert place_of(beyond, "TEXPANDS") in message
    assert "bytes 196,576 to 196,639 of UB, which has 196,608" in message
    assert "no multiple of 32" in fault(beyond, 4)


def test_an_error_in_the_kernel_is_a_fault_and_leaves_the_arrays_alone():
    @tiles.vector_kernel
    def broken(core, z):
        core.TEXPANDS(tile := core.ub(8, "fp32"), 1)
        core.pipe_barrier(ALL)
        core.TSTORE(z, tile)
        core.pipe_barrier(ALL)
        return z[8]

    message = fault(broken, z := zeros(8))
    assert f"{place_of(broken, 'z[8]')}: in block 0, the kernel raised IndexError" in message
    assert not z.any()


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (lambda core, tile: core.TSORT32(tile, tile), "TSORT32 is not supported"),
        (lambda core, tile: core.TADD(tile, tile), "takes 3 operands, and has 2"),
        (lambda core, tile: core.TADD(tile, tile, [1]), "needs a tile as operand 3"),
        (lambda core, tile: core.TABS(tile, core.ub(8, "fp16")), "float32 and float16"),
        (lambda core, tile: core.TMOV(core.l1(8, "fp32"), tile), "from UB to L1"),
        (lambda core, tile: core.set_flag(M, V, 0), "pipe M, which a vector core lacks"),
        (lambda core, tile: core.set_flag(V, S, 8), "only 0 to 7"),
    ],
)
def test_an_instruction_that_no_chip_takes_is_bad_input(body, message):
    found = refusal(run, tiles.vector_kernel(lambda core: body(core, core.ub(8, "fp32"))))
    assert message in found
    assert "test_checks.py:" in found


@pytest.mark.parametrize(
    ("body", "needed"),
    [
        (lambda core, tile, large: core.TADD(large, large, tile), "32 x 16"),
        (lambda core, tile, large: core.TCVT(large, tile), "32 x 16"),
        (lambda core, tile, large: core.TROWSUM(tile, large), "32 x 1"),
        (lambda core, tile, large: core.TCOLMAX(tile, large), "1 x 16"),
        (lambda core, tile, large: core.TROWEXPANDMUL(large, large, tile), "32 x 1"),
        (lambda core, tile, large: core.TTRANS(tile, large), "16 x 32"),
    ],
)
def test_an_operand_smaller_than_the_others_need_overflows(body, needed):
    def kernel(shape):
        return tiles.vector_kernel(lambda c: body(c, c.ub(shape, "fp32"), c.ub((32, 16), "fp32")))

    run(kernel((32, 32)))
    assert f"the 8 x 8 tile at UB address 0x0: it needs {needed}" in fault(kernel((8, 8)))


@pytest.mark.parametrize(("m", "k"), [(16, 32), (32, 16)])
def test_a_product_overflows_a_small_accumulator_or_operand(m, k):
    @tiles.cube_kernel
    def product(core, m, k):
        sums, right = core.l0c((m, 16), "fp32"), core.l0b((k, 16), "fp16")
        core.TMATMUL(sums, core.l0a((32, 32), "fp16"), right)

    run(product, 32, 32)
    assert "overflows the 16 x 16 tile" in fault(product, m, k)


def test_a_wait_for_a_flag_that_nothing_sets_blames_nothing_outside_its_core():
    _, *waits = fault(tiles.vector_kernel(lambda core: core.wait_flag(MTE2, V, 0))).splitlines()
    assert any("VECTOR waits for flag MTE2 -> V 0" in wait for wait in waits)
    assert all("core0.veccore0" in wait for wait in waits)


@pytest.mark.parametrize("index", [(1, 2), (-1, -6), (10,), (-6,), ((1, 2),)])
def test_item_is_a_scalar_read_of_one_element(index):
    @tiles.vector_kernel
    def peek(core, z, row, waits):
        core.TSTORE(z[row], core.ub(8, "fp32"))
        if waits:
            core.pipe_barrier(ALL)
        seen.append(z.item(*index))

    seen = []
    run(peek, zeros(2, 8) + 1, 0, False)
    run(peek, zeros(2, 8) + 1, 1, True)
    assert seen == [1, 0]
    assert "two accesses to byte 40 of 'arg0'" in fault(peek, zeros(2, 8), 1, False)


def test_a_python_kernel_that_never_ends_is_stopped():
    @tiles.vector_kernel
    def poll(core, x, turns):
        for _ in range(turns):
            x.item()

    launch = functools.partial(des_sim.launch, small_ascend(), poll, time_limit_s=0.001)
    launch(args=[zeros(1), 100])
    with pytest.raises(des_sim.MachineFault, match=f"{place_of(poll, 'item')}.* issued 100 instr"):
        launch(args=[zeros(1), 101])


def test_a_grid_past_the_limit_is_refused():
    assert "at most 65,535" in refusal(run, tiles.vector_kernel(lambda core: None), grid=[256, 256])


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (lambda core, x: x[core.blok], "a core has no 'blok'. Did you mean"),
        (lambda core, x: x[0] == 0, "read an element with item()"),
        (lambda core, x: not x[:1], "read an element with item()"),
        (lambda core, x: core.ub((2, 8, 8), "fp32"), "cannot be (2, 8, 8)"),
        (lambda core, x: core.ub(8, complex), "cannot hold complex128"),
        (lambda core, x: core.TSTORE(x, core.ub(8, "fp32"), add=True), "cannot take 'add'"),
        (lambda core, x: core.TEXPANDS(core.ub(8, "int32"), np.inf), "int32 cannot hold"),
        (lambda core, x: core.TEXPANDS(core.ub(8, "int32"), np.nan), "int32 cannot hold"),
        (lambda core, x: (yield), "no `yield`"),
    ],
)
def test_a_slip_in_python_does_not_pass_in_silence(body, message):
    assert message in fault(tiles.vector_kernel(body), zeros(8))


def test_optional_operands_may_be_named():
    @tiles.vector_kernel
    def add_floors(core, x, z):
        tile, half = core.ub([16], "fp32"), core.ub(8, "fp32")
        core.TLOAD(tile, x)
        core.pipe_barrier(ALL)
        core.TEXTRACT(half, tile, column=8)
        core.TCVT(half, half, rounding=tiles.Rounding.FLOOR)
        core.pipe_barrier(ALL)
        core.TSTORE(z, half, adds=True)

    run(add_floors, x := np.arange(16, dtype=np.float32) * 0.7, z := zeros(8) + 1)
    assert np.array_equal(z, np.floor(x[8:]) + 1)


def test_empty_operands_do_nothing():
    @tiles.mixed_kernel
    def tail(core):
        if core.is_cube:
            left, right = core.l0a((16, 16), "fp16"), core.l0b((16, 16), "fp16")
            core.TMATMUL_ACC(core.l0c((16, 16), "fp32"), left[:, :0], right)
        else:
            core.TEXPANDS(result := core.ub(8, "fp32"), 7)
            core.TROWMAX(result, core.ub(8, "fp32")[:, :0])
            core.TCOLMIN(result, core.ub(8, "fp32")[:0, :])
            core.pipe_barrier(ALL)
            seen.append(core.GetValue(result, 0))

    seen = []
    run(tail)
    assert seen == [7, 7]


def test_wide_and_boolean_elements_keep_their_values():
    def result(name, dtype, *operands):
        return vector_result(name, (1, 4), dtype, *operands)[0].tolist()

    large = np.array([[2**60 + 1, -(2**60) - 3, 7, -7]])
    assert result("TDIVS", np.int64, large, 2) == [2**59, -(2**59) - 1, 3, -3]
    assert result("TMAXS", np.uint64, np.full((1, 4), 2**63, np.uint64), 1) == [2**63] * 4
    assert result("TADDS", np.float64, np.ones((1, 4)), 1e-12) == [1 + 1e-12] * 4
    assert result("TEXPANDS", np.int8, -2.5) == [-2] * 4
    assert result("TCI", np.int32, 2**70 + 5) == [5, 6, 7, 8]
    assert result("TCVT", np.int8, large > 0) == [1, 0, 1, 0]
    assert result("TCVT", np.bool_, large.astype(np.float32)) == [True, False, True, False]
    assert "needs floating-point tiles" in refusal(result, "TEXP", np.int64, large)


def test_each_python_source_imports_its_own_neighbours(tmp_path):
    for value in (1, 2):
        (folder := tmp_path / str(value)).mkdir()
        (folder / "neighbour.py").write_text(f"VALUE = {value}")
        (folder / "source.py").write_text(
            "from des_sim import tiles\nfrom neighbour import VALUE\n"
            "@tiles.vector_kernel\ndef check(core, wanted): assert VALUE == wanted"
        )
        assert des_sim.launch(small_ascend(), folder / "source.py", "check", args=[value]).steps
        assert str(folder) not in sys.path


@pytest.mark.parametrize(
    ("error", "seen"), [(KeyboardInterrupt, KeyboardInterrupt), (ValueError, des_sim.MachineFault)]
)
def test_once_a_kernel_is_stopped_no_other_core_enters_it(error, seen):
    """Each might spin until its own Ctrl-C or time limit."""
    entered = []

    @tiles.vector_kernel
    def stopped(core):
        entered.append(core.block)
        raise error

    with pytest.raises(seen):
        run(stopped, grid=4)
    assert entered == [0]
