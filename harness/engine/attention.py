"""Attention over a forest: each node attends to its ancestors and itself.

One dense mask would be quadratic in the batch. Instead, neighbouring nodes form tiles, and a tile
looks only at the keys that its own nodes can see.
"""

import inspect
from collections import Counter, defaultdict
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from harness.engine.forest import ROOT

SHORT_TILE, LONG_TILE = 32, 128
# Options that fused attention applies, or that the mask or the positions already hold.
_FUSED_OPTIONS = {
    *("dropout", "scaling", "sliding_window", "is_causal"),
    *("position_ids", "use_cache", "output_attentions", "return_dict"),
}

# transformers' own rule for a layer's mask: (batch, head, query position, key position) -> seen.
Reach = Callable[[Tensor, Tensor, Tensor, Tensor], Tensor]


class Past:
    """Activations of a forest's earlier nodes, so that a later pass computes only new ones."""

    def __init__(self, passes: int) -> None:
        self.nodes, self.passes_left = 0, passes
        self._tables: dict[object, Tensor] = {}

    def extend(self, name: object, new: Tensor) -> Tensor:
        table, end = self._tables.get(name, new[:0]), self.nodes + len(new)
        if len(table) < end:
            # Passes after the first are alike, so the second can make room for them all.
            room = len(new) * (self.passes_left if self.nodes else 1)
            grown = new.new_empty(self.nodes + room, *new.shape[1:])
            grown[: self.nodes] = table[: self.nodes]
            table = self._tables[name] = grown
        table[self.nodes : end] = new
        return table[:end]

    def end_pass(self, nodes: int) -> None:
        self.nodes, self.passes_left = nodes, self.passes_left - 1


@dataclass
class Tiles:
    """Tiles of one size: rows of queries and of keys, and where each lies in its prompt."""

    masks: dict[object, Tensor]
    queries: Tensor  # [tiles, tile]
    keys: Tensor  # [tiles, keys]
    query_positions: Tensor  # [tiles, 1, tile, 1]
    key_positions: Tensor  # [tiles, 1, 1, keys]
    is_ancestor: Tensor  # [tiles, 1, tile, keys]

    def mask(self, reach: Reach | None, like: Tensor) -> Tensor:
        if (key := (reach, like.device)) not in self.masks:
            seen = self.is_ancestor.to(like.device)
            if reach:
                first = self.queries.new_zeros((), device=like.device)
                at = (self.query_positions.to(like.device), self.key_positions.to(like.device))
                seen = seen & reach(first, first, *at)
            self.masks[key] = like.new_zeros(seen.shape).masked_fill(~seen, -torch.inf)
        return self.masks[key]


class Tiling:
    """How the nodes that run at a layer attend. ``key_row`` finds a node among the keys."""

    def __init__(
        self,
        ancestors: np.ndarray,
        nodes: np.ndarray,
        key_row: np.ndarray,
        past: Past | None,
        device: torch.device,
    ) -> None:
        self.past, self.longest = past, ancestors.shape[1]
        self.wants_pattern = False
        self.calls: Counter[object] = Counter()
        position = (ancestors != ROOT).sum(axis=1) - 1
        size = min(len(nodes), LONG_TILE if position[nodes].mean() > SHORT_TILE else SHORT_TILE)
        # The last tile repeats its last query to fill up.
        queries = np.minimum(np.arange(-(-len(nodes) // size) * size), len(nodes) - 1)
        by_width = defaultdict(list)
        for tile in queries.reshape(-1, size):
            keys = np.unique(ancestors[nodes[tile]])
            keys = keys[keys != ROOT]
            by_width[len(keys) // (2 * size)].append((tile, keys))

        self.groups = []
        for group in by_width.values():
            tiles = np.stack([tile for tile, _ in group])
            keys = np.full((len(group), max(len(seen) for _, seen in group)), ROOT)
            for padded, (_, seen) in zip(keys, group, strict=True):
                padded[: len(seen)] = seen
            real = keys != ROOT
            keys = np.where(real, keys, keys[:, :1])
            query, key = nodes[tiles][:, None, :, None], keys[:, None, None, :]
            is_ancestor = (ancestors[query, position[key]] == key) & real[:, None, None, :]
            arrays = (tiles, key_row[keys], position[query], position[key], is_ancestor)
            # Once, not in every layer: a copy to a GPU waits for all that the GPU has to do.
            self.groups.append(Tiles({}, *(torch.from_numpy(a).to(device) for a in arrays)))


# Not an argument, since some blocks pass no keyword on to their attention.
current_tiling: ContextVar[Tiling] = ContextVar("current_tiling")


def packed_mask(*, mask_function: Reach, **_: Any) -> Reach:
    """A mask function for transformers. Each layer is handed its own rule: full, window, chunk."""
    return mask_function


def packed_attention(
    module: Any, query: Tensor, key: Tensor, value: Tensor, *args: Any, **options: Any
) -> tuple[Tensor, Tensor | None]:
    """An attention function for transformers, on ``[nodes, heads, 1, head_width]`` inputs."""
    reach = args[0] if args else options.pop("attention_mask")
    tiling = current_tiling.get()
    query, key, value = (tensor.squeeze(2) for tensor in (query, key, value))
    if tiling.past:
        tiling.calls[module] += 1  # A layer may attend more than once.
        key = tiling.past.extend((module, tiling.calls[module], "keys"), key)
        value = tiling.past.extend((module, tiling.calls[module], "values"), value)

    def gather(table: Tensor, rows: Tensor) -> Tensor:
        picked: Tensor = table.index_select(0, rows.flatten().to(table.device))
        return picked.view(*rows.shape, *table.shape[1:]).transpose(1, 2)

    # A cap on the scores, sinks, and the pattern itself need the model's own arithmetic.
    is_plain = all(name in _FUSED_OPTIONS or value is None for name, value in options.items())
    attend = _fused
    if tiling.wants_pattern or not is_plain:
        attend = vars(inspect.getmodule(module))["eager_attention_forward"]
    outputs, patterns = [], []
    for tiles in tiling.groups:
        inputs = (gather(query, tiles.queries), gather(key, tiles.keys), gather(value, tiles.keys))
        z, weights = attend(module, *inputs, tiles.mask(reach, query), **options)
        outputs.append(z)
        if tiling.wants_pattern:
            patterns.append(_by_position(weights, tiles, tiling.longest))
    pattern = _by_node(patterns, tiling, len(query))[:, :, None] if patterns else None
    return _by_node(outputs, tiling, len(query))[:, None], pattern


def _by_node(groups: list[Tensor], tiling: Tiling, nodes: int) -> Tensor:
    """From ``[tiles, tile, ...]`` for each group of tiles to ``[nodes, ...]``."""
    if len(groups) == 1:
        return groups[0].flatten(0, 1)[:nodes]
    table = groups[0].new_empty(nodes, *groups[0].shape[2:])
    for tiles, group in zip(tiling.groups, groups, strict=True):
        table.index_copy_(0, tiles.queries.flatten().to(table.device), group.flatten(0, 1))
    return table


def _by_position(weights: Any, tiles: Tiles, longest: int) -> Tensor:
    """``[tiles, tile, heads, position]``. Of a tile's keys at a position, a node sees only one."""
    positions = tiles.key_positions.to(weights.device).expand_as(weights)
    spread: Tensor = weights.new_zeros(*weights.shape[:-1], longest)
    return spread.scatter_add_(-1, positions, weights).transpose(1, 2)


def _fused(
    _: Any, query: Tensor, key: Tensor, value: Tensor, mask: Tensor, **options: Any
) -> tuple[Tensor, None]:
    z = torch.nn.functional.scaled_dot_product_attention(
        query,
        key,
        value,
        attn_mask=mask,
        scale=options.get("scaling"),
        enable_gqa=query.shape[1] != key.shape[1],
    )
    return z.transpose(1, 2), None
