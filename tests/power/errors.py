"""How often the rules err on resampled real templates, in percent."""

from typing import NamedTuple

import numpy as np

from harness.reporting.summary import grouped
from harness.stats.spread import corrected_mean_and_spread, mean_and_spread

RESAMPLES, OUTLIERS = 10_000, 2
WIDENINGS = (1, 1.25, 1.5, 2, 2.5, 3)
BANDS = {"Others, on over 40 templates": np.inf, "On 25 to 40": 40, "On 24": 24}


def leaves(finding):
    yield finding
    for part in finding.parts.values():
        yield from leaves(part)


def wrong_side(leads, rng, widenings=(1,)):
    """How often resampled templates give a mean below 0, and above it, by each widening."""
    drawn = rng.choice(leads, size=(RESAMPLES, len(leads)))
    lead, spread = mean_and_spread(drawn, np.ones(len(leads)), True)
    p = np.array([spread.p_value(lead / factor) for factor in widenings])
    return 100 * (p > 0.975).mean(axis=1), 100 * (p < 0.025).mean(axis=1)


def on_the_bound(leads, rng, widenings=(1,)):
    """The worse side's rate, where these templates are the population and their mean the bound."""
    return np.maximum(*wrong_side(leads - leads.mean(), rng, widenings))


def as_they_lie(leads, rng):
    """The rate of the verdict that is false of these templates, with 0 as the bound."""
    below, above = wrong_side(leads, rng)
    return (below if leads.mean() > 0 else above)[0]


def template_leads(recording, value, bound):
    """By how much each template passes a bound. Only means and ratios have such a number."""
    if value in recording.ratios:
        top, bottom, units = recording.ratios[value]
        return (top - bound * bottom) / units.sizes
    totals, units = recording.means.get(value, (None, None))
    return units and totals / units.sizes - bound


def is_decided(leads, factor):
    lead, spread = mean_and_spread(leads, np.ones(len(leads)), True)
    return not 0.025 <= spread.p_value(lead / factor) <= 0.975


class Quantity(NamedTuple):
    band: str
    errors: np.ndarray
    decided: list
    without_outliers: float
    at_its_thresholds: float


def quantities(recording, results):
    rng = np.random.default_rng(0)
    judged = {f.estimate: (r, f) for r in results for f in leaves(r) if f.thresholds and f.interval}
    for value, (result, finding) in judged.items():
        if (leads := template_leads(recording, value, value)) is None:
            continue
        band = next(name for name, most in reversed(BANDS.items()) if len(leads) <= most)
        errors = on_the_bound(leads, rng, WIDENINGS)
        nearer = leads[np.argsort(np.abs(leads - leads.mean()))[:-OUTLIERS]]
        real = [template_leads(recording, value, bound) for bound in finding.thresholds]
        yield Quantity(
            "Headline claims" if result.group == "headline" else band,
            errors,
            [any(is_decided(own, factor) for own in real) for factor in WIDENINGS],
            on_the_bound(nearer, rng)[0] if errors[0] > 5 else 0,
            max(as_they_lie(own, rng) for own in real),
        )


def error_rows(found):
    by_band = grouped(found, lambda quantity: quantity.band)
    for band in filter(by_band.get, ["Headline claims", *BANDS]):
        _, errors, _, without, real = map(np.array, zip(*by_band[band], strict=True))
        yield [
            *(band, len(errors), f"{errors[:, 0].mean():.1f}", f"{errors[:, 0].max():.1f}"),
            *((errors[:, 0] > 5).sum(), (without > 5).sum(), f"{real.max():.1f}", (real > 5).sum()),
        ]


def widening_rows(found):
    errors, decided = np.array([q.errors for q in found]), np.array([q.decided for q in found])
    for factor, own, told in zip(WIDENINGS, errors.T, decided.T, strict=True):
        yield [f"{factor:g}", f"{own.max():.1f}", (own > 5).sum(), f"{told.sum()} of {len(told)}"]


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
