"""Does ablating the suppressors favour the right answer?"""

from functools import partial

import pytest

from harness.stats import Finding, all_of, mean

from .experiment import PAPERS_MODEL, Experiment, Heads, also_on
from .heads import gain_of_each, gains_more
from .margins import GAIN_RANGE, NEGLIGIBLE_GAIN, NEGLIGIBLE_HEAD_GAIN
from .mentions import by_mention
from .rules import average


def gain_is_positive(experiment: Experiment, heads: Heads) -> Finding:
    intact, ablated = experiment.outcomes(heads)
    gain = mean(ablated.logit_diff - intact.logit_diff)
    return experiment.unless_at_chance(gain.positive(NEGLIGIBLE_GAIN), heads)


@pytest.mark.headline
@pytest.mark.claim("logit-diff-gain", section="5.3")
@also_on("copying", "pararel")
def test_ablation_raises_the_logit_difference(experiment, pooled, suppressors, expect):
    """Ablating the suppressors raises the logit difference between right and wrong answers."""
    intact, ablated = experiment.outcomes(suppressors)
    before, after = pooled.outcomes(suppressors)
    expect(
        gain_is_positive(experiment, suppressors),
        beside=[
            mean(after.logit_diff - before.logit_diff).named("gain on the four families pooled"),
            mean(intact.logit_diff),
            *by_mention(ablated.logit_diff - intact.logit_diff, experiment.probes),
        ],
    )


@pytest.mark.claim("effect-size", section="Abstract")
def test_the_gain_is_as_large_as_published(experiment, suppressors, expect):
    """The gain in logit difference is 0.40 to 0.85."""
    gain = mean(experiment.gain(suppressors))
    expect(experiment.unless_at_chance(gain.within(*GAIN_RANGE), suppressors))


def each_gains_and_the_lead_most(experiment: Experiment, heads: Heads) -> Finding:
    gains = gain_of_each(experiment, heads)
    lead, *partners = heads
    each_gains = {
        f"head {head}": mean(g).positive(NEGLIGIBLE_HEAD_GAIN) for head, g in gains.items()
    }
    lead_most = {
        f"the lead of {lead} over {head}": gains_more(gains[lead], than=gains[head])
        for head in partners
    }
    typical = mean(average(gains.values())).named("mean gain of the heads, each ablated alone")
    return all_of(each_gains | lead_most, pooled=typical)


@pytest.mark.headline
@pytest.mark.claim(
    "scale-persistence", section="5.5", models=["gpt2", "gpt2-large"], paper_model="gpt2-small"
)
def test_the_same_heads_act_alike_at_other_sizes(pooled, suppressors, model_entry, expect):
    """At other GPT-2 sizes each of the same heads gains when ablated, and the lead head most."""
    acts_alike = partial(each_gains_and_the_lead_most, heads=suppressors)
    # The claim is not about Medium, which is there for comparison and gets the sweeps' subset.
    is_for_comparison = model_entry.name == PAPERS_MODEL
    expect(pooled.sample().in_two_looks(acts_alike) if is_for_comparison else acts_alike(pooled))
