"""PEFT adapters: which the engine can measure, and putting one into a model."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from safetensors import safe_open
lazy import peft

from harness.engine.precision import widen


def require_plain_adapter(config: Mapping[str, Any]) -> None:
    """An adapter has to change weights. One that acts on the prompt would be left out unseen."""
    if config.get("num_virtual_tokens"):
        raise ValueError("its adapter adds virtual tokens to the prompt, which no probe holds")
    if config.get("alora_invocation_tokens"):
        raise ValueError("its adapter is switched on by tokens in the prompt")


def is_adapters(model: Any, weight_name: str) -> bool:
    """An adapter is small, and keeps its precision whatever that of its base."""
    return not set(weight_name.split(".")).isdisjoint(getattr(model, "peft_config", ()))


def grown_vocabulary(weights: Iterable[Path], vocabulary: int, tokens: int) -> int:
    """An adapter that was trained with added tokens stores the embeddings that it enlarged."""
    sizes = []
    for file in weights if tokens > vocabulary else ():
        if file.name == "adapter_model.safetensors":
            with safe_open(file, "pt") as stored:
                sizes = [stored.get_slice(name).get_shape()[0] for name in stored.keys()]  # noqa: SIM118
    return min((size for size in sizes if size >= tokens), default=vocabulary)


def apply_adapter(model: Any, folder: Path, vocabulary: int) -> None:
    """In place and unmerged, since merging would round it to the type that weights are kept in."""
    if vocabulary > model.config.get_text_config().vocab_size:
        model.resize_token_embeddings(vocabulary, mean_resizing=False)
    wrapped = peft.PeftModel(model, peft.PeftConfig.from_pretrained(str(folder)))
    widen(w for name, w in model.named_parameters() if w.ndim < 2 or is_adapters(wrapped, name))
    report = wrapped.load_adapter(str(folder), "default", torch_device="cpu")
    if missing := sorted(report.missing_keys):
        raise ValueError(f"its adapter's files lack {len(missing)} weights, such as {missing[0]}")
    if unused := sorted(report.unexpected_keys):
        raise ValueError(f"its base has no place for {len(unused)} weights, such as {unused[0]}")
