"""However a file is damaged, it either loads or is refused with its place and a fix."""

import random

import pytest

from des_sim import InputError
from mutations import mutated, mutated_model
from reader_samples import SAMPLES

MUTANTS = 100


@pytest.mark.parametrize(
    ("kind", "damaged"), [*((kind, mutated) for kind in SAMPLES), ("onnx", mutated_model)]
)
def test_mutations(kind, damaged, tmp_path):
    sample, refusals = SAMPLES[kind], []
    path = sample.save(tmp_path)
    sample.read(path)
    for seed in range(MUTANTS):
        path.write_bytes(damaged(sample.data, random.Random(seed)))
        try:
            sample.read(path)
        except InputError as error:
            refusals.append(error)
    assert 0 < len(refusals) < MUTANTS
    for error in refusals:
        assert error.location.source.startswith((str(tmp_path), "--", "<dict>")), str(error)
        assert error.fix, str(error)
