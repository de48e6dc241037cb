"""Paired tests against many rivals that measure as few cells as the verdict needs."""

from collections.abc import Callable

import numpy as np
import scipy
from numpy.typing import ArrayLike

from harness.stats.finding import ALPHA
from harness.stats.items import Floats, Indices, item_means, shuffled_item_numbers
from harness.stats.places import Places, t_statistics

FIRST_LOOK = 24
_FIRST_BLOCK = 16
_HARDEST_BLOCK = 8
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
        places: Places,
    ) -> None:
        self._numbers, self._n = shuffled_item_numbers(items)
        self._measure, self._places = measure, places
        self._candidate = item_means(effect, self._numbers)
        self._effects = np.zeros((places.rivals, self._n))
        self.seen = np.zeros(places.rivals, dtype=np.intp)
        self.forecast = np.zeros(places.rivals, dtype=bool)
        self.t = np.zeros(places.rivals)
        self.p_leads = np.ones(places.rivals)
        self.p_losses = np.ones(places.rivals)

    @property
    def placed(self) -> Indices:
        """The rivals that were measured, or that a forecast stands in for."""
        return np.flatnonzero((self.seen > 0) | self.forecast)

    @property
    def unbeaten(self) -> Indices:
        return np.flatnonzero(self.p_leads >= self._places.lead_level)

    @property
    def winners(self) -> Indices:
        return np.flatnonzero(self.p_losses < self._places.loss_level)

    def percentiles(self) -> tuple[float, float]:
        """The percentile if all rivals that 95% intervals leave open win, and if none does."""
        by_forecast = scipy.special.stdtr(self._n - 1, np.array([-self.t, self.t]))
        p_leads, p_losses = np.where(self.forecast, by_forecast, [self.p_leads, self.p_losses])
        beaten = ((p_leads < ALPHA / 2) & (self.t > 0))[self.placed]
        ahead = ((p_losses < ALPHA / 2) & (self.t < 0))[self.placed]
        return 100 * float(beaten.mean()), 100 * float((~ahead).mean())

    def census(self) -> None:
        self._look(np.arange(self._places.rivals), 0, self._n, share=1.0)

    def settle_early(self, forecast: ArrayLike, can_be_supported: bool) -> bool:
        """Give the rivals that `forecast` favours the census's own test, and say if that is enough.

        It is when they refute, or rule out support while the last of them come nowhere near
        winning. A wrong forecast can cost a refutation, but cannot cause a verdict.
        """
        predicted = item_means(forecast, self._numbers, (self._places.rivals,))
        forecast_t = self._t(predicted)
        order, size = np.argsort(forecast_t, kind="stable"), max(_HARDEST_BLOCK, self._places.fatal)
        for start in range(0, len(order), size):
            block = order[start : start + size]
            self._look(block, 0, self._n, share=1.0)
            if len(self.winners) >= self._places.fatal or self.p_losses[block].min() >= ALPHA / 2:
                break
        unmeasured = self.seen == 0
        if can_be_supported and (~unmeasured[self.unbeaten]).sum() <= self._places.spared:
            return False
        self._effects[unmeasured], self.t[unmeasured] = (
            predicted[unmeasured],
            forecast_t[unmeasured],
        )
        self.forecast = unmeasured
        return True

    def run(self) -> None:
        first, *later = _looks(self._n)
        waiting, size = np.flatnonzero(self.seen == 0), max(_FIRST_BLOCK, self._places.fatal)
        while len(waiting):
            self._look(waiting[:size], *first)
            waiting, size = waiting[size:], 2 * size
            # The likeliest winners go ahead: if they win, the other rivals need no measuring.
            leaders = np.argsort(self.t, kind="stable")[: self._places.fatal]
            if (self.t[leaders] < 0).all():
                for look in later:
                    self._look(self._undecided(leaders, look[0]), *look)
            if self._places.p_not_top(self.p_losses) < ALPHA / _HOLM_PARTS:
                return
        for look in later:
            lost = self._places.p_not_top(self.p_losses) < ALPHA / _HOLM_PARTS
            if lost or len(self.unbeaten) <= self._places.spared:
                return
            self._look(self._undecided(self.unbeaten, look[0]), *look)

    def shared_means(self) -> tuple[float, Floats]:
        """The candidate's and the placed rivals' means, on the items that they all share."""
        shared = self.seen[self.seen > 0].min()
        rivals = self._effects[self.placed, :shared].mean(axis=1)
        return float(self._candidate[:shared].mean()), rivals

    def _t(self, effects: Floats) -> Floats:
        n = effects.shape[1]
        leads = self._candidate[:n] - effects
        return t_statistics(leads.mean(axis=1), leads.std(axis=1, ddof=1) / np.sqrt(n))

    def _undecided(self, rivals: Indices, seen: int) -> Indices:
        rivals = np.intersect1d(rivals, self.unbeaten)
        open_ = self.p_losses[rivals] >= self._places.loss_level / _HOLM_PARTS
        return np.asarray(rivals[open_ & (self.seen[rivals] == seen)])

    def _look(self, rivals: Indices, start: int, stop: int, share: float) -> None:
        """Measure `rivals` on items `start` to `stop`, and test them on all that they have seen."""
        if not len(rivals):
            return
        rows = np.flatnonzero((self._numbers >= start) & (self._numbers < stop))
        cells = self._measure(rivals, rows)
        self._effects[rivals, start:stop] = item_means(cells, self._numbers[rows], (len(rivals),))
        t = self._t(self._effects[rivals, :stop])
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
