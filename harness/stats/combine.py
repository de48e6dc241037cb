"""Verdicts on claims with several parts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import scipy
from numpy.typing import ArrayLike

from harness.stats.estimate import Estimate
from harness.stats.finding import ALPHA, Finding, Verdict
from harness.stats.items import items_to_settle
from harness.stats.means import mean


def all_of(parts: Mapping[str, Finding], pooled: Estimate | None = None) -> Finding:
    """Supported if every part is; refuted if any part is after Holm's correction.

    Args:
        parts: Findings by name. Those that are NOT APPLICABLE are left out, unless all are.
        pooled: A number that sums the parts up. It is shown as the estimate, and decides nothing.
    """
    return _combine(parts, pooled, "all of", by_one=Verdict.REFUTED, by_all=Verdict.SUPPORTED)


def any_of(parts: Mapping[str, Finding], pooled: Estimate | None = None) -> Finding:
    """Supported if any part is after Holm's correction; refuted if every part is.

    The arguments are those of `all_of`.
    """
    return _combine(parts, pooled, "any of", by_one=Verdict.SUPPORTED, by_all=Verdict.REFUTED)


def benjamini_hochberg(
    effects: Mapping[str, ArrayLike], candidates: Sequence[str], items: ArrayLike | None = None
) -> Finding:
    """Whether each candidate's effect is positive and survives FDR control among all `effects`.

    Failing to survive refutes nothing: that takes an effect shown not to be positive.
    """
    estimates = {name: mean(effect, items) for name, effect in effects.items()}
    # An effect of exactly zero on every item is no discovery.
    p_values = [estimate.p_value(0) if estimate.value else 1.0 for estimate in estimates.values()]
    adjusted = dict(zip(effects, scipy.stats.false_discovery_control(p_values), strict=True))
    parts = {}
    for name in candidates:
        part, q = estimates[name].above(0), adjusted[name]
        if part.verdict == Verdict.SUPPORTED and q < ALPHA:
            part = replace(part, p_for=q, reason=f"survives FDR control among {len(effects)}")
        elif part.verdict == Verdict.SUPPORTED:
            needed = _to_survive(part.n, part.p_for or 0.0, q)
            part = part.inconclusive(f"positive, but not after FDR control; {needed}")
        parts[name] = part
    return replace(all_of(parts), rule=f"above 0 at a false discovery rate of {ALPHA:.0%}")


def _combine(
    parts: Mapping[str, Finding],
    pooled: Estimate | None,
    label: str,
    by_one: Verdict,
    by_all: Verdict,
) -> Finding:
    if not parts:
        raise ValueError(f'"{label}" needs at least one part.')
    rules = {part.rule for part in parts.values()}
    rule = f"{label}: {rules.pop()}" if len(rules) == 1 else f"{label} {len(parts)} parts"
    combined = replace((pooled or _without_number(parts)).unjudged(rule), parts=dict(parts))
    applicable = {n: part for n, part in parts.items() if part.verdict != Verdict.NOT_APPLICABLE}
    if applicable:
        return _decide(combined, applicable, by_one, by_all)
    reason = next(iter(parts.values())).reason
    return replace(
        combined, verdict=Verdict.NOT_APPLICABLE, estimate=None, interval=None, reason=reason
    )


def _without_number(parts: Mapping[str, Finding]) -> Estimate:
    """It rests on as few items as its smallest part, and has the name that all parts share."""
    meanings = {(part.quantity, part.unit) for part in parts.values()}
    blank = Estimate(None, None, min(part.n for part in parts.values()))
    return blank.named(*meanings.pop()) if len(meanings) == 1 else blank


def _decide(
    combined: Finding, parts: Mapping[str, Finding], by_one: Verdict, by_all: Verdict
) -> Finding:
    """One part suffices for the verdict `by_one`, and `by_all` takes every part."""
    count = len(parts)
    p_one = {name: _p_value(part, by_one) for name, part in parts.items()}
    p_all = {name: _p_value(part, by_all) for name, part in parts.items()}
    # Holm rejects something exactly when its first step does.
    p = {by_one: min(1.0, count * min(p_one.values())), by_all: max(p_all.values())}
    opposed = [name for name, part in parts.items() if part.verdict == by_one]
    unsettled = [name for name, part in parts.items() if part.verdict != by_all]
    failed = [name for name, part in parts.items() if part.verdict == Verdict.ERROR]

    if opposed:
        name = min(opposed, key=lambda name: _coarse(p_one[name]))
        verdict, reason = by_one, f"{name}: {parts[name].reason}"
        if p[by_one] >= ALPHA:
            verdict = Verdict.INCONCLUSIVE
            needed = _to_survive(parts[name].n, p_one[name], count * p_one[name])
            reason = f"{name}: {by_one} alone, but not after correcting for {count} parts; {needed}"
    elif unsettled:
        name = unsettled[0]
        ran = any(part.verdict != Verdict.NOT_RUN for part in parts.values())
        verdict = Verdict.INCONCLUSIVE if ran else Verdict.NOT_RUN
        reason = f"{name}: {parts[name].reason}"
    else:
        name = max(parts, key=lambda name: _coarse(p_all[name]))
        lead = f"all {count} parts are {by_all}, least clearly " if count > 1 else ""
        verdict, reason = by_all, f"{lead}{name}: {parts[name].reason}"
    if failed and verdict == Verdict.INCONCLUSIVE:
        name = failed[0]
        verdict, reason = Verdict.ERROR, f"{name}: {parts[name].reason}"
    p_for, p_against = p[Verdict.SUPPORTED], p[Verdict.REFUTED]
    return replace(combined, verdict=verdict, reason=reason, p_for=p_for, p_against=p_against)


def _p_value(part: Finding, verdict: Verdict) -> float:
    """The evidence for `verdict`, never stronger than the part's own verdict allows."""
    p = part.p_for if verdict == Verdict.SUPPORTED else part.p_against
    if part.verdict == verdict:
        return p or 0.0
    return 1.0 if p is None else max(p, ALPHA)


def _coarse(p: float) -> float:
    # Near ties then go to the earlier part, whichever way float noise falls.
    return float(f"{p:.1e}")


def _to_survive(n: int, p: float, corrected: float) -> str:
    now, needed = -scipy.special.ndtri([p / 2, p / corrected * ALPHA / 2])
    return items_to_settle(n, needed, now)
