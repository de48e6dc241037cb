"""What loads, what is refused, and how."""

import json
import shutil
from functools import cache
from unittest.mock import Mock

import numpy as np
import pytest
import torch
import transformers
from huggingface_hub import errors
from huggingface_hub.utils import filter_repo_objects
from safetensors.torch import load_file, save_file

import harness
from harness import Ablate, InputError, Intact
from harness.engine import kernels, model_files
from harness.engine.settings import Settings
from tests.support import tiny

FOUR_BITS = {"quant_method": "bitsandbytes", "load_in_4bit": True}


@pytest.fixture
def copy(tiny_folder, tmp_path):
    return shutil.copytree(tiny_folder("gpt2"), tmp_path / "model")


def edit_config(folder, **changes):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | changes))


def edit_weights(folder, change):
    weights = load_file(folder / "model.safetensors")
    change(weights)
    save_file({k: v.clone() for k, v in weights.items()}, folder / "new", {"format": "pt"})
    (folder / "new").replace(folder / "model.safetensors")


def test_half_precision_files_are_stored_in_float32_unless_asked(tmp_path):
    tiny.save(tmp_path, "neox")
    transformers.AutoModelForCausalLM.from_pretrained(tmp_path).half().save_pretrained(tmp_path)
    weights = harness.load_model(tmp_path)._load().network.model.parameters()
    assert {weight.dtype for weight in weights} == {torch.float32}


def test_mps_is_never_the_default(copy, monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert harness.load_model(copy).settings.device == "cpu"


def test_an_automatic_map_keeps_to_the_device(monkeypatch):
    free = {0: 10, 1: 11, "mps": 12, "cpu": 13}
    monkeypatch.setattr("harness.engine.settings.get_max_memory", lambda: free)
    places = {
        device: list(Settings(device=device, device_map="auto").loading_options()["max_memory"])
        for device in ("cpu", "cuda", "cuda:1", "mps")
    }
    assert places == {"cpu": ["cpu"], "cuda": [0, 1, "cpu"], "cuda:1": [1, "cpu"], "mps": ["mps"]}


def test_a_map_of_the_cpu_says_so_in_provenance_whatever_else_there_is(copy, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert harness.load_model(copy, device_map={"": "cpu"}).provenance()["device"] == "cpu float32"


@pytest.mark.parametrize("fault", [AttributeError, RuntimeError])
def test_a_torch_without_the_private_operators_is_asked_once(copy, probes, monkeypatch, fault):
    (expected,) = harness.load_model(copy).measure(probes, [Ablate("0:1")])
    pack = Mock(side_effect=fault)
    monkeypatch.setattr(kernels, "_pack", pack)
    monkeypatch.setattr(kernels.platform, "machine", lambda: "x86_64")
    monkeypatch.setattr(kernels, "_onednn_works", cache(kernels._onednn_works.__wrapped__))
    for _ in range(2):
        (measured,) = harness.load_model(copy, device="cpu").measure(probes, [Ablate("0:1")])
    np.testing.assert_allclose(measured.logit_diff, expected.logit_diff, atol=1e-4)
    assert pack.call_count == 1


def test_an_entrys_name_brings_its_keys(copy, tmp_path):
    entries = tmp_path / "models.toml"
    entries.write_text('[mine]\nid = "model"\ndtype = "bfloat16"\nbos = false\n')
    provenance = harness.load_model("mine", entries=entries).provenance()
    assert provenance["weights"].endswith("without BOS")
    assert provenance["device"].endswith("float32, weights in bfloat16")
    assert harness.load_model("mine", entries=entries, bos=True).settings.bos
    assert harness.load_model("gpt2-small").source.name == "openai-community/gpt2"
    with pytest.raises(InputError, match="is a series"):
        harness.load_model("pythia-checkpoints")


def test_a_folder_without_a_tokenizer_takes_one(copy, probes):
    (expected,) = (whole := harness.load_model(copy)).measure(probes, [Intact()])
    for file in copy.glob("tokenizer*"):
        file.unlink()
    (measured,) = harness.load_model(copy, tokenizer=whole.tokenizer).measure(probes, [Intact()])
    np.testing.assert_allclose(measured.logit_diff, expected.logit_diff, atol=1e-5)


def test_only_the_weights_that_load_are_downloaded(tmp_path, probes, monkeypatch):
    hub, snapshot = tiny.save(tmp_path / "hub", "llama"), tmp_path / "0a1b"
    shard = (hub / "model.safetensors").rename(hub / "w[1].safetensors")
    index = {"metadata": {}, "weight_map": dict.fromkeys(load_file(shard), shard.name)}
    (hub / "model.safetensors.index.json").write_text(json.dumps(index))
    unused = {"pytorch_model.bin", "model.fp16.safetensors"}
    for name in unused:
        shutil.copy(shard, hub / name)

    def names(folder):
        return {file.name for file in folder.iterdir()}

    def download(name, revision, allow_patterns):
        snapshot.mkdir(exist_ok=True)
        for name in filter_repo_objects(names(hub), allow_patterns=allow_patterns):
            shutil.copy(hub / name, snapshot)
        return snapshot

    monkeypatch.setattr(model_files, "snapshot_download", download)
    model = harness.load_model("some/name")
    assert not list(snapshot.glob("*.safetensors"))
    model.measure(probes, [Intact()])
    assert names(hub) - names(snapshot) == unused


@pytest.mark.parametrize("position", [0, 40])
def test_a_non_finite_value_is_an_error(copy, position):
    """The check on load meets position 0, but only the probes reach position 40."""
    edit_weights(copy, lambda weights: weights["transformer.wpe.weight"][position].fill_(torch.nan))
    with pytest.raises(FloatingPointError, match="non-finite"):
        harness.load_model(copy).measure(
            harness.Probes.from_tokens([[5] * 41], [6], [7]), [Intact()]
        )


def test_a_failed_pass_leaves_no_hook_behind(model, probes):
    (before,) = model.measure(probes, [Intact()])
    block = model._load().network.blocks[1]
    with (
        block.output_projection.register_forward_hook(lambda *_: 1 / 0),
        pytest.raises(ZeroDivisionError),
    ):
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
        (lambda f: [file.unlink() for file in f.glob("tokenizer*")], "no tokenizer files; save"),
        (lambda f: edit_weights(f, lambda w: w.pop("transformer.ln_f.bias")), "lack 1 weights"),
        (
            lambda f: edit_config(f, vocab_size=999),
            r"wte.weight as \[\d+, 32\], where .* \[999, 32\]",
        ),
        (lambda f: edit_config(f, quantization_config=FOUR_BITS), "bitsandbytes"),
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
        ({"device": "meta"}, "no device 'meta'"),
        ({"device_map": "everywhere"}, "no device 'everywhere'"),
        ({"tokenizer": "gpt2"}, "takes a transformers tokenizer"),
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

    monkeypatch.setattr(model_files, "snapshot_download", refuse)
    with pytest.raises(InputError, match=f"^Cannot load the model some/name: .*{message}.*\\.$"):
        harness.load_model("some/name")


def test_no_kernel_is_fetched_from_the_hub(copy, monkeypatch):
    from transformers.integrations import hub_kernels

    harness.load_model(copy)
    monkeypatch.setattr(hub_kernels, "get_kernel", lambda *a, **k: pytest.fail("It fetched one."))
    assert hub_kernels.lazy_load_kernel(next(iter(hub_kernels._HUB_KERNEL_MAPPING)), {}) is None


def test_remote_code_is_never_run(copy, tmp_path):
    (copy / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    edit_config(copy, model_type="own", auto_map={"AutoConfig": "own.Config"})
    with pytest.raises(InputError, match="code of its own, which is never run"):
        harness.load_model(copy)
    assert not (tmp_path / "ran").exists()
