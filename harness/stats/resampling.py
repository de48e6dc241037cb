"""Intervals for statistics that are not means, by resampling whole items."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import scipy
from numpy.typing import ArrayLike

from harness.stats.estimate import Estimate, student
from harness.stats.finding import ALPHA
from harness.stats.items import Floats, Indices, finite, item_means, item_numbers
from harness.stats.means import mean
from harness.values import items_of, meaning_of

_RATIO_RESAMPLES = 2000
_CELLS_AT_ONCE = 1_000_000


def bootstrap(
    statistic: Callable[[Indices], float], items: ArrayLike, resamples: int = 500, seed: int = 0
) -> Estimate:
    """An interval for `statistic(rows)`. A drawn item brings all of its rows."""
    numbers, n = item_numbers(items)
    if n == 0:
        return Estimate(None, None, 0)
    rows = np.arange(len(numbers))
    value = float(finite(statistic(rows)))
    if n == 1:
        return Estimate(value, None, 1)
    rng = np.random.default_rng(seed)
    draws = (np.bincount(rng.integers(n, size=n), minlength=n) for _ in range(resamples))
    replicates = finite([statistic(rows.repeat(times[numbers])) for times in draws])
    return _from_replicates(value, replicates, n)


def ratio(
    numerator: ArrayLike,
    denominator: ArrayLike,
    items: ArrayLike | None = None,
    margin: float = 0.0,
) -> Estimate:
    """A ratio of means, such as the share of an effect that takes one path.

    Args:
        numerator: The part, for each row.
        denominator: The whole effect, for each row.
        items: Each row's item label. Measured values know their own.
        margin: What the whole effect must be shown above before a rule applies. Shown below it,
            the finding is NOT APPLICABLE.
    """
    items = items_of(denominator, items)
    top, bottom = item_means(numerator, items), item_means(denominator, items)
    n, total = len(top), float(bottom.sum())
    value = float(top.sum()) / total if total else None
    estimate = Estimate(value, None, n)
    if value is not None and n > 1:
        tops, bottoms = _resampled_sums(top, bottom)
        # A resample whose denominator reaches zero puts no bound on the ratio.
        bounded = np.sign(bottoms) == np.sign(total)
        estimate = _from_replicates(value, tops[bounded] / bottoms[bounded], n, 1 - bounded.mean())
    (part, _), (whole, _) = meaning_of(numerator), meaning_of(denominator)
    return replace(
        estimate,
        denominator=mean(denominator, items).above(margin),
        quantity=part and whole and f"ratio of {part} to {whole}",
    )


def _resampled_sums(top: Floats, bottom: Floats) -> Floats:
    rng, n = np.random.default_rng(0), len(top)
    step = max(1, _CELLS_AT_ONCE // n)
    sums = []
    for start in range(0, _RATIO_RESAMPLES, step):
        drawn = rng.integers(n, size=(min(step, _RATIO_RESAMPLES - start), n))
        sums.append([top[drawn].sum(axis=1), bottom[drawn].sum(axis=1)])
    return np.concatenate(sums, axis=1)


def _from_replicates(value: float, replicates: Floats, n: int, unbounded: float = 0.0) -> Estimate:
    """A percentile interval, centred on the value and widened as a t interval is.

    Centring removes the bias that repeated items give to statistics such as entropies. The share
    of resamples that was `unbounded` is charged to both tails.
    """
    tail = (ALPHA / 2 - unbounded) / (1 - unbounded)
    if tail <= 0:
        return Estimate(value, None, n)
    low, middle, high = np.quantile(replicates, [tail, 0.5, 1 - tail], method="weibull").tolist()
    scale = math.sqrt(n / (n - 1)) / float(scipy.special.ndtri(1 - ALPHA / 2))
    return student(value, ((middle - low) * scale, (high - middle) * scale), n - 1, n)
