"""The one forward pass: a forest through the model's own blocks, with edits and taps."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from harness.engine.attention import Past, Tiling
from harness.engine.calls import Call, main_output
from harness.engine.editing import Pass
from harness.engine.forest import Forest
from harness.engine.layouts import Layout, Packed, Padded, Route
from harness.engine.sites import Site

if TYPE_CHECKING:
    from harness.engine.network import Network


@torch.inference_mode()
def forward(
    network: Network, forest: Forest, taps: Mapping[Site, Sequence[int]], past: Past | None = None
) -> dict[Site, Tensor]:
    """Each tapped site's activations at its nodes, after any edits.

    With ``past``, a packed pass computes only the nodes added since the previous one.
    """
    route, top = network.route, max(site.layer for site in taps)
    past = past if route is Route.PACKED else None
    first, last, twin = map(np.array, (forest.first, forest.last, forest.twin))
    is_new = np.arange(len(forest)) >= (past.nodes if past else 0)
    ancestors = forest.ancestry()
    state = Pass(network, forest, taps, past)

    def lay_out(nodes: np.ndarray) -> tuple[Layout, list[Call]]:
        state.run_on(nodes)
        layout: Layout
        if route is Route.PACKED:
            key_row = np.arange(len(forest)) if past else state.row_of
            layout = Packed(forest, nodes, Tiling(ancestors, nodes, key_row, past, network.device))
        else:
            layout = Padded(forest, nodes, ancestors)
        return layout, network.block_calls(layout.inputs)

    def running_at(layer: int) -> np.ndarray:
        return np.flatnonzero(is_new & (first <= layer) & (layer <= last))

    layout, calls = lay_out(running_at(0))
    resid = layout.collect(calls[0].resid)
    for layer, block in enumerate(network.blocks[: top + 1]):
        if not np.array_equal(nodes := running_at(layer), state.nodes):
            resid = resid[state.rows(np.where(first[nodes] == layer, twin[nodes], nodes))]
            layout, calls = lay_out(nodes)
        resid = state.visit("resid_pre", layer, resid)
        with state.hooks(block, layer, layout, is_top=layer == top):
            output = calls[layer].on(layout.spread(resid)).to(block.whole)
        resid = state.visit("resid_post", layer, layout.collect(main_output(output)))
    if past:
        past.end_pass(len(forest))
    return state.tapped
