"""The estimates and rules that several of this paper's claims share."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np
import scipy

from harness import Items, Values
from harness.stats import Estimate, Finding, Verdict, all_of, bootstrap, item_means, mean, ratio

from .margins import LD_MARGIN

# Haybittle and Peto's level for stopping early. It adds at most 0.05 points to an error rate.
BEYOND_DOUBT = 0.001


def is_beyond_doubt(finding: Finding) -> bool:
    """Whether a verdict on part of the data is so clear that the rest need not be measured."""
    p = {Verdict.SUPPORTED: finding.p_for, Verdict.REFUTED: finding.p_against}.get(finding.verdict)
    return p is not None and p < BEYOND_DOUBT


def share(part: Values | Callable[[], Values], *, of: Values) -> Estimate:
    """A share of a gain. Where there is no gain, any rule on it is NOT APPLICABLE.

    A part that is given as a function is measured only where the gain is shown.
    """
    whole = mean(of)
    if callable(part) and (gain := whole.above(LD_MARGIN)).verdict != Verdict.SUPPORTED:
        return replace(whole, quantity=None, unit=None, denominator=gain)
    return ratio(part() if callable(part) else part, of, margin=LD_MARGIN, contrasts=True)


def provided(finding: Finding, name: str, condition: Finding) -> Finding:
    """The finding, whose support also needs the condition's."""
    whole = replace(finding, rule=f"{finding.rule}, and {condition.rule} {name}")
    whole = replace(whole, parts={name: condition})
    if finding.verdict != Verdict.SUPPORTED or condition.verdict == Verdict.SUPPORTED:
        return whole
    both = all_of({"the effect itself": finding, name: condition})
    outcome = ("verdict", "reason", "p_for", "p_against", "undecided", "needed", "refuted_as")
    return replace(whole, **{field: getattr(both, field) for field in outcome})


def absent(presence: Finding) -> Finding:
    """The opposite claim: refuted where the thing is shown, and supported where it is ruled out."""
    opposite = {Verdict.SUPPORTED: Verdict.REFUTED, Verdict.REFUTED: Verdict.SUPPORTED}
    return replace(
        presence,
        verdict=opposite.get(presence.verdict, presence.verdict),
        rule=f"not {presence.rule}",
        p_for=presence.p_against,
        p_against=presence.p_for,
    )


def controlled(absence: Finding, name: str, control: Finding) -> Finding:
    """An absence counts only if the same rule is refuted on a `control` that has the thing."""
    if absence.verdict == Verdict.SUPPORTED and control.verdict != Verdict.REFUTED:
        absence = withdrawn(absence, f"the rule does not reject its positive control, {name}")
    return replace(absence, parts=absence.parts | {f"positive control: {name}": control})


def withdrawn(finding: Finding, why: str) -> Finding:
    """The same numbers without a verdict, which would take other probes or another model."""
    return finding.inconclusive(f"short of data: {why}")


def nothing_to_judge(why: str, quantity: str, unit: str | None = None) -> Finding:
    """For a model or probes on which the quantity does not exist."""
    return withdrawn(Estimate(None, None, 0).named(quantity, unit).unjudged(""), why)


def sampled[Measured: (Estimate, Finding)](measured: Measured) -> Measured:
    """Rounding can make it jump, so the ledger lets it move within its interval."""
    if isinstance(measured, Finding):
        measured = replace(measured, parts={n: sampled(p) for n, p in measured.parts.items()})
    return replace(measured, sampled=True)


def total(several: Iterable[Values]) -> Values:
    """For each row, the sum of several values of one kind."""
    first, *others = several
    return Values(np.sum([first, *others], axis=0), first.items, first.name, first.unit)


def average(several: Collection[Values]) -> Values:
    """For each row, the mean of several values of one kind."""
    summed = total(several)
    return (summed / len(several)).named(summed.name)


def by_item(several: Sequence[Values]) -> Values:
    """`[quantity, item]`: the item means of several values on the same rows."""
    items = several[0].items
    return Values(item_means(several, items, (len(several),)), np.unique(items))


def of_means(statistic: Callable[[np.ndarray], float], several: Sequence[Values]) -> Estimate:
    """An estimate of `statistic(means)`, which takes the mean of each of the values."""
    means = by_item(several)
    plain = np.asarray(means)
    return bootstrap(lambda drawn: statistic(plain[:, drawn].mean(axis=1)), means.items)


def of_two_groups(
    statistic: Callable[[np.ndarray, np.ndarray], float],
    first: Sequence[Values],
    second: Sequence[Values],
) -> Estimate:
    """An estimate of `statistic(means, other_means)`, from values on two sets of probes."""
    groups = by_item(first), by_item(second)
    both, split = np.asarray(np.concatenate(groups, axis=-1)), groups[0].shape[-1]

    def on_drawn(drawn: np.ndarray) -> float:
        sides = (drawn[drawn < split], drawn[drawn >= split])
        return statistic(*(both[:, side].sum(axis=1) / max(1, len(side)) for side in sides))

    estimate = bootstrap(on_drawn, Items.apart(group.items for group in groups), resamples=200)
    return sized_like(estimate, first[0], second[0])


def sized_like(estimate: Estimate, *groups: Values) -> Estimate:
    """An estimate that draws on several groups rests on as few items as the smallest."""
    sizes = [mean(group) for group in groups]
    fewest, n = min(sizes, key=lambda size: size.clusters or 0), min(size.n for size in sizes)
    return replace(estimate, n=n, clusters=fewest.clusters, by_template=fewest.by_template)


def widened(estimate: Estimate, factor: float, within: tuple[float, float]) -> Estimate:
    """With errors so many times as large, and an interval that stays `within` what is possible."""
    if (value := estimate.value) is None or not (estimate.interval and estimate.spreads):
        return estimate
    low, high = np.clip(value + factor * np.subtract(estimate.interval, value), *within).tolist()
    below, above = (side._replace(error=factor * side.error) for side in estimate.spreads)
    return replace(
        estimate,
        interval=(low, high),
        p_value=lambda truth: estimate.p_value(value + (truth - value) / factor),
        spreads=(below, above),
    )


def spearman(a: np.ndarray, b: np.ndarray) -> float:
    """Spearman's correlation; 0 where one side ranks nothing above anything else."""
    ranks = scipy.stats.rankdata([a, b], axis=1)
    return float(np.corrcoef(ranks)[0, 1]) if np.ptp(ranks, axis=1).all() else 0.0
