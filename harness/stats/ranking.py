"""Whether a candidate's effect is among the largest of its rivals'."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from harness.stats.finding import ALPHA, Finding, Verdict
from harness.stats.items import MIN_ITEMS, Floats, Indices, items_to_settle
from harness.stats.means import mean
from harness.stats.places import Places
from harness.stats.race import Race

Rival = TypeVar("Rival")

MAX_RIVALS = 300


@dataclass(frozen=True)
class Ranking:
    """`effect` and `rival_effects` are means on the items that all measured rivals share.

    `percentile`, from 0 to 100, compares the candidate with each measured rival on all of that
    rival's items, and with the forecast of any other. It is None if no rival was needed.
    Rivals keep the order they were given in.
    """

    finding: Finding
    effect: float | None
    percentile: float | None = None
    rival_effects: Floats = field(default_factory=lambda: np.empty(0))


def rank(
    effect: ArrayLike,
    items: ArrayLike,
    rivals: Sequence[Rival],
    measure: Callable[[list[Rival], Indices], ArrayLike],
    *,
    top: float,
    margin: float,
    lowest: bool = False,
    census: bool = False,
    forecast: Callable[[list[Rival]], ArrayLike] | None = None,
) -> Ranking:
    """Judge whether `effect` is above `margin` and in the `top` share of `rivals`.

    `measure(some_rivals, rows)` returns those rivals' effects on those rows. It is asked only for
    cells that can change the verdict, unless `census` is set, and never twice for a cell.
    `forecast(some_rivals)` may guess their effects on all rows cheaply, to find the hardest first.

    With `lowest`, the effect must be below `margin`, and the lowest effects rank at the top.

    The finding's estimate is the percentile, or None if no rival was needed. The effect's own size
    is its one part.
    """
    sets, sign, own_mean = len(rivals), -1 if lowest else 1, mean(effect, items)
    size = own_mean.below(margin) if lowest else own_mean.above(margin)
    # Fewer than 3 / top rivals could not show a top rank even if the candidate beat them all.
    sample = sets if census else min(sets, max(MAX_RIVALS, math.ceil(3 / top)))
    places = Places.of(top, sets, sample)
    unranked = replace(
        size,
        estimate=None,
        interval=None,
        reason=f"the effect itself: {size.reason}",
        rule=f"top {100 * top:g}% and {size.rule}",
        thresholds=(100 * (1 - places.spared / max(1, sample)),),
        quantity=f"percentile of the {size.quantity or 'effect'} among its rivals"
        + ", lowest at the top" * lowest,
        unit=None,
        parts={"the effect itself": size},
    )
    if size.n < MIN_ITEMS or (size.verdict == Verdict.REFUTED and not (census and sets)):
        return Ranking(unranked, size.estimate)
    if not sets:
        return Ranking(unranked.inconclusive("there is no rival to rank it among"), size.estimate)

    order = np.arange(sets) if census else np.random.default_rng(0).permutation(sets)[:sample]

    def signed(effects: ArrayLike) -> Floats:
        return np.asarray(sign * np.asarray(effects), dtype=float)

    def measure_numbered(some: Indices, rows: Indices) -> Floats:
        return signed(measure([rivals[i] for i in order[some]], rows))

    race = Race(signed(effect), items, measure_numbered, places)
    if census:
        race.census()
    elif not forecast or not race.settle_early(
        signed(forecast([rivals[i] for i in order])), size.verdict == Verdict.SUPPORTED
    ):
        race.run()

    t = race.t[race.placed]
    percentile = 100 * float((t > 0).mean())
    ranked = replace(unranked, estimate=percentile, interval=race.percentiles(), sampled=True)
    finding = _judge(ranked, race, places).noting(_standing(t, sample, sets))
    if race.forecast.any():
        finding = finding.noting(f"the {(race.seen > 0).sum()} hardest measured, the rest forecast")
    if top * sets < 1:
        finding = finding.noting(
            f"with fewer than {math.ceil(1 / top)} sets, first place is the most that can be shown"
        )
    own, others = race.shared_means()
    return Ranking(finding, sign * own, percentile, sign * others[np.argsort(order[race.placed])])


def _judge(size: Finding, race: Race, places: Places) -> Finding:
    """Add the rivals' evidence to a finding whose verdict is still that of the effect's size."""
    p_top, p_not_top = places.p_top(race.p_leads), places.p_not_top(race.p_losses)
    finding = replace(
        size,
        p_for=max(p_top, size.p_for or 0.0),
        p_against=min(p_not_top, size.p_against or 0.0),
    )
    if size.verdict == Verdict.REFUTED:
        return finding
    if p_not_top < ALPHA:
        reason = f"beaten by {_rivals(len(race.winners))}"
        return replace(finding, verdict=Verdict.REFUTED, reason=reason)
    if size.verdict == Verdict.INCONCLUSIVE:
        return finding
    unbeaten = int((race.seen[race.unbeaten] > 0).sum())
    if p_top < ALPHA:
        reason = f"above all but {_rivals(unbeaten)}" if unbeaten else "above every rival"
        return replace(finding, reason=reason)
    # Rivals that left the race early are projected to all items.
    critical, reached = places.shortfall(
        race.t * np.sqrt(size.n / np.where(race.seen, race.seen, size.n))
    )
    needed = items_to_settle(size.n, critical, reached)
    if reached < 0:
        needed = "a sample of sets is too coarse to settle it, but a census may"
    reason = f"not shown above {_rivals(unbeaten)}; {needed}"
    return replace(finding, verdict=Verdict.INCONCLUSIVE, reason=reason)


def _standing(t: Floats, sample: int, sets: int) -> str:
    place = f"place {1 + int((t <= 0).sum())} against"
    pool = f"{sets:,} sets" if sample == sets else f"a seeded sample of {sample} of {sets:,} sets"
    return f"{place} {pool}" if len(t) == sample else f"{place} the first {len(t)} of {pool}"


def _rivals(count: int) -> str:
    return f"{count} rival{'' if count == 1 else 's'}"
