"""Table 1, Figure 1 and section 5.5: the gain in logit difference."""

import numpy as np

from ..trial import FAMILIES
from .authors import TRIO, heads_named
from .published import LD, MEDIUM, SMALL, replicates

RESAMPLES, SEED = 5000, 13


@replicates(MEDIUM, "table-1", "levels")
def test_table_1(authors, family, number, compare):
    """The logit difference on the balanced train split, intact and with the trio ablated."""
    values = authors.table_1(family, TRIO)[number]
    compare(values.mean(), LD, len(values))


@replicates(MEDIUM, "figure-1-intervals", "changes")
def test_figure_1(authors, family, number, compare):
    """The trio's gain on the whole corpus, with a percentile interval from resampling rows."""
    gain = authors.raw(family).gain(TRIO)
    draws = np.random.default_rng(SEED).integers(len(gain), size=(RESAMPLES, len(gain)))
    lower, upper = np.percentile(gain[draws].mean(axis=1), [2.5, 97.5])
    compare({"change": gain.mean(), "lower-end": lower, "upper-end": upper}[number], LD, len(gain))


def compare_mean_gain(authors, number, compare):
    changes = {f: authors.table_1(f, heads_named(number))["change"] for f in FAMILIES}
    gains = {family: change.mean() for family, change in changes.items()}
    compare(np.mean(list(gains.values())), LD, sum(map(len, changes.values())), beside=gains)


@replicates(MEDIUM, "figure-3-nulls", "gains")
def test_heads_and_pairs(authors, number, compare):
    """The gain of each suppressor and each pair of them, averaged over the tasks."""
    compare_mean_gain(authors, number, compare)


@replicates(MEDIUM, "single-heads", "gains")
def test_single_heads_on_medium(authors, number, compare):
    """The gain of each suppressor, averaged over the tasks."""
    compare_mean_gain(authors, number, compare)


@replicates(SMALL, "single-heads", "gains")
def test_single_heads_on_small(authors, number, compare):
    """The gain of the same three heads on GPT-2 Small, averaged over the tasks."""
    compare_mean_gain(authors, number, compare)
