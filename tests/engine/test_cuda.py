"""What only a GPU can show. Where there is one, the other engine tests run on it too."""

import numpy as np
import pytest
import torch

import harness
from harness import Ablate
from tests.support import tiny

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="it needs CUDA")

ABLATIONS = [Ablate("1:1"), Ablate("0:2", "folded-zero")]


@pytest.mark.parametrize("owner", [torch.backends, torch.backends.cuda.matmul], ids=["all", "cuda"])
def test_tf32_stays_with_the_caller(tiny_folder, probes, owner):
    folder, products = tiny_folder("llama"), torch.backends.cuda.matmul
    expected = harness.load_model(folder).logit_diff_change(probes, ABLATIONS)
    owner.fp32_precision = "tf32"
    try:
        measured = harness.load_model(folder).logit_diff_change(probes, ABLATIONS)
        assert products.fp32_precision == "tf32"
    finally:
        owner.fp32_precision = "none"
    assert products.fp32_precision == "none"
    np.testing.assert_allclose(measured, expected, atol=1e-5)


def test_unloading_gives_the_gpus_memory_back(tmp_path, probes):
    model = harness.load_model(tiny.save(tmp_path, "llama", intermediate_size=2**17))
    model.measure(probes, ABLATIONS)
    weights = sum(weight.nbytes for weight in model._load().network.model.parameters())
    before = torch.cuda.memory_reserved()
    model.unload()
    assert before - torch.cuda.memory_reserved() > weights / 2
