"""Tables 2 to 5 and Figure 4: what the suppressors write."""

import numpy as np

from harness import Intact, Intervention, Site, Steer

from ..vocabulary import directions
from .authors import LEAD, TRIO, Authors, authors_ece
from .published import LD, MEDIUM, STEERING, computed, over_rows, replicates
from .tokens import compare_enrichment, compare_tokens, table

TOP_LISTS = {
    "facts": (160, 100),
    "negation": (16, 150),
    "counterfactual": (80, 150),
    "logic": (16, 150),
}
STEERING_ROWS = 160


@replicates(MEDIUM, "ov-tokens", "tokens")
def test_ov_tokens(authors, number, published, compare):
    """The five tokens that each suppressor promotes and demotes most, on facts."""
    compare_tokens(authors.train("facts"), number, published, compare)


@replicates(MEDIUM, "ov-tokens", "scores")
def test_ov_scores(authors, number, compare):
    """The scores of the tokens that each suppressor promotes and demotes most, on facts."""
    facts = authors.train("facts")
    (token, score), *_ = table(facts, number)
    measured = computed("score of the table's first token", score, len(facts.probes), "logits")
    compare(measured, LD, f"that token is {token!r}")


@replicates(MEDIUM, "table-2-enrichment", "scores")
def test_enrichment(authors, number, compare):
    """Hedges and boosters among a suppressor's top tokens, against the other two suppressors'."""
    compare_enrichment(authors, TRIO, TOP_LISTS, number, compare)


@replicates(MEDIUM, "figure-4-steering", "levels")
def test_steering(authors, family, number, compare):
    """Logit difference and ECE when head 0:2's unit direction is added after layer 0."""
    score, strength = number.split()
    (steered,) = authors.raw(family).measure([steering(authors, float(strength))])
    gaps = steered.logit_diff.named("steered logit difference")
    ece = computed("steered ECE on the model's own labels", authors_ece(gaps), len(gaps))
    compare(ece if score == "ECE" else over_rows(gaps), STEERING)


def steering(authors: Authors, strength: float) -> Intervention:
    direction = directions(authors.raw("facts", first=STEERING_ROWS), LEAD).mean(axis=0)
    direction -= direction.mean()
    push = strength * direction / np.linalg.norm(direction)
    return Steer(Site("resid_post", 0), push) if push.any() else Intact()
