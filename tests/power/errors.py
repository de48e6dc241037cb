"""How often the rules err on resampled real templates, in percent."""

from typing import NamedTuple

import numpy as np

from harness.reporting.summary import grouped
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


def band(result, templates):
    if result.model not in ("gpt2-small", "gpt2-medium"):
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


def forecast_rows(recording):
    """Rivals that met every template, judged as if only a few had corrected their forecast."""
    rng, rates = np.random.default_rng(0), []
    for leads, guesses in recording.forecasts:
        drawn, sizes = rng.integers(len(leads), size=(RESAMPLES, len(leads))), np.ones(len(leads))
        guessed, misses = (guesses - leads.mean())[drawn], (leads - guesses)[drawn]
        looks = (corrected_mean_and_spread(guessed, misses[:, :n], sizes, True) for n in (5, None))
        p = np.array([spread.p_value(lead) for lead, spread in looks])
        rates.append(100 * np.maximum((p < 0.025).mean(axis=1), (p > 0.975).mean(axis=1)))
    for name, own in zip(("5 templates", "All"), np.transpose(rates), strict=True):
        yield [name, len(own), f"{own.mean():.1f}", f"{own.max():.1f}", (own > 5).sum()]
