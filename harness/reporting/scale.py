"""Where a finding's estimate, interval and thresholds lie along a line."""

from collections.abc import Iterable
from dataclasses import dataclass

from harness.stats.finding import Finding

# Percent of the line left free at each end, for the thresholds' labels.
PADDING = 14
# The least share of a scale that an interval may take and still be seen beside its dot.
VISIBLE = 0.06


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    is_zoomed: bool = False

    @classmethod
    def of(cls, own: Finding, neighbours: Iterable[Finding]) -> Scale:
        """Findings of one quantity share a scale, unless that would hide this one's interval."""
        alike = [own, *(other for other in neighbours if _kind(other) == _kind(own))]
        shared = [value for f in alike if _numbers(f) for value in (*_numbers(f), *f.thresholds)]
        low, high = own.interval or (0, 0)
        if low == high or high - low >= VISIBLE * (max(shared) - min(shared)):
            return cls(min(shared), max(shared))
        room = (high - low) / VISIBLE / 2
        near = [bound for bound in own.thresholds if low - room < bound < high + room]
        shown = [*_numbers(own), *near, 2 * low - high, 2 * high - low]
        return cls(min(shown), max(shown), is_zoomed=True)

    def holds(self, value: float) -> bool:
        return self.low <= value <= self.high

    def percent(self, value: float) -> float:
        """A value that lies off the scale is put at that end of the line."""
        if not self.holds(value):
            return 0 if value < self.low else 100
        share = (value - self.low) / (self.high - self.low) if self.high > self.low else 0.5
        return round(PADDING + share * (100 - 2 * PADDING), 1)


def _numbers(finding: Finding) -> tuple[float, ...]:
    return () if finding.estimate is None else (finding.estimate, *(finding.interval or ()))


def _kind(finding: Finding) -> tuple[str, str | None]:
    return finding.quantity or finding.rule, finding.unit
