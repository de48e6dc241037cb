"""A loaded model, seen through the few parts that every architecture has."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import torch
from accelerate.utils import align_module_device
from torch import Tensor, nn
from transformer_lens.factories.architecture_adapter_factory import ArchitectureAdapterFactory
from transformer_lens.model_bridge.sources import build_bridge_config_from_hf
from transformers import AttentionInterface

from harness.engine.attention import packed_attention
from harness.engine.kernels import fastest
from harness.engine.sites import Shape

AttentionInterface.register("packed", packed_attention)


@dataclass(frozen=True)
class Block:
    whole: nn.Module
    output_projection: nn.Module
    mlp: nn.Module


@dataclass(frozen=True)
class Embedded:
    """The call that the model makes to its first block, for every node of a forest."""

    resid: Tensor
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    def kwargs_for(self, rows: Tensor) -> dict[str, Any]:
        def select(value: Any) -> Any:
            if isinstance(value, tuple):
                return tuple(map(select, value))
            return value[:, rows.to(value.device)] if isinstance(value, Tensor) else value

        return {name: select(value) for name, value in self.kwargs.items()}


class _ReachedFirstBlock(Exception):
    pass


class Network:
    """Takes over a transformers model. TransformerLens's adapters say where its parts are."""

    def __init__(self, model: Any, shape: Shape) -> None:
        config = build_bridge_config_from_hf(model.config, type(model).__name__, "", model.dtype)
        adapter = ArchitectureAdapterFactory.select_architecture_adapter(config)
        adapter.prepare_model(model)
        parts = adapter.component_mapping
        attention, mlp = (parts["blocks"].submodules[name] for name in ("attn", "mlp"))
        projection = f"{attention.name}.{attention.submodules['o'].name}"

        model.set_attn_implementation("packed")
        if model.config._attn_implementation != "packed":
            raise NotImplementedError("its attention cannot be replaced")
        self.blocks = [
            Block(block, block.get_submodule(projection), block.get_submodule(mlp.name))
            for block in fastest(model.get_submodule(parts["blocks"].name))
        ]
        if not hasattr(model, "hf_device_map"):
            # What is left would keep the whole weight file mapped beside the packed copy.
            for parameter in model.parameters():
                if parameter.device.type == "cpu":
                    parameter.data = parameter.data.clone()
        self.shape = shape
        self.mlp_width: int = config.d_mlp
        self.dtype: torch.dtype = model.dtype
        self.device: torch.device = model.device
        self.final_norm: nn.Module = model.get_submodule(parts["ln_final"].name)
        unembed = model.get_output_embeddings()
        with align_module_device(unembed):  # A device map may have offloaded it.
            self.unembedding: Tensor = unembed.weight.data
            self._unembedding_bias = None if unembed.bias is None else unembed.bias.data
        self._unembed = fastest(unembed)
        self._body = model.base_model

    def embed(self, tokens: list[int], positions: list[int]) -> Embedded:
        """Run the model's own code up to its first block, whatever that involves."""
        calls = []

        def intercept(_: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
            calls.append(Embedded(args[0][0], args[1:], kwargs))
            raise _ReachedFirstBlock

        hook = self.blocks[0].whole.register_forward_pre_hook(intercept, with_kwargs=True)
        with hook, suppress(_ReachedFirstBlock):
            self._body(
                input_ids=torch.tensor([tokens], device=self.device),
                position_ids=torch.tensor([positions], device=self.device),
                use_cache=False,
            )
        return calls[0]

    def logits(self, resid: Tensor) -> Tensor:
        """The whole vocabulary's logits."""
        return _at_least_float32(self._unembed(self.final_norm(resid)))

    def logit_gap(self, resid: Tensor, targets: list[int], foils: list[int]) -> Tensor:
        """Target logit minus foil logit, from those two columns alone."""
        weight, bias = self.unembedding, self._unembedding_bias
        direction = _at_least_float32(weight[targets]) - _at_least_float32(weight[foils])
        normed = _at_least_float32(self.final_norm(resid)).to(weight.device)
        gap = (normed * direction).sum(-1)
        return gap if bias is None else gap + (bias[targets] - bias[foils])

    def project(self, vectors: Tensor) -> Tensor:
        """Residual directions as centred vocabulary scores, with the final norm's gain."""
        vectors = vectors.to(self.device)
        if isinstance(self.final_norm, nn.LayerNorm):
            vectors = vectors - vectors.mean(-1, keepdim=True)
        # The norm divides by this size. Feed it large vectors, so that its epsilon is nothing.
        size = vectors.square().mean(-1, keepdim=True).sqrt()
        large = (100 * vectors / size).nan_to_num().to(self.dtype)
        gained = self.final_norm(large) - self.final_norm(torch.zeros_like(large))
        weight = self.unembedding
        scores = (gained.to(weight.device) @ weight.T) * size.to(weight.device)
        centred: Tensor = scores - scores.mean(-1, keepdim=True)
        return centred


def _at_least_float32(tensor: Tensor) -> Tensor:
    return tensor.to(torch.promote_types(tensor.dtype, torch.float32))
