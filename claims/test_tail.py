"""Are the suppressors special, or would other layer-0 heads do as well?"""

from itertools import combinations

import pytest

from harness.stats import Finding, Ranking, all_of, mean

from . import plots
from .experiment import POOLED_ITEMS, Experiment, Heads, on_facts_unless_full
from .heads import drawn_sets, mean_gains, names, rank_in_the_tail
from .margins import LD_MARGIN


def gain_is_beyond_its_margin(experiment: Experiment, heads: Heads) -> Finding:
    intact, ablated = experiment.outcomes(heads)
    return mean(ablated.logit_diff - intact.logit_diff).named("gain").above(LD_MARGIN)


def among_real_rivals(experiment: Experiment, heads: Heads, share: float = 1) -> Ranking:
    """The gain itself is judged on every template, and its rank on a fixed subset."""
    size = gain_is_beyond_its_margin(experiment, heads)
    return rank_in_the_tail(experiment.sample(POOLED_ITEMS), heads, heads, size=size, share=share)


def gain_lies_in_the_tail(experiment: Experiment, heads: Heads) -> Finding:
    return among_real_rivals(experiment, heads).finding


@pytest.mark.headline
@pytest.mark.claim("tail-percentile", section="4.6, 5.2")
def test_the_suppressors_lie_in_the_tail(pooled, suppressors, expect):
    """The suppressors' gain lies above the 99th percentile of random layer-0 sets."""
    ranking = among_real_rivals(pooled, suppressors)
    if pooled.full and ranking.percentile is not None:
        own, *others = mean_gains(pooled, [suppressors, *drawn_sets(pooled, suppressors)])
        place = 1 + sum(other >= own for other in others)
        expect.note({"place among all sets": place, "sets": 1 + len(others)})
    expect(ranking.finding, plots=plots.among_rivals(ranking, suppressors))


@pytest.mark.claim("tail-gap", section="4.6, 5.2")
def test_the_suppressors_lie_far_out_in_the_tail(pooled, suppressors, expect):
    """A reading of "extreme tail": half of the gain still lies above the 99th percentile.

    The values in Figure 3 are over twice its null's 99th percentile.
    """
    ranking = among_real_rivals(pooled, suppressors, share=0.5)
    expect(
        ranking.finding.noting('a reading of "extreme tail"'),
        plots=plots.among_rivals(ranking, suppressors, part="half of "),
    )


@pytest.mark.claim("pair-tail", section="5.2")
@on_facts_unless_full
def test_each_pair_lies_in_the_tail(experiment, coalition, expect):
    """Each pair of suppressors lies above the 99th percentile of random layer-0 pairs."""
    in_the_tail, drawn = {}, []
    for pair in combinations(coalition, 2):
        ranking = rank_in_the_tail(experiment.sample(), pair, excluding=coalition)
        in_the_tail[names(pair)] = ranking.finding
        drawn += plots.among_rivals(ranking, pair)
    expect(all_of(in_the_tail), plots=drawn)
