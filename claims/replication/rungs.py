"""The choices that lie between the authors' procedure and the project's, as trials."""

from dataclasses import replace

import numpy as np

from harness import Probes
from harness.engine.metrics import Measurement

from ..trial import Trial
from .authors import TRIO
from .corpora import row_by_row, train, unpadded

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


def on_authors_rows(authors, families, first=None):
    readings = {
        PUBLISHED_PROCEDURE: authors.read,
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
    """Logit differences weighted so that their mean over items is the mean of the tasks' means."""

    @classmethod
    def of(cls, trial):
        # As a full trial, it is never cut down to a sample.
        return cls(trial.model, trial.kind, trial.families, full=True)

    def outcomes(self, heads):
        items = np.array([len(set(family.judged.items)) for family in self.families])
        weights = np.repeat(items.mean() / items, [len(family.judged) for family in self.families])
        sides = super().outcomes(heads)
        return [Measurement({"logit_diff": weights * side.logit_diff}) for side in sides]

    def gain(self, heads):
        intact, ablated = self.outcomes(heads)
        return ablated.logit_diff - intact.logit_diff
