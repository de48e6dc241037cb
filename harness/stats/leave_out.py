"""Intervals for smooth statistics that are costly, or that a repeated row would distort."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from harness.arguments import check_function, explaining_arguments
from harness.stats.estimate import Estimate, student
from harness.stats.inputs import one_number
from harness.stats.items import MIN_ITEMS, Floats, Indices, Units, finite
from harness.stats.spread import Spread

# Templates get more groups, since their skew is estimated too.
_GROUPS, _GROUPS_OF_TEMPLATES = 20, 50


@explaining_arguments
def jackknife(statistic: Callable[[Indices], float], items: ArrayLike) -> Estimate:
    """An interval for `statistic(rows)`, from leaving out each group of units in turn.

    Args:
        statistic: A function from an array of row indices to one number.
        items: Each row's item label, such as `probes.items`.
    """
    check_function(statistic=statistic)
    units = Units.of(items)
    if units.n < MIN_ITEMS:
        return Estimate(None, None, units.n)
    value, left_out = leave_groups_out(lambda rows: one_number(statistic(rows)), units)
    return student(float(value), jackknife_spread(left_out, units), units)


def leave_groups_out(
    statistic: Callable[[Indices], ArrayLike], units: Units
) -> tuple[Floats, Floats]:
    """The statistic on all rows, and `[..., group]` without each group."""
    groups = _group_of_item(units)[units.item_of_row]
    left_out = [statistic(np.flatnonzero(groups != group)) for group in np.unique(groups)]
    return finite(statistic(np.arange(len(groups)))), finite(np.stack(left_out, axis=-1))


def jackknife_spread(left_out: Floats, units: Units) -> Spread:
    sizes = np.bincount(_group_of_item(units))
    influences = left_out.mean(axis=-1, keepdims=True) - left_out
    spread = Spread.of(influences, sizes, units.by_template)
    # Plain items keep the textbook interval, whatever the sizes of their groups.
    return spread if units.by_template else spread._replace(df=len(sizes) - 1)


def _group_of_item(units: Units) -> Indices:
    return units.shuffled().unit_of_item % (_GROUPS_OF_TEMPLATES if units.by_template else _GROUPS)
