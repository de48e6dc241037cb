"""t intervals on means over items."""

import math

from numpy.typing import ArrayLike

from harness.arguments import explaining_arguments
from harness.arrays import as_labels
from harness.stats.estimate import Estimate, student
from harness.stats.inputs import checked_items
from harness.stats.items import Units
from harness.stats.spread import Spread, of_mean
from harness.values import change_name, meaning_of


@explaining_arguments
def mean(values: ArrayLike, items: ArrayLike | None = None) -> Estimate:
    """The mean over items, named as the values are.

    Args:
        values: One for each row. For a paired comparison, pass the differences.
        items: Each row's item label. Measured values know their own.
    """
    units = Units.of(checked_items("values", values, items))
    if units.n < 2:
        only = next(iter(units.item_means(values).tolist()), None)
        return Estimate(only, None, units.n).named(*meaning_of(values))
    return student(*of_mean(values, units), units).named(*meaning_of(values))


@explaining_arguments
def mean_difference(a: ArrayLike, a_items: ArrayLike, b: ArrayLike, b_items: ArrayLike) -> Estimate:
    """Mean of `a` minus mean of `b`, for unpaired groups (Welch). `n` is the smaller group's.

    Args:
        a: The first group's values, one for each row.
        a_items: Each of those rows' item labels.
        b: The second group's values, one for each row.
        b_items: Each of those rows' item labels.
    """
    a_items = checked_items("a", a, as_labels("a_items", a_items))
    b_items = checked_items("b", b, as_labels("b_items", b_items))
    (name, unit), (other_name, other_unit) = meaning_of(a), meaning_of(b)
    difference = _welch((a, Units.of(a_items)), (b, Units.of(b_items)))
    return difference.named(change_name(name, other_name), unit if unit == other_unit else None)


def _welch(*groups: tuple[ArrayLike, Units]) -> Estimate:
    means = [units.item_means(values) for values, units in groups]
    n = min(map(len, means))
    value = float(means[0].mean() - means[1].mean()) if n else None
    if value is None or n == 1:
        return Estimate(value, None, n)
    first, second = (of_mean(*group)[1] for group in groups)
    error = math.hypot(first.error, second.error)
    own, other = (spread.error / error if error else math.sqrt(0.5) for spread in (first, second))
    skew, df = (
        first.skew * own**3 - second.skew * other**3,
        own**4 / first.df + other**4 / second.df,
    )
    fewest = min((units for _, units in groups), key=lambda units: units.clusters)
    sway = max(first.sway * own, second.sway * other)
    return student(value, Spread(error, skew, 1 / df, sway), fewest, n=n)
