"""The authors' procedure: their heads, their ablation and their rows, on one model."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from harness import Head, Intact, Patch, Probes, Site, Values, parse_heads

from ..calibration import expected_calibration_error
from ..experiment import FAMILIES, PAPERS_ABLATION, Experiment, Family, Heads
from .corpora import BALANCED, Reader, corpus, in_tokens, padded, row_by_row, train

if TYPE_CHECKING:
    from harness import Model

TRIO = parse_heads("0:2,0:4,0:7")
LEAD = TRIO[0]
# Section 5.1 takes the first rows of each train split, and so does Figure 6.
GEOMETRY_ROWS = 64
MEDIATION_ROWS = 80
SEEDS = 3
SIMULATED_PAIRS = 1000
AS_PUBLISHED = row_by_row(padded)


@dataclass(frozen=True)
class Authors:
    """`read` turns text rows into token rows; `version` picks the model's own corpora."""

    model: Model
    folder: Path
    version: str = BALANCED
    read: Reader = AS_PUBLISHED

    def reading(self, read: Reader) -> Authors:
        return replace(self, read=read)

    def train(self, *families: str, first: int | None = None) -> Experiment:
        """On the train splits, as in Table 1."""
        return self.on({f: train(self.folder, f, self.version)[:first] for f in families})

    def raw(self, *families: str, first: int | None = None) -> Experiment:
        """On the corpora as they were before balancing and splitting."""
        return self.on({f: corpus(self.folder, f)[:first] for f in families})

    def all_tasks(self) -> Experiment:
        return self.train(*FAMILIES)

    def on(self, texts: Mapping[str, Probes]) -> Experiment:
        rows = {name: self.read(part, self.model.tokenizer) for name, part in texts.items()}
        families = tuple(Family(name, part, part) for name, part in rows.items())
        return Experiment(self.model, PAPERS_ABLATION, families, full=False)

    def table_1(self, family: str, heads: Head | Heads) -> dict[str, Values]:
        """The baseline is the intact model. The authors' is the mean over every head's ablation,
        which takes hundreds of times as long and is within 0.007 of it on GPT-2 Medium."""
        intact, ablated = (side.logit_diff for side in self.train(family).outcomes(heads))
        return {
            "baseline": intact,
            "ablated": ablated.named("ablated logit difference"),
            "change": ablated - intact,
        }

    def intact_level(self, texts: Probes) -> Values:
        (intact,) = self.on({"rows": texts}).measure([Intact()])
        return intact.logit_diff

    def with_corrupt_stream(self, texts: Probes, layers: Iterable[int]) -> list[Values]:
        """By layer, the logit difference once the corrupt batch's residual stream is copied in.

        Each batch has a width of its own, and only the columns that both have are copied.
        """
        into, donors = (padded(side, self.model.tokenizer) for side in (texts, texts.swapped()))
        width, donor_width = len(into.rows[0].prompt), len(donors.rows[0].prompt)
        # The engine wants equal lengths; what follows the copied columns cannot reach them.
        fitted = [[*row.prompt, *row.prompt[-1:] * width][:width] for row in donors]
        columns = zip(*((row.prompt, row.target, row.foil) for row in into), strict=True)
        rows, shared = in_tokens(texts, *columns, corrupts=fitted), range(min(width, donor_width))
        patches = [Patch(Site("resid_post", layer), positions=shared) for layer in layers]
        runs = self.model.measure(rows, patches, metrics=["logit_diff"])
        return [run.logit_diff.named("logit difference with the stream copied in") for run in runs]


def heads_named(label: str) -> Heads:
    """The heads that begin a number's name, such as `0:2+0:4 percentile`."""
    return parse_heads(label.split()[0].split("+"))


def task_gains(experiment: Experiment, head_sets: Sequence[Head | Heads]) -> np.ndarray:
    """`[task, set]`: the mean gain over each task's rows."""
    return np.array([np.mean(task.gains(head_sets), 1) for task in experiment.by_family.values()])


def single_null(experiment: Experiment) -> np.ndarray:
    """The gain of every other layer-0 head on every task, once for each seed.

    Nothing is random, so the seeds only repeat each value; that moves the interpolated quantiles.
    """
    gains = task_gains(experiment, [head for head in experiment.layer_0 if head not in TRIO])
    return np.tile(gains, SEEDS).ravel()


def pair_null(experiment: Experiment) -> np.ndarray:
    """Sums of two single gains, from any two tasks. No pair is ablated."""
    singles, rng = single_null(experiment), np.random.default_rng(0)
    return np.array([rng.choice(singles, 2, replace=False).sum() for _ in range(SIMULATED_PAIRS)])


def self_labelled(logit_diff: Values) -> Values:
    """Logit differences toward the authors' label, which is the answer that the model prefers."""
    return Values(np.abs(logit_diff), logit_diff.items, logit_diff.name, logit_diff.unit)


def authors_ece(logit_diff: np.ndarray) -> float:
    """Their bins split p(target) at one half, so none holds both labels."""
    return expected_calibration_error(np.abs(np.asarray(logit_diff)))
