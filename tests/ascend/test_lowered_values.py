"""Lowered layers, run with values: the checker finds no race, and the results are NumPy's."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ascends import small_ascend
from des_sim.engines.ascend.launch import Launch
from des_sim.engines.ascend.lowering.kernel import Portion
from des_sim.engines.ascend.lowering.layers import FIRST_ADDRESS, lower
from des_sim.engines.ascend.lowering.normalize import EPSILON
from des_sim.engines.ascend.lowering.problems import merged_groups
from des_sim.engines.ascend.lowering.tensors import ELEMENT_OF
from des_sim.engines.ascend.machine import AscendMachine
from des_sim.events.faults import MachineFault
from des_sim.memory.global_memory import GlobalMemory
from des_sim.workload.layers import DType, TilingChoice
from des_sim.workload.model_ops import Attention, Norm, Normalize
from des_sim.workload.ops import (
    Activation,
    Arithmetic,
    Conv,
    Elementwise,
    Gemm,
    Pool,
    Reduction,
    Stream,
)

ROOMY = small_ascend()
CRAMPED = small_ascend(ub="6 KiB", l1="12 KiB", l0a="2 KiB", l0b="2 KiB", l0c="4 KiB")
chips = st.booleans().map(lambda cramped: CRAMPED if cramped else ROOMY)
floats = st.sampled_from([DType.FP16, DType.BF16, DType.FP32])
TOLERANCE = {DType.FP16: 4e-3, DType.BF16: 3e-2, DType.FP32: 1e-4}
some = settings(max_examples=25, deadline=None)

ACTIVATIONS = {
    None: lambda x: x,
    Activation.RELU: lambda x: np.maximum(x, 0),
    Activation.RELU6: lambda x: x.clip(0, 6),
    Activation.LEAKY_RELU: lambda x: np.where(x < 0, x / 100, x),
    Activation.SIGMOID: lambda x: 1 / (1 + np.exp(-x)),
    Activation.HARDSIGMOID: lambda x: (x + 3).clip(0, 6) / 6,
    Activation.HARDSWISH: lambda x: x * (x + 3).clip(0, 6) / 6,
    Activation.TANH: np.tanh,
    Activation.SILU: lambda x: x / (1 + np.exp(-x)),
    Activation.GELU: lambda x: x / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3))),
    Activation.EXP: np.exp,
}


class Ran:
    """A layer that has run on random values, and each of its tensors, flat and in fp64."""

    def __init__(self, arch, op, dtype, choice=TilingChoice(), weights=None, edit=lambda k: k):  # noqa: B008
        spec, element = arch.engines["npu"], ELEMENT_OF[dtype]
        layer = lower(spec, op, dtype, choice)
        memory = GlobalMemory({"all": layer.scratch.next_address - FIRST_ADDRESS})

        def values(buffer):
            start = buffer.address - FIRST_ADDRESS
            return memory.buffers["all"].data[start : start + buffer.size_bytes].view(element)

        rng = np.random.default_rng(0)
        for buffer in (*layer.buffers.read, layer.buffers.output):
            values(buffer)[:] = rng.uniform(-2, 2, len(values(buffer))).astype(element)
        if weights is not None:
            values(layer.buffers.weights)[:] = weights.ravel().astype(element)
        machine, self.macs = AscendMachine(spec, arch.dram), 0
        for kernel in layer.kernels:
            whole = Portion.whole(kernel)
            launch = Launch(spec, edit(whole), whole.blocks(spec), memory)
            self.macs += machine.run(launch).counters["macs"]
            assert not list(launch.warnings())
        memory.close()
        *self.inputs, self.weights, self.bias, self.output = (
            values(each).astype(np.float64) for each in (*layer.buffers.read, layer.buffers.output)
        )
        self.input, self.mapping, self._dtype = self.inputs[0], layer.mapping, dtype

    def check(self, expected):
        allowed = TOLERANCE[self._dtype] * max(np.abs(expected).max(), 1)
        np.testing.assert_allclose(self.output, expected.ravel(), atol=allowed, rtol=0)


def product_of(op, ran):
    a = ran.input.reshape(op.batch, *((op.k, op.m) if op.trans_a else (op.m, op.k)))
    b = ran.weights.reshape(-1, *((op.n, op.k) if op.trans_b else (op.k, op.n)))
    sums = (a.mT if op.trans_a else a) @ (b.mT if op.trans_b else b)
    return ACTIVATIONS[op.activation](sums + (ran.bias if op.bias else 0))


gemms = st.builds(
    Gemm,
    **{side: st.integers(1, 80) for side in "mnk"},
    batch=st.integers(1, 3),
    **dict.fromkeys(("trans_a", "trans_b", "batched_b", "bias"), st.booleans()),
    activation=st.sampled_from([None, Activation.RELU]),
)


@some
@given(chips, gemms, floats)
def test_a_gemm_in_any_form_is_numpys(arch, op, dtype):
    ran = Ran(arch, op, dtype)
    ran.check(product_of(op, ran))
    assert ran.macs == op.macs


@pytest.mark.parametrize("stages", [1, 2, 5])
@pytest.mark.parametrize("split_k", [1, 3, 7])
def test_a_layers_own_tiling_is_used(stages, split_k):
    op = Gemm(m=170, n=70, k=200, bias=True, activation=Activation.RELU)
    ran = Ran(
        ROOMY, op, DType.FP16, TilingChoice(tile=(24, 20, 30), stages=stages, split_k=split_k)
    )
    ran.check(product_of(op, ran))
    assert [ran.mapping[key] for key in ("tile", "stages", "split_k")] == [
        [24, 20, 30],
        stages,
        split_k,
    ]


def test_int8_sums_are_exact_until_they_saturate():
    op = Gemm(m=40, n=50, k=300)
    ran = Ran(CRAMPED, op, DType.INT8)
    assert (ran.output == product_of(op, ran).clip(-128, 127).ravel()).all()


@st.composite
def windows(draw, channels):
    def pair(low, high):
        return draw(st.tuples(st.integers(low, high), st.integers(low, high)))

    kernel, dilation, padding, spare = pair(1, 4), pair(1, 3), pair(0, 3), pair(0, 14)
    reaches = ((taps - 1) * step + 1 for taps, step in zip(kernel, dilation, strict=True))
    sides = (max(r - 2 * p, 1) + s for r, p, s in zip(reaches, padding, spare, strict=True))
    return {
        "input": (channels, *sides),
        "kernel": kernel,
        "dilation": dilation,
        "padding": padding,
        "stride": pair(1, 4),
        "batch": draw(st.integers(1, 3)),
        "round_up": draw(st.booleans()),
    }


@st.composite
def convs(draw):
    groups = draw(st.sampled_from([1, 1, 2, 6, 20]))
    channels, filters = (groups * draw(st.integers(1, 40 // groups)) for _ in range(2))
    window = draw(windows(channels))
    return Conv(**window, filters=filters, groups=groups, bias=draw(st.booleans()))


pools = st.builds(
    lambda window, reduction: Pool(**window, reduction=reduction),
    st.integers(1, 80).flatmap(windows),
    st.sampled_from(Reduction),
)


def taps_of(op, flat, padding_value):
    """Return taps x images x height x width x channels."""
    image = flat.reshape(op.batch, *op.input[1:], op.channels)
    sides = [(0, 0), *((each, each + 4) for each in op.padding), (0, 0)]
    image, (height, width) = np.pad(image, sides, constant_values=padding_value), op.output_size
    corners = (np.multiply(tap, op.dilation) for tap in np.ndindex(op.kernel))
    down, across = op.stride
    return np.array([image[:, y::down, x::across][:, :height, :width] for y, x in corners])


@some
@given(chips, convs(), floats)
def test_a_convolution_is_numpys(arch, op, dtype):
    merged, shape = merged_groups(op), (op.channels // op.groups, op.filters // op.groups)
    weights = np.random.default_rng(1).integers(-4, 5, (op.groups, op.taps, *shape)) / 4
    by_plane = weights.reshape(-1, merged, *weights.shape[1:])
    ran = Ran(arch, op, dtype, weights=np.einsum("pgtcf,gh->ptgchf", by_plane, np.eye(merged)))
    taps = taps_of(op, ran.input, 0).reshape(op.taps, -1, op.groups, shape[0])
    sums = np.einsum("tmgc,gtcf->mgf", taps, weights).reshape(-1, op.filters)
    ran.check(sums + (ran.bias if op.bias else 0))


@some
@given(chips, pools)
def test_pooling_is_numpys(arch, op):
    ran = Ran(arch, op, DType.FP32)
    if op.reduction is Reduction.AVERAGE:
        ran.check(taps_of(op, ran.input, 0).mean(axis=0))
    else:
        assert (ran.output == taps_of(op, ran.input, -np.inf).max(axis=0).ravel()).all()


def test_a_window_larger_than_ub_is_pooled_in_parts():
    op = Pool(input=(70, 19, 23), kernel=(19, 23), reduction=Reduction.AVERAGE)
    ran = Ran(CRAMPED, op, DType.FP32)
    ran.check(ran.input.reshape(-1, 70).mean(axis=0))


@pytest.mark.parametrize("activation", Activation)
def test_each_activation_is_numpys(activation):
    ran = Ran(CRAMPED, Elementwise(input=(3001,), activation=activation), DType.FP32)
    ran.check(ACTIVATIONS[activation](ran.input))


@pytest.mark.parametrize("arithmetic", Arithmetic)
def test_arithmetic_is_numpys(arithmetic):
    ran = Ran(CRAMPED, Elementwise(input=(7, 555), arithmetic=arithmetic), DType.FP32)
    names = {"add": "add", "sub": "subtract", "mul": "multiply", "div": "divide"}
    expected = getattr(np, names[arithmetic.value])(*ran.inputs)
    np.testing.assert_allclose(ran.output, expected, rtol=1e-5, atol=1e-6)


def softmax(x):
    powers = np.exp(x - x.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


@some
@given(chips, st.sampled_from(Norm), st.integers(1, 40), st.integers(2, 900))
def test_a_norm_is_numpys_whether_or_not_a_row_fits(arch, norm, rows, width):
    ran = Ran(arch, Normalize(input=(rows, width), norm=norm), DType.FP32)
    x = ran.input.reshape(rows, width)
    if norm is Norm.SOFTMAX:
        np.testing.assert_allclose(ran.output, softmax(x).ravel(), rtol=1e-4)
        return
    x = x - x.mean(axis=1, keepdims=True) * (norm is Norm.LAYER)
    scaled = x / np.sqrt((x * x).mean(axis=1, keepdims=True) + EPSILON) * ran.weights[:width]
    ran.check(scaled + (ran.weights[width:] if norm is Norm.LAYER else 0))


@st.composite
def attentions(draw):
    groups, queries = draw(st.integers(1, 2)), draw(st.integers(1, 50))
    return Attention(
        heads=groups * draw(st.integers(1, 3)),
        kv_heads=groups,
        queries=queries,
        keys=queries + draw(st.integers(0, 60)),
        head_size=draw(st.sampled_from([8, 24, 64])),
        causal=draw(st.booleans()),
        window=draw(st.none() | st.integers(1, 60)),
        cached=draw(st.booleans()),
    )


@some
@given(chips, attentions())
def test_attention_is_numpys(arch, op):
    ran = Ran(arch, op, DType.FP32)
    q, rest = np.split(ran.input, [op.output_elements])
    k, v = (ran.weights if op.cached else rest).reshape(2, op.groups, -1, op.head_size)
    scores = q.reshape(op.groups, -1, op.head_size) @ k.mT / math.sqrt(op.head_size)
    query, most = (
        np.arange(op.queries).repeat(op.heads // op.groups),
        min(op.window or op.keys, op.keys),
    )
    ends = np.minimum(query + (op.seen_keys - op.queries + 1 if op.causal else most), op.seen_keys)
    distance = ends[:, np.newaxis] - np.arange(op.seen_keys)
    ran.check(softmax(np.where((distance >= 1) & (distance <= most), scores, -np.inf)) @ v)


EACH_KIND = [
    Gemm(m=200, n=100, k=300, bias=True),
    Conv(input=(24, 9, 9), filters=24, kernel=(3, 3), groups=24, activation=Activation.RELU6),
    Pool(input=(40, 9, 9), kernel=(3, 3), reduction=Reduction.MAX),
    Stream(
        input_elements=5000, weight_elements=70, output_elements=9000, arithmetic=Arithmetic.MUL
    ),
    Normalize(input=(20, 300), norm=Norm.LAYER),
    Attention(heads=2, queries=40, keys=70, head_size=16, causal=True),
]


@pytest.mark.parametrize("dtype", [DType.INT8, DType.FP8, DType.TF32])
@pytest.mark.parametrize("op", EACH_KIND, ids=lambda op: type(op).__name__)
def test_the_other_types_fit_their_buffers_and_do_not_race(op, dtype):
    assert Ran(CRAMPED, op, dtype).macs >= op.macs


@pytest.mark.parametrize("op", EACH_KIND, ids=lambda op: type(op).__name__)
def test_the_checker_would_notice_if_a_lowered_program_did_not_wait(op):
    class Careless(Portion):
        def program(self, place):
            return (each for each in super().program(place) if each.name != "wait_flag")

    with pytest.raises(MachineFault, match="race"):
        Ran(CRAMPED, op, DType.FP16, edit=lambda portion: Careless(*portion))
