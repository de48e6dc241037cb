"""Paired tests against many rivals that measure as few cells as the verdict needs."""

import math
from collections.abc import Callable

import numpy as np
import scipy
from numpy.typing import ArrayLike

from harness.stats.finding import ALPHA
from harness.stats.items import Floats, Indices, Units, finite, sums_by
from harness.stats.places import Places
from harness.stats.spread import Spread, corrected_mean_and_spread, mean_and_spread

FIRST_LOOK = 24
# The fewest units on which a rival's forecast is corrected.
_FIRST_LOOK_WITH_FORECAST = 5
# Few units mislead most where effects are heavy-tailed, so early looks get little of the level.
_EARLY_SHARE = 0.1
_FIRST_BLOCK = 16
_HARDEST_BLOCK = 4
# Where the hardest rivals decide, this many others stand for the rest in the percentile.
_PERCENTILE_SAMPLE = 24
# Winners run on until a refutation would survive Holm's correction for this many parts.
_HOLM_PARTS = 16


class Race:
    """Rivals, numbered from 0 in random order, are measured on growing subsets of units: looks.

    The early looks share a tenth of the error level and the last has the rest. So each rival's
    p-values hold however far it ran, and whatever the reason for stopping it.
    """

    def __init__(
        self,
        effect: ArrayLike,
        units: Units,
        measure: Callable[[Indices, Indices], ArrayLike],
        places: Places,
        can_be_supported: bool,
    ) -> None:
        self._units, self._measure, self._places = units.shuffled(), measure, places
        self._can_be_supported = can_be_supported
        self._looks = _looks(units.count, FIRST_LOOK)
        self._forecast: Floats | None = None
        self._candidate = self._units.totals(effect)
        self._totals = np.zeros((places.rivals, units.count))
        self.seen = np.zeros(places.rivals, dtype=np.intp)
        self.hardest = np.zeros(places.rivals, dtype=bool)
        self.leads = np.zeros(places.rivals)
        self.t = np.zeros(places.rivals)
        # Each lead's t statistic as it would be on all units, and were skew no matter.
        self.projected_t = np.full(places.rivals, np.inf)
        self.p_leads = np.ones(places.rivals)
        self.p_losses = np.ones(places.rivals)

    @property
    def measured(self) -> Indices:
        return np.flatnonzero(self.seen)

    @property
    def helped(self) -> Indices:
        """The rivals for which a corrected forecast stands in on some of the units."""
        partly = (self.seen > 0) & (self.seen < self._units.count)
        return np.flatnonzero(partly & (self._forecast is not None))

    @property
    def unbeaten(self) -> Indices:
        return np.flatnonzero(self.p_leads >= self._places.lead_level)

    @property
    def winners(self) -> Indices:
        return np.flatnonzero(self.p_losses < self._places.loss_level)

    def census(self) -> None:
        self._look(np.arange(self._places.rivals), 0, self._units.count, share=1.0)

    def run(self, forecast: ArrayLike | None) -> None:
        """A forecast picks the hardest rivals, and if it fits those, shortens the others' race."""
        if forecast is not None:
            guesses = self._units.totals(forecast, (self._places.rivals,))
            self._try_hardest(guesses)
            if (enough := self._units_that_correct(guesses)) < self._units.count:
                self._forecast = guesses
                self._looks = _looks(self._units.count, min(enough, FIRST_LOOK))
            if not self._support_in_reach:
                sample = np.flatnonzero(self.seen == 0)[:_PERCENTILE_SAMPLE]
                self._look(sample, 0, enough, share=1.0)
                return
        self._start_all()
        size = _HARDEST_BLOCK
        while len(contenders := self._contenders()):
            # The hardest run to their end first, since they may put a verdict out of reach.
            block = contenders[np.argsort(self.t[contenders], kind="stable")[:size]]
            while len(block := np.intersect1d(block, self._contenders())):
                self._advance(block)
            size *= 2

    def percentile(self) -> tuple[float, tuple[float, float]]:
        """The share of rivals below the candidate, from those that were measured.

        Its interval runs from the share shown below it to the share not shown above it. Rivals that
        were measured in random order stand for the unmeasured, with the error of such a sample.
        """
        drawn, rest = (self.seen > 0) & ~self.hardest, int((~self.hardest).sum())

        def share(hits: np.ndarray, end: int | None = None) -> float:
            among, count = int(hits[drawn].sum()), int(drawn.sum())
            rate = among / max(1, count)
            if end is not None and count < rest:
                rate = _clopper_pearson(among, count)[end]
            others = among + rate * (rest - count)
            return 100 * float(hits[self.hardest].sum() + others) / len(hits)

        behind = self.leads > 0
        beaten, ahead = (self.p_leads < ALPHA / 2) & behind, (self.p_losses < ALPHA / 2) & ~behind
        return share(behind), (share(beaten, end=0), share(~ahead, end=1))

    @property
    def _support_in_reach(self) -> bool:
        out_of_looks = self.seen[self.unbeaten] == self._units.count
        level_or_ahead = np.union1d(self.unbeaten[out_of_looks], self.winners)
        return self._can_be_supported and len(level_or_ahead) <= self._places.spared

    @property
    def _is_lost(self) -> bool:
        return self._places.p_not_top(self.p_losses) < ALPHA / _HOLM_PARTS

    def _try_hardest(self, guesses: Floats) -> None:
        """Give them the census's own test, until they refute or come nowhere near winning."""
        lead, spread = self._lead_over(guesses)
        order = np.argsort(spread.standardised(lead), kind="stable")
        size = max(_HARDEST_BLOCK, self._places.fatal)
        for block in np.split(order, range(size, len(order), size)):
            self._look(block, 0, self._units.count, share=1.0)
            self.hardest[block] = True
            if len(self.winners) >= self._places.fatal or self.p_losses[block].min() >= ALPHA / 2:
                return

    def _units_that_correct(self, guesses: Floats) -> int:
        """With so many measured, the forecast adds half of the variance that all units leave."""
        measured, count = self._totals[self.hardest], self._units.count
        misses = self._spread_of(guesses[self.hardest] - measured).error ** 2
        leads = self._spread_of(self._candidate - measured).error ** 2
        share = 2 * misses.sum() / leads.sum() if 2 * misses.sum() < leads.sum() else 1
        return min(count, max(_FIRST_LOOK_WITH_FORECAST, math.ceil(share * count)))

    def _start_all(self) -> None:
        waiting, size = np.flatnonzero(self.seen == 0), max(_FIRST_BLOCK, self._places.fatal)
        while len(waiting):
            self._advance(waiting[:size])
            waiting, size = waiting[size:], 2 * size
            # The likeliest winners go ahead: if they win, the other rivals need no measuring.
            leaders = np.argsort(self.t, kind="stable")[: self._places.fatal]
            if (self.t[leaders] < 0).all():
                for _ in self._looks[1:]:
                    self._advance(np.intersect1d(leaders, self._open()))
            if self._is_lost:
                return

    def _contenders(self) -> Indices:
        """The rivals whose next look could still bring a verdict."""
        if self._is_lost:
            return np.empty(0, dtype=np.intp)
        if self._support_in_reach:
            return self._open()[: None if len(self.unbeaten) > self._places.spared else 0]
        # Only a refutation is left, and a rival that is behind so far is unlikely to bring one.
        ahead = self._open()[self.leads[self._open()] <= 0]
        return ahead[: None if len(np.union1d(ahead, self.winners)) >= self._places.fatal else 0]

    def _open(self) -> Indices:
        """The rivals that have a look left, and have neither lost nor won by far."""
        rivals = self.unbeaten[self.seen[self.unbeaten] < self._units.count]
        return np.asarray(rivals[self.p_losses[rivals] >= self._places.loss_level / _HOLM_PARTS])

    def _advance(self, rivals: Indices) -> None:
        """Give each of them its next look."""
        for look in reversed(self._looks):
            self._look(rivals[self.seen[rivals] == look[0]], *look)

    def _look(self, rivals: Indices, start: int, stop: int, share: float) -> None:
        """Measure `rivals` on units `start` to `stop`, and test them on all that they have seen."""
        if not len(rivals):
            return
        unit_of_row, item_of_row = self._units.unit_of_row, self._units.item_of_row
        rows = np.flatnonzero((unit_of_row >= start) & (unit_of_row < stop))
        cells = finite(self._measure(rivals, rows))
        weighted = cells / np.bincount(item_of_row)[item_of_row[rows]]
        self._totals[rivals, start:stop] = sums_by(unit_of_row[rows], weighted)
        guesses = None if self._forecast is None else self._forecast[rivals]
        lead, spread = self._lead_over(self._totals[rivals, :stop], guesses)
        t = spread.standardised(lead)
        self.seen[rivals], self.leads[rivals], self.t[rivals] = stop, lead, t
        growth = self._units.count / stop if guesses is None else 1
        self.projected_t[rivals] = spread.plain_t(lead) * math.sqrt(growth)
        for p, statistic in ((self.p_leads, -t), (self.p_losses, t)):
            p[rivals] = np.minimum(p[rivals], scipy.special.stdtr(spread.df, statistic) / share)

    def _lead_over(self, totals: Floats, guesses: Floats | None = None) -> tuple[Floats, Spread]:
        """`totals` are those of the first units. Any `guesses` stand in for the others."""
        count, units = totals.shape[1], self._units
        if guesses is None or count == units.count:
            leads = _difference(self._candidate[:count], totals)
            return mean_and_spread(leads, units.sizes[:count], units.by_template)
        leads = _difference(self._candidate, guesses)
        misses = _difference(guesses[:, :count], totals)
        return corrected_mean_and_spread(leads, misses, units.sizes, units.by_template)

    def _spread_of(self, totals: Floats) -> Spread:
        return mean_and_spread(totals, self._units.sizes, self._units.by_template)[1]


def _clopper_pearson(hits: int, count: int) -> tuple[float, float]:
    """As `binomtest` gives it, without its search for a root, which takes longer than a race."""
    low = scipy.special.betaincinv(hits, count - hits + 1, ALPHA / 2) if hits else 0.0
    high = scipy.special.betaincinv(hits + 1, count - hits, 1 - ALPHA / 2) if hits < count else 1.0
    return low, high


def _difference(first: Floats, second: Floats) -> Floats:
    """Sums in another order must not turn an exact tie into a certain lead."""
    return np.where(np.isclose(first, second, rtol=1e-12, atol=0), 0, first - second)


def _looks(n: int, first: int) -> list[tuple[int, int, float]]:
    """Each look's first unit, end and share of the error level: ends 24, 48, 100 for 100 units."""
    ends, size = [], first
    while size * 1.5 <= n:
        ends.append(size)
        size *= 2
    shares = [_EARLY_SHARE / len(ends) for _ in ends]
    return list(zip([0, *ends], [*ends, n], [*shares, 1 - sum(shares)], strict=True))
