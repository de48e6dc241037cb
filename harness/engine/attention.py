"""Attention over a forest: each node attends to its ancestors and itself.

One dense mask would be quadratic in the batch. Instead, neighbouring nodes form tiles, and a tile
looks only at the keys that its own nodes can see.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor

from harness.engine.forest import ROOT, Forest

SHORT_TILE, LONG_TILE = 32, 128


class Past:
    """Activations of a forest's earlier nodes, so that a later pass computes only new ones."""

    def __init__(self) -> None:
        self.nodes = 0
        self._tables: dict[object, Tensor] = {}

    def extend(self, name: object, new: Tensor) -> Tensor:
        old = self._tables.get(name)
        self._tables[name] = new.clone() if old is None else torch.cat([old, new])
        return self._tables[name]


@dataclass
class Tiles:
    """Tiles of one size: rows of queries and of keys, and how far back each key lies."""

    queries: Tensor  # [tiles, tile]
    keys: Tensor  # [tiles, keys]
    distance: Tensor  # [tiles, 1, tile, keys]; negative where the key is no ancestor
    _masks: dict[object, Tensor] = field(default_factory=dict)

    def mask(self, window: int | None, like: Tensor) -> Tensor:
        if (key := (window, like.device)) not in self._masks:
            hidden = self.distance < 0
            if window is not None:
                hidden |= self.distance >= window
            self._masks[key] = like.new_zeros(hidden.shape).masked_fill(
                hidden.to(like.device), -torch.inf
            )
        return self._masks[key]


def ancestry(forest: Forest) -> np.ndarray:
    """``[node, position]``: the node's ancestor at that position, or ROOT past its own."""
    table = np.full((len(forest), max(forest.position) + 1), ROOT, dtype=np.int32)
    for node, (parent, position) in enumerate(zip(forest.parent, forest.position, strict=True)):
        table[node, :position] = table[parent, :position]
        table[node, position] = node
    return table


class Layout:
    """How the nodes that run at a layer attend. ``key_row`` finds a node among the keys."""

    def __init__(
        self, ancestors: np.ndarray, nodes: np.ndarray, key_row: np.ndarray, past: Past | None
    ) -> None:
        self.past = past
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
            query, key = nodes[tiles][:, :, None], keys[:, None, :]
            visible = (ancestors[query, position[key]] == key) & real[:, None, :]
            distance = np.where(visible, position[query] - position[key], -1)[:, None]
            tensor = torch.from_numpy
            self.groups.append(Tiles(tensor(tiles), tensor(key_row[keys]), tensor(distance)))


def packed_attention(
    module: Any, query: Tensor, key: Tensor, value: Tensor, _mask: None, **options: Any
) -> tuple[Tensor, None]:
    """An attention function for transformers, on ``[1, heads, nodes, head_width]`` inputs."""
    layout: Layout = options["layout"]
    if options.get("softcap") is not None or options.get("s_aux") is not None:
        raise NotImplementedError("its attention is not a plain softmax")
    window = options.get("sliding_window", getattr(module.config, "sliding_window", None))
    query, key, value = (tensor[0].transpose(0, 1) for tensor in (query, key, value))
    if layout.past:
        key = layout.past.extend((module, "keys"), key)
        value = layout.past.extend((module, "values"), value)

    def gather(table: Tensor, rows: Tensor) -> Tensor:
        picked: Tensor = table.index_select(0, rows.flatten().to(table.device))
        return picked.view(*rows.shape, *table.shape[1:]).transpose(1, 2)

    outputs = [
        torch.nn.functional.scaled_dot_product_attention(
            gather(query, tiles.queries),
            gather(key, tiles.keys),
            gather(value, tiles.keys),
            attn_mask=tiles.mask(window, query),
            scale=options.get("scaling"),
            enable_gqa=query.shape[1] != key.shape[1],
        )
        .transpose(1, 2)
        .flatten(0, 1)
        for tiles in layout.groups
    ]
    if len(outputs) == 1:
        return outputs[0][None, : len(query)], None
    z = outputs[0].new_empty(len(query), *outputs[0].shape[1:])
    for tiles, output in zip(layout.groups, outputs, strict=True):
        z.index_copy_(0, tiles.queries.flatten().to(z.device), output)
    return z[None], None
