"""Section 5.3: the span-aware scores."""

from harness import Probes

from .authors import LEAD, ablate
from .corpora import batch, train
from .published import LD, MEDIUM, SHARE, replicates


def levels(authors, family):
    """With head 0:2 ablated: the authors' span score of each row, and its logit difference.

    They score the last column of a padded batch of prompts with their answers. In all but the
    longest rows that column is padding, so it is EOS that is scored, and not the answer.
    """
    model, texts = authors.model, train(authors.folder, family)

    def last_column(wholes):
        rows = batch(wholes, model.tokenizer)
        last = [row[-1] for row in rows]
        scored = Probes.from_tokens([row[:-1] for row in rows], last, last)
        return model.measure(scored, [ablate(LEAD)], metrics=["target_logprob"])[0].target_logprob

    target = last_column([row.prompt + row.target for row in texts])
    foil = last_column([row.prompt + row.foil for row in texts])
    (first,) = model.measure(authors.train(family).probes, [ablate(LEAD)], metrics=["logit_diff"])
    return target - foil, first.logit_diff


@replicates(MEDIUM, "span-levels", "levels")
def test_span_levels(authors, family, compare):
    """The span score with head 0:2 ablated: a level, and not a change."""
    span, first = levels(authors, family)
    compare(span.mean(), LD, len(span), beside={"logit difference": first.mean()})


@replicates(MEDIUM, "span-levels", "shares")
def test_span_shares(authors, number, compare):
    """On negation and logic, the span score as a share of the logit difference."""
    both = {family: levels(authors, family) for family in ("negation", "logic")}
    shares = {family: span.mean() / first.mean() for family, (span, first) in both.items()}
    end = {"lowest": min, "highest": max}[number](shares, key=shares.get)
    beside = {"task": end, "logit difference": both[end][1].mean()}
    compare(shares[end], SHARE, len(both[end][0]), beside=beside)
