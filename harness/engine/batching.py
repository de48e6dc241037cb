"""Cut a list of jobs into forests that fit the memory budget and share what they can."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from harness.engine.attention import LONG_TILE
from harness.engine.edits import Donor, Edits, first_layer
from harness.engine.forest import Forest
from harness.engine.layouts import Route
from harness.probes.tokenise import Row

if TYPE_CHECKING:
    from harness.engine.network import Network

# A CPU gains nothing beyond this many; a GPU wants all that it can get.
CPU_BATCH_NODES, GPU_BATCH_NODES = 1536, 32768
# Runs that share a batch with their intact twins or donors, to spread the cost of those.
RUNS_PER_TWIN = 32


class Job(NamedTuple):
    row: Row
    edits: Edits


@dataclass(frozen=True)
class Budget:
    """Turns a limit on working memory into batch sizes."""

    network: Network
    megabytes: float

    def size(self, forest: Forest, growth: int = 0, runs: int = 0) -> int:
        """The rows that a forest takes, once some of its runs have each grown by some tokens."""
        if self.network.route is Route.PACKED:
            return len(forest) + runs * growth
        return max(forest.leaves, runs) * (forest.longest + growth)

    def nodes(self, longest: int) -> int:
        """Nodes per pass. Long prompts get more, so that a shared prefix still pays."""
        ideal = CPU_BATCH_NODES if self.network.device.type == "cpu" else GPU_BATCH_NODES
        return min(max(ideal, 4 * longest), self._fit(self._bytes_per_node(longest)))

    def remembered_nodes(self, longest: int) -> int:
        """Nodes that fit when every layer's keys and values are kept between passes."""
        shape = self.network.shape
        kept = 2 * (shape.layers + 1) * shape.width * self.network.dtype.itemsize
        return self._fit(kept + self._bytes_per_node(longest))

    def distributions(self) -> int:
        """Positions to project onto the whole vocabulary at once."""
        ideal = 96 if self.network.device.type == "cpu" else 2048
        return min(ideal, self._fit(32 * self.network.shape.vocabulary))

    def _bytes_per_node(self, longest: int) -> int:
        network = self.network
        gathered_keys = 2 * (2 + longest // LONG_TILE)
        scores = 3 * network.shape.heads * longest
        values = 4 * network.widest + (12 + gathered_keys) * network.shape.width + scores
        return values * network.dtype.itemsize + 48 * longest

    def _fit(self, bytes_each: int) -> int:
        return max(1, int(self.megabytes * 2**20 / bytes_each))


def sharing_order(jobs: Sequence[Job], nodes: int) -> list[int]:
    """Job indices, ordered so that neighbours share the most nodes.

    Prompts are sorted. Where runs lean on intact nodes, a few prompts go through many
    interventions before the next few do; otherwise all prompts go through each in turn.
    """
    by_depth = sorted(dict.fromkeys(job.edits for job in jobs), key=first_layer)
    turn = {edits: index for index, edits in enumerate(by_depth)}
    leaning = sum(map(_leans_on_intact, by_depth))
    chunk_nodes = nodes / min(len(by_depth) + 1, RUNS_PER_TWIN) if leaning else float("inf")

    place: dict[Row, tuple[int, int]] = {}
    chunk, size, previous = 0, 0, Row(())
    for index, row in enumerate(sorted({job.row for job in jobs}, key=lambda row: row[:3])):
        shared = _shared_length(previous.prompt, row.prompt)
        # A new chunk pays for the shared prefix again, so it has to be worth more than that.
        if size >= max(chunk_nodes, 4 * shared):
            chunk, size, shared = chunk + 1, 0, 0
        size += len(row.prompt) - shared
        place[row], previous = (chunk, index), row

    def key(index: int) -> tuple[int, int, int]:
        chunk, rank = place[jobs[index].row]
        return chunk, turn[jobs[index].edits], rank

    return sorted(range(len(jobs)), key=key)


def _leans_on_intact(edits: Edits) -> bool:
    return first_layer(edits) > 0 or any(
        isinstance(edit.value, Donor) or edit.positions != "all" for edit in edits
    )


def _shared_length(a: Sequence[int], b: Sequence[int]) -> int:
    differing = (index for index, (x, y) in enumerate(zip(a, b, strict=False)) if x != y)
    return next(differing, min(len(a), len(b)))
