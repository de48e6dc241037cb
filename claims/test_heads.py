"""Do the same few heads stand out, and do they stand out in layer 0?"""

from itertools import combinations

import numpy as np
import pytest

from harness import Head
from harness.analysis.ranks import spearman
from harness.stats import all_of, benjamini_hochberg, item_means, mean, mean_difference

from .marks import on_facts_unless_full
from .rules import nothing_to_judge, of_two_groups, sampled
from .selection import best_first
from .sweep import each_above_the_rest, head_gains, heat_map

# Every deeper head is screened on a few items, and the best go on to the usual sweep.
SCREEN_ITEMS, FINALISTS = 12, 12


@pytest.mark.claim("layer-0-concentration", section="4.1")
@on_facts_unless_full
def test_such_heads_concentrate_in_layer_0(make_trial, model, ablation, family, expect):
    """The best layer-0 head gains more when ablated than the best head of any other layer."""
    trial = make_trial(model, ablation, [family], holding_out=True)
    heads = [Head(*place) for place in np.ndindex(model.shape.layers, model.shape.heads)]
    if not (deeper := [head for head in heads if head.layer]):
        return expect(nothing_to_judge("the model has only one layer"))
    screen, sweep = trial.on_selection().sample(SCREEN_ITEMS), trial.on_selection().sample()
    plot = heat_map(screen, dict(zip(heads, screen.gains(heads), strict=True)))
    best = [
        best_first(sweep, h)[0] for h in (trial.layer_0, best_first(screen, deeper)[:FINALISTS])
    ]
    first, other = trial.gains(best)
    return expect(
        mean(first - other, trial.items).above(0),
        beside={
            str(h): mean(gain, trial.items) for h, gain in zip(best, (first, other), strict=True)
        },
        plots=[plot],
    )


@pytest.mark.claim("top-three", section="5.3")
def test_the_suppressors_top_the_ranking(trial, suppressors, expect):
    """In every family, each suppressor gains more than any other layer-0 head."""
    sweep = trial.sample()
    gains = head_gains(sweep, suppressors)
    for head in suppressors:
        intact, ablated = sweep.outcomes(head)
        gain, flips = (
            mean(v, sweep.items).value for v in (gains[head], intact.top_token != ablated.top_token)
        )
        expect.note({str(head): f"gains {gain:+.3f} and flips {flips:.0%} of top tokens"})
    expect(each_above_the_rest(sweep, gains, suppressors), plots=[heat_map(sweep, gains)])


@pytest.mark.claim("each-head-significant", section="4.6")
def test_each_suppressor_survives_fdr_control(pooled, suppressors, expect):
    """Each suppressor's gain survives control of the false discovery rate over layer 0."""
    sweep = pooled.sample()
    gains = {str(head): gain for head, gain in head_gains(sweep, suppressors).items()}
    expect(benjamini_hochberg(gains, [*map(str, suppressors)], sweep.items))


@pytest.mark.claim("cross-task-ranks", section="5.2")
def test_head_rankings_agree_across_families(pooled, suppressors, expect):
    """Any two families rank the layer-0 heads alike, with a Spearman correlation above 0.5."""
    by_item = {}
    for name, sweep in pooled.sample().by_family.items():
        gains = list(head_gains(sweep, suppressors).values())
        by_item[name] = item_means(gains, sweep.items, (len(gains),))
    agreement = {
        f"{a} and {b}": of_two_groups(spearman, by_item[a], by_item[b])
        for a, b in combinations(by_item, 2)
    }
    expect(
        sampled(all_of({pair: rho.above(0.5) for pair, rho in agreement.items()})), beside=agreement
    )


@pytest.mark.claim("rebalancing-strengthens", section="1, 5.2")
def test_matching_frequencies_makes_the_heads_more_prominent(pooled, suppressors, expect):
    """The suppressors lead by more where target and foil are equally frequent words."""
    from harness.analysis.words import zipf

    sweep = pooled.sample()
    gains = head_gains(sweep, suppressors)
    if not (others := [gain for head, gain in gains.items() if head not in suppressors]):
        return expect(nothing_to_judge("there is no other head to compare with"))
    lead = np.mean([gains[head] for head in suppressors], axis=0) - np.mean(others, axis=0)

    def closer_half(one):
        """Split within each family, so that the families' own differences do not enter."""
        gaps = [abs(zipf(probe.target) - zipf(probe.foil)) for probe in one.probes]
        by_item = item_means(gaps, one.items)
        return np.isin(one.items, np.unique(one.items)[by_item <= np.median(by_item)])

    matched, items = sweep.each(closer_half), sweep.items
    return expect(
        mean_difference(lead[matched], items[matched], lead[~matched], items[~matched]).above(0),
        beside={
            "lead on matched pairs": mean(lead[matched], items[matched]),
            "on the others": mean(lead[~matched], items[~matched]),
        },
    )
