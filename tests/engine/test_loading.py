"""What loads, what is refused, and how."""

import json
import shutil

import numpy as np
import pytest
import torch
import transformers
from huggingface_hub import errors
from safetensors.torch import load_file, save_file

import harness
from harness import Ablate, InputError, Intact
from harness.engine import checkpoint, forward, loading
from tests.support import tiny

SIZES = {**tiny.SHARED, "intermediate_size": 64, "max_position_embeddings": 64, "pad_token_id": 1}


@pytest.fixture
def copy(tiny_folder, tmp_path):
    return shutil.copytree(tiny_folder("gpt2"), tmp_path / "model")


def save_architecture(folder, model_type, **options):
    tokenizer = tiny.train_tokenizer()
    tokens = {"vocab_size": len(tokenizer), "bos_token_id": 0, "eos_token_id": 1}
    config = transformers.AutoConfig.for_model(model_type, **SIZES | tokens | options)
    model = tiny.build(config)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return model


def edit_weights(folder, change):
    weights = load_file(folder / "model.safetensors")
    change(weights)
    save_file({k: v.clone() for k, v in weights.items()}, folder / "new", {"format": "pt"})
    (folder / "new").replace(folder / "model.safetensors")


@pytest.mark.parametrize(
    ("model_type", "options"),
    [
        ("qwen2", {"num_key_value_heads": 2}),
        ("qwen3", {"num_key_value_heads": 1, "head_dim": 16}),
        ("phi", {}),
        ("gpt_neox", {"use_parallel_residual": False}),
    ],
)
def test_other_architectures_need_no_code_of_their_own(tmp_path, model_type, options):
    own = save_architecture(tmp_path, model_type, **options)
    prompts = [[0, 5, 6, 7], [0, 5, 8]]
    probes = harness.Probes.from_tokens(prompts, [9, 9], [10, 10])
    intact, ablated = harness.load_model(tmp_path).measure(probes, [Intact(), Ablate("1:1")])
    expected = [own(torch.tensor([p])).logits[0, -1, [10, 9]].diff().item() for p in prompts]
    np.testing.assert_allclose(intact.logit_diff, expected, atol=1e-3)
    assert not np.allclose(ablated.logit_diff, expected, atol=1e-3)


@pytest.mark.parametrize(
    ("model_type", "options"),
    [
        ("bloom", {}),
        ("mamba", {}),
        ("gpt_neo", {"attention_types": [[["global", "local", "global"], 1]]}),
        ("gemma2", {"num_key_value_heads": 2, "head_dim": 8}),
        ("granite", {"logits_scaling": 2.0}),
    ],
)
def test_an_architecture_that_cannot_be_packed_is_refused(tmp_path, probes, model_type, options):
    save_architecture(tmp_path, model_type, **options)
    with pytest.raises(InputError, match=f"cannot pack the {model_type} architecture exactly"):
        harness.load_model(tmp_path).measure(probes, [Intact()])


def test_the_check_on_load_catches_a_wrong_forward_pass(copy, probes, monkeypatch):
    def one_long_prompt(network, forest, taps):
        forest.position = list(range(len(forest)))
        forest.parent = [position - 1 for position in forest.position]
        return forward.forward(network, forest, taps)

    monkeypatch.setattr(loading, "forward", one_long_prompt)
    model, loads = harness.load_model(copy), []
    model.before_loading = lambda: loads.append("load")
    for _ in range(2):
        with pytest.raises(InputError, match="logits move by"):
            model.measure(probes, [Intact()])
    assert loads == ["load"]


def test_bfloat16_under_a_device_map_stays_close(tiny_folder, probes):
    folder = tiny_folder("mistral")
    (exact,) = harness.load_model(folder).measure(probes, [Ablate("0:1")])
    half = harness.load_model(folder, dtype="bfloat16", device_map="auto")
    (rounded,) = half.measure(probes, [Ablate("0:1")])
    np.testing.assert_allclose(rounded.logit_diff, exact.logit_diff, atol=0.2)


def test_offloaded_weights_give_the_same_values(tiny_folder, probes):
    folder, places = tiny_folder("llama"), {"model.layers.1": "disk", "lm_head": "disk"}
    resident = ("embed_tokens", "layers.0", "layers.2", "norm", "rotary_emb")
    places |= {f"model.{name}": "cpu" for name in resident}
    expected, measured = (
        harness.load_model(folder, device_map=where).logit_diff_change(probes, [Ablate("1:1")])
        for where in (None, places)
    )
    np.testing.assert_allclose(measured, expected, atol=1e-4)


def test_half_precision_files_are_run_in_float32(tmp_path):
    tiny.save(tmp_path, "neox")
    transformers.AutoModelForCausalLM.from_pretrained(tmp_path).half().save_pretrained(tmp_path)
    assert harness.load_model(tmp_path)._load().network.dtype == torch.float32


def test_mps_is_never_the_default(copy, monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert harness.load_model(copy).settings.device == "cpu"


def test_on_mps_the_expected_logits_come_from_the_cpu(copy, monkeypatch):
    source, events = checkpoint.Checkpoint(copy, None), []
    model = source.load()
    model.register_forward_hook(lambda *_: events.append("own pass"))

    def move_and_go_wrong(device):
        events.append(device)
        model.transformer.ln_f.weight.data[::2] *= -1

    monkeypatch.setattr(model, "to", move_and_go_wrong)
    monkeypatch.setattr(source, "load", lambda **_: model)
    with pytest.raises(InputError, match="exactly on mps"):
        loading.load_network(source, torch.float32, "mps", None)
    assert events == ["own pass"] * 3 + ["mps"]


@pytest.mark.parametrize("position", [0, 5])
def test_a_non_finite_value_is_an_error(copy, probes, position):
    """The check on load meets position 0, but only the probes reach position 5."""
    edit_weights(copy, lambda weights: weights["transformer.wpe.weight"][position].fill_(torch.nan))
    with pytest.raises(FloatingPointError, match="non-finite"):
        harness.load_model(copy).measure(probes, [Intact()])


def test_a_failed_pass_leaves_no_hook_behind(model, probes):
    (before,) = model.measure(probes, [Intact()])
    block = model._load().network.blocks[1]
    with block.mlp.register_forward_hook(lambda *_: 1 / 0), pytest.raises(ZeroDivisionError):
        model.measure(probes, [Ablate("1:1", "zero")])
    (after,) = model.measure(probes, [Intact()])
    np.testing.assert_allclose(after.logit_diff, before.logit_diff, atol=1e-5)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda f: (f / "config.json").unlink(), "no config.json"),
        (lambda f: (f / "config.json").write_text("{"), "not a valid JSON"),
        (lambda f: (f / "model.safetensors").unlink(), "no file named model.safetensors"),
        (lambda f: (f / "model.safetensors").write_bytes(b"cut short"), "header"),
        (lambda f: [file.unlink() for file in f.glob("tokenizer*")], "tokenizer"),
        (lambda f: edit_weights(f, lambda w: w.pop("transformer.ln_f.bias")), "lack 1 weights"),
    ],
)
def test_a_broken_folder_gets_one_sentence(copy, probes, damage, message):
    damage(copy)
    with pytest.raises(InputError, match=f"^Cannot load the model .*{message}.*\\.$"):
        harness.load_model(copy).measure(probes, [Intact()])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"revision": "step1000"}, "is a folder, which has no revision"),
        ({"dtype": "fp32"}, "not a dtype"),
        ({"device": "gpu"}, "no device 'gpu'"),
        ({"memory_mb": 0}, "must be positive"),
    ],
)
def test_wrong_options_are_errors(copy, options, message):
    with pytest.raises(InputError, match=message):
        harness.load_model(copy, **options)


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (errors.GatedRepoError, "it is gated"),
        (errors.RepositoryNotFoundError, "neither a folder nor a model"),
        (errors.RevisionNotFoundError, "no such revision"),
        (errors.LocalEntryNotFoundError, "is not downloaded"),
    ],
)
def test_the_hubs_refusals_get_one_sentence(monkeypatch, error, message):
    def refuse(*_, **__):
        raise error.__new__(error)

    monkeypatch.setattr(checkpoint, "snapshot_download", refuse)
    with pytest.raises(InputError, match=f"^Cannot load the model some/name: .*{message}.*\\.$"):
        harness.load_model("some/name")


def test_remote_code_is_never_run(copy, tmp_path):
    (copy / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = json.loads((copy / "config.json").read_text())
    config |= {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}
    (copy / "config.json").write_text(json.dumps(config))
    with pytest.raises(InputError, match="code of its own, which is never run"):
        harness.load_model(copy)
    assert not (tmp_path / "ran").exists()
