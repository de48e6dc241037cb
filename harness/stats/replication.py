"""Comparison with a published number."""

from harness.arguments import (
    check_count,
    check_finite,
    check_interval,
    explaining_arguments,
    wrong_kind,
)
from harness.stats.finding import Finding, Verdict


@explaining_arguments
def reproduces(
    measured: float,
    published: float,
    tolerance: float,
    n: int,
    interval: tuple[float, float] | None = None,
) -> Finding:
    """The same computation on the same data has no sampling error, so any `n` decides.

    Args:
        measured: The number as it came out here. For an estimate, pass its `.value`.
        published: The paper's number.
        tolerance: How far apart the two may lie.
        n: The number of items that were measured.
        interval: The measured number's interval. It is shown, and decides nothing.
    """
    check_finite(measured=measured, published=published, tolerance=tolerance)
    check_count(n=n)
    check_interval(interval=interval)
    if tolerance < 0:
        raise wrong_kind("tolerance", "0 or more", tolerance)
    low, high = published - tolerance, published + tolerance
    close = low <= measured <= high
    return Finding(
        Verdict.SUPPORTED if close else Verdict.REFUTED,
        measured,
        interval,
        n,
        reason=f"it {'matches' if close else 'differs from'} the published {published:g}",
        rule=f"within {tolerance:g} of {published:g}",
        thresholds=(low, high),
    )
