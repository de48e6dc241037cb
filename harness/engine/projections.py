"""Find the queries, keys and values among the outputs of attention's linear layers.

Architectures fuse and interleave them in many ways, but always a head at a time. Which is which
shows in what one coordinate of the last token's z depends on: that token's query, every
coordinate of the earlier keys, and only its own coordinate of the earlier values.
"""

from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor, nn

from harness.engine.blocks import Block, Columns
from harness.engine.sites import PROJECTIONS, Shape

if TYPE_CHECKING:
    from harness.engine.network import Network

_TOKENS = 4


def find_projections(network: Network) -> list[dict[str, Columns]]:
    """For each block; empty where attention does not take the three from linear layers."""
    random, noise = torch.Generator().manual_seed(0), dict[nn.Module, Tensor]()
    probed: list[Tensor] = []

    def substitute(module: nn.Module, _: Any, output: Tensor) -> Tensor:
        # Small, so that neither the softmax nor a clip saturates.
        noise[module] = (0.1 * torch.randn(output.shape, generator=random)).to(output)
        return noise[module].requires_grad_().clone()

    def probe(_: nn.Module, args: tuple[Tensor, ...]) -> Tensor:
        probed.append(args[0].flatten(0, -2)[-1, :: network.shape.head_width].sum().cpu())
        return args[0].detach()

    with torch.inference_mode(False), torch.enable_grad(), ExitStack() as hooks:
        for block in network.blocks:
            hooks.enter_context(block.output_projection.register_forward_pre_hook(probe))
            for module in block.input_projections:
                hooks.enter_context(module.register_forward_hook(substitute))
        network.run({"input_ids": torch.zeros(1, _TOKENS, dtype=torch.long)})
        slopes = torch.autograd.grad(probed, list(noise.values()), materialize_grads=True)
    by_module = dict(zip(noise, slopes, strict=True))
    return [_roles(block, by_module, network.shape) for block in network.blocks]


def _roles(block: Block, slopes: dict[nn.Module, Tensor], shape: Shape) -> dict[str, Columns]:
    found: dict[str, list[Columns]] = {name: [] for name in PROJECTIONS}
    for module in block.input_projections:
        if slopes[module].shape[-1] % shape.head_width:
            return {}
        matters = slopes[module].reshape(_TOKENS, -1, shape.head_width) != 0
        earlier, elsewhere = matters[:-1].any(0).any(-1), matters[:, :, 1:].any(0).any(-1)
        chunks = (elsewhere & ~earlier, elsewhere & earlier, earlier & ~elsewhere)
        for name, is_role in zip(PROJECTIONS, chunks, strict=True):
            if is_role.any():
                columns = is_role.repeat_interleave(shape.head_width).nonzero()[:, 0]
                found[name].append(Columns(module, columns))
    if any(len(places) != 1 for places in found.values()):
        return {}
    q, k, v = (len(found[name][0].indices) for name in PROJECTIONS)
    is_sound = q == shape.heads * shape.head_width and k == v and q % k == 0
    return {name: places[0] for name, places in found.items()} if is_sound else {}
