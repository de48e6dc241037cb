"""The choices that lie between the authors' procedure and the project's, as trials."""

from dataclasses import replace

import numpy as np

from harness import Probes

from ..trial import Trial
from .authors import TRIO
from .corpora import padded, train, unpadded

PUBLISHED_PROCEDURE = "published procedure"
REAL_LAST_TOKEN = "read at the real last token"
DISTINCT_PROMPTS = "a distinct prompt counts once"
OWN_PROBES = "the project's probes"


class _Verdict:
    """Stands in for ``expect``, and keeps the finding."""

    def __call__(self, finding, **shown):
        self.finding = finding

    def note(self, beside):
        """A rung shows its finding alone."""


def judged(claim, trials):
    """What the claim's own test finds on each trial, so that no rule is stated twice."""
    findings = {}
    for choice, trial in trials.items():
        claim(trial, TRIO, verdict := _Verdict())
        findings[choice] = verdict.finding
    return findings


def row_by_row(read):
    """``read``, with every row an item of its own, as the authors count them."""

    def counted(texts, tokenizer):
        name = texts.sources[0].name
        rows = enumerate(read(texts, tokenizer))
        # With one origin for all corpora, pooling does not merge equal prompts again.
        return Probes(
            (replace(r, item=f"{name} {n}", origin="rows") for n, r in rows), texts.sources
        )

    return counted


def on_authors_rows(authors, families, first=None):
    readings = {
        PUBLISHED_PROCEDURE: row_by_row(padded),
        REAL_LAST_TOKEN: row_by_row(unpadded),
        DISTINCT_PROMPTS: unpadded,
    }
    return {c: authors.but(read=r).train(*families, first=first) for c, r in readings.items()}


def with_both_labels(authors, family):
    """Each row joined by its corrupt prompt, whose right answer is the foil."""
    texts = train(authors.folder, family)
    twins = (replace(row, target=row.foil, foil=row.target) for row in texts.swapped())
    both = Probes([*texts, *twins], texts.sources)

    def read(rows, tokenizer):
        pairs = zip(unpadded(rows, tokenizer), rows, strict=True)
        return Probes((replace(tokens, item=text.item) for tokens, text in pairs), rows.sources)

    return authors.but(read=read).trial({family: both})


def on_own_probes(trial, first_choice=OWN_PROBES):
    """The headline claim's own three measurements."""
    return {
        first_choice: trial,
        "zero ablation": trial.using("zero"),
        "mean ablation": trial.using("mean"),
    }


class TaskMeans(Trial):
    """Gains weighted so that their mean over items is the mean of the tasks' means."""

    @classmethod
    def of(cls, trial):
        # As a full trial, it is never cut down to a sample.
        return cls(trial.model, trial.kind, trial.families, full=True)

    def changes(self, interventions):
        items = np.array([len(set(family.judged.items)) for family in self.families])
        rows = [len(family.judged) for family in self.families]
        return super().changes(interventions) * np.repeat(items.mean() / items, rows)
