"""Section 5.3: the span-aware scores."""

import numpy as np

from harness import Values

from .authors import LEAD, Authors
from .corpora import batch, in_tokens, train
from .published import LD, MEDIUM, SHARE, computed, over_rows, replicates


@replicates(MEDIUM, "span-levels", "levels")
def test_span_levels(authors, family, compare):
    """The span score with head 0:2 ablated: a level, and not a change."""
    span, first = levels(authors, family)
    compare(over_rows(span), LD, beside=[over_rows(first)])


@replicates(MEDIUM, "span-levels", "shares")
def test_span_shares(authors, number, compare):
    """On negation and logic, the span score as a share of the logit difference."""
    tasks = {family: levels(authors, family) for family in ("negation", "logic")}
    shares = [(span.mean() / first.mean(), name, first) for name, (span, first) in tasks.items()]
    share, family, first = min(shares) if number == "lowest" else max(shares)
    measured = computed("span score as a share of the logit difference", share, len(first))
    compare(measured, SHARE, f"on {family}", beside=[over_rows(first)])


def levels(authors: Authors, family: str) -> tuple[Values, Values]:
    """With head 0:2 ablated: the authors' span score of each row, and its logit difference.

    They score the last column of a padded batch of prompts with their answers. In all but the
    longest rows that column is padding, so it is EOS that is scored, and not the answer.
    """
    model, texts, experiment = authors.model, train(authors.folder, family), authors.train(family)
    ablation = [experiment.ablate(LEAD)]

    def last_column(answer: str) -> np.ndarray:
        rows = batch((row.prompt + getattr(row, answer) for row in texts), model.tokenizer)
        last = [row[-1] for row in rows]
        scored = in_tokens(texts, [row[:-1] for row in rows], last, last)
        return model.measure(scored, ablation, metrics=["target_logprob"])[0].target_logprob

    (ablated,) = experiment.measure(ablation)
    span = last_column("target") - last_column("foil")
    return (
        Values(span, experiment.probes.items, "ablated span score", "nats"),
        ablated.logit_diff.named("ablated logit difference"),
    )
