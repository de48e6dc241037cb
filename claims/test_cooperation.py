"""Do the suppressors work together? With three of them, leaving one out leaves a pair."""

from itertools import combinations

import pytest

from harness.stats import all_of, mean

from .experiment import Heads
from .heads import gain_of_each, leads, names
from .rules import total


def all_but_one(heads: Heads) -> list[Heads]:
    return list(combinations(heads, len(heads) - 1))


@pytest.mark.claim("pairs-near-trio", section="5.3")
def test_pairs_with_the_lead_head_nearly_match_the_trio(pooled, coalition, lead, expect):
    """A pair that holds the lead head gives over 80% of the trio's gain."""
    together = pooled.gain(coalition)
    nearly_matches = {}
    for pair in all_but_one(coalition):
        if lead in pair:
            given = pooled.share_from(pooled.ablate(pair), of=together)
            nearly_matches[names(pair)] = given.named("a pair's share of the trio's gain").above(
                0.8
            )
    expect(all_of(nearly_matches))


@pytest.mark.claim("trio-largest", section="5.3")
def test_the_trio_beats_each_pair(pooled, coalition, expect):
    """Ablating all three gains more than ablating any two."""
    sample, pairs = pooled.sample(), all_but_one(coalition)
    together, *gains = sample.gains([coalition, *pairs])
    beats = {
        f"over {names(pair)}": leads(together, over=gain)
        for pair, gain in zip(pairs, gains, strict=True)
    }
    expect(all_of(beats).named("the trio's lead in gain over each pair"))


@pytest.mark.claim("heads-cooperate", section="4.3, 5.3")
def test_together_they_do_more_than_any_one(pooled, coalition, expect):
    """Ablating the suppressors together gains more than ablating the best of them alone."""
    sample = pooled.sample()
    together, alone = sample.gain(coalition), gain_of_each(sample, coalition)
    beats = {f"over {head}": leads(together, over=gain) for head, gain in alone.items()}
    expect(
        all_of(beats).named("the heads' lead in gain, together, over each one alone"),
        beside=[mean(together - total(alone.values())).named("lead over the sum of the heads")],
    )
