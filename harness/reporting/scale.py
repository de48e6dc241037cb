"""Where a finding's estimate, interval and thresholds lie along a line."""

from collections.abc import Iterable
from dataclasses import dataclass

from harness.stats.finding import Finding

# Percent of the line left free at each end, for the thresholds' labels.
PADDING = 14


@dataclass(frozen=True)
class Scale:
    low: float
    high: float

    @classmethod
    def shared(cls, own: Finding, findings: Iterable[Finding]) -> "Scale":
        """Findings of the same quantity share a scale, so that the eye can compare them."""
        values = [
            value
            for finding in findings
            if finding.estimate is not None and _kind(finding) == _kind(own)
            for value in (finding.estimate, *(finding.interval or ()), *finding.thresholds)
        ]
        return cls(min(values, default=0), max(values, default=0))

    def percent(self, value: float) -> float:
        share = (value - self.low) / (self.high - self.low) if self.high > self.low else 0.5
        return round(PADDING + share * (100 - 2 * PADDING), 1)


def _kind(finding: Finding) -> tuple[str, str | None]:
    return finding.quantity or finding.rule, finding.unit
