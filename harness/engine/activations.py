"""Readings from inside the network."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from harness.engine.batching import Budget
from harness.engine.positions import Positions, resolve_positions
from harness.engine.reading import OnePassReading, Outputs, Tap, split, to_numpy
from harness.engine.scores import first_token_gap
from harness.engine.sites import Site
from harness.probes.tokenise import Row


@dataclass(frozen=True)
class Activations(OnePassReading):
    sites: tuple[Site, ...]
    positions: Positions

    @property
    def outputs(self) -> tuple[str, ...]:
        return tuple(repr((site, self.positions)) for site in self.sites)

    def indices(self, row: Row) -> Sequence[int]:
        return resolve_positions(self.positions, row, len(row.prompt))

    def taps(self, row: Row) -> list[Tap]:
        return [Tap(list(dict.fromkeys(self.sites)), self.indices(row))]

    def values(self, rows: list[Row], tapped: dict[Site, Tensor], budget: Budget) -> Outputs:
        lengths, values = [len(self.indices(row)) for row in rows], {}
        for name, site in zip(self.outputs, self.sites, strict=True):
            arrays = split(to_numpy(tapped[site]), lengths)
            if site.name == "pattern":  # Its keys are padded to the batch's longest prompt.
                arrays = [a[..., : len(row.prompt)] for a, row in zip(arrays, rows, strict=True)]
            values[name] = arrays
        return values

    def shaped(self, site: Site, row: Row, flat: np.ndarray) -> np.ndarray:
        """A copy, since cached arrays are read-only and equal prompts share one."""
        keys = [len(row.prompt)] * (site.name == "pattern")
        positions = len(self.indices(row))
        return flat.reshape(positions, -1 if positions else 0, *keys).copy()


@dataclass(frozen=True)
class LogitLens(OnePassReading):
    """The first-token logit difference that each site would give, read as the output."""

    sites: tuple[Site, ...]

    @property
    def outputs(self) -> tuple[str, ...]:
        return (repr(self),)

    def taps(self, row: Row) -> list[Tap]:
        return [Tap(self.sites, [len(row.prompt) - 1])]

    def values(self, rows: list[Row], tapped: dict[Site, Tensor], budget: Budget) -> Outputs:
        gaps = [first_token_gap(tapped[site], rows, budget) for site in self.sites]
        return {self.outputs[0]: list(np.stack(gaps, axis=-1))}
