"""Figure 7: calibration, with labels taken from the prediction."""

from harness.analysis.calibration import brier, log_loss

from ..trial import FAMILIES
from .authors import TRIO, calibration_error, self_labelled
from .corpora import unpadded
from .published import CALIBRATION, MEDIUM, replicates

SCORES = {
    "ECE": calibration_error,
    "Brier": lambda gaps: brier(self_labelled(gaps)).mean(),
    "NLL": lambda gaps: log_loss(self_labelled(gaps)).mean(),
}


@replicates(MEDIUM, "figure-7-calibration", "scores")
def test_calibration(authors, number, compare):
    """Calibration on all four corpora, where the answer that the model prefers counts as right."""
    score, side = number.split()
    intact, ablated = authors.but(read=unpadded).raw(*FAMILIES).outcomes(TRIO)
    gaps = {"intact": intact, "ablated": ablated}[side].logit_diff
    compare(SCORES[score](gaps), CALIBRATION, len(gaps))
