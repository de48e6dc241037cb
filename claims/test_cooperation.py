"""Do the suppressors work together? With three of them, leaving one out leaves a pair."""

from functools import partial
from itertools import combinations

import pytest

from harness.stats import all_of, mean

from .rules import share
from .selection import names
from .sweep import suppressor_gains


def all_but_one(heads):
    return list(combinations(heads, len(heads) - 1))


@pytest.mark.claim("pairs-near-trio", section="5.3")
def test_pairs_with_the_lead_head_nearly_match_the_trio(pooled, coalition, expect):
    """A pair that holds the lead head gives over 80% of the trio's gain."""
    together = pooled.gain(coalition)
    shares = {
        names(pair): share(partial(pooled.gain, pair), together, pooled.items)
        for pair in all_but_one(coalition)
        if coalition[0] in pair
    }
    expect(
        all_of({pair: part.above(0.8) for pair, part in shares.items()}),
        beside={pair: part for pair, part in shares.items() if part.interval},
    )


@pytest.mark.claim("trio-largest", section="5.3")
def test_the_trio_beats_each_pair(pooled, coalition, expect):
    """Ablating all three gains more than ablating any two."""
    sweep, pairs = pooled.sample(), all_but_one(coalition)
    together, *gains = sweep.gains([coalition, *pairs])
    leads = {
        f"over {names(pair)}": mean(together - gain, sweep.items).above(0)
        for pair, gain in zip(pairs, gains, strict=True)
    }
    expect(all_of(leads))


@pytest.mark.claim("heads-cooperate", section="4.3, 5.3")
def test_together_they_do_more_than_any_one(pooled, coalition, expect):
    """Ablating the suppressors together gains more than ablating the best of them alone."""
    sweep = pooled.sample()
    together, singles = sweep.gain(coalition), suppressor_gains(sweep, coalition)
    leads = {f"over {h}": mean(together - g, sweep.items).above(0) for h, g in singles.items()}
    synergy = mean(together - sum(singles.values()), sweep.items)
    expect(all_of(leads), beside={"over the sum of the single heads": synergy})
