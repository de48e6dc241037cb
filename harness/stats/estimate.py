"""An estimate with its 95% interval, and the rules that turn it into a verdict."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import scipy

from harness.arguments import (
    check_count,
    check_finite,
    check_interval,
    check_optional_text,
    explaining_arguments,
    is_number,
    wrong_kind,
)
from harness.display import ShownAsTable
from harness.errors import InputError
from harness.stats.finding import ALPHA, Finding, RefutedAs, Verdict
from harness.stats.items import MIN_ITEMS, Units
from harness.stats.settling import as_open_as, growth_to, short_of_data, too_few, unsettled
from harness.stats.spread import Spread
from harness.stats.wording import sample_size, with_unit

# The search for an interval's end takes steps that double, and gives up after this many.
_DOUBLINGS = 40


@explaining_arguments
@dataclass(frozen=True)
class Estimate(ShownAsTable):
    """A number with its 95% interval. Its rules turn it into a finding.

    `positive` and `negative` judge a direction; `above`, `below` and `within` judge a size.

    Attributes:
        value: None without items.
        interval: None where the items cannot bound it.
        n: The number of items.
        p_value: `p_value(m)` is the two-sided test of "the truth is m" that the interval inverts.
        denominator: For a ratio, the finding that there is an effect to share out. No rule applies
            until that is supported.
        quantity: What the number is.
        unit: Its unit; None for a pure number.
        sampled: Whether rounding can make it jump, as it can a count of likeliest tokens.
        clusters: The number of templates, if they are known.
        by_template: Whether they were the units of evidence.
        spreads: Those below and above the value, where the interval rests on them.
    """

    value: float | None
    interval: tuple[float, float] | None
    n: int
    p_value: Callable[[float], float] = field(default=lambda _: 1.0, repr=False, compare=False)
    denominator: Finding | None = None
    quantity: str | None = None
    unit: str | None = None
    sampled: bool = False
    clusters: int | None = None
    by_template: bool = False
    spreads: tuple[Spread, Spread] | None = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        if not (self.value is None or is_number(self.value)):
            raise wrong_kind("value", "a number or None", self.value)
        check_interval(interval=self.interval)
        check_count(n=self.n)

    def __str__(self) -> str:
        return "undefined" if self.value is None else with_unit(self.value, self.interval)

    @property
    def is_defined(self) -> bool:
        """False without items, and for a share of an effect that is not shown to be there."""
        shown = self.denominator is None or self.denominator.verdict == Verdict.SUPPORTED
        return shown and self.value is not None

    @explaining_arguments
    def named(self, quantity: str | None, unit: str | None = None) -> Estimate:
        """The same estimate, saying what it is.

        Args:
            quantity: What the number is, such as "change in entropy".
            unit: Its unit, such as "nats". Without one, it keeps its own.
        """
        check_optional_text(quantity=quantity, unit=unit)
        return replace(self, quantity=quantity, unit=unit or self.unit)

    def on(self, units: Units) -> Estimate:
        """The same estimate, saying how many templates it rests on."""
        return replace(self, clusters=units.clusters, by_template=units.by_template)

    @explaining_arguments
    def positive(self, negligible: float) -> Finding:
        """Supported if the whole interval is above 0; else refuted if it is below `negligible`.

        Args:
            negligible: The size below which an effect counts as none, in the estimate's unit.
        """
        check_finite(negligible=negligible)
        return self._judge_sign("positive", 1, abs(negligible))

    @explaining_arguments
    def negative(self, negligible: float) -> Finding:
        """Supported if the whole interval is below 0; else refuted if it is above `-negligible`.

        Args:
            negligible: The size below which an effect counts as none, in the estimate's unit.
        """
        check_finite(negligible=negligible)
        return self._judge_sign("negative", -1, abs(negligible))

    @explaining_arguments
    def above(self, margin: float) -> Finding:
        """Supported if the whole interval is above `margin`, and refuted if it is below.

        Args:
            margin: What the true value must exceed, in the estimate's unit.
        """
        check_finite(margin=margin)
        return self._judge(f"above {margin:g}", (margin,), margin, math.inf)

    @explaining_arguments
    def below(self, margin: float) -> Finding:
        """Supported if the whole interval is below `margin`, and refuted if it is above.

        Args:
            margin: What the true value must stay under, in the estimate's unit.
        """
        check_finite(margin=margin)
        return self._judge(f"below {margin:g}", (margin,), -math.inf, margin)

    @explaining_arguments
    def within(self, low: float, high: float) -> Finding:
        """Supported if the whole interval is in the range, and refuted if none of it is.

        Args:
            low: The range's lower end. For a range without one, use `below`.
            high: Its upper end. For a range without one, use `above`.
        """
        check_finite(low=low, high=high)
        if low >= high:
            raise InputError(
                f"The range from {low:g} to {high:g} is empty; give its lower end first."
            )
        return self._judge(f"within [{low:g}, {high:g}]", (low, high), low, high)

    def unjudged(self, rule: str, thresholds: tuple[float, ...] = ()) -> Finding:
        """An inconclusive finding with these numbers, for a rule to complete."""
        value, interval = (self.value, self.interval) if self.is_defined else (None, None)
        blank = Finding(Verdict.INCONCLUSIVE, value, interval, self.n, "", rule, thresholds)
        blank = replace(blank, clusters=self.clusters, by_template=self.by_template)
        return replace(blank, quantity=self.quantity, unit=self.unit, sampled=self.sampled)

    def _table_rows(self) -> list[tuple[str, str]]:
        # As in the reports, a share of an effect that is not shown to be there has no number.
        number = with_unit(self.value if self.is_defined else None, self.interval, self.unit)
        whole = [self.denominator._as_row("the whole effect")] if self.denominator else []
        size = sample_size(self.n, self.clusters)
        return [(self.quantity or "estimate", number), ("items", size), *whole]

    def _judge(self, rule: str, bounds: tuple[float, ...], floor: float, ceiling: float) -> Finding:
        return self._decided(rule, bounds, lambda blank: self._size(blank, rule, floor, ceiling))

    def _judge_sign(self, word: str, sign: int, negligible: float) -> Finding:
        rule, bounds = f"{word}, with {negligible:g} as negligible", (0.0, sign * negligible)
        return self._decided(rule, bounds[::sign], lambda b: self._sign(b, sign, negligible))

    def _decided(
        self, rule: str, bounds: tuple[float, ...], decide: Callable[[Finding], Finding]
    ) -> Finding:
        """What every rule asks first: enough items, an effect to share, and an interval."""
        condition = f", of an effect {self.denominator.rule}" if self.denominator else ""
        blank = self.unjudged(rule + condition, bounds)
        if self.n < MIN_ITEMS:
            return too_few(blank)
        if self.denominator and self.denominator.verdict != Verdict.SUPPORTED:
            return _without_effect(blank, self.denominator).scoped()
        if self.value is None or self.interval is None:
            return short_of_data(blank, "short of data: the interval is unbounded")
        finding = decide(blank)
        if self.denominator:
            finding = replace(finding, p_for=max(finding.p_for or 0, self.denominator.p_for or 0))
        return finding.scoped()

    def _sign(self, blank: Finding, sign: int, negligible: float) -> Finding:
        assert self.value is not None
        assert self.interval is not None
        value, high = sign * self.value, max(sign * end for end in self.interval)
        p_for = self.p_value(0) if value > 0 else 1.0
        if p_for < ALPHA:
            reason = f"the interval is {'above' if sign > 0 else 'below'} 0"
            reason += f", though within {negligible:g} of it" * bool(high < negligible)
            supported = replace(blank, verdict=Verdict.SUPPORTED, reason=reason)
            return replace(supported, p_for=p_for, p_against=1.0)
        p_against = self.p_value(sign * negligible) if value <= negligible else 1.0
        tested = replace(blank, p_for=p_for, p_against=p_against)
        if p_against < ALPHA:
            return _refuted(tested, sign * negligible, sign)
        # Excluding either end would decide it, and the estimate cannot be near both.
        short = self._growth_to_exclude(sign * negligible) if value < negligible else math.inf
        growth = min(short, self._growth_to_exclude(0) if value > 0 else math.inf)
        problem = f"the interval spans 0{f' and {sign * negligible:g}' * bool(negligible)}"
        return unsettled(tested, problem, growth, may_tie=not negligible)

    def _size(self, blank: Finding, rule: str, floor: float, ceiling: float) -> Finding:
        """Judge the claim that the truth lies between `floor` and `ceiling`."""
        assert self.value is not None
        value, bounds = self.value, blank.thresholds
        # A value exactly on a bound is within a range, but it is not beyond a margin.
        inside = floor <= value <= ceiling if len(bounds) == 2 else floor < value < ceiling
        p = max(map(self.p_value, bounds if inside else [floor if value <= floor else ceiling]))
        p_for, p_against = (p, 1.0) if inside else (1.0, p)
        tested = replace(blank, p_for=p_for, p_against=p_against)
        if p >= ALPHA:
            hardest = max(bounds, key=self._growth_to_exclude)
            problem = f"the interval spans {hardest:g}"
            return unsettled(tested, problem, self._growth_to_exclude(hardest))
        if inside:
            return replace(tested, verdict=Verdict.SUPPORTED, reason=f"the interval is {rule}")
        return _refuted(tested, floor, 1) if value <= floor else _refuted(tested, ceiling, -1)

    def _growth_to_exclude(self, bound: float) -> float:
        assert self.value is not None
        assert self.interval is not None
        is_above = bound > self.value
        now, spreads = abs(self.interval[int(is_above)] - self.value), self.spreads

        def reach(growth: float) -> float:
            if not spreads:
                return now / math.sqrt(growth)
            grown = spreads[int(is_above)].grown(growth)
            return float(grown.error * grown.reach(1 if is_above else -1))

        return growth_to(abs(bound - self.value), reach)


def student(
    value: float,
    spread: Spread,
    units: Units,
    errors: tuple[float, float] | None = None,
    n: int | None = None,
) -> Estimate:
    """A t interval. `errors` may give the standard errors below and above the value apart."""
    value = float(value)
    below, above = (spread._replace(error=error) for error in errors or (spread.error,) * 2)

    def p_value(truth: float) -> float:
        side = above if truth > value else below
        t = abs(side.standardised(value - truth))
        return 2 * float(scipy.special.stdtr(spread.df, -t)) if side.error else 0.0

    ends = value - float(below.error * below.reach(-1)), value + float(above.error * above.reach(1))
    return Estimate(value, ends, n or units.n, p_value, spreads=(below, above)).on(units)


def interval_end(p_value: Callable[[float], float], value: float, step: float) -> float | None:
    """Where a test starts to reject, on the side of `value` that `step` points to."""
    for limit in (value + step * 2.0**doublings for doublings in range(_DOUBLINGS)):
        if p_value(limit) < ALPHA:
            return float(scipy.optimize.brentq(lambda truth: p_value(truth) - ALPHA, value, limit))
    return None


def _refuted(tested: Finding, bound: float, sign: int) -> Finding:
    """For a claim that the truth lies beyond `bound`: above it if `sign` is 1, else below."""
    assert tested.interval is not None
    nearest_end = max(tested.interval) if sign > 0 else min(tested.interval)
    kind = RefutedAs.SMALLER_THAN_CLAIMED
    if sign * bound < 0:
        kind = RefutedAs.LARGER_THAN_CLAIMED
    elif sign * nearest_end < 0:
        kind, bound = RefutedAs.OPPOSITE_SIGN, 0
    where = f"whole interval is {'below' if sign > 0 else 'above'}"
    where = "interval does not pass" if nearest_end == bound else where
    reason = f"the value {kind.predicate}: its {where} {bound:zg}"
    return replace(tested, verdict=Verdict.REFUTED, reason=reason, refuted_as=kind)


def _without_effect(share: Finding, effect: Finding) -> Finding:
    """A share of an effect that may be zero means nothing, so it has no estimate."""
    share = replace(share, parts={"the whole effect": effect})
    is_absent = effect.verdict == Verdict.REFUTED
    reason = (
        f"it is a share of an effect that is not {'there' if is_absent else 'shown to be there'}; "
        f"for that effect, {effect.reason}"
    )
    if is_absent:
        return replace(share, verdict=Verdict.NOT_APPLICABLE, reason=reason)
    return as_open_as(share, effect, reason)
