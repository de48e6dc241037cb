"""Load weights, and accept them only if the packed pass agrees with the model's own."""

from typing import Any

import torch
from torch import Tensor

from harness.engine.checkpoint import Checkpoint
from harness.engine.forest import Forest
from harness.engine.forward import forward
from harness.engine.network import Network
from harness.engine.sites import Site
from harness.errors import InputError
from harness.probes.tokenise import Row, Tokens

# Error over the logits' own spread. Rounding stays far below; a node that sees another
# prompt, or sits at a wrong position, lands far above.
FULL_PRECISION_TOLERANCE, HALF_PRECISION_TOLERANCE = 3e-3, 0.1


def load_network(
    checkpoint: Checkpoint, dtype: torch.dtype, device: str, device_map: Any
) -> Network:
    model = checkpoint.load(dtype=dtype, device_map=device_map)
    # Apple's MPS has given wrong logits, so there the CPU gives the expected ones.
    if device_map is None and not device.startswith("mps"):
        model.to(device)
    prompts = _branching_prompts(checkpoint)
    with torch.inference_mode():
        own = [model(torch.tensor([prompt], device=model.device)).logits[0] for prompt in prompts]
    expected = torch.cat(own).cpu().double()
    if not expected.isfinite().all():
        raise FloatingPointError(f"{checkpoint.name} gives non-finite logits in {dtype}.")
    if device_map is None:
        model.to(device)

    refusal = (
        f"{checkpoint.name} is refused: the engine cannot pack "
        f"the {model.config.model_type} architecture exactly on {device}"
    )
    # This scaling depends on the longest prompt in the batch.
    if "longrope" in str(getattr(model.config, "rope_parameters", "")):
        raise InputError(f"{refusal}.")
    try:
        network = Network(model, checkpoint.shape)
        packed = _packed_logits(network, prompts).cpu().double()
    except (AttributeError, LookupError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"{refusal}.") from error
    deviation = (packed - expected).std(-1).mean() / expected.std(-1).mean()
    tolerance = FULL_PRECISION_TOLERANCE if dtype.itemsize >= 4 else HALF_PRECISION_TOLERANCE
    if not deviation <= tolerance:
        raise InputError(f"{refusal}, where its logits move by {deviation:.1%} of their spread.")
    return network


def _branching_prompts(checkpoint: Checkpoint) -> list[Tokens]:
    stride = max(1, min(checkpoint.shape.vocabulary, 2000) // 10)
    a, b, c, d, e, f, g, h = (n * stride % checkpoint.shape.vocabulary for n in range(1, 9))
    return [(a, b, c, d, e), (a, b, f, g), (h, c, b)]


@torch.inference_mode()
def _packed_logits(network: Network, prompts: list[Tokens]) -> Tensor:
    top = network.shape.layers - 1
    forest, output, z = Forest(), Site("resid_post", top), Site("z", top)
    nodes = [node for prompt in prompts for node in forest.add(Row(prompt), (), (), top)]
    tapped = forward(network, forest, {output: nodes, z: nodes})
    if tapped[z].shape[-1] != z.width(network.shape):
        raise ValueError("its heads are not as wide as its config says")
    return network.logits(tapped[output])
