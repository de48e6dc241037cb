"""How many rivals decide a rank, and at what level each is tested."""

import math
from dataclasses import dataclass

import numpy as np
import scipy

from harness.stats.finding import ALPHA
from harness.stats.items import Floats


@dataclass(frozen=True)
class Places:
    """What a top rank among `rivals` allows.

    The candidate has it if it beats all but `spared` of them, and lacks it if `fatal` beat it.
    """

    rivals: int
    spared: int
    fatal: int

    @classmethod
    def of(cls, top: float, sets: int, sample: int) -> Places:
        """The limits for the `top` share of `sets` rivals, judged on a random `sample` of them."""
        if not 0 < top < 1:
            raise ValueError(f"A top share lies between 0 and 1, unlike {top:g}.")
        places = max(1, math.floor(round(top * sets, 9)))
        if sample == sets:
            return cls(sets, places - 1, places)
        # A sample can miss the better rivals, or hold more than its share of them.
        counts = np.arange(sample + 1)
        missed = scipy.stats.hypergeom.cdf(counts, sets, places, sample)
        crowded = scipy.stats.hypergeom.sf(counts - 1, sets, places - 1, sample)
        return cls(sample, int((missed <= ALPHA).sum()) - 1, int((crowded > ALPHA / 2).sum()))

    @property
    def lead_level(self) -> float:
        """The one-sided level for beating a rival.

        A lucky win over any one of the `spared + 1` better rivals would give a false top rank, so
        they share the level.
        """
        return ALPHA / max(2, self.spared + 1)

    @property
    def loss_level(self) -> float:
        """One-sided level for being beaten by a rival."""
        return ALPHA / 2 * self.fatal / self.rivals

    def p_top(self, p_leads: Floats) -> float:
        """Below 0.05 when the candidate is shown above all but the spared rivals."""
        return min(1.0, float(np.sort(p_leads)[-1 - self.spared]) * ALPHA / self.lead_level)

    def p_not_top(self, p_losses: Floats) -> float:
        """Below 0.05 when a fatal number of rivals is shown above the candidate."""
        return min(1.0, float(np.sort(p_losses)[self.fatal - 1]) * ALPHA / self.loss_level)

    def shortfall(self, t: Floats) -> tuple[float, float]:
        """The t statistic that would decide an open rank, and the one reached, given the leads."""
        ordered = np.sort(t)
        if ordered[self.spared] > 0:
            return -float(scipy.special.ndtri(self.lead_level)), float(ordered[self.spared])
        return -float(scipy.special.ndtri(self.loss_level)), -float(ordered[self.fatal - 1])
