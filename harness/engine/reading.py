"""What it takes to read something from a model: which nodes to tap, and what to make of them."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from torch import Tensor

from harness.engine.batching import Budget, Job, sharing_order
from harness.engine.forest import Forest
from harness.engine.forward import forward
from harness.engine.sites import Site
from harness.probes.tokenise import Row, Tokens

# For each output's name, one array per job.
Outputs = Mapping[str, Sequence[np.ndarray]]


class Reading(ABC):
    @property
    @abstractmethod
    def outputs(self) -> tuple[str, ...]:
        """Names for the cache, each saying all that its value depends on."""

    @property
    def is_cacheable(self) -> bool:
        return True

    def tokens_in(self, row: Row) -> int:
        """The length of the row's longest run."""
        return row.longest_prompt + max(row.longest_answer, 1) - 1

    @abstractmethod
    def compute(self, jobs: Sequence[Job], budget: Budget) -> Iterator[tuple[list[int], Outputs]]:
        """Batch by batch: the indices of some jobs, and their values."""


class Tap(NamedTuple):
    """Sites to read at some positions of a prompt that ``answer`` continues."""

    sites: Sequence[Site]
    positions: Sequence[int]
    answer: Tokens = ()
    intact: bool = False


class OnePassReading(Reading):
    @abstractmethod
    def taps(self, row: Row) -> list[Tap]: ...

    @abstractmethod
    def values(self, rows: list[Row], tapped: dict[Site, Tensor], budget: Budget) -> Outputs:
        """``tapped`` holds each site's positions end to end, by row and then by tap."""

    def compute(self, jobs: Sequence[Job], budget: Budget) -> Iterator[tuple[list[int], Outputs]]:
        batches = self._batches(jobs, budget)
        upcoming = next(batches, None)
        while upcoming:
            batch, forest, nodes = upcoming
            tapped = forward(budget.network, forest, nodes)
            upcoming = next(batches, None)  # While a GPU is still at work on this pass.
            yield batch, self.values([jobs[index].row for index in batch], tapped, budget)

    def _batches(
        self, jobs: Sequence[Job], budget: Budget
    ) -> Iterator[tuple[list[int], Forest, dict[Site, list[int]]]]:
        """The indices of some jobs, their forest, and the nodes to tap."""
        limit = budget.nodes(max(len(job.row.prompt) for job in jobs))
        pending = sharing_order(jobs, limit)[::-1]
        while pending:
            forest, batch = Forest(), list[int]()
            nodes: dict[Site, list[int]] = defaultdict(list)
            while pending and budget.size(forest) < limit and len(batch) < 4 * limit:
                batch.append(pending.pop())
                row, edits = jobs[batch[-1]]
                for tap in self.taps(row):
                    through = max(site.layer for site in tap.sites)
                    path = forest.add(row, tap.answer, () if tap.intact else edits, through)
                    for site in tap.sites:
                        nodes[site] += [path[position] for position in tap.positions]
            yield batch, forest, nodes


def to_numpy(tensor: Tensor) -> np.ndarray:
    return tensor.cpu().numpy()


def split(values: np.ndarray, lengths: Sequence[int]) -> list[np.ndarray]:
    return np.split(values, np.cumsum(lengths)[:-1])
