"""The least of several estimates, such as a head's lead over the best of its rivals."""

from collections.abc import Sequence
from dataclasses import replace

from harness.arguments import check_count, explaining_arguments, refusal, wrong_kind
from harness.stats.estimate import Estimate, interval_end


@explaining_arguments
def least(estimates: Sequence[Estimate], among: int | None = None) -> Estimate:
    """The smallest of several quantities, with an interval that allows for having picked it.

    It is shown above a bound where every one is, and below it where one is after Bonferroni's
    correction.

    Args:
        estimates: Those of the quantities, in one unit and before any rule is applied.
        among: How many there are in all, if only the likeliest to be small were measured. The
            interval's lower end is then about those alone.
    """
    _check(estimates, among)
    if undefined := [e for e in estimates if not (e.is_defined and e.interval)]:
        return undefined[0]
    count = among or len(estimates)
    values = [float(estimate.value or 0) for estimate in estimates]
    lowest = estimates[values.index(value := min(values))]

    def p_value(truth: float) -> float:
        if truth < value:
            return max(estimate.p_value(truth) for estimate in estimates)
        below = (e for e, own in zip(estimates, values, strict=True) if own < truth)
        return min(1.0, count * min((estimate.p_value(truth) for estimate in below), default=1))

    lows, highs = zip(*(e.interval for e in estimates if e.interval), strict=True)
    high = interval_end(p_value, value, step=(min(highs) - value) or 1e-12)
    interval = None if high is None else (min(lows), high)
    return replace(lowest, interval=interval, p_value=p_value, spreads=None)


def _check(estimates: Sequence[Estimate], among: int | None) -> None:
    are_estimates = isinstance(estimates, Sequence) and all(
        isinstance(estimate, Estimate) for estimate in estimates
    )
    if not (are_estimates and estimates):
        raise wrong_kind("estimates", "a list of one or more Estimates", estimates)
    if len({estimate.unit for estimate in estimates}) > 1:
        raise refusal("estimates", "must all be in one unit")
    if among is not None:
        check_count(len(estimates), among=among)
