"""The edits and taps of one forward pass."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from harness.engine.attention import Past
from harness.engine.blocks import Block
from harness.engine.calls import sent_to
from harness.engine.edits import Donor, Edit, Table, Transform, Vector
from harness.engine.forest import Forest, Placement
from harness.engine.layouts import Layout, Packed
from harness.engine.sites import SITE_NAMES, Site
from harness.errors import InputError

if TYPE_CHECKING:
    from harness.engine.network import Network


class Pass:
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
        self._heads = network.shape.heads
        self._past = past
        self._edits: dict[tuple[str, int], list[tuple[Edit, Placement]]] = defaultdict(list)
        self._taps: dict[tuple[str, int], list[tuple[Site, list[int]]]] = defaultdict(list)
        self._read: dict[int, list[int]] = defaultdict(list)
        for edit, placement in forest.placements():
            self._edits[edit.site.name, edit.site.layer].append((edit, placement))
            self._note_read(edit.site, placement.sources)
        for site, nodes in taps.items():
            holders = [forest.at(node, site.layer) for node in nodes]
            self._taps[site.name, site.layer].append((site, holders))
            self._note_read(site, holders)
        sites = {*taps, *(edit.site for edits in self._edits.values() for edit, _ in edits)}
        self._columns = {site: _as_index(network.columns(site)) for site in sites}

    def _note_read(self, site: Site, nodes: list[int]) -> None:
        """Up to z, a block computes every row in any case."""
        if SITE_NAMES.index(site.name) > SITE_NAMES.index("z"):
            self._read[site.layer] += nodes

    def run_on(self, nodes: np.ndarray) -> None:
        self.nodes = nodes
        self.row_of.fill(-1)
        self.row_of[nodes] = np.arange(len(nodes))

    def rows(self, nodes: Sequence[int] | np.ndarray) -> Tensor:
        return torch.from_numpy(self.row_of[np.asarray(nodes, dtype=np.int64)])

    def visit(self, name: str, layer: int, activation: Tensor) -> Tensor:
        for edit, placement in self._edits.get((name, layer), ()):
            self._apply(edit, placement, activation)
        for site, nodes in self._taps.get((name, layer), ()):
            tapped = activation[sent_to(activation, self.rows(nodes))]
            if name == "pattern":
                by_head = tapped.unflatten(1, (self._heads, -1))
                self.tapped[site] = by_head[:, list(site.heads) or slice(None)]
            else:
                self.tapped[site] = tapped[:, self._columns[site]]
        return activation

    def _apply(self, edit: Edit, placement: Placement, activation: Tensor) -> None:
        rows = self.rows(placement.nodes)
        running = rows >= 0
        columns = self._columns[edit.site]
        cells = (rows[running, None], columns) if edit.site.heads else (rows[running],)
        own = activation[cells]
        value: Tensor | float = 0.0
        if isinstance(edit.value, Donor):
            if self._past:
                table = self._past.extend(edit, activation)
                sources = torch.tensor(placement.sources, dtype=torch.long)
            else:
                table, sources = activation, self.rows(placement.sources)
            value = table[sources[running]][:, columns]
        elif isinstance(edit.value, Table):
            vectors = edit.value.vectors[np.array(placement.table_rows, dtype=int)[running.numpy()]]
            value = activation.new_tensor(vectors)
        elif isinstance(edit.value, Transform) and len(own):
            value = _transformed(edit.value, own)
        elif isinstance(edit.value, Vector):
            value = activation.new_tensor(edit.value.array)
            if len(value) != own.shape[1]:
                raise InputError(
                    f"The site {edit.site.name} takes a vector of {own.shape[1]} numbers, "
                    f"not {len(value)}."
                )
        activation[cells] = edit.keep * own + edit.weight * value

    def hooks(self, block: Block, layer: int, layout: Layout, is_top: bool) -> ExitStack:
        """Visit the sites inside a block. In the top block, finish only the rows that are read."""

        def visit(name: str, batch: Tensor) -> Tensor:
            return layout.spread(self.visit(name, layer, layout.collect(batch))).view_as(batch)

        names = {name for name, at in (*self._edits, *self._taps) if at == layer}
        hooks = block.visiting(names, visit)
        hooks.enter_context(layout.attending(wants_pattern="pattern" in names))
        if is_top and isinstance(layout, Packed) and "mlp_hidden" not in names:
            read = self.rows(np.unique([self.nodes[0], *self._read[layer]]))
            hooks.enter_context(block.finishing_only(read[read >= 0], len(self.nodes)))
        return hooks


def _as_index(columns: list[int] | slice) -> Tensor | slice:
    return columns if isinstance(columns, slice) else torch.tensor(columns)


def _transformed(transform: Transform, rows: Tensor) -> Tensor:
    def call(given: Tensor) -> Tensor:
        result = transform.function(given.clone())
        if (shape := tuple(getattr(result, "shape", ()))) != given.shape:
            raise InputError(
                f"Apply's function must return a tensor of the shape that it is given, "
                f"{tuple(given.shape)}, not {shape or type(result).__name__}."
            )
        return torch.as_tensor(result).to(given)

    result = call(rows)
    # The top block leaves zeros in the rows that nothing reads.
    if not result[rows.any(-1)].isfinite().all():
        raise InputError("Apply's function gave a value that is not finite.")
    # Else a value would depend on what shares its batch.
    if (result[-1:] - call(rows[-1:])).norm() > 1e-3 * (result[-1].norm() + rows[-1].norm()):
        raise InputError(
            "Apply's function gives a row another value when it comes alone; "
            "it must neither mix rows nor draw random numbers."
        )
    return result
