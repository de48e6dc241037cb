"""Whether a candidate's effect is among the largest of its rivals'."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from harness.arguments import (
    check_finite,
    check_flag,
    check_function,
    check_share,
    explaining_arguments,
    refusal,
    wrong_kind,
)
from harness.display import ShownAsTable
from harness.stats import wording
from harness.stats.finding import A_FINDING, ALPHA, Finding, RefutedAs, Verdict
from harness.stats.inputs import checked_items, finite_numbers
from harness.stats.items import MIN_ITEMS, Floats, Indices, Units
from harness.stats.means import mean
from harness.stats.places import Places
from harness.stats.race import Race
from harness.stats.settling import growth_of_t, short_of_data, too_few, unsettled
from harness.stats.wording import count

MAX_RIVALS = 300


@explaining_arguments
@dataclass(frozen=True)
class Ranking(ShownAsTable):
    """Where a candidate stands among its rivals.

    Attributes:
        finding: The verdict, for `expect`.
        effect: The candidate's mean.
        percentile: From 0 to 100. It is None if no rival was needed.
        rival_effects: The measured rivals' means, in the order given. For one that met only some of
            the items, it is an estimate: the candidate's mean, less its lead over that rival.
        estimated: How many of them are such estimates.
        is_estimated: For each of them, whether it is one.
        interval: The 95% interval of the candidate's mean.
        threshold: The effect of the rival that it has to pass, if enough rivals were measured.
    """

    finding: Finding
    effect: float | None
    percentile: float | None = None
    rival_effects: Floats = field(default_factory=lambda: np.empty(0))
    estimated: int = 0
    is_estimated: tuple[bool, ...] = ()
    interval: tuple[float, float] | None = None
    threshold: float | None = None

    def _table_rows(self) -> list[tuple[str, str]]:
        rivals = count(len(self.rival_effects), "rival")
        if len(self.rival_effects):
            rivals += f", with effects from {wording.spanning(self.rival_effects.tolist())}"
        return [
            *self.finding._table_rows(),
            ("effect", wording.with_unit(self.effect)),
            ("measured", rivals),
        ]


@explaining_arguments
def rank[Rival](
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
    size: Finding | None = None,
) -> Ranking:
    """Judge whether `effect` is above `margin` and in the `top` share of `rivals`.

    The finding's estimate is the percentile, or None if no rival was needed. The effect's own size
    is its one part.

    Args:
        effect: The candidate's effect, one value for each row.
        items: Each row's item label, such as `probes.items`.
        rivals: A list of whatever `measure` can measure, such as sets of heads.
        measure: `measure(some_rivals, rows)` returns their effects on those rows, as
            `[rival, row]`. It is asked only for cells that can change the verdict, and never twice.
        top: The share of the rivals that counts as the top, such as 0.05.
        margin: What the effect itself must be shown above.
        lowest: Whether the effect must be below `margin`, and the lowest effects rank at the top.
        census: Whether to measure every rival on every row.
        forecast: `forecast(some_rivals)` may guess their effects on all rows cheaply, as
            `[rival, row]`. The hardest are then measured first, and a close guess lets the others
            be judged from fewer rows, on which its error is measured.
        size: The effect's own finding, as one from more items than the rivals get. It stands in
            for the test against `margin`, and rivals are measured only if it is supported.
    """
    items = checked_items("effect", effect, items)
    if isinstance(rivals, str | Mapping | Set):
        raise wrong_kind("rivals", "a list", rivals)
    check_function(measure=measure)
    if forecast is not None:
        check_function(forecast=forecast)
    check_share(top=top)
    check_finite(margin=margin)
    check_flag(lowest=lowest, census=census)
    if not isinstance(size, Finding | None):
        raise wrong_kind("size", A_FINDING, size)

    sets, sign, own_mean = len(rivals), -1 if lowest else 1, mean(effect, items)
    is_withheld = size is not None and size.verdict != Verdict.SUPPORTED
    size = size or (own_mean.below(margin) if lowest else own_mean.above(margin))
    # Fewer than 3 / top rivals could not show a top rank even if the candidate beat them all.
    sample = sets if census else min(sets, max(MAX_RIVALS, math.ceil(3 / top)))
    places, units = Places.of(top, sets, sample), Units.of(items)
    unranked = replace(
        size,
        estimate=None,
        interval=None,
        n=units.n,
        clusters=units.clusters,
        by_template=units.by_template,
        reason=f"for the effect itself, {size.reason}",
        rule=f"top {100 * top:g}% and {size.rule}",
        thresholds=(100 * (1 - places.spared / max(1, sample)),),
        quantity=f"percentile of the {own_mean.quantity or 'effect'} among its rivals"
        + ", lowest at the top" * lowest,
        unit=wording.PERCENT,
        parts={"the effect itself": size},
    )
    if is_withheld or (size.verdict == Verdict.REFUTED and not (census and sets)):
        return Ranking(unranked, own_mean.value)
    if units.n < MIN_ITEMS:
        return Ranking(too_few(unranked.inconclusive("")), own_mean.value)
    if not sets:
        reason = "short of data: there is no rival to rank it among"
        return Ranking(unranked.inconclusive(reason), own_mean.value)

    order = np.arange(sets) if census else np.random.default_rng(0).permutation(sets)[:sample]

    def signed(effects: ArrayLike) -> Floats:
        return np.asarray(sign * np.asarray(effects), dtype=float)

    def measure_numbered(some: Indices, rows: Indices) -> Floats:
        effects = measure([rivals[i] for i in order[some]], rows)
        return signed(_table("measure(some_rivals, rows)", effects, len(some), len(rows)))

    race = Race(signed(effect), units, measure_numbered, places, size.verdict == Verdict.SUPPORTED)
    if census:
        race.census()
    elif forecast:
        guesses = forecast([rivals[i] for i in order.tolist()])
        race.run(signed(_table("forecast(some_rivals)", guesses, len(order), len(items))))
    else:
        race.run(None)

    percentile, interval = race.percentile()
    ranked = replace(unranked, estimate=percentile, interval=interval, sampled=True)
    finding = _judge(ranked, race, places, _standing(race, sets))
    for note in _how_measured(race, units, sample, sets):
        finding = finding.noting(note)
    if top * sets < 1:
        few = f"with fewer than {math.ceil(1 / top)} rivals"
        finding = finding.noting(f"{few}, first place is the most that can be shown")
    measured = race.measured[np.argsort(order[race.measured])]
    effects = (own_mean.value or 0.0) - sign * race.leads[measured]
    is_estimated = tuple((race.seen[measured] < units.count).tolist())
    best_first = effects[np.argsort(race.leads[measured])].tolist()
    # Where rivals were drawn at random and few were needed, the best may not be among them.
    has_the_best = race.hardest.any() or len(measured) == sample
    return Ranking(
        finding.scoped(),
        own_mean.value,
        percentile,
        effects,
        sum(is_estimated),
        is_estimated,
        own_mean.interval,
        best_first[max(0, places.spared)] if has_the_best else None,
    )


def _table(call: str, effects: ArrayLike, rivals: int, rows: int) -> Floats:
    table = finite_numbers(call, effects)
    if table.shape != (rivals, rows):
        raise refusal(call, f"must hold {rivals} by {rows} effects, not shape {table.shape}")
    return table


def _judge(size: Finding, race: Race, places: Places, standing: str) -> Finding:
    """Add the rivals' evidence to a finding whose verdict is still that of the effect's size."""
    p_top, p_not_top = places.p_top(race.p_leads), places.p_not_top(race.p_losses)
    finding = replace(
        size,
        p_for=max(p_top, size.p_for or 0.0),
        p_against=min(p_not_top, size.p_against or 0.0),
    )
    beaten = f"is shown below {count(len(race.winners), 'rival')}"
    if p_not_top < ALPHA and size.verdict != Verdict.REFUTED:
        refuted = replace(finding, verdict=Verdict.REFUTED, refuted_as=RefutedAs.OUTRANKED)
        return replace(refuted, reason=f"{standing}, and {beaten}")
    if size.verdict != Verdict.SUPPORTED:
        return finding.noting(standing)
    unbeaten = int((race.seen[race.unbeaten] > 0).sum())
    if p_top < ALPHA:
        which = f"all but {count(unbeaten, 'rival')}" if unbeaten else "every rival"
        return replace(finding, reason=f"{standing}, and is shown above {which}")
    level = unbeaten - len(race.winners)
    nearest = "nearest rival" if level == 1 else f"{level:,} nearest rivals"
    doubts = [beaten] * bool(len(race.winners))
    doubts += [f"cannot be told from the {nearest}"] * (level > 0)
    problem = f"{standing}, but {' and '.join(doubts) or 'is not shown above the others'}"
    critical, reached = places.shortfall(race.projected_t)
    if reached < 0:
        return short_of_data(finding, f"{problem}; short of data: it takes a census of the rivals")
    return unsettled(finding, problem, growth_of_t(critical, reached))


def _standing(race: Race, sets: int) -> str:
    """Such as "it ranks 2nd of 287", which counts the candidate."""
    measured, place = len(race.measured), 1 + int((race.leads[race.measured] <= 0).sum())
    among = f"{measured + 1:,}" if measured == sets else f"the {measured + 1:,} measured"
    forecasts = f" ({len(race.helped):,} of them partly forecast)" * bool(len(race.helped))
    return f"it ranks {wording.ordinal(place)} of {among}{forecasts}"


def _how_measured(race: Race, units: Units, sample: int, sets: int) -> Iterator[str]:
    measured, hardest = len(race.measured), int(race.hardest.sum())
    if measured < sets:
        chosen = f"the {hardest} likeliest winners and " * bool(hardest)
        pool = f"a seeded sample of {sample:,} among " * (hardest and sample < sets)
        yield f"the rivals are {chosen}a random {measured - hardest:,} of {pool}{sets:,}"
    if len(race.helped):
        fewest = count(
            int(race.seen[race.helped].min()), "template" if units.by_template else "item"
        )
        yield f"each forecast was corrected by measuring {fewest} or more"
