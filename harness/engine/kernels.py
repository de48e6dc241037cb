"""Faster modules that compute the same float32 functions."""

import os
import platform
from typing import Any

import torch
from torch import Tensor, nn
from transformers.activations import FastGELUActivation, NewGELUActivation
from transformers.pytorch_utils import Conv1D

# oneDNN and torch each keep a kernel for every batch size that they have met, up to 1,024. Ours
# are all different, so that would grow to gigabytes, while a kernel is rebuilt in no time.
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "64")
os.environ.setdefault("LRU_CACHE_CAPACITY", "64")


class PackedLinear(nn.Module):
    """A linear layer on oneDNN, its weights laid out once instead of at every call.

    torch's default, MKL, reaches under half of this speed on AMD processors.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.packed = torch.ops.mkldnn._reorder_linear_weight(weight.detach().contiguous(), 1024)
        self.bias = None if bias is None else bias.detach().clone()

    def forward(self, inputs: Tensor) -> Tensor:
        output: Tensor = torch.ops.mkldnn._linear_pointwise(
            inputs.contiguous(), self.packed, self.bias, "none", [], ""
        )
        return output


def fastest(module: Any) -> Any:
    """The module or its faster equal, with all of its parts replaced likewise."""
    if isinstance(module, NewGELUActivation | FastGELUActivation):
        return nn.GELU("tanh")
    if type(module) is nn.Linear and _suits_onednn(module.weight):
        return PackedLinear(module.weight, module.bias)
    if type(module) is Conv1D and _suits_onednn(module.weight):
        return PackedLinear(module.weight.T, module.bias)
    for name, child in module.named_children():
        setattr(module, name, fastest(child))
    return module


def _suits_onednn(weight: Tensor) -> bool:
    return (
        weight.device.type == "cpu"
        and weight.dtype == torch.float32
        and torch.backends.mkldnn.is_available()
        and platform.machine().lower() in {"x86_64", "amd64"}
    )
