"""Student's t for units that may be unequal and skewed. Everything here works on arrays too."""

from typing import Any, NamedTuple

import numpy as np
import scipy
from numpy.typing import ArrayLike

from harness.stats.finding import ALPHA
from harness.stats.items import Floats, Indices, Units

# A misleading sample is one that missed the long tail, and so shows too little of its skew. This
# multiple of the usual correction keeps such errors under 5% in docs/method.md's simulations.
_SKEW_ALLOWANCE = 3
# A unit that dominates the estimate dominates its error too, which keeps t from running wild.
_FEWEST_DF = 3


class Spread(NamedTuple):
    """An estimate's standard error and skew, with the degrees of freedom that they rest on.

    `sway` is how many standard errors it moves without its most influential unit. The interval
    grows by that much at both ends, for a unit as far out that the sample happened to miss.
    """

    error: Any
    skew: Any
    df: Any
    sway: Any = 0.0

    @classmethod
    def of(cls, influences: Floats, sizes: Indices, by_template: bool) -> Spread:
        """The jackknife. `influences[..., unit]` is the estimate, less its value without a unit.

        Only templates get the allowances for skew and sway: plain items keep the textbook interval.
        """
        squares, df = influences**2, degrees_of_freedom(sizes)
        total = squares.sum(axis=-1)
        error = np.sqrt(total * (len(sizes) - 1) / len(sizes))
        if not by_template:
            return cls(error, np.zeros_like(error), df)
        skew = (squares * influences).sum(axis=-1) / np.where(total > 0, total, 1) ** 1.5
        return cls(error, skew, df, np.sqrt(squares.max(axis=-1)) / np.where(error > 0, error, 1))

    def reach(self, side: int) -> Any:
        """How far the 95% interval extends above (+1) or below (-1), in standard errors."""
        critical = scipy.special.stdtrit(self.df, 1 - ALPHA / 2)
        return critical + self._allowance(side) * (2 * critical**2 + 1) + self.sway

    def grown(self, growth: float) -> Spread:
        """That of a study with so many times the units."""
        error, skew, sway = (part / growth**0.5 for part in (self.error, self.skew, self.sway))
        return Spread(error, skew, (self.df + 1) * growth - 1, sway)

    def plain_t(self, lead: ArrayLike) -> Any:
        """`standardised`, as it would be once skew and sway no longer mattered."""
        return self._replace(skew=0, sway=0).standardised(lead)

    def standardised(self, lead: ArrayLike) -> Any:
        """The t statistic of an estimate that lies `lead` above a supposed truth.

        It inverts `reach`. A constant lead is certain, and a constant tie is a tie.
        """
        lead = np.asarray(lead)
        size, allowance = np.abs(lead), self._allowance(-np.sign(lead))
        is_noisy = np.asarray(self.error) > 0
        beyond = np.maximum(size / np.where(is_noisy, self.error, 1) - allowance - self.sway, 0)
        t = 2 * beyond / (1 + np.sqrt(1 + 8 * allowance * beyond))
        return np.copysign(np.where(is_noisy | (size == 0), t, np.inf), lead)

    def p_value(self, lead: ArrayLike) -> Any:
        """One-sided: small where the estimate is shown above the supposed truth."""
        return scipy.special.stdtr(self.df, -self.standardised(lead))

    def _allowance(self, side: Any) -> Any:
        """Cornish and Fisher's term, on the side of the long tail only."""
        return _SKEW_ALLOWANCE * np.maximum(side * self.skew, 0) / 6


def mean_and_spread(totals: Floats, sizes: Indices, by_template: bool) -> tuple[Any, Spread]:
    """The mean over items, from each unit's total. Equal units give the t test of their means."""
    mean, influences = _mean_and_influences(totals, sizes)
    return mean, Spread.of(influences, sizes, by_template)


def corrected_mean_and_spread(
    guesses: Floats, misses: Floats, sizes: Indices, by_template: bool
) -> tuple[Any, Spread]:
    """The mean over items, from a guess at every unit's total and what the first few miss by.

    This is survey sampling's difference estimator. A poor guess widens it, but adds no bias.
    """
    count, known = len(sizes), misses.shape[-1]
    guess, influences = _mean_and_influences(guesses, sizes)
    miss, of_misses = _mean_and_influences(misses, sizes[:known])
    of_misses = of_misses * np.sqrt((1 - 1 / known) / (1 - 1 / count))
    by_guesses, by_misses = (influences**2).sum(axis=-1), (of_misses**2).sum(axis=-1)
    influences[..., :known] += of_misses
    spread = Spread.of(influences, sizes, by_template)
    # Satterthwaite's degrees of freedom, which fall as the few misses give more of the error.
    weight = by_misses / np.maximum(by_guesses + by_misses, np.finfo(float).tiny)
    df = 1 / (weight**2 / degrees_of_freedom(sizes[:known]) + (1 - weight) ** 2 / spread.df)
    return guess + miss, spread._replace(df=np.minimum(df, spread.df))


def _mean_and_influences(totals: Floats, sizes: Indices) -> tuple[Any, Floats]:
    mean = totals.sum(axis=-1) / sizes.sum()
    return mean, (totals - np.multiply.outer(mean, sizes)) / (sizes.sum() - sizes)


def of_mean(values: ArrayLike, units: Units) -> tuple[Any, Spread]:
    return mean_and_spread(units.totals(values), units.sizes, units.by_template)


def degrees_of_freedom(sizes: Indices) -> float:
    """A few large units count for less than their number: as if each one's items were alike."""
    squares = sizes.astype(float) ** 2
    alike = float(squares.sum() ** 2 / (squares**2).sum()) - 1
    return max(alike, min(_FEWEST_DF, len(sizes) - 1))
