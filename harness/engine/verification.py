"""Prove that the engine's pass through a network equals the model's own, or refuse it."""

import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from harness.engine.attention import Past
from harness.engine.edits import Edit, Edits
from harness.engine.failures import Unsupported, is_out_of_memory
from harness.engine.forest import Forest
from harness.engine.forward import forward
from harness.engine.layouts import Route
from harness.engine.network import Network
from harness.engine.sites import MAIN_SITES, Shape, Site
from harness.probes.tokenise import Row, Tokens

# Error over the values' own spread. Rounding stays below; a node that sees another prompt, or
# sits at a wrong position, lands far above.
TOLERANCE = 3e-3
# Very large attention scores, as in Pythia, leave rounding of 0.1% in a late layer's z.
Z_TOLERANCE = 1e-2
LENGTH_ON_LOAD = 32
# The last positions of a prompt are compared, so it runs this far past a window.
_COMPARED = 8
_NO_LENGTH = re.compile("hidden|intermediate|vocab|token_id|dim|embd|inner|heads?$|layers?$|theta")


class _Run(NamedTuple):
    """A prompt through the model's own pass: its last logits, and every layer's z there."""

    prompt: Tokens
    edits: Edits
    logits: Tensor
    z: list[Tensor]


class Verifier:
    """Keeps a network on the fastest route that is proven for prompts as long as it has met."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._proven = min(LENGTH_ON_LOAD, network.shape.context)
        self._windows = set(_lengths(network.model.config.get_text_config().to_dict()))
        # Before anything is swapped or moved, so that those steps are checked too.
        self._runs = self._own_runs(self._proven)

    def choose_route(self) -> None:
        network = self._network
        try:
            network.take(Route.PACKED)
            _compare(network, self._runs)
            _compare_growing(network, self._runs[2])
        except Exception as error:
            # Code that expects a mask, or a whole prompt, can fail in any way.
            if is_out_of_memory(error):
                raise
            network.take(Route.PADDED)
            _compare(network, self._runs)

    def cover(self, length: int) -> None:
        """Check again if such a prompt reaches past a window that no checked one has.

        A window, a chunk or any such limit is a number in the config.
        """
        passed = max((n for n in self._windows if n <= length + 1), default=0)
        needed = min(passed + _COMPARED, self._network.shape.context)
        if needed > self._proven:
            route = self._network.route
            try:
                self._runs = self._own_runs(needed)
                self.choose_route()
            except BaseException:
                self._network.take(route)
                raise
            self._proven = needed

    def _own_runs(self, length: int) -> list[_Run]:
        network, edits = self._network, _edits(self._network.shape)
        network.take(Route.PADDED)
        random = np.random.default_rng(0)
        long = tuple(random.integers(min(network.shape.vocabulary, 2000), size=length).tolist())
        middle, short = long[: 2 * length // 3] + long[-1:], (long[:3] + long[-2:])[:length]
        cases = ((long, edits), (middle, edits), (short, ()), (long[:3], ()), (long[:-3:-1], ()))
        runs = [_own_run(network, prompt, its_edits) for prompt, its_edits in cases]
        if not _error(runs[3].z[-1], runs[2].z[-1][:3]) <= Z_TOLERANCE:
            raise Unsupported("it is not causal: a token's value depends on the tokens after it")
        return runs


def _edits(shape: Shape) -> Edits:
    """They start halfway up, so that the layers below are skipped."""
    layer = shape.layers // 2
    sites = (Site("z", layer, [shape.heads - 1]), Site("attn_out", layer), Site("mlp_out", layer))
    return tuple(Edit(site, "all", None, keep=0.5) for site in sites)


@torch.inference_mode()
def _own_run(network: Network, prompt: Tokens, edits: Edits) -> _Run:
    z = []

    def visit(layer: int, name: str, activation: Tensor) -> Tensor:
        for edit in edits:
            if (edit.site.name, edit.site.layer) == (name, layer):
                activation = activation.clone()
                activation[..., network.columns(edit.site)] *= edit.keep
        if name == "z":
            z.append(activation.flatten(0, -2)[-_COMPARED:].cpu().clone())
        return activation

    def keep_the_last(_: Any, args: tuple[Tensor, ...]) -> Tensor:
        return args[0][:, -_COMPARED:]

    with ExitStack() as hooks:
        hooks.enter_context(network.unembedding.register_forward_pre_hook(keep_the_last))
        for layer, block in enumerate(network.blocks):
            names = {"z", *(edit.site.name for edit in edits if edit.site.layer == layer)}
            hooks.enter_context(block.visiting(names, partial(visit, layer)))
        logits = network.run({"input_ids": torch.tensor([prompt])})[0].cpu()
    if not logits.isfinite().all():
        raise FloatingPointError("The model gives non-finite logits.")
    return _Run(prompt, edits, logits, z)


def _compare(network: Network, runs: list[_Run]) -> None:
    forest, layers = Forest(), range(network.shape.layers)
    nodes = [
        node
        for run in runs
        for node in forest.add(Row(run.prompt), (), run.edits, layers[-1])[-_COMPARED:]
    ]
    sites = [Site(name, layer) for layer in layers for name in MAIN_SITES]
    tapped = forward(network, forest, dict.fromkeys(sites, nodes))
    for layer in layers:
        pre, z, attention, mlp, post = (tapped[Site(name, layer)].cpu() for name in MAIN_SITES)
        own = torch.cat([run.z[layer] for run in runs])
        _require(
            f"the heads of its block {layer} depend on what else is in the batch",
            z,
            own,
            Z_TOLERANCE,
        )
        _require(f"the sites of its block {layer} do not add up", pre + attention + mlp, post)

    resid, own = tapped[Site("resid_post", layers[-1])], torch.cat([run.logits for run in runs])
    _require("its logits are not those of its last block", network.logits(resid), own)
    best, worst = own.max(-1), own.min(-1)
    gaps = network.logit_gap(resid, best.indices.tolist(), worst.indices.tolist())
    _require("its logits cannot be computed two at a time", gaps, best.values - worst.values)


def _compare_growing(network: Network, run: _Run) -> None:
    """Generation computes only each new token, from the keys and values of earlier passes."""
    forest, past = Forest(every_layer=True), Past(passes=2)
    output = Site("resid_post", network.shape.layers - 1)
    for prompt in (run.prompt[:-1], run.prompt):
        end = forest.add(Row(prompt), (), (), output.layer)[-1:]
        resid = forward(network, forest, {output: end}, past)[output]
    _require("its next token differs", network.logits(resid), run.logits[-1:])


def _require(fault: str, values: Tensor, expected: Tensor, tolerance: float = TOLERANCE) -> None:
    if not (error := _error(values, expected)) <= tolerance:
        raise Unsupported(f"{fault} (they are off by {error:.1%})")


def _error(values: Tensor, expected: Tensor) -> float:
    """The mean over positions, each relative to its own spread."""
    values, expected = (t.cpu().double().reshape(len(expected), -1) for t in (values, expected))
    centre = expected.mean(-1, keepdim=True) if expected.shape[-1] > 1 else 0
    spread = (expected - centre).norm(dim=-1).clamp(min=1e-12)
    return float(((values - expected).norm(dim=-1) / spread).mean())


def _lengths(config: Mapping[str, Any]) -> Iterator[int]:
    for key, value in config.items():
        if isinstance(value, Mapping):
            yield from _lengths(value)
        elif not _NO_LENGTH.search(str(key)):
            values = value if isinstance(value, list) else [value]
            yield from (number for number in values if type(number) is int)
