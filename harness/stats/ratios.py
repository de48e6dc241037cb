"""A ratio of means, such as a share of an effect."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from harness.arguments import check_finite, check_flag, explaining_arguments
from harness.stats.estimate import Estimate, interval_end, student
from harness.stats.inputs import checked_items
from harness.stats.items import Floats, Units
from harness.stats.means import mean
from harness.stats.resampling import from_replicates
from harness.stats.spread import mean_and_spread
from harness.values import meaning_of

_RESAMPLES = 2000
_CELLS_AT_ONCE = 1_000_000


@explaining_arguments
def ratio(
    numerator: ArrayLike,
    denominator: ArrayLike,
    items: ArrayLike | None = None,
    margin: float = 0.0,
    *,
    contrasts: bool = False,
) -> Estimate:
    """A ratio of means, such as the share of an effect that takes one path.

    Args:
        numerator: The part, for each row.
        denominator: The whole effect, for each row.
        items: Each row's item label. Measured values know their own.
        margin: What the whole effect must be shown above before a rule applies. Shown below it,
            the finding is NOT APPLICABLE.
        contrasts: Whether to test linear contrasts, as is done with templates, on plain items too.
    """
    items = checked_items("denominator", denominator, items)
    checked_items("numerator", numerator, items)
    check_finite(margin=margin)
    check_flag(contrasts=contrasts)
    units = Units.of(items)
    top, bottom = units.totals(numerator), units.totals(denominator)
    value = float(top.sum() / bottom.sum()) if bottom.sum() else None
    estimate = Estimate(value, None, units.n).on(units)
    if value is not None and units.n > 1:
        method = _by_contrasts if contrasts or units.by_template else _resampled
        estimate = method(value, top, bottom, units)
    (part, _), (whole, _) = meaning_of(numerator), meaning_of(denominator)
    return replace(
        estimate,
        denominator=mean(denominator, items).above(margin),
        quantity=part and whole and f"ratio of {part} to {whole}",
    )


def _by_contrasts(value: float, top: Floats, bottom: Floats, units: Units) -> Estimate:
    """Fieller's interval: the ratio may be r if the mean of `top - r * bottom` may be 0."""

    def contrast(truth: float) -> Estimate:
        left = top - truth * bottom
        return student(*mean_and_spread(left, units.sizes, units.by_template), units)

    def p_value(truth: float) -> float:
        return contrast(truth).p_value(0) if truth != value else 1.0

    scale = float(np.linalg.norm(top - value * bottom) / abs(bottom.sum())) or 1e-12
    low, high = (interval_end(p_value, value, step) for step in (-scale, scale))
    interval = None if low is None or high is None else (low, high)
    # Near the estimate, the ratio errs as its contrast does over the mean denominator.
    left = (top - value * bottom) * units.n / bottom.sum()
    _, spread = mean_and_spread(left, units.sizes, units.by_template)
    return Estimate(value, interval, units.n, p_value, spreads=(spread, spread)).on(units)


def _resampled(value: float, top: Floats, bottom: Floats, units: Units) -> Estimate:
    rng, n = np.random.default_rng(0), len(top)
    step, sums = max(1, _CELLS_AT_ONCE // n), []
    for start in range(0, _RESAMPLES, step):
        drawn = rng.integers(n, size=(min(step, _RESAMPLES - start), n))
        sums.append([top[drawn].sum(axis=1), bottom[drawn].sum(axis=1)])
    tops, bottoms = np.concatenate(sums, axis=1)
    # A resample whose denominator reaches zero puts no bound on the ratio.
    bounded = np.sign(bottoms) == np.sign(bottom.sum())
    replicates = tops[bounded] / bottoms[bounded]
    return from_replicates(value, replicates, units, top - value * bottom, 1 - bounded.mean())
