"""What only a GPU can show. Where there is one, the other engine tests run on it too."""

import numpy as np
import pytest
import torch

import harness
from harness import Ablate, Site
from harness.engine.forest import Forest
from harness.engine.forward import forward
from harness.probes.tokenise import Row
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


def test_a_pass_does_not_wait_for_the_gpu_after_its_first_block(tiny_folder):
    network, forest = harness.load_model(tiny_folder("gpt2"))._load().network, Forest()
    nodes = forest.add(Row((0, 5, 6)), (), (), through=2)
    network.blocks[0].whole.register_forward_hook(lambda *_: torch.cuda.set_sync_debug_mode(2))
    try:
        (tapped,) = forward(network, forest, {Site("resid_post", 2): nodes[-1:]}).values()
    finally:
        torch.cuda.set_sync_debug_mode(0)
    assert tapped.is_cuda
