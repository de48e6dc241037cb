"""Are the suppressors special, or would other layer-0 heads do as well?"""

from itertools import combinations

import pytest

from harness.stats import Finding, all_of

from . import plots
from .experiment import Experiment, Heads, on_facts_unless_full
from .heads import drawn_sets, mean_gains, names, rank_in_the_tail


def gain_lies_in_the_tail(experiment: Experiment, heads: Heads) -> Finding:
    return rank_in_the_tail(experiment, heads, excluding=heads).finding


@pytest.mark.headline
@pytest.mark.claim("tail-percentile", section="4.6, 5.2")
@on_facts_unless_full
def test_the_suppressors_lie_in_the_tail(experiment, suppressors, expect):
    """The suppressors' gain lies above the 99th percentile of random layer-0 sets."""
    ranking = rank_in_the_tail(experiment, suppressors, excluding=suppressors)
    if experiment.full:
        own, *others = mean_gains(experiment, [suppressors, *drawn_sets(experiment, suppressors)])
        place = 1 + sum(other >= own for other in others)
        expect.note({"place among all sets": place, "sets": 1 + len(others)})
    expect(ranking.finding, plots=plots.among_rivals(ranking, suppressors))


@pytest.mark.claim("pair-tail", section="5.2")
@on_facts_unless_full
def test_each_pair_lies_in_the_tail(experiment, coalition, expect):
    """Each pair of suppressors lies above the 99th percentile of random layer-0 pairs."""
    in_the_tail, drawn = {}, []
    for pair in combinations(coalition, 2):
        ranking = rank_in_the_tail(experiment, pair, excluding=coalition)
        in_the_tail[names(pair)] = ranking.finding
        drawn += plots.among_rivals(ranking, pair)
    expect(all_of(in_the_tail), plots=drawn)
