"""Whether a candidate is no more extreme than its rivals, on any statistic."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import scipy
from numpy.typing import ArrayLike

from harness.stats.estimate import Estimate
from harness.stats.finding import ALPHA, Finding, Verdict
from harness.stats.items import MIN_ITEMS, Indices, item_numbers, items_to_settle, too_few
from harness.stats.leave_out import jackknife_error, jackknife_estimate, leave_groups_out
from harness.stats.places import Places, t_statistics


def unexceptional(
    statistic: Callable[[Indices], ArrayLike], items: ArrayLike, level: float = 0.05
) -> Finding:
    """Judge whether the candidate lies in neither tail, of `level` / 2 each, of its rivals.

    `statistic(rows)` returns the candidate's value, then each rival's. Support takes rivals shown
    to lie on both sides of it. Errors come from a jackknife.
    """
    _, n = item_numbers(items)
    rule = f"central {100 * (1 - level):g}%"
    if n < MIN_ITEMS:
        return Estimate(None, None, n).unjudged(rule).noting(too_few(n))
    values, left_out = leave_groups_out(statistic, items)
    groups = len(left_out)
    blank = jackknife_estimate(values[0], left_out[:, 0], n).unjudged(rule)
    sets = len(values) - 1
    if sets < 2:
        return blank.noting("it takes at least 2 rival sets to lie between them")

    places = Places.of(level / 2, sets, sets)
    t = t_statistics(values[0] - values[1:], jackknife_error(left_out[:, :1] - left_out[:, 1:]))
    p_above, p_below = scipy.special.stdtr(groups - 1, -t), scipy.special.stdtr(groups - 1, t)
    p_for = max(places.p_not_top(p_below), places.p_not_top(p_above))
    p_highest, p_lowest = places.p_top(p_above), places.p_top(p_below)
    p_against = min(p_highest, p_lowest)
    if p_against < ALPHA:
        verdict = Verdict.REFUTED
        reason = f"exceptionally {'high' if p_highest < p_lowest else 'low'}"
    elif p_for < ALPHA:
        verdict, reason = Verdict.SUPPORTED, "rivals are shown to lie on both sides of it"
    else:
        nearer_tail = t if np.median(values[1:]) < values[0] else -t
        needed = items_to_settle(n, *places.shortfall(nearer_tail))
        verdict, reason = Verdict.INCONCLUSIVE, f"shown neither in a tail nor out of both; {needed}"
    finding = replace(blank, verdict=verdict, reason=reason, p_for=p_for, p_against=p_against)
    return finding.noting(f"above {int((t > 0).sum())} of {sets} sets")
