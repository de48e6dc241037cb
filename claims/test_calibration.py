"""Do the suppressors cost calibration?"""

import pytest

from harness.analysis.calibration import brier, expected_calibration_error, log_loss, reliability
from harness.reporting.plots import Reliability
from harness.stats import mean

from .margins import BRIER_MARGIN


@pytest.mark.headline
@pytest.mark.claim("calibration-gain", section="7")
def test_ablation_improves_calibration(pooled, suppressors, expect):
    """Ablating the suppressors lowers the Brier score, judged against the true answers."""
    intact, ablated = pooled.outcomes(suppressors)
    before, after = intact.logit_diff, ablated.logit_diff
    improvement = mean(brier(before) - brier(after), pooled.items)
    curves = {"intact": reliability(before)[:2], "ablated": reliability(after)[:2]}

    def change(score):
        return f"{score(before):.3f} to {score(after):.3f}"

    expect(
        pooled.unless_at_chance(improvement.above(BRIER_MARGIN), intact, ablated),
        beside={
            "Brier": change(lambda gaps: mean(brier(gaps), pooled.items).value),
            "ECE": change(expected_calibration_error),
            "NLL": change(lambda gaps: mean(log_loss(gaps), pooled.items).value),
        },
        plots=[Reliability("Confidence against accuracy", curves)],
    )
