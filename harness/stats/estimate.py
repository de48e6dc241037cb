"""An estimate with its 95% interval, and the rules that turn it into a verdict."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import scipy

from harness.stats.finding import ALPHA, Finding, Verdict
from harness.stats.items import MIN_ITEMS, finite, items_to_settle, too_few


@dataclass(frozen=True)
class Estimate:
    """A number with its 95% interval. `above`, `below` and `within` turn it into a finding.

    Attributes:
        value: None without items.
        interval: None where the items cannot bound it.
        n: The number of items.
        p_value: `p_value(m)` is the two-sided test of "the truth is m" that the interval inverts.
        denominator: For a ratio, the finding that there is an effect to share out. No rule applies
            until that is supported.
        quantity: What the number is, in `unit`.
        sampled: Whether rounding can make it jump, as it can a count of likeliest tokens.
    """

    value: float | None
    interval: tuple[float, float] | None
    n: int
    p_value: Callable[[float], float] = field(default=lambda _: 1.0, repr=False, compare=False)
    denominator: Finding | None = None
    quantity: str | None = None
    unit: str | None = None
    sampled: bool = False

    def __str__(self) -> str:
        if self.value is None:
            return "undefined"
        if self.interval is None:
            return f"{self.value:+.3f}"
        return f"{self.value:+.3f} [{self.interval[0]:+.3f}, {self.interval[1]:+.3f}]"

    @property
    def is_defined(self) -> bool:
        """False without items, and for a share of an effect that is not shown to be there."""
        shown = self.denominator is None or self.denominator.verdict == Verdict.SUPPORTED
        return shown and self.value is not None

    def named(self, quantity: str | None, unit: str | None = None) -> "Estimate":
        """The same estimate, saying what it is. Without a `unit`, it keeps its own."""
        return replace(self, quantity=quantity, unit=unit or self.unit)

    def above(self, margin: float) -> Finding:
        """Supported if the whole interval is above `margin`, and refuted if it is below."""
        return self._judge(f"above {margin:g}", (margin,), margin, math.inf)

    def below(self, margin: float) -> Finding:
        """Supported if the whole interval is below `margin`, and refuted if it is above."""
        return self._judge(f"below {margin:g}", (margin,), -math.inf, margin)

    def within(self, low: float, high: float) -> Finding:
        """Supported if the whole interval is in the range, and refuted if none of it is."""
        if low >= high:
            raise ValueError(f"The range from {low:g} to {high:g} is empty.")
        return self._judge(f"within [{low:g}, {high:g}]", (low, high), low, high)

    def unjudged(self, rule: str, thresholds: tuple[float, ...] = ()) -> Finding:
        """An inconclusive finding with these numbers, for a rule to complete."""
        value, interval = (self.value, self.interval) if self.is_defined else (None, None)
        blank = Finding(Verdict.INCONCLUSIVE, value, interval, self.n, "", rule, thresholds)
        return replace(blank, quantity=self.quantity, unit=self.unit, sampled=self.sampled)

    def _judge(self, rule: str, bounds: tuple[float, ...], floor: float, ceiling: float) -> Finding:
        """Judge the claim that the truth lies between `floor` and `ceiling`."""
        finite(bounds)
        condition = f", of an effect {self.denominator.rule}" if self.denominator else ""
        blank = self.unjudged(rule + condition, bounds)
        if self.n < MIN_ITEMS:
            return blank.noting(too_few(self.n))
        if self.denominator and self.denominator.verdict != Verdict.SUPPORTED:
            return _without_effect(blank, self.denominator)
        if self.value is None or self.interval is None:
            return blank.noting(f"the interval is unbounded; it needs more than {self.n} items")

        value, (low, high) = self.value, self.interval
        # A value exactly on a bound is within a range, but it is not beyond a margin.
        inside = floor <= value <= ceiling if len(bounds) == 2 else floor < value < ceiling
        p = max(map(self.p_value, bounds if inside else [floor if value <= floor else ceiling]))
        p_for, p_against = (p, 1.0) if inside else (1.0, p)
        if self.denominator:
            p_for = max(p_for, self.denominator.p_for or 0.0)
        tested = replace(blank, p_for=p_for, p_against=p_against)
        if p >= ALPHA:
            return tested.noting(_undecided(value, (low, high), bounds, self.n))
        if inside:
            return replace(tested, verdict=Verdict.SUPPORTED, reason=f"the interval is {rule}")
        if len(bounds) == 2:
            reason = _outside("low", floor) if value < floor else _outside("high", ceiling)
        elif ceiling == math.inf:
            reason = _short_of(floor, high, sign=1)
        else:
            reason = _short_of(ceiling, low, sign=-1)
        return replace(tested, verdict=Verdict.REFUTED, reason=reason)


def student(value: float, errors: tuple[float, float], df: float, n: int) -> Estimate:
    """A t interval, given the standard errors below and above the value."""
    critical = float(scipy.special.stdtrit(df, 1 - ALPHA / 2))

    def p_value(truth: float) -> float:
        error = errors[1] if truth > value else errors[0]
        return 2 * float(scipy.special.stdtr(df, -abs(value - truth) / error)) if error else 0.0

    return Estimate(value, (value - critical * errors[0], value + critical * errors[1]), n, p_value)


def _outside(side: str, bound: float) -> str:
    return f"too {side}: the whole interval is {'below' if side == 'low' else 'above'} {bound:g}"


def _short_of(margin: float, nearest_end: float, sign: int) -> str:
    side, direction = ("low", "below") if sign > 0 else ("high", "above")
    if sign * margin < 0:
        return _outside(side, margin)
    if sign * nearest_end < 0:
        return f"opposite sign: the whole interval is {direction} 0"
    if nearest_end == margin:
        return f"too small: the interval does not pass {margin:g}"
    return f"too small: the whole interval is {direction} {margin:g}"


def _undecided(
    value: float, interval: tuple[float, float], bounds: tuple[float, ...], n: int
) -> str:
    def reach(bound: float) -> float:
        return interval[1] - value if bound > value else value - interval[0]

    hardest = min(bounds, key=lambda bound: abs(value - bound) / (reach(bound) or math.ulp(0)))
    needed = items_to_settle(n, reach(hardest), abs(value - hardest))
    return f"the interval spans {hardest:g}; {needed}"


def _without_effect(share: Finding, effect: Finding) -> Finding:
    """A share of an effect that may be zero means nothing, so it has no estimate."""
    absent = effect.verdict == Verdict.REFUTED
    problem = "there is no effect to share out" if absent else "the effect to share is uncertain"
    return replace(
        share,
        verdict=Verdict.NOT_APPLICABLE if absent else Verdict.INCONCLUSIVE,
        reason=f"{problem} ({effect.reason})",
        parts={"the whole effect": effect},
    )
