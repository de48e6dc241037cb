"""`dtype` says how weights are stored. Arithmetic is float32 or better."""

import numpy as np
import pytest
import torch
from transformers import AutoModelForCausalLM

import harness
from harness import Ablate, InputError, Intact
from harness.engine.precision import compute_in_float32
from tests.support import architectures, tiny

ABLATIONS = [Ablate("1:1"), Ablate("0:2", "folded-zero")]
OFFLOADED = {"model.layers.1": "disk", "lm_head": "disk"} | {
    f"model.{name}": "cpu"
    for name in ("embed_tokens", "layers.0", "layers.2", "norm", "rotary_emb")
}


@pytest.mark.parametrize("device_map", [None, "auto", OFFLOADED])
@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float16"])
def test_storage_and_offloading_change_no_value(tmp_path, probes, dtype, device_map):
    tiny.save(tmp_path, "mistral")
    AutoModelForCausalLM.from_pretrained(tmp_path, dtype=dtype).save_pretrained(tmp_path / "stored")
    tokenizer = harness.load_model(tmp_path).tokenizer
    expected, measured = (
        harness.load_model(tmp_path / "stored", tokenizer=tokenizer, **options).logit_diff_change(
            probes, ABLATIONS
        )
        for options in ({"dtype": "float64"}, {"dtype": dtype, "device_map": device_map})
    )
    np.testing.assert_allclose(measured, expected, atol=1e-4)


def test_the_blocks_matrices_stay_in_half_precision(tiny_folder, probes):
    model = harness.load_model(tiny_folder("llama"), dtype="bfloat16")
    model.measure(probes, ABLATIONS)
    matrices = (p for b in model._load().network.blocks for p in b.whole.parameters() if p.ndim > 1)
    assert {matrix.dtype for matrix in matrices} == {torch.bfloat16}


def test_weights_are_widened_from_where_they_lie_now(tiny_folder):
    """A move to another device gives each weight new data, as this does."""
    model = AutoModelForCausalLM.from_pretrained(tiny_folder("llama"), dtype="bfloat16")
    compute_in_float32(model.requires_grad_(False), layers=3)
    for weight in model.parameters():
        weight.data = 2 * weight.data
    places = [weight.data_ptr() for weight in model.parameters()]
    model(torch.tensor([[1, 2]]))
    assert [weight.data_ptr() for weight in model.parameters()] == places


def test_weights_that_are_still_read_from_their_file_may_not_change(tmp_path, probes):
    model = harness.load_model(architectures.save(tmp_path, "llama"), dtype="bfloat16")
    model.measure(probes, [Intact()])
    tiny.save(tmp_path, "llama", seed=1)
    with pytest.raises(InputError, match="files changed after it was opened"):
        model.measure(probes, ABLATIONS)


def test_the_callers_mixed_precision_does_not_reach_the_engine(tiny_folder, probes):
    folder = tiny_folder("llama")
    expected = harness.load_model(folder).logit_diff_change(probes, ABLATIONS)
    with torch.autocast("cpu", torch.bfloat16):
        measured = harness.load_model(folder).logit_diff_change(probes, ABLATIONS)
    np.testing.assert_allclose(measured, expected, atol=1e-4)


def test_experts_run_in_float64_and_with_a_config_from_training(tmp_path, probes):
    training = {"output_router_logits": True, "output_hidden_states": True}
    plain, trained = (
        architectures.save(tmp_path / name, "mixtral", **options)
        for name, options in (("plain", {}), ("trained", training))
    )
    np.testing.assert_allclose(
        harness.load_model(trained, dtype="float64").logit_diff_change(probes, ABLATIONS),
        harness.load_model(plain).logit_diff_change(probes, ABLATIONS),
        atol=1e-4,
    )


def test_rounded_products_stay_with_the_caller(tiny_folder, probes):
    """Only some processors do round them, so this asks for the setting as well."""
    model, seen = harness.load_model(tiny_folder("llama")), set()
    expected = model.logit_diff_change(probes, ABLATIONS)

    def note_settings(*_):
        seen.update(b.matmul.fp32_precision for b in (torch.backends.cuda, torch.backends.mkldnn))
        return 0

    torch.set_float32_matmul_precision("medium")
    try:
        model.measure(probes, [Intact()], metrics=[note_settings])
        measured = model.logit_diff_change(probes, ABLATIONS)
        assert torch.get_float32_matmul_precision() == "medium"
    finally:
        torch.set_float32_matmul_precision("highest")
        torch.backends.cuda.matmul.fp32_precision = "none"
        torch.backends.mkldnn.matmul.fp32_precision = "none"
    assert seen == {"ieee"}
    np.testing.assert_allclose(measured, expected, atol=1e-5)
