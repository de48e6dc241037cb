"""Does ablating the suppressors favour the right answer?"""

import pytest

from harness.stats import all_of, mean

from .margins import LD_MARGIN
from .sweep import suppressor_gains

SMALLEST_PUBLISHED_GAIN = 0.40


@pytest.mark.headline
@pytest.mark.claim("logit-diff-gain", section="5.3")
def test_ablation_raises_the_logit_difference(trial, suppressors, expect):
    """Ablating the suppressors raises the logit difference between right and wrong answers."""
    intact, ablated = trial.outcomes(suppressors)
    gain = mean(ablated.logit_diff - intact.logit_diff, trial.items)
    expect(
        trial.unless_at_chance(gain.above(LD_MARGIN), intact, ablated),
        beside={"intact LD": mean(intact.logit_diff, trial.items).value},
    )


@pytest.mark.claim("effect-size", section="Abstract")
def test_the_gain_is_as_large_as_published(trial, suppressors, expect):
    """The gain in logit difference is 0.40 to 0.85."""
    intact, ablated = trial.outcomes(suppressors)
    gain = mean(ablated.logit_diff - intact.logit_diff, trial.items)
    as_large = gain.above(round(SMALLEST_PUBLISHED_GAIN - LD_MARGIN, 2))
    expect(trial.unless_at_chance(as_large, intact, ablated))


@pytest.mark.headline
@pytest.mark.claim(
    "scale-persistence", section="5.5", models=["gpt2", "gpt2-large"], paper_model="gpt2-small"
)
def test_the_same_heads_act_alike_at_other_sizes(pooled, suppressors, expect):
    """At other GPT-2 sizes each of the same heads gains when ablated, and the lead head most."""
    sweep = pooled.sample()
    gains = suppressor_gains(sweep, suppressors)
    lead, *others = suppressors
    each = {str(head): mean(gain, sweep.items) for head, gain in gains.items()}
    leads = {f"{lead} over {h}": mean(gains[lead] - gains[h], sweep.items).above(0) for h in others}
    expect(
        all_of({head: gain.above(LD_MARGIN) for head, gain in each.items()} | leads), beside=each
    )
