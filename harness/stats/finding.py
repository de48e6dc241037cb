"""What a rule concludes about a claim."""

import math
from dataclasses import dataclass, field, replace
from enum import StrEnum

# Two-sided: each rule may err 2.5% of the time in either direction.
ALPHA = 0.05


class Verdict(StrEnum):
    SUPPORTED = "supported"
    REFUTED = "refuted"
    INCONCLUSIVE = "inconclusive"
    NOT_RUN = "not-run"
    ERROR = "error"


@dataclass(frozen=True)
class Finding:
    """A verdict with its evidence, on `n` items.

    `p_against` and `p_for` are scaled so that REFUTED and SUPPORTED mean below 0.05; they let
    findings be combined. A verdict without its p-value counts as exact. `sampled` marks an
    estimate that may jump with float32 noise, so that only the verdict should be compared.
    """

    verdict: Verdict
    estimate: float | None
    interval: tuple[float, float] | None
    n: int
    reason: str
    rule: str
    thresholds: tuple[float, ...] = ()
    p_against: float | None = None
    sampled: bool = False
    parts: dict[str, "Finding"] = field(default_factory=dict)
    p_for: float | None = None

    def __post_init__(self) -> None:
        # NumPy scalars and JSON's strings and lists all become the declared types.
        plain = {
            "verdict": Verdict(self.verdict),
            "estimate": _plain(self.estimate),
            "interval": None if self.interval is None else tuple(map(_plain, self.interval)),
            "n": int(self.n),
            "thresholds": tuple(map(_plain, self.thresholds)),
            "p_against": _plain(self.p_against),
            "p_for": _plain(self.p_for),
        }
        for name, value in plain.items():
            object.__setattr__(self, name, value)

    def inconclusive(self, reason: str) -> "Finding":
        """The same numbers, counting as evidence for neither side."""
        return replace(
            self, verdict=Verdict.INCONCLUSIVE, reason=reason, p_against=None, p_for=None
        )

    def noting(self, text: str) -> "Finding":
        return replace(self, reason=f"{self.reason}; {text}" if self.reason else text)


def _plain(number: float | None) -> float | None:
    if number is None:
        return None
    if not math.isfinite(number):
        raise ValueError(f"A finding cannot hold {number}.")
    return float(number)
