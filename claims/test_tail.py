"""Are the suppressors special, or would other layer-0 heads do as well?"""

from itertools import combinations

import pytest

from harness.stats import all_of

from .marks import on_facts_unless_full
from .rivals import drawn_sets, rank_gain, rival_sets, shown
from .selection import mean_gains, names

TAIL = 0.01


@pytest.mark.headline
@pytest.mark.claim("tail-percentile", section="4.6, 5.2")
@on_facts_unless_full
def test_the_suppressors_lie_in_the_tail(trial, suppressors, expect):
    """The suppressors' gain lies above the 99th percentile of random layer-0 sets."""
    rivals = rival_sets(trial, len(suppressors), excluding=suppressors)
    ranking = rank_gain(trial, suppressors, rivals, TAIL)
    if trial.full:
        others = drawn_sets(trial, suppressors)
        own, *gains = mean_gains(trial, [suppressors, *others])
        place = 1 + sum(gain >= own for gain in gains)
        expect.note({"place among all sets": f"{place} of {1 + len(others)}"})
    expect(ranking.finding, **shown(ranking, suppressors))


@pytest.mark.claim("pair-tail", section="5.2")
@on_facts_unless_full
def test_each_pair_lies_in_the_tail(trial, coalition, expect):
    """Each pair of suppressors lies above the 99th percentile of random layer-0 pairs."""
    rivals = rival_sets(trial, 2, excluding=coalition)
    rankings = {pair: rank_gain(trial, pair, rivals, TAIL) for pair in combinations(coalition, 2)}
    expect(
        all_of({names(pair): ranking.finding for pair, ranking in rankings.items()}),
        plots=[
            plot for pair, ranking in rankings.items() for plot in shown(ranking, pair)["plots"]
        ],
    )
