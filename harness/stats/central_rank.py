"""Whether a candidate is no more extreme than its rivals, on any statistic."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from harness.arguments import check_function, check_share, explaining_arguments, refusal, wrong_kind
from harness.stats.estimate import Estimate, student
from harness.stats.finding import ALPHA, Finding, Verdict
from harness.stats.inputs import finite_numbers
from harness.stats.items import MIN_ITEMS, Indices, Units
from harness.stats.leave_out import jackknife_spread, leave_groups_out
from harness.stats.places import Places
from harness.stats.settling import growth_of_t, short_of_data, too_few, unsettled


@explaining_arguments
def unexceptional(
    statistic: Callable[[Indices], ArrayLike], items: ArrayLike, level: float = 0.05
) -> Finding:
    """Judge whether the candidate lies in neither tail, of `level` / 2 each, of its rivals.

    Support takes rivals shown to lie on both sides of it. Errors come from a jackknife.

    Args:
        statistic: A function from an array of row indices to the candidate's value, then each
            rival's.
        items: Each row's item label, such as `probes.items`.
        level: The share of the rivals that lies in the two tails together, such as 0.05.
    """
    check_function(statistic=statistic)
    check_share(level=level)
    units, rule = Units.of(items), f"central {100 * (1 - level):g}%"
    if units.n < MIN_ITEMS:
        return too_few(Estimate(None, None, units.n).unjudged(rule))
    values, left_out = leave_groups_out(_checked(statistic), units)
    blank = student(values[0], jackknife_spread(left_out[0], units), units).unjudged(rule)
    sets = len(values) - 1
    if sets < 2:
        return short_of_data(blank, "short of data: it takes 2 rival sets to lie between them")

    places, leads = Places.of(level / 2, sets, sets), values[0] - values[1:]
    spread = jackknife_spread(left_out[:1] - left_out[1:], units)
    p_above = spread.p_value(leads)
    p_below = spread._replace(skew=-spread.skew).p_value(-leads)
    p_for = max(places.p_not_top(p_below), places.p_not_top(p_above))
    p_highest, p_lowest = places.p_top(p_above), places.p_top(p_below)
    finding = replace(blank, p_for=p_for, p_against=min(p_highest, p_lowest))
    if min(p_highest, p_lowest) < ALPHA:
        reason = f"it is exceptionally {'high' if p_highest < p_lowest else 'low'}"
        finding = replace(finding, verdict=Verdict.REFUTED, reason=reason)
    elif p_for < ALPHA:
        reason = "rivals are shown to lie on both sides of it"
        finding = replace(finding, verdict=Verdict.SUPPORTED, reason=reason)
    else:
        nearer_tail = spread.plain_t(leads) * (1 if np.median(leads) > 0 else -1)
        problem = "it is shown neither in a tail nor out of both"
        finding = unsettled(finding, problem, growth_of_t(*places.shortfall(nearer_tail)))
    return finding.noting(f"it lies above {int((leads > 0).sum())} of {sets} rivals").scoped()


def _checked(statistic: Callable[[Indices], ArrayLike]) -> Callable[[Indices], ArrayLike]:
    lengths = set()

    def checked(rows: Indices) -> ArrayLike:
        values = finite_numbers("statistic(rows)", result := statistic(rows))
        if values.ndim != 1 or not values.size:
            raise wrong_kind("statistic(rows)", "a flat array of one or more numbers", result)
        lengths.add(len(values))
        if len(lengths) > 1:
            raise refusal("statistic(rows)", "must hold as many numbers on any rows")
        return values

    return checked
