"""Do the suppressors cost calibration?"""

from dataclasses import replace

import pytest

from harness import Values
from harness.stats import Finding, Undecided, Verdict, all_of, mean, rate, rate_change

from . import plots
from .calibration import (
    brier,
    calibration_error,
    is_right,
    log_loss,
    miscalibration_and_discrimination,
)
from .experiment import Experiment, Heads
from .margins import NEGLIGIBLE_BRIER, NEGLIGIBLE_LOG_LOSS
from .rules import sampled


def scores_fall(before: Values, after: Values) -> Finding:
    """ECE is too noisy to carry a verdict, so it can only withhold support."""
    change = mean(brier(after) - brier(before))
    scores = {
        "Brier score": change.negative(NEGLIGIBLE_BRIER),
        "log loss": mean(log_loss(after) - log_loss(before)).negative(NEGLIGIBLE_LOG_LOSS),
    }
    finding = replace(all_of(scores, pooled=change), rule="both fall, and ECE is not shown to rise")
    is_supported = finding.verdict == Verdict.SUPPORTED
    if is_supported and calibration_error(after, less=before).above(0).verdict == Verdict.SUPPORTED:
        disagree = finding.inconclusive("a tie: Brier score and log loss fall, but ECE rises")
        return replace(disagree, undecided=Undecided.TIE)
    return finding


def calibration_improves(experiment: Experiment, heads: Heads) -> Finding:
    intact, ablated = experiment.outcomes(heads)
    before, after = intact.logit_diff, ablated.logit_diff
    old, new = map(miscalibration_and_discrimination, (before, after))
    worse, sharper = new - old
    return experiment.unless_at_chance(scores_fall(before, after), heads).noting(
        f"of the change in Brier score, {worse:+.2g} is miscalibration "
        f"and {-sharper:+.2g} is discrimination"
    )


@pytest.mark.headline
@pytest.mark.claim("calibration-gain", section="7")
def test_ablation_improves_calibration(pooled, suppressors, expect):
    """Ablation lowers the Brier score and log loss on the true answers, and ECE does not rise."""
    intact, ablated = pooled.outcomes(suppressors)
    before, after = intact.logit_diff, ablated.logit_diff
    expect(
        calibration_improves(pooled, suppressors),
        beside=[
            mean(brier(before)),
            calibration_error(before).named("intact ECE"),
            calibration_error(after, less=before).named("change in ECE"),
            sampled(rate(is_right(before))),
            sampled(rate_change(is_right(before), is_right(after))),
        ],
        plots=plots.confidence_and_accuracy(intact=before, ablated=after),
    )
