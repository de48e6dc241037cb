"""A statistic against draws from its null distribution."""

import numpy as np
from numpy.typing import ArrayLike

from harness.stats.estimate import Estimate
from harness.stats.finding import ALPHA
from harness.stats.items import finite


def excess_over_null(value: float, null: ArrayLike, n: int) -> Estimate:
    """How far `value` lies above the null's mean, by inverting a randomisation test.

    Ties count against a finding, so the interval is conservative where the null is discrete.
    """
    excess = np.sort(finite(value) - finite(null))

    def p_value(truth: float) -> float:
        as_extreme = min((excess <= truth).sum(), (excess >= truth).sum())
        return min(1.0, 2 * (1 + int(as_extreme)) / (1 + len(excess)))

    outside = int(np.ceil(ALPHA / 2 * (1 + len(excess)))) - 2
    interval = (float(excess[outside]), float(excess[-1 - outside])) if outside >= 0 else None
    return Estimate(float(excess.mean()), interval, n, p_value)
