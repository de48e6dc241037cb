"""A simulated study for each rule, at the sizes that the claims use."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from claims.rules import is_beyond_doubt
from harness import stats


def _mean(world, probes, shift):
    return stats.mean(shift + world.noise(probes), probes.items)


def beyond(world, probes):
    return _mean(world, probes, world.shift).above(0)


def two_looks(world, probes):
    """The first look has a quarter of the templates."""
    values = world.shift + world.noise(probes)
    rows = 2 * probes.sizes[: len(probes.sizes) // 4].sum()
    early = stats.mean(values[:rows], probes.items[:rows]).above(0)
    return early if is_beyond_doubt(early) else stats.mean(values, probes.items).above(0)


def within(world, probes):
    return _mean(world, probes, world.shift).within(0, 0.8)


def sign(world, probes):
    """The claim is false at 0, and true from the negligible size on."""
    negligible = 0.2
    truth = max(negligible, world.gap) if world.true else 0
    return _mean(world, probes, truth).positive(negligible)


def two_groups(world, probes):
    others = world.probes(100)
    wide, narrow = world.shift + world.noise(probes), 0.5 * world.noise(others)
    return stats.mean_difference(wide, probes.items, narrow, others.items).above(0)


def rate(world, probes):
    bound = 0.5 + 0.45 * world.tail * world.skewed
    truth = bound + world.shift * np.sqrt(bound * (1 - bound))
    return stats.rate(world.uniforms(probes) < truth, probes.items).above(bound)


def rate_change(world, probes):
    lost = 0.01 if world.skewed else 0.1
    gained = lost + 0.02 + world.shift * np.sqrt(2 * lost + 0.02)
    draws = world.uniforms(probes)
    return stats.rate_change(draws < lost, draws > 1 - gained, probes.items).above(0.02)


def ratio(world, probes):
    whole = 1 + world.noise(probes)
    part = 0.5 * whole + 0.5 * (world.shift + world.noise(probes))
    return stats.ratio(part, whole, probes.items, margin=0.05).above(0.5)


def nonlinear(estimate, world, probes):
    """The exponential of a mean."""
    values = world.shift + world.noise(probes)
    return estimate(lambda rows: np.exp(values[rows].mean()), probes.items).above(1)


def all_of(world, probes):
    """Four parts. When true, all are on the edge; when false, only one is."""
    shifts = [world.shift] * 4 if world.true else [world.shift, 1, 1, 1]
    return stats.all_of(_parts(world, probes, shifts))


def any_of(world, probes):
    shifts = [world.shift, -1, -1, -1] if world.true else [world.shift] * 4
    return stats.any_of(_parts(world, probes, shifts))


def _parts(world, probes, shifts):
    return {str(i): _mean(world, probes, shift).above(0) for i, shift in enumerate(shifts)}


def least(world, probes):
    """Thirteen leads. When true, all are on the edge; when false, only one is."""
    shifts = np.r_[world.shift, np.full(12, world.shift if world.true else 1)]
    leads = shifts[:, None] + world.noise(probes, 13)
    return stats.least([stats.mean(lead, probes.items) for lead in leads]).above(0)


def false_discovery(world, probes):
    """Three candidates among 16 effects, of which eight others are real."""
    candidates = [world.shift] * 3 if world.true else [world.shift, 1, 1]
    effects = np.array(candidates + [1] * 8 + [0] * 5)[:, None] + world.noise(probes, 16)
    named = {str(i): effect for i, effect in enumerate(effects)}
    return stats.benjamini_hochberg(named, ["0", "1", "2"], probes.items)


def contest(world, probes, sets, places):
    """The candidate's effect, then its rivals', arranged to invite the wrong verdict.

    When true, all but the spared rivals are just behind; when false, just enough are just ahead.
    """
    truths = np.full(sets, -world.gap if world.true else -1.0)
    truths[: places - world.true] = 1.0 if world.true else world.gap
    if world.true and world.gap:
        truths[places:] -= world.rng.random(sets - places)
    noise = world.rng.uniform(0.2, 1, (sets, 1)) * world.noise(probes, sets)
    rivals = world.rng.permutation(truths)[:, None] + noise
    return 2 + world.noise(probes) + np.vstack([world.noise(probes), rivals])


def rank_table(effects, items, **options):
    """Rank the first row of `effects` among the others, and count the requests for each cell."""
    asked = np.zeros(effects.shape, dtype=int)

    def measure(rivals, rows):
        asked[np.ix_(rivals, rows)] += 1
        return effects[np.ix_(rivals, rows)]

    options = {"top": 0.01, "margin": 0.05} | options
    return stats.rank(effects[0], items, range(1, len(effects)), measure, **options), asked[1:]


def misleading(world, effects, probes, noise):
    """A forecast that hides the closest rivals among the rest, and errs on each template too."""
    sets = len(effects)
    return effects + world.rng.normal(size=(sets, 1)) + noise * world.noise(probes, sets)


def rank(world, probes, sets, top, census=False, forecast=None):
    """`forecast` is the size of a forecast's errors, where the effects' own noise is about 1."""
    effects = contest(world, probes, sets, places=max(1, int(top * sets)))
    options = {"top": top, "census": census}
    if forecast is not None:
        guesses = misleading(world, effects, probes, forecast) if forecast else effects
        options["forecast"] = guesses.__getitem__
    return rank_table(effects, probes.items, **options)[0].finding


def unexceptional(world, probes):
    """The edge is the lowest of 40 rivals: true if the candidate is above it."""
    truths = np.r_[world.shift, 0, np.full(39, 1.0 if world.true else 0.0)]
    if not world.true and world.gap:
        truths[2:] += world.rng.random(39)
    effects = truths[:, None] + world.noise(probes, 41) * np.r_[1, np.full(40, 0.5)][:, None]
    return stats.unexceptional(lambda rows: effects[:, rows].mean(axis=1), probes.items)


@dataclass(frozen=True)
class Study:
    name: str
    trial: object
    templates: int
    runs: int


among_286 = partial(rank, sets=286, top=0.01)
STUDIES = [
    *(Study("size, mean", beyond, n, 8000) for n in (10, 24, 40, 100, 400)),
    Study("size, mean, two looks", two_looks, 400, 4000),
    Study("within, mean", within, 100, 4000),
    *(Study("sign, mean", sign, n, 8000) for n in (40, 100)),
    Study("size, two groups", two_groups, 40, 4000),
    *(Study("size, rate", rate, n, 4000) for n in (40, 100)),
    *(Study("size, change of rate", rate_change, n, 4000) for n in (40, 100)),
    *(Study("size, ratio", ratio, n, 4000) for n in (40, 100)),
    *(Study("size, bootstrap", partial(nonlinear, stats.bootstrap), n, 2000) for n in (40, 160)),
    *(Study("size, jackknife", partial(nonlinear, stats.jackknife), n, 4000) for n in (40, 96)),
    *(Study("all of 4", all_of, n, 4000) for n in (40, 100)),
    Study("any of 4", any_of, 40, 4000),
    *(Study("least of 13", least, n, 1000) for n in (24, 40)),
    Study("FDR, 3 of 16", false_discovery, 160, 1000),
    Study("rank 5% of 40, race", partial(rank, sets=40, top=0.05), 40, 2000),
    Study("rank 2% of 50, race", partial(rank, sets=50, top=0.02), 100, 1000),
    Study("rank 1% of 78, forecast", partial(rank, sets=78, top=0.01, forecast=0), 40, 2000),
    Study("rank 1% of 78, poor forecast", partial(rank, sets=78, top=0.01, forecast=0.3), 40, 2000),
    Study("rank 1% of 286, forecast", partial(among_286, forecast=0), 100, 1000),
    Study("rank 1% of 286, poor forecast", partial(among_286, forecast=0.3), 40, 1000),
    Study("rank 1% of 286, poor forecast", partial(among_286, forecast=0.2), 100, 1000),
    Study("rank 1% of 286, race", among_286, 100, 1000),
    Study("rank 1% of 286, census", partial(among_286, census=True), 100, 1000),
    Study("rank 2% of 559, sample", partial(rank, sets=559, top=0.02), 100, 500),
    Study("unexceptional among 40", unexceptional, 24, 2000),
]
