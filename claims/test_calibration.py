"""Do the suppressors cost calibration?"""

import pytest

from harness.stats import Finding, mean

from . import plots
from .calibration import brier, calibration_error, log_loss
from .experiment import Experiment, Heads
from .rules import BRIER_MARGIN


def brier_score_falls(experiment: Experiment, heads: Heads) -> Finding:
    intact, ablated = experiment.outcomes(heads)
    change = mean(brier(ablated.logit_diff) - brier(intact.logit_diff))
    return experiment.unless_at_chance(change.below(-BRIER_MARGIN), heads)


@pytest.mark.headline
@pytest.mark.claim("calibration-gain", section="7")
def test_ablation_improves_calibration(pooled, suppressors, expect):
    """Ablating the suppressors lowers the Brier score, judged against the true answers."""
    intact, ablated = pooled.outcomes(suppressors)
    before, after = intact.logit_diff, ablated.logit_diff
    expect(
        brier_score_falls(pooled, suppressors),
        beside=[
            mean(brier(before)),
            calibration_error(before).named("intact ECE"),
            calibration_error(after, less=before).named("change in ECE"),
            mean(log_loss(after) - log_loss(before)),
        ],
        plots=plots.confidence_and_accuracy(intact=before, ablated=after),
    )
