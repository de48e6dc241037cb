"""Keep a model's large matrices in half precision, and compute in float32 all the same."""

from collections.abc import Iterable
from copy import deepcopy
from typing import Any

import torch
import transformers
from torch import Tensor, nn
lazy from accelerate import init_empty_weights

from harness.engine.calls import stacks_of


def is_half(tensor: Tensor) -> bool:
    return tensor.is_floating_point() and tensor.element_size() < 4


def empty_twin(model: Any) -> Any:
    """The same architecture in float32, with the constants that it computes but no weights."""
    with init_empty_weights(include_buffers=False):
        return transformers.AutoModelForCausalLM.from_config(
            deepcopy(model.config), dtype=torch.float32, attn_implementation="eager"
        )


def restore_constants(model: Any) -> None:
    """Loading in half precision also rounds constants, such as a scale of the embedding."""
    stored = model.state_dict().keys()
    rounded = [name for name, b in model.named_buffers() if is_half(b) and name not in stored]
    exact = dict(empty_twin(model).named_buffers()) if rounded else {}
    for name in rounded:
        buffer = model.get_buffer(name)
        buffer.data = exact[name].to(buffer.device)


def compute_in_float32(model: nn.Module, layers: int) -> None:
    """Widen each block's matrices while it runs, and everything else for good."""
    scratch: dict[object, Tensor] = {}
    kept: set[Tensor] = set()
    for block in (block for stack in stacks_of(model, layers) for block in stack):
        # An offloaded weight arrives in the type of its empty placeholder.
        matrices = {
            name: weight
            for name, weight in block.named_parameters()
            if is_half(weight) and weight.ndim > 1 and not weight.is_meta and weight not in kept
        }
        if matrices:
            _widen_while_running(block, matrices, scratch)
            kept.update(matrices.values())
    widen(tensor for tensor in (*model.parameters(), *model.buffers()) if tensor not in kept)


def widen(tensors: Iterable[Tensor]) -> None:
    for tensor in filter(is_half, tensors):
        tensor.data = tensor.data.float()


def _widen_while_running(
    block: nn.Module, matrices: dict[str, nn.Parameter], scratch: dict[object, Tensor]
) -> None:
    """All blocks take turns with one scratch copy, since fresh memory is slow to come by."""
    stored: dict[str, Tensor] = {}

    def fill(*_: Any) -> None:
        for name, weight in matrices.items():
            stored[name] = half = weight.data  # Only now, since the model may have moved.
            if (key := (name, half.shape, half.device)) not in scratch:
                with torch.inference_mode(False):
                    scratch[key] = torch.empty_like(half, dtype=torch.float32)
            weight.data = scratch[key].copy_(half)

    def narrow(*_: Any) -> None:
        while stored:
            name, half = stored.popitem()
            matrices[name].data = half

    block.register_forward_pre_hook(fill)
    block.register_forward_hook(narrow, always_call=True)
