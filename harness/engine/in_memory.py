"""A model that the user already holds: from transformers, PEFT or TransformerLens."""

from copy import deepcopy
from functools import reduce
from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel
lazy from accelerate.hooks import remove_hook_from_module

from harness.digest import fingerprint
from harness.engine.adapters import is_adapters, require_plain_adapter
from harness.engine.checkpoint import explaining_failure
from harness.engine.precision import empty_twin
from harness.engine.settings import Settings
from harness.engine.source import Source, digest_tensors

_BRIDGE_TOLERANCE = 0.1
# These libraries' hooks record outputs or ask for gradients, and change no value.
_HARMLESS_HOOKS = ("transformers", "peft")


class InMemory(Source):
    """Takes a copy at once: the engine changes what it runs, and the user may go on training."""

    can_reload = False

    def __init__(self, given: nn.Module, tokenizer: Any, dtype: torch.dtype) -> None:
        self.name = type(given).__name__
        with explaining_failure(f"this {self.name}"):
            is_bridge = hasattr(given, "original_model") and hasattr(given, "hook_dict")
            self.tokenizer = given.tokenizer if is_bridge and tokenizer is None else tokenizer
            if self.tokenizer is None:
                raise ValueError("a model in memory needs its tokenizer, as tokenizer=")
            original = _out_of_bridge(given) if is_bridge else _out_of_peft(given)
            self._model = model = _copy(original, dtype)
            self.describe(model.config, model.generation_config)
        self._weights = digest_tensors(model.parameters())
        layers = [(name, _settings_of(module)) for name, module in model.named_modules()]
        self.place = self.fingerprint = fingerprint(
            self._weights,
            digest_tensors(model.buffers()),
            layers,
            [config.to_json_string() for config in (model.config, model.generation_config)],
        )

    def load(self, settings: Settings) -> Any:
        with explaining_failure(f"this {self.name}"):
            if self._model is None:
                raise ValueError("its copy was lost when loading failed; call load_model again")
        model, self._model = self._model, None
        return model

    def weights_digest(self) -> bytes:
        return self._weights

    def require_unchanged(self) -> None:
        """Nothing else holds the copy."""


def _out_of_peft(given: Any) -> Any:
    """A PEFT model wraps a transformers model, into whose layers it has put the adapter."""
    for config in getattr(given, "peft_config", {}).values():
        require_plain_adapter(config.to_dict())
    inner = next((part for part in given.modules() if isinstance(part, PreTrainedModel)), None)
    if inner is None or inner.get_output_embeddings() is None or not inner.can_generate():
        raise ValueError("it is no causal language model, as AutoModelForCausalLM would give")
    _require_no_hooks(inner)
    return inner


def _require_no_hooks(model: nn.Module) -> None:
    """A hook's effect can change at any time, where no fingerprint could follow it."""
    for name, module in model.named_modules():
        hooks = [*module._forward_pre_hooks.values(), *module._forward_hooks.values()]
        is_placed = hasattr(module, "_hf_hook")  # by a device map
        if name and "forward" in vars(module) and not is_placed:
            hooks.append(module.forward)
        for hook in hooks:
            if str(getattr(hook, "__module__", "")).partition(".")[0] not in _HARMLESS_HOOKS:
                kind = getattr(hook, "__name__", type(hook).__name__)
                raise ValueError(
                    f"it has a hook, {kind}, on {name or 'itself'}; remove that, "
                    "or give the change as an intervention such as Apply"
                )


def _out_of_bridge(bridge: Any) -> Any:
    """A bridge has replaced the model's modules with its own, so only the weights are taken."""
    if bridge.compatibility_mode:
        raise ValueError("compatibility mode changes what a head's z is; boot the bridge without")

    for name, point in bridge.hook_dict.items():
        if point.has_hooks("fwd"):
            raise ValueError(f"it has a hook on {name}; remove its hooks with reset_hooks()")

    def part(owner: Any, name: str) -> Any:
        while (wrapped := getattr(owner, "original_component", None)) is not None:
            owner = wrapped
        return getattr(owner, name)

    source = bridge.original_model
    model = empty_twin(source).eval()
    weights = {name: reduce(part, name.split("."), source) for name in model.state_dict()}
    model.load_state_dict({name: w.detach() for name, w in weights.items()}, assign=True)
    model.to(source.device).tie_weights()
    model.generation_config = source.generation_config

    # A bridge keeps copies of some weights, which the user may have edited.
    tokens = torch.arange(8, device=source.device)[None]
    with torch.inference_mode():
        theirs, ours = bridge(tokens).float(), model(tokens).logits.float()
    limit = _BRIDGE_TOLERANCE if source.dtype.itemsize < 4 else _BRIDGE_TOLERANCE / 30
    if not (theirs - ours).std() <= limit * ours.std():
        raise ValueError(
            "its logits are not those of the model that it wraps; "
            "undo any edits to its weights, and call eval() on it"
        )
    return model


def _copy(original: Any, dtype: torch.dtype) -> Any:
    def stored(name: str, weight: Tensor) -> nn.Parameter:
        if weight.is_meta:
            raise ValueError("some of its weights are offloaded; give its folder or hub id")
        kind = wide if is_adapters(original, name) else dtype
        kind = kind if weight.is_floating_point() else weight.dtype
        return nn.Parameter(weight.detach().to("cpu", kind, copy=True), requires_grad=False)

    wide = torch.promote_types(dtype, torch.float32)
    copies = {id(weight): stored(name, weight) for name, weight in original.named_parameters()}
    model = deepcopy(original, copies)
    if hasattr(model, "hf_device_map"):
        remove_hook_from_module(model, recurse=True)
        del model.hf_device_map
    # Compiling and mixed precision wrap it, around the original's modules.
    vars(model).pop("forward", None)
    for buffer in model.buffers():
        if buffer.is_floating_point():
            buffer.data = buffer.data.to(wide)
    return model.cpu().eval()


def _settings_of(module: nn.Module) -> list[object]:
    """Such as an adapter's scale, and whether it is switched on or merged."""
    plain = (bool, int, float, str, list, dict)
    values = {name: v for name, v in vars(module).items() if isinstance(v, plain)}
    held = ("_parameters", "_buffers", "_modules")
    return [type(module).__name__, *(item for item in values.items() if item[0] not in held)]
