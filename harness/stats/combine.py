"""Verdicts on claims with several parts."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import scipy
from numpy.typing import ArrayLike

from harness.arguments import check_dict, check_finite, explaining_arguments, refusal, wrong_kind
from harness.errors import nearest
from harness.stats.estimate import Estimate
from harness.stats.finding import ALPHA, Finding, Verdict, check_findings
from harness.stats.inputs import checked_items
from harness.stats.means import mean
from harness.stats.settling import as_open_as, growth_of_t, unsettled
from harness.stats.wording import listed

_MOST_NAMED = 4
_OUTCOMES = {
    Verdict.SUPPORTED: "holds",
    Verdict.REFUTED: "fails",
    Verdict.INCONCLUSIVE: "is undecided",
    Verdict.NOT_RUN: "was not run",
    Verdict.ERROR: "ended in an error",
}


@explaining_arguments
def all_of(parts: Mapping[str, Finding], pooled: Estimate | None = None) -> Finding:
    """Supported if every part is; refuted if any part is after Holm's correction.

    Args:
        parts: Findings by name. Those that are NOT APPLICABLE are left out, unless all are.
        pooled: A number that sums the parts up. It is shown as the estimate, and decides nothing.
    """
    return _combine(parts, pooled, "all of", by_one=Verdict.REFUTED, by_all=Verdict.SUPPORTED)


@explaining_arguments
def any_of(parts: Mapping[str, Finding], pooled: Estimate | None = None) -> Finding:
    """Supported if any part is after Holm's correction; refuted if every part is.

    Args:
        parts: Findings by name. Those that are NOT APPLICABLE are left out, unless all are.
        pooled: A number that sums the parts up. It is shown as the estimate, and decides nothing.
    """
    return _combine(parts, pooled, "any of", by_one=Verdict.SUPPORTED, by_all=Verdict.REFUTED)


@explaining_arguments
def benjamini_hochberg(
    effects: Mapping[str, ArrayLike],
    candidates: Sequence[str],
    items: ArrayLike | None = None,
    negligible: float = 0.0,
) -> Finding:
    """Whether each candidate's effect is positive and survives FDR control among all `effects`.

    Failing to survive refutes nothing: that takes an effect shown to fall short of `negligible`.

    Args:
        effects: By name, every effect that was looked at, each with one value for each row.
        candidates: The names of those that are claimed to be positive.
        items: Each row's item label. Measured values know their own.
        negligible: The size below which an effect counts as none.
    """
    _check_effects(effects, candidates, items)
    check_finite(negligible=negligible)
    estimates = {name: mean(effect, items) for name, effect in effects.items()}
    # An effect of exactly zero on every item is no discovery.
    p_values = [estimate.p_value(0) if estimate.value else 1.0 for estimate in estimates.values()]
    adjusted = dict(zip(effects, scipy.stats.false_discovery_control(p_values), strict=True))
    parts, control = {}, f"control of the false discovery rate among {len(effects)}"
    for name in candidates:
        estimate, q = estimates[name], adjusted[name]
        part = estimate.positive(negligible) if negligible else estimate.above(0)
        if part.verdict == Verdict.SUPPORTED and q < ALPHA:
            part = replace(part, p_for=q, reason=f"it survives {control}")
        elif part.verdict == Verdict.SUPPORTED:
            problem = f"it is positive, but not after {control}"
            part = unsettled(part.inconclusive(problem), problem, _growth_to_survive(part.p_for, q))
        parts[name] = part.scoped()
    return replace(all_of(parts), rule=f"above 0 at a false discovery rate of {ALPHA:.0%}")


def _check_effects(
    effects: Mapping[str, ArrayLike], candidates: Sequence[str], items: ArrayLike | None
) -> None:
    check_dict(effects=effects)
    for name, effect in effects.items():
        checked_items(f"effects[{name!r}]", effect, items)
    if isinstance(candidates, str) or not len(candidates):
        raise wrong_kind("candidates", "a list of one or more names", candidates)
    for name in candidates:
        if name not in effects:
            advice = nearest(str(name), map(str, effects))
            raise refusal("candidates", f"names {name!r:.60}, which is not in effects{advice}")


def _combine(
    parts: Mapping[str, Finding],
    pooled: Estimate | None,
    label: str,
    by_one: Verdict,
    by_all: Verdict,
) -> Finding:
    check_findings("parts", parts)
    if not parts:
        raise refusal("parts", "needs at least one part")
    if not isinstance(pooled, Estimate | None):
        raise wrong_kind("pooled", "an Estimate to which no rule has been applied", pooled)
    rules = {part.rule for part in parts.values()}
    rule = f"{label}: {rules.pop()}" if len(rules) == 1 else f"{label} {len(parts)} parts"
    combined = replace((pooled or _without_number(parts)).unjudged(rule), parts=dict(parts))
    applicable = {n: part for n, part in parts.items() if part.verdict != Verdict.NOT_APPLICABLE}
    if applicable:
        return _decide(combined, applicable, by_one, by_all).scoped()
    reason = next(iter(parts.values())).reason
    return replace(
        combined, verdict=Verdict.NOT_APPLICABLE, estimate=None, interval=None, reason=reason
    )


def _without_number(parts: Mapping[str, Finding]) -> Estimate:
    """It rests on as few items as its smallest part, and has the name that all parts share."""
    meanings = {(part.quantity, part.unit) for part in parts.values()}
    fewest = min(parts.values(), key=lambda part: part.clusters or 0)
    n = min(part.n for part in parts.values())
    blank = Estimate(None, None, n, clusters=fewest.clusters, by_template=fewest.by_template)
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
    combined = replace(combined, p_for=p[Verdict.SUPPORTED], p_against=p[Verdict.REFUTED])
    opposed = [name for name, part in parts.items() if part.verdict == by_one]
    still_open = [name for name, part in parts.items() if part.verdict != by_all]
    failed = [name for name, part in parts.items() if part.verdict == Verdict.ERROR]

    def reason(name: str) -> str:
        tally = f"{_tally(parts)}; " * (count > 1)
        return f"{tally}for {name}, {parts[name].reason}"

    def because(name: str, verdict: Verdict) -> Finding:
        miss = parts[name].refuted_as
        return replace(combined, verdict=verdict, reason=reason(name), refuted_as=miss)

    if not still_open:
        return because(max(parts, key=lambda name: _coarse(p_all[name])), by_all)
    if opposed and p[by_one] < ALPHA:
        return because(min(opposed, key=lambda name: _coarse(p_one[name])), by_one)
    if failed:
        return because(failed[0], Verdict.ERROR)
    if all(part.verdict == Verdict.NOT_RUN for part in parts.values()):
        return because(still_open[0], Verdict.NOT_RUN)
    if opposed:
        name = min(opposed, key=lambda name: _coarse(p_one[name]))
        problem = f"for {name} it is {by_one} alone, but not after correcting for {count} parts"
        part = unsettled(parts[name], problem, _growth_to_survive(p_one[name], count * p_one[name]))
        return as_open_as(combined, part, part.reason)
    # One part that leans the other way could decide it. Without one, the hardest must be settled.
    leaning = [name for name in still_open if p_one[name] < p_all[name] and parts[name].needed]
    choose = min if leaning else max
    name = choose(leaning or still_open, key=lambda name: parts[name].needed or math.inf)
    return as_open_as(combined, parts[name], reason(name))


def _tally(parts: Mapping[str, Finding]) -> str:
    """Such as "it holds for a and b, but has the opposite sign for c"."""
    names = defaultdict(list)
    for name, part in sorted(parts.items(), key=lambda named: [*Verdict].index(named[1].verdict)):
        outcome = part.refuted_as.predicate if part.refuted_as else _OUTCOMES[part.verdict]
        names[outcome].append(name)

    def which(some: list[str]) -> str:
        if len(some) <= _MOST_NAMED:
            return listed(some)
        return f"{'all' if len(some) == len(parts) else f'{len(some)} of the'} {len(parts)} parts"

    first, *others = (f"{outcome} for {which(some)}" for outcome, some in names.items())
    link = "but" if _OUTCOMES[Verdict.SUPPORTED] in names else "and"
    return f"it {first}" + f", {link} {', and '.join(others)}" * bool(others)


def _p_value(part: Finding, verdict: Verdict) -> float:
    """The evidence for `verdict`, never stronger than the part's own verdict allows."""
    p = part.p_for if verdict == Verdict.SUPPORTED else part.p_against
    if part.verdict == verdict:
        return p or 0.0
    return 1.0 if p is None else max(p, ALPHA)


def _coarse(p: float) -> float:
    # Near ties then go to the earlier part, whichever way float noise falls.
    return float(f"{p:.1e}")


def _growth_to_survive(p: float | None, corrected: float) -> float:
    needed, reached = -scipy.special.ndtri(np.array([ALPHA / corrected, 1]) * (p or 0.0) / 2)
    return growth_of_t(float(needed), float(reached))
