"""Intervals for statistics that are not means, by resampling whole templates or items."""

import math
from collections.abc import Callable

import numpy as np
import scipy
from numpy.typing import ArrayLike

from harness.arguments import check_count, check_function, explaining_arguments
from harness.stats.estimate import Estimate, student
from harness.stats.finding import ALPHA
from harness.stats.inputs import one_number
from harness.stats.items import Floats, Indices, Units, finite
from harness.stats.spread import Spread


@explaining_arguments
def bootstrap(
    statistic: Callable[[Indices], float], items: ArrayLike, resamples: int = 500, seed: int = 0
) -> Estimate:
    """An interval for `statistic(rows)`. A drawn template or item brings all of its rows.

    Args:
        statistic: A function from an array of row indices to one number.
        items: Each row's item label, such as `probes.items`.
        resamples: How many times to draw the items again.
        seed: Decides the draws.
    """
    check_function(statistic=statistic)
    check_count(2, resamples=resamples)
    check_count(seed=seed)
    units = Units.of(items)
    if units.n == 0:
        return Estimate(None, None, 0)
    unit_of_row, count = units.unit_of_row, units.count
    rows = np.arange(len(unit_of_row))
    value = float(one_number(statistic(rows)))
    if units.n == 1:
        return Estimate(value, None, 1)
    rng, replicates, moved = np.random.default_rng(seed), np.empty(resamples), np.zeros(count)
    for draw in range(resamples):
        times = np.bincount(rng.integers(count, size=count), minlength=count)
        replicates[draw] = one_number(statistic(rows.repeat(times[unit_of_row])))
        # A unit's influence shows in how the statistic moves when it is drawn more often.
        moved += (replicates[draw] - value) * (times - 1)
    return from_replicates(value, finite(replicates), units, finite(moved))


def from_replicates(
    value: float, replicates: Floats, units: Units, influences: Floats, unbounded: float = 0.0
) -> Estimate:
    """A percentile interval, centred on the value and widened as a t interval is.

    Centring removes the bias that repeated items give to statistics such as entropies. The share
    of resamples that was `unbounded` is charged to both tails. The units' `influences`, on any
    scale, give the allowances for skew and sway.
    """
    tail = (ALPHA / 2 - unbounded) / (1 - unbounded)
    if tail <= 0:
        return Estimate(value, None, units.n).on(units)
    low, middle, high = np.quantile(replicates, [tail, 0.5, 1 - tail], method="weibull").tolist()
    scale = math.sqrt(units.count / (units.count - 1)) / float(scipy.special.ndtri(1 - ALPHA / 2))
    spread = Spread.of(influences, units.sizes, units.by_template)
    return student(value, spread, units, ((middle - low) * scale, (high - middle) * scale))
