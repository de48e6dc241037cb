"""Estimates, and the rules that turn them into verdicts. docs/method.md explains them.

Arrays hold one value per row, and `items` labels each row with its item. Measured values carry
their items, so `items` can then be left out. Where the labels know their templates, as those of
`probes.items` do, the templates are the units of evidence.
"""

from harness.grouping import MIN_TEMPLATES
from harness.stats.central_rank import unexceptional
from harness.stats.combine import all_of, any_of, benjamini_hochberg
from harness.stats.estimate import Estimate
from harness.stats.finding import Finding, RefutedAs, Undecided, Verdict
from harness.stats.items import item_means
from harness.stats.leave_out import jackknife
from harness.stats.means import mean, mean_difference
from harness.stats.minimum import least
from harness.stats.null import excess_over_null
from harness.stats.ranking import Ranking, rank
from harness.stats.rates import beats_chance, rate, rate_change
from harness.stats.ratios import ratio
from harness.stats.replication import reproduces
from harness.stats.resampling import bootstrap

__all__ = [
    "MIN_TEMPLATES",
    "Estimate",
    "Finding",
    "Ranking",
    "RefutedAs",
    "Undecided",
    "Verdict",
    "all_of",
    "any_of",
    "beats_chance",
    "benjamini_hochberg",
    "bootstrap",
    "excess_over_null",
    "item_means",
    "jackknife",
    "least",
    "mean",
    "mean_difference",
    "rank",
    "rate",
    "rate_change",
    "ratio",
    "reproduces",
    "unexceptional",
]
