"""Simulated studies whose truth is known. Items have two correlated rows and unit variance."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from harness import stats


@dataclass
class World:
    """The claim is `true` or false by `gap` standard deviations; 0 is the hardest case."""

    rng: np.random.Generator
    true: bool
    gap: float = 0.0
    skewed: bool = False

    @property
    def shift(self):
        return self.gap if self.true else -self.gap

    @property
    def tail(self):
        """The side on which a long tail is likeliest to mislead, as a sample tends to miss it."""
        return 1 if self.true else -1

    def noise(self, n, *sets):
        """Per-row noise: Student's t with 3 degrees of freedom, or exponential, for each item."""
        shape = (*sets, n)
        if self.skewed:
            per_item = self.tail * (self.rng.exponential(size=shape) - 1)
        else:
            per_item = self.rng.standard_t(3, shape) / np.sqrt(3)
        per_row = self.rng.standard_normal((*sets, 2 * n), dtype=np.float32)
        return np.sqrt(0.875) * per_item.repeat(2, axis=-1) + 0.5 * per_row

    def uniforms(self, n):
        """Per-row uniform numbers, which the two rows of an item share half of the time."""
        draws = self.rng.random((n, 2))
        alike = self.rng.random(n) < 0.5
        draws[alike, 1] = draws[alike, 0]
        return draws.ravel()


def twins(n):
    return np.arange(n).repeat(2)


def beyond(world, n):
    return stats.mean(world.shift + world.noise(n), twins(n)).above(0)


def within(world, n):
    return stats.mean(world.shift + world.noise(n), twins(n)).within(0, 0.8)


def two_groups(world, n):
    wide, narrow = world.shift + world.noise(n), 0.5 * world.noise(100)
    return stats.mean_difference(wide, twins(n), narrow, twins(100)).above(0)


def rate(world, n):
    bound = 0.5 + 0.45 * world.tail * world.skewed
    truth = bound + world.shift * np.sqrt(0.75 * bound * (1 - bound))
    return stats.rate(world.uniforms(n) < truth, twins(n)).above(bound)


def rate_change(world, n):
    lost = 0.01 if world.skewed else 0.1
    gained = lost + 0.02 + world.shift * np.sqrt(0.75 * (2 * lost + 0.02))
    draws = world.uniforms(n)
    return stats.rate_change(draws < lost, draws > 1 - gained, twins(n)).above(0.02)


def ratio(world, n):
    whole = 1 + world.noise(n)
    part = 0.5 * whole + 0.5 * (world.shift + world.noise(n))
    return stats.ratio(part, whole, twins(n), margin=0.05).above(0.5)


def bootstrap(world, n):
    """A non-linear statistic: the exponential of a mean."""
    values = world.shift + world.noise(n)
    return stats.bootstrap(lambda rows: np.exp(values[rows].mean()), twins(n)).above(1)


def all_of(world, n):
    """Four parts. When true, all are on the edge; when false, only one is."""
    shifts = [world.shift] * 4 if world.true else [world.shift, 1, 1, 1]
    return stats.all_of(_parts(world, n, shifts))


def any_of(world, n):
    shifts = [world.shift, -1, -1, -1] if world.true else [world.shift] * 4
    return stats.any_of(_parts(world, n, shifts))


def _parts(world, n, shifts):
    estimates = [stats.mean(shift + world.noise(n), twins(n)) for shift in shifts]
    return {str(i): estimate.above(0) for i, estimate in enumerate(estimates)}


def false_discovery(world, n):
    """Three candidates among 16 effects, of which eight others are real."""
    candidates = [world.shift] * 3 if world.true else [world.shift, 1, 1]
    effects = np.array(candidates + [1] * 8 + [0] * 5)[:, None] + world.noise(n, 16)
    named = {str(i): effect for i, effect in enumerate(effects)}
    return stats.benjamini_hochberg(named, ["0", "1", "2"], twins(n))


def contest(world, n, sets, places):
    """The candidate's effect, then its rivals', arranged to invite the wrong verdict.

    When true, all but the spared rivals are just behind; when false, just enough are just ahead.
    """
    truths = np.full(sets, -world.gap if world.true else -1.0)
    truths[: places - world.true] = 1.0 if world.true else world.gap
    if world.true and world.gap:
        truths[places:] -= world.rng.random(sets - places)
    noise = world.rng.uniform(0.2, 1, (sets, 1)) * world.noise(n, sets)
    rivals = world.rng.permutation(truths)[:, None] + noise
    return 2 + world.noise(n) + np.vstack([world.noise(n), rivals])


def rank_table(effects, items, **options):
    """Rank the first row of `effects` among the others, and count the requests for each cell."""
    asked = np.zeros(effects.shape, dtype=int)

    def measure(rivals, rows):
        asked[np.ix_(rivals, rows)] += 1
        return effects[np.ix_(rivals, rows)]

    options = {"top": 0.01, "margin": 0.05} | options
    return stats.rank(effects[0], items, range(1, len(effects)), measure, **options), asked[1:]


def rank(world, n, sets, top, census=False):
    effects = contest(world, n, sets, places=max(1, int(top * sets)))
    return rank_table(effects, twins(n), top=top, census=census)[0].finding


def unexceptional(world, n):
    """The edge is the lowest of 50 rivals: true if the candidate is above it."""
    truths = np.r_[world.shift, 0, np.full(49, 1.0 if world.true else 0.0)]
    if not world.true and world.gap:
        truths[2:] += world.rng.random(49)
    effects = truths[:, None] + world.noise(n, 51) * np.r_[1, np.full(50, 0.5)][:, None]
    return stats.unexceptional(lambda rows: effects[:, rows].mean(axis=1), twins(n))


@dataclass(frozen=True)
class Study:
    name: str
    trial: object
    n: int
    runs: int
    has_interval: bool = False


STUDIES = [
    *(Study("beyond, mean", beyond, n, 4000, True) for n in (24, 40, 100, 400)),
    Study("within, mean", within, 100, 4000, True),
    Study("beyond, two groups", two_groups, 40, 4000, True),
    *(Study("beyond, rate", rate, n, 4000, True) for n in (40, 100, 400)),
    *(Study("beyond, change of rate", rate_change, n, 4000, True) for n in (40, 100, 400)),
    *(Study("beyond, ratio", ratio, n, 2000, True) for n in (40, 100)),
    Study("beyond, bootstrap", bootstrap, 100, 2000, True),
    Study("all of 4", all_of, 100, 2000),
    Study("any of 4", any_of, 100, 2000),
    Study("FDR, 3 of 16", false_discovery, 100, 1000),
    Study("rank 5% of 20, race", partial(rank, sets=20, top=0.05), 100, 1000),
    Study("rank 2% of 50, race", partial(rank, sets=50, top=0.02), 100, 1000),
    Study("rank 1% of 84, race", partial(rank, sets=84, top=0.01), 100, 1000),
    Study("rank 1% of 286, race", partial(rank, sets=286, top=0.01), 100, 1000),
    Study("rank 1% of 286, census", partial(rank, sets=286, top=0.01, census=True), 100, 1000),
    Study("rank 2% of 559, sample", partial(rank, sets=559, top=0.02), 100, 500),
    Study("rank 2% of 559, census", partial(rank, sets=559, top=0.02, census=True), 100, 500),
    Study("unexceptional among 50", unexceptional, 100, 1000),
]
