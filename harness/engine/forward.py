"""The one forward pass: a forest through the model's own blocks, with edits and taps."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from harness.engine.attention import Layout, Past, ancestry
from harness.engine.edits import Edit, Vector
from harness.engine.forest import Forest, Placement
from harness.engine.sites import Site

if TYPE_CHECKING:
    from harness.engine.network import Block, Network


@torch.inference_mode()
def forward(
    network: Network, forest: Forest, taps: Mapping[Site, Sequence[int]], past: Past | None = None
) -> dict[Site, Tensor]:
    """Each tapped site's activations at its nodes, after any edits.

    With ``past``, only the nodes added since the previous pass are computed.
    """
    start = past.nodes if past else 0
    first, last, twin = map(np.array, (forest.first, forest.last, forest.twin))
    is_new = np.arange(len(forest)) >= start
    ancestors = ancestry(forest)
    embedded = network.embed(forest.token[start:], forest.position[start:])
    state = _Pass(network, forest, taps, past)
    state.run_on(np.flatnonzero(is_new))
    resid, kwargs = embedded.resid, dict[str, Any]()

    top = max(site.layer for site in taps)
    for layer, block in enumerate(network.blocks[: top + 1]):
        nodes = np.flatnonzero(is_new & (first <= layer) & (layer <= last))
        if not kwargs or not np.array_equal(nodes, state.nodes):
            starting = (first[nodes] == layer) & (layer > 0)
            resid = resid[state.rows(np.where(starting, twin[nodes], nodes))]
            state.run_on(nodes)
            key_row = np.arange(len(forest)) if past else state.row_of
            kwargs = embedded.kwargs_for(torch.from_numpy(nodes - start))
            kwargs["layout"] = Layout(ancestors, nodes, key_row, past)
        resid = state.visit("resid_pre", layer, resid)
        with state.hooks(block, layer, is_top=layer == top):
            output = block.whole(resid[None], *embedded.args, **kwargs)
        resid = state.visit("resid_post", layer, _first(output)[0])
    if past:
        past.nodes = len(forest)
    return state.tapped


class _Pass:
    """Applies the edits and fills the taps of one pass. Activations are ``[rows, width]``."""

    def __init__(
        self,
        network: Network,
        forest: Forest,
        taps: Mapping[Site, Sequence[int]],
        past: Past | None,
    ) -> None:
        self.tapped: dict[Site, Tensor] = {}
        self.row_of = np.empty(len(forest), dtype=np.int64)
        self._shape = network.shape
        self._past = past
        self._edits: dict[tuple[str, int], list[tuple[Edit, Placement]]] = defaultdict(list)
        self._taps: dict[tuple[str, int], list[tuple[Site, list[int]]]] = defaultdict(list)
        self._read: dict[int, list[int]] = defaultdict(list)
        for edit, placement in forest.placements():
            self._edits[edit.site.name, edit.site.layer].append((edit, placement))
            self._read[edit.site.layer] += placement.sources
        for site, nodes in taps.items():
            holders = [forest.at(node, site.layer) for node in nodes]
            self._taps[site.name, site.layer].append((site, holders))
            self._read[site.layer] += holders

    def run_on(self, nodes: np.ndarray) -> None:
        self.nodes = nodes
        self.row_of.fill(-1)
        self.row_of[nodes] = np.arange(len(nodes))

    def rows(self, nodes: Sequence[int] | np.ndarray) -> Tensor:
        return torch.from_numpy(self.row_of[nodes])

    def visit(self, name: str, layer: int, activation: Tensor) -> Tensor:
        for edit, placement in self._edits.get((name, layer), ()):
            self._apply(edit, placement, activation)
        for site, nodes in self._taps.get((name, layer), ()):
            tapped = activation[self.rows(nodes)]
            self.tapped[site] = tapped[:, site.columns(self._shape)] if site.heads else tapped
        return activation

    def _apply(self, edit: Edit, placement: Placement, activation: Tensor) -> None:
        rows = self.rows(placement.nodes)
        running = rows >= 0
        columns = torch.tensor(edit.site.columns(self._shape)) if edit.site.heads else slice(None)
        value: Tensor | float = 0.0
        if placement.sources:
            if self._past:
                table, sources = (
                    self._past.extend(edit, activation),
                    torch.tensor(placement.sources),
                )
            else:
                table, sources = activation, self.rows(placement.sources)
            value = table[sources[running]][:, columns]
        elif isinstance(edit.value, Vector):
            value = activation.new_tensor(edit.value.array)
        cells = (rows[running, None], columns) if edit.site.heads else (rows[running],)
        activation[cells] = edit.keep * activation[cells] + edit.weight * value

    @contextmanager
    def hooks(self, block: Block, layer: int, is_top: bool) -> Iterator[None]:
        """Visit the sites inside a block. In the top block, finish only the rows that are read."""
        read = self.rows(np.unique(self._read[layer])) if is_top else None
        if read is not None:
            read = read[read >= 0]

        def before(name: str | None, args: tuple[Any, ...]) -> tuple[Any, ...]:
            inputs = self.visit(name, layer, args[0][0]) if name else args[0][0]
            return ((inputs if read is None else inputs[read])[None], *args[1:])

        def after(name: str, output: Any) -> Any:
            result = _first(output)[0]
            if read is not None:
                whole = result.new_zeros(len(self.nodes), result.shape[-1])
                result = whole.index_copy_(0, read.to(whole.device), result)
            result = self.visit(name, layer, result)[None]
            return (result, *output[1:]) if isinstance(output, tuple) else result

        projection, mlp = block.output_projection, block.mlp
        with ExitStack() as stack:
            for hook in (
                projection.register_forward_pre_hook(lambda _, args: before("z", args)),
                projection.register_forward_hook(lambda _, __, out: after("attn_out", out)),
                mlp.register_forward_pre_hook(lambda _, args: before(None, args)),
                mlp.register_forward_hook(lambda _, __, out: after("mlp_out", out)),
            ):
                stack.enter_context(hook)
            yield


def _first(output: Tensor | tuple[Tensor, ...]) -> Tensor:
    return output[0] if isinstance(output, tuple) else output
