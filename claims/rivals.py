"""Rank a set of heads among the other sets of its size."""

from itertools import combinations

import numpy as np

from harness.reporting.plots import Null
from harness.stats import rank

from .margins import LD_MARGIN
from .selection import names


def rival_sets(trial, size, excluding):
    return list(combinations([head for head in trial.layer_0 if head not in excluding], size))


def drawn_sets(trial, heads, count=None):
    """Other sets of that size, overlapping or not, in a seeded order: the first ``count``."""
    others = [found for found in rival_sets(trial, len(heads), ()) if {*found} != {*heads}]
    return [others[index] for index in np.random.default_rng(0).permutation(len(others))[:count]]


def rank_gain(trial, heads, rivals, top):
    """Rank the heads' gain among the gains from really ablating each rival set."""

    def sums_of_single_heads(sets):
        """Only a forecast: it picks the rivals to ablate first, and decides nothing."""
        singles = sorted({head for heads in sets for head in heads})
        gains = dict(zip(singles, trial.gains(singles), strict=True))
        return [sum(gains[head] for head in heads) for heads in sets]

    return rank(
        trial.gain(heads),
        trial.items,
        rivals,
        lambda sets, rows: trial.rows(rows).gains(sets),
        top=top,
        margin=LD_MARGIN,
        census=trial.full,
        forecast=sums_of_single_heads,
    )


def shown(ranking, heads, xlabel="gain in logit difference"):
    """The percentile and the null's plot, for ``expect``; nothing where no rival was needed."""
    if ranking.percentile is None:
        return {"beside": {}, "plots": []}
    plot = Null("Among its rivals", ranking.rival_effects, {names(heads): ranking.effect}, xlabel)
    return {"beside": {"percentile": f"{ranking.percentile:.1f}"}, "plots": [plot]}
