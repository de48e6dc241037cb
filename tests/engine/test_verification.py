"""The check on load: what it refuses, what it sends the slower way, and why."""

import numpy as np
import pytest
import torch

import harness
from harness import Ablate, InputError, Intact, Probes
from harness.engine import attention, blocks, editing, network
from harness.engine.checkpoint import Checkpoint
from harness.engine.layouts import Route
from harness.engine.loading import Loaded
from harness.engine.settings import Settings
from harness.engine.verification import LENGTH_ON_LOAD
from tests.support import architectures
from tests.support.architectures import GROUPED, MLP
from tests.support.plain import Plain

FAR = LENGTH_ON_LOAD + 10


def prompts_of(*lengths):
    random = np.random.default_rng(0)
    prompts = [random.integers(2, 99, length).tolist() for length in lengths]
    return Probes.from_tokens(prompts, [5] * len(prompts), [6] * len(prompts))


def assert_right(model, folder, probes):
    plain, (measured,) = Plain(folder), model.measure(probes, [Intact()])
    expected = [plain.run(probe.prompt)[0][-1, 5] for probe in probes]
    np.testing.assert_allclose(measured.target_logprob, expected, atol=1e-3)


def route(model):
    return model._load().network.route


@pytest.mark.parametrize(
    ("model_type", "options", "cause"),
    [
        ("mamba", {"num_attention_heads": None}, "mamba, has no fixed number of heads"),
        ("lfm2", GROUPED | {"full_attn_idxs": [0, 2]}, "block 1 has no attention heads"),
        ("opt", {"do_layer_norm_before": False}, r"block 0 .* mlp_out is not resid_post"),
        ("openai-gpt", {}, r"block 0 .* mlp_out is not resid_post"),
        ("gemma", {"use_bidirectional_attention": True, "is_causal": False}, "not causal"),
    ],
)
def test_a_refusal_names_its_cause(tmp_path, probes, model_type, options, cause):
    architectures.save(tmp_path, model_type, **options)
    with pytest.raises(InputError, match=cause):
        harness.load_model(tmp_path).measure(probes, [Intact()])


def test_a_model_that_mixes_positions_outside_attention_runs_padded(tmp_path):
    mamba = {"mamba_n_heads": 4, "mamba_d_ssm": 32, "mamba_d_state": 4, "mamba_chunk_size": 8}
    model = harness.load_model(architectures.save(tmp_path, "falcon_h1", **GROUPED | mamba))
    probes, own = prompts_of(3, 12), Checkpoint(tmp_path, None).load(Settings())
    expected = [own(torch.tensor([p.prompt])).logits[0, -1].log_softmax(0)[5] for p in probes]
    (measured,) = model.measure(probes, [Intact()])
    np.testing.assert_allclose(measured.target_logprob, expected, atol=1e-3)
    assert route(model) is Route.PADDED


def test_a_window_beyond_the_check_on_load_stays_packed(tmp_path):
    model = harness.load_model(architectures.save(tmp_path, "mistral", sliding_window=FAR))
    assert_right(model, tmp_path, prompts_of(4, 2 * FAR))
    assert route(model) is Route.PACKED


def test_a_fault_that_only_long_prompts_meet_is_caught_when_they_come(tmp_path):
    """These queries grow past `floor_scale` tokens, counted without the positions given."""
    tuning = {"attn_temperature_tuning": True, "floor_scale": FAR, "attn_scale": 2.0}
    model = harness.load_model(architectures.save(tmp_path, "llama4_text", **tuning))
    assert_right(model, tmp_path, prompts_of(*[20] * 8))
    assert route(model) is Route.PACKED
    assert_right(model, tmp_path, prompts_of(4, 2 * FAR))
    assert route(model) is Route.PADDED


def test_longrope_is_measured_until_it_would_rescale_a_prompt(tmp_path):
    rope = {"rope_type": "longrope", "short_factor": [1.5] * 4, "long_factor": [4.0] * 4}
    options = MLP | {"rope_parameters": rope, "original_max_position_embeddings": FAR}
    model = harness.load_model(architectures.save(tmp_path, "phi3", **options))
    assert_right(model, tmp_path, prompts_of(4, FAR))
    with pytest.raises(InputError, match=f"holds {FAR}, past which its RoPE changes"):
        model.measure(prompts_of(FAR + 1), [Intact()])


def test_packing_that_ignores_a_window_is_not_used(tiny_folder, monkeypatch):
    mask = attention.Tiles.mask
    monkeypatch.setattr(attention.Tiles, "mask", lambda self, _, like: mask(self, None, like))
    model = harness.load_model(tiny_folder("mistral"))
    assert_right(model, tiny_folder("mistral"), prompts_of(3, 20))
    assert route(model) is Route.PADDED


def test_an_edit_that_does_not_land_is_refused_once(tiny_folder, probes, monkeypatch):
    monkeypatch.setattr(editing.Pass, "_apply", lambda *_: None)
    model, loads = harness.load_model(tiny_folder("gpt2"), device="cpu"), []
    model.before_loading = lambda: loads.append("load")
    for _ in range(2):
        with pytest.raises(InputError, match=r"\(gpt2\) is refused on cpu: .* block 1 "):
            model.measure(probes, [Intact()])
    assert loads == ["load"]


def test_sites_that_do_not_add_up_are_refused(tiny_folder, probes, monkeypatch):
    monkeypatch.setattr("harness.engine.anatomy.Writer", lambda m, _: blocks.Writer(m, 2.0))
    with pytest.raises(InputError, match="the sites of its block 0 do not add up"):
        harness.load_model(tiny_folder("gpt2")).measure(probes, [Intact()])


@pytest.mark.parametrize(
    "error", [torch.OutOfMemoryError(), RuntimeError("DefaultCPUAllocator: can't allocate memory")]
)
def test_out_of_memory_is_no_architecture_and_may_pass(tiny_folder, probes, monkeypatch, error):
    def exhaust(*_):
        raise error

    model = harness.load_model(tiny_folder("gpt2"), device="cpu")
    with monkeypatch.context() as patch:
        patch.setattr(network.Network, "block_calls", exhaust)
        with pytest.raises(InputError, match="ran out of memory on cpu; store its weights"):
            model.measure(probes, [Intact()])
    model.measure(probes, [Ablate("0:1")])
    assert route(model) is Route.PACKED


def test_on_mps_the_expected_logits_come_from_the_cpu(tiny_folder, monkeypatch):
    source = Checkpoint(tiny_folder("gpt2"), None)
    model = source.load(Settings())

    def move_and_go_wrong(device):
        model.transformer.ln_f.weight.data[::2] *= -1
        return model

    monkeypatch.setattr(model, "to", move_and_go_wrong)
    monkeypatch.setattr(source, "load", lambda _: model)
    with pytest.raises(InputError, match="refused on mps: its logits"):
        Loaded(source, Settings(device="mps"))
