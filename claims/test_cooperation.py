"""Do the suppressors work together?

A gain is the change in logit difference when heads are ablated. `coalition` is the suppressors,
three in the paper, and `lead` is the first. `pooled` measures on every family of probes, and its
`sample()` on fewer of them, where many sets are compared. `in_two_looks` judges a claim on a
subset first, and on all of the probes unless that leaves no doubt.
"""

from itertools import combinations

import pytest

from harness.stats import Finding, all_of, mean

from .experiment import Experiment, Heads
from .heads import gain_of_each, gains_more, names
from .rules import total


def all_but_one(heads: Heads) -> list[Heads]:
    return list(combinations(heads, len(heads) - 1))


@pytest.mark.claim("pairs-near-trio", section="5.3")
def test_pairs_with_the_lead_head_nearly_match_the_trio(pooled, coalition, lead, expect):
    """A pair that holds the lead head gives over 80% of the trio's gain."""
    together, nearly_matches = pooled.gain(coalition), {}
    for pair in all_but_one(coalition):
        if lead in pair:
            given = pooled.share_from(pooled.ablate(pair), of=together)
            given = given.named("a pair's share of the trio's gain")
            nearly_matches[names(pair)] = given.above(0.8)
    expect(all_of(nearly_matches))


@pytest.mark.claim("trio-largest", section="5.3")
def test_the_trio_beats_each_pair(pooled, coalition, expect):
    """Ablating all three gains more than ablating any two."""
    pairs = all_but_one(coalition)

    def beats_each(experiment: Experiment) -> Finding:
        together, *gains = experiment.gains([coalition, *pairs])
        beats = {
            f"the trio over {names(pair)}": gains_more(together, than=gain)
            for pair, gain in zip(pairs, gains, strict=True)
        }
        return all_of(beats).named("the trio's extra gain over each pair")

    expect(pooled.sample().in_two_looks(beats_each))


@pytest.mark.claim("heads-cooperate", section="4.3, 5.3")
def test_together_they_do_more_than_any_one(pooled, coalition, expect):
    """Ablating the suppressors together gains more than ablating the best of them alone."""
    sample = pooled.sample()
    together, alone = sample.gain(coalition), gain_of_each(sample, coalition)
    beats = {f"all over {head}": gains_more(together, than=gain) for head, gain in alone.items()}
    expect(
        all_of(beats).named("extra gain of the heads together over each one alone"),
        beside=[
            mean(together - total(alone.values())).named("extra gain over the sum of the heads")
        ],
    )
