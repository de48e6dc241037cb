"""Paired tests against many rivals that measure as few cells as the verdict needs."""

from collections.abc import Callable

import numpy as np
import scipy
from numpy.typing import ArrayLike

from harness.stats.finding import ALPHA
from harness.stats.items import Floats, Indices, item_means, shuffled_item_numbers
from harness.stats.quota import Quota, t_statistics

FIRST_LOOK = 24
_FIRST_BLOCK = 16
# Winners run on until a refutation would survive Holm's correction for this many parts.
_HOLM_PARTS = 16


class Race:
    """Rivals, numbered from 0, are measured on growing subsets of items, called looks.

    The last look has half of the error level and the earlier ones share the rest. So each rival's
    p-values hold however far it ran, and whatever the reason for stopping it.
    """

    def __init__(
        self,
        effect: ArrayLike,
        items: ArrayLike,
        measure: Callable[[Indices, Indices], ArrayLike],
        quota: Quota,
    ) -> None:
        self._numbers, self._n = shuffled_item_numbers(items)
        self._measure, self._quota = measure, quota
        self._candidate = item_means(effect, self._numbers)
        self._effects = np.zeros((quota.rivals, self._n))
        self.seen = np.zeros(quota.rivals, dtype=np.intp)
        self.t = np.zeros(quota.rivals)
        self.p_leads = np.ones(quota.rivals)
        self.p_losses = np.ones(quota.rivals)

    @property
    def unbeaten(self) -> Indices:
        return np.flatnonzero(self.p_leads >= self._quota.lead_level)

    @property
    def winners(self) -> Indices:
        return np.flatnonzero(self.p_losses < self._quota.loss_level)

    def census(self) -> None:
        self._look(np.arange(self._quota.rivals), 0, self._n, share=1.0)

    def run(self) -> None:
        first, *later = _looks(self._n)
        start, size = 0, max(_FIRST_BLOCK, self._quota.fatal)
        while start < self._quota.rivals:
            self._look(np.arange(start, min(start + size, self._quota.rivals)), *first)
            start, size = start + size, 2 * size
            # The likeliest winners go ahead: if they win, the other rivals need no measuring.
            leaders = np.argsort(self.t, kind="stable")[: self._quota.fatal]
            if (self.t[leaders] < 0).all():
                for look in later:
                    self._look(self._undecided(leaders, look[0]), *look)
            if self._quota.p_not_top(self.p_losses) < ALPHA / _HOLM_PARTS:
                return
        for look in later:
            lost = self._quota.p_not_top(self.p_losses) < ALPHA / _HOLM_PARTS
            if lost or len(self.unbeaten) <= self._quota.spared:
                return
            self._look(self._undecided(self.unbeaten, look[0]), *look)

    def shared_means(self) -> tuple[float, Floats]:
        """The candidate's and the measured rivals' means, on the items that they all share."""
        measured = self.seen > 0
        shared = self.seen[measured].min()
        rivals = self._effects[measured, :shared].mean(axis=1)
        return float(self._candidate[:shared].mean()), rivals

    def _undecided(self, rivals: Indices, seen: int) -> Indices:
        rivals = np.intersect1d(rivals, self.unbeaten)
        open_ = self.p_losses[rivals] >= self._quota.loss_level / _HOLM_PARTS
        return np.asarray(rivals[open_ & (self.seen[rivals] == seen)])

    def _look(self, rivals: Indices, start: int, stop: int, share: float) -> None:
        """Measure `rivals` on items `start` to `stop`, and test them on all that they have seen."""
        if not len(rivals):
            return
        rows = np.flatnonzero((self._numbers >= start) & (self._numbers < stop))
        cells = self._measure(rivals, rows)
        self._effects[rivals, start:stop] = item_means(cells, self._numbers[rows], (len(rivals),))
        leads = self._candidate[:stop] - self._effects[rivals, :stop]
        t = t_statistics(leads.mean(axis=1), leads.std(axis=1, ddof=1) / np.sqrt(stop))
        self.seen[rivals], self.t[rivals] = stop, t
        for p, statistic in ((self.p_leads, -t), (self.p_losses, t)):
            p[rivals] = np.minimum(p[rivals], scipy.special.stdtr(stop - 1, statistic) / share)


def _looks(n: int) -> list[tuple[int, int, float]]:
    """Each look's first item, end and share of the error level: ends 24, 48, 100 for 100 items."""
    ends, size = [], FIRST_LOOK
    while size * 1.5 <= n:
        ends.append(size)
        size *= 2
    shares = [0.5 / len(ends) for _ in ends]
    return list(zip([0, *ends], [*ends, n], [*shares, 1 - sum(shares)], strict=True))
