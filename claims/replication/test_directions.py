"""Tables 2 to 5 and Figure 4: what the suppressors write."""

import numpy as np

from harness import Intact, Site, Steer

from ..directions import directions
from .authors import LEAD, TRIO, calibration_error
from .published import LD, MEDIUM, STEERING, replicates
from .vocabulary import compare_enrichment, expect_tokens, table

# For each task's list of top tokens: the rows that were averaged, and its length.
TOP_LISTS = {
    "facts": (160, 100),
    "negation": (16, 150),
    "counterfactual": (80, 150),
    "logic": (16, 150),
}
STEERING_ROWS = 160


@replicates(MEDIUM, "ov-tokens", "tokens")
def test_ov_tokens(authors, number, published, expect):
    """The five tokens that each suppressor promotes and demotes most, on facts."""
    expect_tokens(authors.train("facts"), number, published, expect)


@replicates(MEDIUM, "ov-tokens", "scores")
def test_ov_scores(authors, number, compare):
    """The scores of the tokens that each suppressor promotes and demotes most, on facts."""
    trial = authors.train("facts")
    (token, score), *_ = table(trial, number)
    compare(score, LD, len(trial.probes), beside={"token": token})


@replicates(MEDIUM, "table-2-enrichment", "scores")
def test_enrichment(authors, number, compare):
    """Hedges and boosters among a suppressor's top tokens, against the other two suppressors'."""
    compare_enrichment(authors, TRIO, TOP_LISTS, number, compare)


@replicates(MEDIUM, "figure-4-steering", "levels")
def test_steering(authors, model, family, number, compare):
    """Logit difference and ECE when head 0:2's unit direction is added after layer 0."""
    score, alpha = number.split()
    direction = directions(authors.raw("facts", first=STEERING_ROWS), LEAD).mean(axis=0)
    direction -= direction.mean()
    push = float(alpha) * direction / np.linalg.norm(direction)
    steering = Steer(Site("resid_post", 0), push) if push.any() else Intact()
    (steered,) = model.measure(authors.raw(family).probes, [steering], metrics=["logit_diff"])
    gaps = steered.logit_diff
    compare({"LD": np.mean, "ECE": calibration_error}[score](gaps), STEERING, len(gaps))
