"""The choices that lie between the authors' procedure and the project's, as experiments."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from harness import Intervention, Measurement, Probes
from harness.stats import Finding

from ..experiment import ABLATIONS, POOLED_ITEMS, Experiment, Heads
from .authors import TRIO, Authors
from .corpora import Tokenizer, padded, row_by_row, train, unpadded

PUBLISHED_PROCEDURE = "published procedure"
REAL_LAST_TOKEN = "read at the real last token"
DISTINCT_PROMPTS = "a distinct prompt counts once"
OWN_PROBES = "the project's probes"

# Experiments, by the choice that each changes.
Rungs = dict[str, Experiment]


def judged(
    claim: Callable[[Experiment, Heads], Finding], rungs: Mapping[str, Experiment]
) -> dict[str, Finding]:
    """What the claim itself finds on each rung, so that no rule is stated twice."""
    return {choice: claim(experiment, TRIO) for choice, experiment in rungs.items()}


def grid(
    claim: Callable[[Experiment, Heads], Finding],
    authors: Authors,
    their_rows: Callable[[Authors], Experiment],
    own: Experiment,
) -> dict[str, dict[str, Finding]]:
    """The claim on every combination of probes, readout and ablation.

    A distinct prompt of the authors' counts once, and the project's probes are a subset.
    """
    own = own.sample(POOLED_ITEMS)
    rows = {
        "the authors' probes, padded": their_rows(authors.reading(padded)),
        "the authors' probes, real last token": their_rows(authors.reading(unpadded)),
        f"{OWN_PROBES}, padded": own.judging(lambda f: padded(f.judged, own.model.tokenizer)),
        f"{OWN_PROBES}, real last token": own,
    }
    return {name: judged(claim, {k: row.using(k) for k in ABLATIONS}) for name, row in rows.items()}


def on_authors_rows(authors: Authors, families: Sequence[str], first: int | None = None) -> Rungs:
    readers = {
        PUBLISHED_PROCEDURE: authors.read,
        REAL_LAST_TOKEN: row_by_row(unpadded),
        DISTINCT_PROMPTS: unpadded,
    }
    return {c: authors.reading(read).train(*families, first=first) for c, read in readers.items()}


def with_both_labels(authors: Authors, family: str) -> Experiment:
    """Each row joined by its corrupt prompt, whose right answer is the foil."""
    texts = train(authors.folder, family)
    twins = (replace(row, target=row.foil, foil=row.target) for row in texts.swapped())
    both = Probes([*texts, *twins], texts.sources)

    def read(rows: Probes, tokenizer: Tokenizer) -> Probes:
        pairs = zip(unpadded(rows, tokenizer), rows, strict=True)
        return Probes((replace(tokens, item=text.item) for tokens, text in pairs), rows.sources)

    return authors.reading(read).on({family: both})


def on_own_probes(experiment: Experiment, first_choice: str = OWN_PROBES) -> Rungs:
    """The headline claim's own three measurements."""
    return {
        first_choice: experiment,
        "zero ablation": experiment.using("zero"),
        "mean ablation": experiment.using("mean"),
    }


class TaskMeans(Experiment):
    """Logit differences weighted so that their mean over items is the mean of the tasks' means."""

    @classmethod
    def of(cls, experiment: Experiment) -> TaskMeans:
        # As a full experiment, it is never cut down to a sample.
        return cls(experiment.model, experiment.kind, experiment.families, full=True)

    def measure(
        self, interventions: Sequence[Intervention], metrics: Sequence[str] = ("logit_diff",)
    ) -> list[Measurement]:
        items = np.array([len(set(family.judged.items)) for family in self.families])
        weights = np.repeat(items.mean() / items, [len(family.judged) for family in self.families])
        measured = super().measure(interventions, metrics)
        for each in measured:
            gaps = each.logit_diff
            each.logit_diff = (gaps * weights).named(gaps.name, gaps.unit)
        return measured
