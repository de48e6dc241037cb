"""This paper's margins, and the estimates and rules that several of its claims share."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
import scipy

from harness import Values
from harness.stats import Estimate, Finding, Verdict, all_of, bootstrap, item_means, ratio

# The smallest effects that count. They are fixed before measuring, and never moved.
LD_MARGIN = 0.05
ENTROPY_MARGIN = 0.1  # Nats; for log-probabilities too.
BRIER_MARGIN = 0.005
RATE_MARGIN = 0.02

# The paper's 67%, give or take 15 points.
TWO_THIRDS = (0.52, 0.82)

Measured = TypeVar("Measured", Estimate, Finding)


def share(part: Values, *, of: Values) -> Estimate:
    """A share of a gain. Where there is no gain, any rule on it is NOT APPLICABLE."""
    return ratio(part, of, margin=LD_MARGIN)


def provided(finding: Finding, name: str, condition: Finding) -> Finding:
    """The finding, whose support also needs the condition's."""
    whole = replace(finding, rule=f"{finding.rule}, and {condition.rule} {name}")
    whole = replace(whole, parts={name: condition})
    if finding.verdict != Verdict.SUPPORTED or condition.verdict == Verdict.SUPPORTED:
        return whole
    both = all_of({"the effect itself": finding, name: condition})
    return replace(
        whole, verdict=both.verdict, reason=both.reason, p_for=both.p_for, p_against=both.p_against
    )


def nothing_to_judge(reason: str, quantity: str, unit: str | None = None) -> Finding:
    """For a model or probes on which the quantity does not exist."""
    return Finding(Verdict.INCONCLUSIVE, None, None, 0, reason, "").named(quantity, unit)


def sampled(measured: Measured) -> Measured:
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


def by_item(several: Sequence[Values]) -> np.ndarray:
    """`[quantity, item]`: the item means of several values on the same rows."""
    return item_means(several, several[0].items, (len(several),))


def of_means(statistic: Callable[[np.ndarray], float], several: Sequence[Values]) -> Estimate:
    """An estimate of `statistic(means)`, which takes the mean of each of the values."""
    means = by_item(several)
    return bootstrap(lambda drawn: statistic(means[:, drawn].mean(axis=1)), range(means.shape[1]))


def of_two_groups(
    statistic: Callable[[np.ndarray, np.ndarray], float], first: np.ndarray, second: np.ndarray
) -> Estimate:
    """An estimate of `statistic(means, other_means)` from two `[..., item]` arrays."""
    both, split = np.concatenate([first, second], axis=-1), first.shape[-1]

    def on_drawn(drawn: np.ndarray) -> float:
        sides = (drawn[drawn < split], drawn[drawn >= split])
        return statistic(*(both[..., side].sum(axis=-1) / max(1, len(side)) for side in sides))

    estimate = bootstrap(on_drawn, range(both.shape[-1]), resamples=200)
    return replace(estimate, n=min(split, second.shape[-1]))


def spearman(a: np.ndarray, b: np.ndarray) -> float:
    """Spearman's correlation; 0 where one side ranks nothing above anything else."""
    ranks = scipy.stats.rankdata([a, b], axis=1)
    return float(np.corrcoef(ranks)[0, 1]) if np.ptp(ranks, axis=1).all() else 0.0
