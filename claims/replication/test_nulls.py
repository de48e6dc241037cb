"""Figure 3 and section 5.2: the suppressors among the other layer-0 heads."""

from itertools import combinations

import numpy as np
import scipy

from harness.reporting.plots import HeatMap, Null

from .authors import heads_named, pair_null, single_null, task_gains
from .published import LD, MEDIUM, PERCENTILE, SHARE, replicates


@replicates(MEDIUM, "figure-3-nulls", "quantiles")
def test_quantiles_of_the_nulls(authors, number, compare):
    """The upper percentiles of the other heads' gains, and of sums of two such gains."""
    name, level = number.split()
    null = {"singles": single_null, "pairs": pair_null}[name](authors.all_tasks())
    compare(np.percentile(null, int(level)), LD, len(null))


@replicates(MEDIUM, "figure-3-nulls", "percentiles")
def test_percentiles_of_the_suppressors(authors, number, compare):
    """Where each suppressor lies among single heads, and the trio among simulated pairs."""
    trial, heads = authors.all_tasks(), heads_named(number)
    null = single_null(trial) if len(heads) == 1 else pair_null(trial)
    gain = task_gains(trial, [heads]).mean()
    plot = Null("The authors' null", null, {number.split()[0]: gain}, "gain in logit difference")
    beside = {"gain": gain, "largest in the null": null.max()}
    compare(100 * (null < gain).mean(), PERCENTILE, len(null), beside=beside, plots=[plot])


@replicates(MEDIUM, "rank-correlations", "range")
def test_rank_correlations(authors, number, compare):
    """The range of Spearman's correlation between two tasks' rankings of the layer-0 heads."""
    trial = authors.all_tasks()
    gains = dict(zip(trial.by_family, task_gains(trial, trial.layer_0), strict=True))
    rhos = {
        f"{a} with {b}": scipy.stats.spearmanr(gains[a], gains[b]).statistic
        for a, b in combinations(gains, 2)
    }
    end = {"lowest": min, "highest": max}[number](rhos.values())
    plot = HeatMap("Layer-0 heads on the authors' rows", gains, "gain in logit difference")
    compare(end, SHARE, len(trial.layer_0), beside=rhos, plots=[plot] * (number == "lowest"))
