"""Figure 3 and section 5.2: the suppressors among the other layer-0 heads."""

from itertools import combinations

import numpy as np

from .. import plots
from ..heads import names
from ..rules import spearman
from .authors import heads_named, pair_null, single_null, task_gains
from .published import LD, MEDIUM, PERCENTILE, SHARE, computed, replicates


@replicates(MEDIUM, "figure-3-nulls", "quantiles")
def test_quantiles_of_the_nulls(authors, number, compare):
    """The upper percentiles of the other heads' gains, and of sums of two such gains."""
    name, level = number.split()
    null = (single_null if name == "singles" else pair_null)(authors.all_tasks())
    quantity = f"gain at the {level}th percentile of the null of {name}"
    compare(computed(quantity, np.percentile(null, int(level)), len(null), "logits"), LD)


@replicates(MEDIUM, "figure-3-nulls", "percentiles")
def test_percentiles_of_the_suppressors(authors, number, compare):
    """Where each suppressor lies among single heads, and the trio among simulated pairs."""
    tasks, heads = authors.all_tasks(), heads_named(number)
    null = single_null(tasks) if len(heads) == 1 else pair_null(tasks)
    gain = task_gains(tasks, [heads]).mean()
    percentile = 100 * (null < gain).mean()
    compare(
        computed("percentile of the gain in the authors' null", percentile, len(null)),
        PERCENTILE,
        beside={"gain": gain, "largest gain in the null": null.max()},
        plots=plots.null("The authors' null", null, names(heads), gain, plots.GAIN, percentile=99),
    )


@replicates(MEDIUM, "rank-correlations", "range")
def test_rank_correlations(authors, number, compare):
    """The range of Spearman's correlation between two tasks' rankings of the layer-0 heads."""
    tasks = authors.all_tasks()
    gains = dict(zip(tasks.by_family, task_gains(tasks, tasks.layer_0), strict=True))
    rhos = {
        f"{one} with {other}": spearman(own, others)
        for (one, own), (other, others) in combinations(gains.items(), 2)
    }
    end = min(rhos.values()) if number == "lowest" else max(rhos.values())
    compare(
        computed(f"{number} rank correlation between two tasks", end, len(tasks.layer_0)),
        SHARE,
        beside=rhos,
        plots=plots.heads_by_task(gains) if number == "lowest" else [],
    )
