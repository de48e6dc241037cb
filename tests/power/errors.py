"""How often the rules err on resampled real templates, in percent."""

from typing import NamedTuple

import numpy as np

from harness.reporting.summary import grouped
from harness.stats.race import FIRST_LOOK, _looks
from harness.stats.spread import corrected_mean_and_spread, mean_and_spread

RESAMPLES = 10_000


def leaves(finding):
    yield finding
    for part in finding.parts.values():
        yield from leaves(part)


def wrong_side(leads, rng, among=None, sway=True):
    """How often resampled templates show the least mean of `[rival, template]` below 0, and above.

    One row of leads is a plain mean.
    """
    leads = np.atleast_2d(leads)
    count = leads.shape[1]
    drawn = leads[:, rng.integers(count, size=(RESAMPLES, count))]
    lead, spread = mean_and_spread(drawn, np.ones(count), True)
    p = spread._replace(sway=spread.sway * sway).p_value(lead)
    below, above = (1 - p < 0.025 / (among or len(leads))).any(axis=0), (p < 0.025).all(axis=0)
    return 100 * below.mean(), 100 * above.mean()


def on_the_bound(leads, rng, **options):
    """The worse side's rate, where these templates are the population and their mean the bound."""
    return max(wrong_side(leads - leads.mean(axis=-1).min(), rng, **options))


def as_they_lie(leads, rng, **options):
    """The rate of the verdict that is false of these templates, with 0 as the bound."""
    below, above = wrong_side(leads, rng, **options)
    return below if leads.mean(axis=-1).min() > 0 else above


def template_leads(recording, value, bound):
    """By how much each template passes a bound. Only means and ratios have such a number."""
    if value in recording.ratios:
        top, bottom, units = recording.ratios[value]
        return (top - bound * bottom) / units.sizes
    values, _ = recording.leasts.get(value, ([value], None))
    known = [recording.means[each] for each in values if each in recording.means]
    return np.array([totals / units.sizes - bound for totals, units in known]) if known else None


class Quantity(NamedTuple):
    band: str
    error: float
    without_sway: float
    at_its_thresholds: float


def quantities(recording, results):
    rng = np.random.default_rng(0)
    judged = {f.estimate: (r, f) for r in results for f in leaves(r) if f.thresholds and f.interval}
    for value, (result, finding) in judged.items():
        if (leads := template_leads(recording, value, value)) is None:
            continue
        _, among = recording.leasts.get(value, (None, None))
        real = [template_leads(recording, value, bound) for bound in finding.thresholds]
        yield Quantity(
            band(result, leads.shape[-1]),
            on_the_bound(leads, rng, among=among),
            on_the_bound(leads, rng, among=among, sway=False),
            max(as_they_lie(own, rng, among=among) for own in real),
        )


def is_on_gpt2(result):
    return result.model in ("gpt2-small", "gpt2-medium")


def band(result, templates):
    if not is_on_gpt2(result):
        return "Other models"
    if result.group == "headline":
        return "Headline claims"
    return f"Others, on {'over 40' if templates > 40 else 'up to 40'} templates"


def error_rows(found):
    for name, own in sorted(grouped(found, lambda quantity: quantity.band).items()):
        _, errors, plain, real = map(np.array, zip(*own, strict=True))
        yield [
            *(name, len(errors), f"{errors.mean():.1f}", f"{errors.max():.1f}", (errors > 5).sum()),
            *(f"{real.max():.1f}", f"{plain.max():.1f}", (plain > 5).sum()),
        ]


def in_a_race(leads, guesses, enough, rng):
    """The worse side's rate for one rival, over all looks. `enough` templates correct a guess."""
    count, sizes = len(leads), np.ones(len(leads))
    guesses = guesses * (enough < count)
    drawn = rng.integers(count, size=(RESAMPLES, count))
    guessed, misses = (guesses - leads.mean())[drawn], (leads - guesses)[drawn]
    errs = np.zeros((2, RESAMPLES), dtype=bool)
    for _, end, share in _looks(count, min(enough, FIRST_LOOK)):
        lead, spread = corrected_mean_and_spread(guessed, misses[:, :end], sizes, True)
        p = spread.p_value(lead)
        errs |= np.array([p, 1 - p]) < 0.025 * share
    return 100 * errs.mean(axis=1).max()


def forecast_rows(recording, results):
    """Rivals that met every template, judged as their race judges the others, and as measured."""
    for on_gpt2, own in grouped(results, is_on_gpt2).items():
        rng = np.random.default_rng(0)
        rivals = [rival for result in own for rival in recording.forecasts[result.test]]
        rates = np.array(
            [(in_a_race(*rival, rng), on_the_bound(rival[0], rng)) for rival in rivals]
        )
        cells = (cell for side in rates.T for cell in (f"{side.max():.1f}", (side > 5).sum()))
        yield ["GPT-2" if on_gpt2 else "Others", len(rivals), *cells]
