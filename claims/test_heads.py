"""Do the same few heads stand out, and do they stand out in layer 0?"""

from itertools import combinations, product

import numpy as np
import pytest

from harness import Head, Values
from harness.stats import (
    Verdict,
    all_of,
    benjamini_hochberg,
    item_means,
    mean,
    mean_difference,
    rate,
)

from . import plots
from .experiment import Experiment, Heads, on_facts_unless_full
from .heads import best_first, each_above_the_rest, gains_by_head, rank_correlation, sweep_layer_0
from .margins import LD_MARGIN, NEGLIGIBLE_HEAD_GAIN
from .rules import average, is_beyond_doubt, nothing_to_judge, sampled
from .words import zipf

# Every deeper head is screened on a few items. These many go on to more, and then to the sweep.
SCREEN_ITEMS, SEMIFINALISTS, SEMIFINAL_ITEMS, FINALISTS = 6, 64, 16, 12


@pytest.mark.claim("layer-0-concentration", section="4.1")
@on_facts_unless_full
def test_such_heads_concentrate_in_layer_0(design, model, ablation, family, expect):
    """The best layer-0 head gains more when ablated than the best head of any other layer."""
    quantity = ("extra gain of the best layer-0 head over the best deeper head found", "logits")
    if model.shape.layers < 2:
        return expect(nothing_to_judge("the model has only one layer", *quantity))
    experiment = design(model, ablation, [family], holding_out=True)
    sweep = experiment.on_selection().sample()
    screen = sweep.sample(SCREEN_ITEMS, min_templates=1)
    early, layers = best_first(sweep, sweep.layer_0)[0], model.shape.layers
    # The upper layers cost a quarter of the search, and one such head among them can refute.
    for lowest in [1] if experiment.full else sorted({layers // 2, 1}, reverse=True):
        searched = heads_from(lowest, experiment)
        deep = best_of_many(searched, sweep, screen)
        early_gain, deep_gain = experiment.gains([early, deep])
        finding = mean(early_gain - deep_gain).named(*quantity).positive(LD_MARGIN)
        gains = mean(deep_gain).above(LD_MARGIN).verdict == Verdict.SUPPORTED
        if gains and finding.verdict == Verdict.REFUTED and is_beyond_doubt(finding):
            break
    return expect(
        finding.noting(f"layers {lowest} to {layers - 1} were searched"),
        beside={f"gain of {early}": mean(early_gain), f"gain of {deep}": mean(deep_gain)},
        plots=plots.head_map(screen, gains_by_head(screen, [*screen.layer_0, *searched])),
    )


@pytest.mark.claim("top-three", section="5.3")
def test_the_suppressors_top_the_ranking(experiment, suppressors, expect):
    """In every family, each suppressor gains more than any other layer-0 head."""
    sample = experiment.sample()
    gains = sweep_layer_0(sample, suppressors)
    for head in suppressors:
        intact, ablated = sample.outcomes(head)
        gain = mean(ablated.logit_diff - intact.logit_diff)
        flips = sampled(rate(ablated.top_token != intact.top_token))
        expect.note({f"gain of {head}": gain, f"share of top tokens that {head} flips": flips})
    expect(each_above_the_rest(gains, suppressors), plots=plots.head_map(sample, gains))


@pytest.mark.claim("each-head-significant", section="4.6")
def test_each_suppressor_survives_fdr_control(pooled, suppressors, expect):
    """Each suppressor's gain survives control of the false discovery rate over layer 0."""
    gains = {str(head): gain for head, gain in sweep_layer_0(pooled.sample(), suppressors).items()}
    survive = benjamini_hochberg(gains, [*map(str, suppressors)], negligible=NEGLIGIBLE_HEAD_GAIN)
    expect(survive.named("gain of each head alone"))


@pytest.mark.claim("cross-task-ranks", section="5.2")
def test_head_rankings_agree_across_families(pooled, suppressors, expect):
    """Any two families rank the layer-0 heads alike, with a Spearman correlation above 0.5."""
    families = pooled.sample().by_family
    sweeps = {name: sweep_layer_0(family, suppressors) for name, family in families.items()}
    agree = {
        f"{one} and {other}": rank_correlation(gains, other_gains).above(0.5)
        for (one, gains), (other, other_gains) in combinations(sweeps.items(), 2)
    }
    expect(all_of(agree))


@pytest.mark.claim("rebalancing-strengthens", section="1, 5.2")
def test_matching_frequencies_makes_the_heads_more_prominent(pooled, suppressors, expect):
    """The suppressors lead by more where target and foil are equally frequent words."""
    quantity = ("the heads' extra gain on answers of like frequency, less that on others", "logits")
    sample = pooled.sample()
    gains = sweep_layer_0(sample, suppressors)
    own = [gain for head, gain in gains.items() if head in suppressors]
    if not (rest := [gain for head, gain in gains.items() if head not in suppressors]):
        return expect(nothing_to_judge("there is no other head to compare with", *quantity))
    alike, unlike = by_frequency_gap(average(own) - average(rest), sample)
    return expect(
        mean_difference(alike, alike.items, unlike, unlike.items)
        .named(*quantity)
        .positive(LD_MARGIN),
        beside={"extra gain on like answers": mean(alike), "on the others": mean(unlike)},
    )


def heads_from(lowest: int, experiment: Experiment) -> list[Head]:
    shape = experiment.model.shape
    return [Head(*place) for place in product(range(lowest, shape.layers), range(shape.heads))]


def best_of_many(heads: Heads, sweep: Experiment, screen: Experiment) -> Head:
    """The best on the sweep, of those that do well on fewer items."""
    semifinalists = best_first(screen, heads)[:SEMIFINALISTS]
    finalists = best_first(sweep.sample(SEMIFINAL_ITEMS, min_templates=1), semifinalists)
    return best_first(sweep, finalists[:FINALISTS])[0]


def by_frequency_gap(values: Values, experiment: Experiment) -> tuple[Values, Values]:
    """The values on the half of the items whose answers are closest in frequency, and the rest.

    Each family is split by itself, so that the families' own differences do not enter.
    """

    def is_closer(one: Experiment) -> np.ndarray:
        gaps = [abs(zipf(str(probe.target)) - zipf(str(probe.foil))) for probe in one.probes]
        items, gap_of_item = one.probes.items, item_means(gaps, one.probes.items)
        return np.isin(items, np.unique(items)[gap_of_item <= np.median(gap_of_item)])

    closer = experiment.by_rows(is_closer)
    return values[closer], values[~closer]
