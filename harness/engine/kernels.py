"""Faster modules that compute the same float32 functions."""

import math
import os
import platform
import timeit
from functools import cache, partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from transformers.activations import FastGELUActivation, GELUTanh, NewGELUActivation
from transformers.pytorch_utils import Conv1D

# oneDNN and torch each keep a kernel for every batch size that they have met, up to 1,024. Ours
# are all different, so that would grow to gigabytes, while a kernel is rebuilt in no time.
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "64")
os.environ.setdefault("LRU_CACHE_CAPACITY", "64")

_WORTH_A_RACE = 2**16
_GELU_SLOPE = math.sqrt(8 / math.pi)


class Product(NamedTuple):
    """The shape on which kernels are raced."""

    rows: int
    outputs: int


IN_A_BLOCK, ONTO_THE_VOCABULARY = Product(1536, 1024), Product(96, 12288)


class PackedLinear(nn.Module):
    """A linear layer on oneDNN, its weights laid out once instead of at every call."""

    packed: Tensor
    is_transposed: bool

    @classmethod
    def take_over(cls, module: Any) -> None:
        """In place, so that whatever refers to the module or hooks it still does."""
        is_transposed = isinstance(module, Conv1D)
        packed = _pack(module.weight.T if is_transposed else module.weight)
        del module.weight
        module.__class__ = cls
        module.packed, module.is_transposed = packed, is_transposed

    @property
    def weight(self) -> Tensor:
        """For the few layers that read a child's weight themselves."""
        return self.packed.to_dense().T if self.is_transposed else self.packed.to_dense()

    def forward(self, inputs: Tensor) -> Tensor:
        return _multiply(inputs, self.packed, self.bias)


def speed_up(root: Any, product: Product = IN_A_BLOCK) -> Any:
    """Give the module and all of its parts their faster equals at such a product, in place."""
    for module in root.modules():
        if isinstance(module, NewGELUActivation | FastGELUActivation | GELUTanh):
            module.forward = _tanh_gelu
        elif type(module) in (nn.Linear, Conv1D) and _suits_onednn(module, product):
            PackedLinear.take_over(module)
    return root


def _tanh_gelu(x: Tensor) -> Tensor:
    """(1 + tanh u) / 2 is sigmoid 2u, and on a CPU torch's sigmoid is several times as fast."""
    if x.device.type != "cpu" or x.requires_grad:
        return nn.functional.gelu(x, approximate="tanh")
    gate = torch.addcmul(x.new_tensor(_GELU_SLOPE), x, x, value=_GELU_SLOPE * 0.044715)
    return gate.mul_(x).sigmoid_().mul_(x)


def _suits_onednn(module: Any, product: Product) -> bool:
    # A device map wraps the forward methods of the modules that it moves.
    is_plain = "forward" not in vars(module) and module.weight.dtype == torch.float32
    return (
        is_plain
        and module.weight.device.type == "cpu"
        and module.weight.numel() >= _WORTH_A_RACE
        and _onednn_works()
        and _onednn_is_faster(product)
    )


@cache
def _onednn_is_faster(product: Product) -> bool:
    """On a full batch it is twice as fast as torch's default on some processors, and a tenth slower
    on others. On few rows it can win on those too, since the default lays out every weight anew."""
    weight, inputs = torch.ones(product.outputs, 1024), torch.ones(product.rows, 1024)
    ours = partial(_multiply, inputs, _pack(weight), None)
    default = partial(nn.functional.linear, inputs, weight)
    rounds = [[timeit.timeit(kernel, number=1) for kernel in (ours, default)] for _ in range(6)]
    our_best, default_best = map(min, zip(*rounds, strict=True))
    return bool(our_best < default_best)


@cache
def _onednn_works() -> bool:
    """Its operators are private to torch, which may lack or change them."""
    if platform.machine().lower() not in {"x86_64", "amd64"}:
        return False
    weight, bias = torch.arange(12.0).view(3, 4), torch.ones(3)
    try:
        packed = _pack(weight)
        result = _multiply(weight[None], packed, bias)
        return result.allclose(weight @ weight.T + bias) and packed.to_dense().equal(weight)
    except AttributeError, RuntimeError, TypeError:
        return False


def _pack(weight: Tensor) -> Tensor:
    packed: Tensor = torch.ops.mkldnn._reorder_linear_weight(weight.detach().contiguous(), 1024)
    return packed


def _multiply(inputs: Tensor, packed: Tensor, bias: Any) -> Tensor:
    output: Tensor = torch.ops.mkldnn._linear_pointwise(
        inputs.contiguous(), packed, bias, "none", [], ""
    )
    return output
