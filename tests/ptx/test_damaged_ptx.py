"""PTX that is wrong is refused at a line, and PTX in any encoding reads the same."""

import random
import re
from pathlib import Path

import pytest

import des_sim
from des_sim.engines.gpu.ptx.kernel import PtxKernel
from des_sim.engines.gpu.ptx.linking.link import link
from des_sim.engines.gpu.ptx.linking.variables import device_variables, initial_bytes
from des_sim.engines.gpu.ptx.reading.module import read_module
from des_sim.inputs.errors import InputError
from des_sim.inputs.text import read_text

TEXT = (Path(__file__).parent / "kernels" / "every_form.ptx").read_text()
PIECES = [
    *(r"[%.]?\w+|\S", r"\.\w+", r"\b\d+", r".*\n", r",[^,;\n]*"),
    *(r"(?<=    )[a-z]\w*", r"(?<=    )[a-z][\w.]*"),  # An opcode, and a mnemonic.
    *[r"(?<= )(?:\[.*?\]|\{.*?\}|\(.*?\)|[\w%]+)(?=[,;])"] * 3,  # An operand.
]
ODD_OPERANDS = [
    *("0", "-1", "99999999999", "0xFFFFFFFFFFFFFFFF", "1e999", "1/0", "1<<99", "_", "{}", "[0]"),
    *("{%r1, 1.5}", "%clock", "!%p0", "test", "malloc", "%r1.b0", "[%p0]", "%v", "[tile, 1]"),
]


@pytest.fixture(scope="module")
def gpu():
    return des_sim.load_arch("h100").engines["gpu"]


def prepared(text, gpu):
    module = read_module(text, "test.ptx")
    variables = device_variables(module)
    addresses = {each.name: number << 32 for number, each in enumerate(variables, 1)}
    for each in variables:
        initial_bytes(module, each, addresses)
    kernels = [each for each in module.functions.values() if each.is_kernel and each.body]
    return [PtxKernel(link(module, each, addresses), gpu).code.ops.tobytes() for each in kernels]


def mutated(rng):
    """Mostly one piece for another of its kind, so that many mutants get past the reader."""
    found = list(re.finditer(rng.choice(PIECES), TEXT))
    old, other = rng.choice(found), rng.choice(found)[0]
    new = rng.choice([other, other, other, "", old[0] + other, rng.choice(ODD_OPERANDS)])
    return TEXT[: old.start()] + new + TEXT[old.end() :]


def test_a_mutant_is_decoded_or_refused_at_a_line(gpu):
    rng, lines = random.Random(0), []
    for _ in range(150):
        try:
            prepared(mutated(rng), gpu)
        except InputError as error:
            lines.append(error.location.line)
    assert all(lines)
    assert 50 < len(lines) < 140


@pytest.mark.parametrize(
    ("statement", "fix"),
    [
        ("wgmma.fence.sync.aligned", "sm_80"),
        ("cp.async.bulk.commit_group", "sm_80"),
        ("mbarrier.arrive.expect_tx.shared.b64 _, [tile], 16", "sm_80"),
        ("mov.u32 %r0, %cluster_ctarank", "Clusters"),
        ("tex.1d.v4.f32.s32 {%f0, %f1, %f2, %f3}, [%rd0, {%r0}]", "Use a pointer"),
    ],
)
def test_what_is_not_modelled_is_refused_with_a_fix(statement, fix, gpu):
    with pytest.raises(InputError, match=fix):
        prepared(TEXT.replace("exit;", f"{statement};"), gpu)


@pytest.mark.parametrize("groups", [-1, 2**64 - 1])
def test_a_wait_for_an_impossible_number_of_groups_is_refused(groups, gpu):
    with pytest.raises(InputError, match=f"cannot leave {groups} groups"):
        prepared(TEXT.replace("wait_group 1", f"wait_group {groups}"), gpu)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_line_ends_and_encodings_change_nothing(encoding, gpu, write):
    file = Path(write("test.ptx", TEXT.replace("\n", "\r\n").encode(encoding)))
    assert prepared(read_text(file), gpu) == prepared(TEXT, gpu)
