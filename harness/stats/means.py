"""t intervals on item means."""

import math

from numpy.typing import ArrayLike

from harness.stats.estimate import Estimate, student
from harness.stats.items import Floats, item_means
from harness.values import change_name, meaning_of


def mean(values: ArrayLike, items: ArrayLike | None = None) -> Estimate:
    """The mean over items, named as the values are.

    Args:
        values: One for each row. For a paired comparison, pass the differences.
        items: Each row's item label. Measured values know their own.
    """
    means = item_means(values, items)
    n = len(means)
    if n < 2:
        return Estimate(float(means[0]) if n else None, None, n).named(*meaning_of(values))
    error = float(means.std(ddof=1)) / math.sqrt(n)
    return student(float(means.mean()), (error, error), n - 1, n).named(*meaning_of(values))


def mean_difference(a: ArrayLike, a_items: ArrayLike, b: ArrayLike, b_items: ArrayLike) -> Estimate:
    """Mean of `a` minus mean of `b`, for unpaired groups (Welch). `n` is the smaller group's."""
    (name, unit), (other_name, other_unit) = meaning_of(a), meaning_of(b)
    difference = _welch(item_means(a, a_items), item_means(b, b_items))
    return difference.named(change_name(name, other_name), unit if unit == other_unit else None)


def _welch(*groups: Floats) -> Estimate:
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
