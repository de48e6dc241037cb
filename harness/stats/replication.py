"""Comparison with a published number."""

from harness.stats.finding import Finding, Verdict
from harness.stats.items import finite


def reproduces(
    measured: float,
    published: float,
    tolerance: float,
    n: int,
    interval: tuple[float, float] | None = None,
) -> Finding:
    """The same computation on the same data has no sampling error, so any `n` decides."""
    finite([measured, published, tolerance])
    low, high = published - tolerance, published + tolerance
    close = low <= measured <= high
    return Finding(
        Verdict.SUPPORTED if close else Verdict.REFUTED,
        measured,
        interval,
        n,
        reason=f"{'matches' if close else 'differs from'} the published {published:g}",
        rule=f"within {tolerance:g} of {published:g}",
        thresholds=(low, high),
    )
