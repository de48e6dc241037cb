"""Heads against other heads: selecting the suppressors, sweeping a layer, and ranking sets."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import combinations

import numpy as np

from harness import Head, Intervention, Values, parse_heads
from harness.stats import Estimate, Finding, Ranking, Verdict, all_of, item_means, least, mean, rank

from .experiment import FAMILIES, Experiment, Heads
from .margins import LD_MARGIN
from .rules import nothing_to_judge, of_two_groups, sampled, spearman, widened

SUPPRESSORS = 3
# The heads of GPT-2 Medium that the paper says lead on whole answers.
RECOVERY_HEADS = parse_heads("0:11,0:12,0:14")
TAIL = 0.01
# Enough to guess which heads to measure first.
GLANCE_ITEMS = 4
# Noise in the heads' gains pulls a correlation of their ranks toward 0, which a bootstrap does not
# see. This keeps its errors on real templates under 5%: see docs/method.md.
CORRELATION_WIDENING = 1.5

Gains = Mapping[Head, Values]


def names(heads: Iterable[Head]) -> str:
    return "+".join(map(str, heads))


def mean_gains(experiment: Experiment, head_sets: Sequence[Head | Heads]) -> np.ndarray:
    return np.array([item_means(gain).mean() for gain in experiment.gains(head_sets)])


def best_first(experiment: Experiment, heads: Heads) -> list[Head]:
    """The heads, by the gain from ablating each."""
    return [heads[index] for index in np.argsort(-mean_gains(experiment, heads), kind="stable")]


@lru_cache(maxsize=8)
def select_suppressors(experiment: Experiment) -> Heads:
    """The layer-0 heads with the largest gain on the selection split, the lead head first."""
    return tuple(best_first(experiment.on_selection().sample(), experiment.layer_0)[:SUPPRESSORS])


def gains_by_head(experiment: Experiment, heads: Heads) -> dict[Head, Values]:
    return dict(zip(heads, experiment.gains(heads), strict=True))


def gain_of_each(experiment: Experiment, heads: Heads) -> dict[Head, Values]:
    """The gain from each head alone. All metrics are measured, since other claims want them."""
    outcomes = {head: experiment.outcomes(head) for head in heads}
    return {h: ablated.logit_diff - intact.logit_diff for h, (intact, ablated) in outcomes.items()}


def sweep_layer_0(experiment: Experiment, leaders: Heads) -> dict[Head, Values]:
    """The gain from each of the leaders alone, and then from each other head of layer 0."""
    others = [head for head in experiment.layer_0 if head not in leaders]
    return gain_of_each(experiment, leaders) | gains_by_head(experiment, others)


def extra_gain(gain: Values, *, over: Values) -> Estimate:
    return mean(gain - over).named("extra gain", "logits")


def gains_more(gain: Values, *, than: Values) -> Finding:
    """Whether one gain is shown to be larger than another, on the same rows."""
    return extra_gain(gain, over=than).positive(LD_MARGIN)


def each_above_the_rest(gains: Gains, leaders: Heads, among: int | None = None) -> Finding:
    """Whether each of the leaders gains more than the best other head.

    Args:
        among: How many other heads there are, if `gains` holds only some of them.
    """
    quantity = "extra gain of each of the heads over the best other head"
    if not (others := [head for head in gains if head not in leaders]):
        return nothing_to_judge("there is no other head to compare with", quantity, "logits")
    rest = "the best other head" + " measured" * bool(among)
    parts = {
        f"{leader} over {rest}": least(
            [extra_gain(gains[leader], over=gains[other]) for other in others], among
        ).positive(LD_MARGIN)
        for leader in leaders
    }
    best = max(others, key=lambda head: item_means(gains[head]).mean())
    return all_of(parts).named(quantity).noting(f"of the others, {best} gains most")


def above_the_rest_or_beaten(experiment: Experiment, leaders: Heads) -> tuple[Finding, Gains]:
    """`each_above_the_rest`, and the gains that it took.

    The likeliest winners come first. Once one refutes with the correction for all comparisons in
    all families, the unmeasured ones could not change the verdict.
    """
    others = [head for head in experiment.layer_0 if head not in leaders]
    if not experiment.full:
        others = best_first(experiment.sample(GLANCE_ITEMS, min_templates=1), others)
        for count in range(1, len(others)):
            gains = gains_by_head(experiment, [*leaders, *others[:count]])
            so_far = each_above_the_rest(gains, leaders, among=len(others))
            if all_of(dict.fromkeys(FAMILIES, so_far)).verdict == Verdict.REFUTED:
                return so_far.noting(f"that took {count} of the {len(others)} other heads"), gains
    gains = gains_by_head(experiment, [*leaders, *others])
    return each_above_the_rest(gains, leaders), gains


def rank_correlation(gains: Gains, other_gains: Gains) -> Estimate:
    rho = of_two_groups(spearman, [*gains.values()], [*other_gains.values()])
    rho = widened(rho, CORRELATION_WIDENING, within=(-1, 1))
    return sampled(rho.named("Spearman's correlation between two families' rankings of the heads"))


def disjoint_sets(experiment: Experiment, size: int, excluding: Heads) -> list[tuple[Head, ...]]:
    """Every layer-0 set of that size that has none of the excluded heads."""
    return list(combinations([head for head in experiment.layer_0 if head not in excluding], size))


def drawn_sets(experiment: Experiment, heads: Heads, count: int | None = None) -> list[Heads]:
    """Other sets of that size, overlapping or not, in a seeded order: the first `count`."""
    others = [found for found in disjoint_sets(experiment, len(heads), ()) if {*found} != {*heads}]
    return [others[index] for index in np.random.default_rng(0).permutation(len(others))[:count]]


def rank_in_the_tail(
    experiment: Experiment,
    heads: Heads,
    excluding: Heads,
    *,
    size: Finding | None = None,
    share: float = 1,
) -> Ranking:
    """Rank the heads' gain among the gains from really ablating each disjoint set of that size.

    Args:
        size: The gain's own finding, without whose support no rival is measured.
        share: How much of the gain is ranked.
    """

    def sums_of_single_heads(sets: Sequence[Heads]) -> list[np.ndarray]:
        """Only a forecast: no set is judged until real ablations have shown its error."""
        singles = sorted({head for heads in sets for head in heads})
        gains = dict(zip(singles, np.array(experiment.gains(singles)), strict=True))
        return [np.sum([gains[head] for head in heads], axis=0) for heads in sets]

    return rank(
        (experiment.gain(heads) * share).named("gain" if share == 1 else f"gain times {share:g}"),
        experiment.probes.items,
        disjoint_sets(experiment, len(heads), excluding),
        lambda sets, rows: experiment.rows(rows).gains(sets),
        top=TAIL,
        margin=LD_MARGIN,
        census=experiment.full,
        forecast=sums_of_single_heads,
        size=size,
    )


def rank_among(
    experiment: Experiment,
    heads: Heads,
    rivals: Sequence[Intervention],
    *,
    top: float,
    margin: float,
    metric: str = "logit_diff",
    size: Finding | None = None,
) -> Ranking:
    """Rank the change from ablating the heads. With a negative margin, the lowest is the best."""
    (own,) = experiment.changes([experiment.ablate(heads)], metric)
    return rank(
        own,
        own.items,
        rivals,
        lambda some, rows: experiment.rows(rows).changes(some, metric),
        top=top,
        margin=margin,
        lowest=margin < 0,
        size=size,
        census=experiment.full,
    )
