"""t intervals on item means."""

import math

from numpy.typing import ArrayLike

from harness.stats.estimate import Estimate, student
from harness.stats.items import item_means


def mean(values: ArrayLike, items: ArrayLike) -> Estimate:
    """The mean over items. For a paired comparison, pass the per-row differences."""
    means = item_means(values, items)
    n = len(means)
    if n < 2:
        return Estimate(float(means[0]) if n else None, None, n)
    error = float(means.std(ddof=1)) / math.sqrt(n)
    return student(float(means.mean()), (error, error), n - 1, n)


def mean_difference(a: ArrayLike, a_items: ArrayLike, b: ArrayLike, b_items: ArrayLike) -> Estimate:
    """Mean of `a` minus mean of `b`, for unpaired groups (Welch). `n` is the smaller group's."""
    groups = item_means(a, a_items), item_means(b, b_items)
    n = min(map(len, groups))
    if n == 0:
        return Estimate(None, None, 0)
    value = float(groups[0].mean() - groups[1].mean())
    if n == 1:
        return Estimate(value, None, 1)
    variances = [float(group.var(ddof=1)) / len(group) for group in groups]
    total = sum(variances)
    shares = [variance / total if total else 0.5 for variance in variances]
    df = 1 / sum(share**2 / (len(group) - 1) for share, group in zip(shares, groups, strict=True))
    return student(value, (math.sqrt(total),) * 2, df, n)
