"""Readings from inside the network."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from harness.engine.batching import Budget
from harness.engine.reading import OnePassReading, Tap, Values, split, to_numpy
from harness.engine.scores import first_token_gap
from harness.engine.sites import Positions, Site, resolve_positions
from harness.probes.tokenise import Row


@dataclass(frozen=True)
class Activations(OnePassReading):
    sites: tuple[Site, ...]
    positions: Positions

    @property
    def outputs(self) -> tuple[str, ...]:
        return tuple(repr((site, self.positions)) for site in self.sites)

    def taps(self, row: Row) -> list[Tap]:
        positions = resolve_positions(self.positions, len(row.prompt), len(row.prompt))
        return [Tap(list(dict.fromkeys(self.sites)), positions)]

    def values(self, rows: list[Row], tapped: dict[Site, Tensor], budget: Budget) -> Values:
        lengths = [len(self.taps(row)[0].positions) for row in rows]
        return {
            name: split(to_numpy(tapped[site]), lengths)
            for name, site in zip(self.outputs, self.sites, strict=True)
        }


@dataclass(frozen=True)
class LogitLens(OnePassReading):
    """The first-token logit difference that each site would give, read as the output."""

    sites: tuple[Site, ...]

    @property
    def outputs(self) -> tuple[str, ...]:
        return (repr(self),)

    def taps(self, row: Row) -> list[Tap]:
        return [Tap(self.sites, [len(row.prompt) - 1])]

    def values(self, rows: list[Row], tapped: dict[Site, Tensor], budget: Budget) -> Values:
        gaps = [first_token_gap(tapped[site], rows, budget) for site in self.sites]
        return {self.outputs[0]: list(np.stack(gaps, axis=-1))}
