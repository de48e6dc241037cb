"""Figure 7: calibration, with labels taken from the prediction."""

from harness import Values
from harness.stats import Estimate

from ..calibration import brier, log_loss
from ..experiment import FAMILIES
from .authors import TRIO, authors_ece, self_labelled
from .corpora import unpadded
from .published import CALIBRATION, MEDIUM, computed, over_rows, replicates


@replicates(MEDIUM, "figure-7-calibration", "scores")
def test_calibration(authors, number, compare):
    """Calibration on all four corpora, where the answer that the model prefers counts as right."""
    score, side = number.split()
    intact, ablated = authors.reading(unpadded).raw(*FAMILIES).outcomes(TRIO)
    measured = scored(score, (intact if side == "intact" else ablated).logit_diff)
    compare(measured.named(f"{side} {score} on the model's own labels"), CALIBRATION)


def scored(score: str, logit_diff: Values) -> Estimate:
    if score == "ECE":
        return computed(score, authors_ece(logit_diff), len(logit_diff))
    return over_rows({"Brier": brier, "NLL": log_loss}[score](self_labelled(logit_diff)))
