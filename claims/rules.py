"""Small rules that several of this paper's claims use."""

from dataclasses import replace

import numpy as np

from harness.stats import Estimate, Verdict, bootstrap, item_means, mean, ratio

from .margins import LD_MARGIN


def nothing_to_judge(reason):
    return mean([], []).above(0).inconclusive(reason)


def share(measure_part, whole, items):
    """The ratio of ``measure_part()`` to a gain. Without a gain to share out, it is not called."""
    size = mean(whole, items).above(LD_MARGIN)
    if size.verdict != Verdict.SUPPORTED:
        return Estimate(None, None, size.n, denominator=size)
    return ratio(measure_part(), whole, items, LD_MARGIN)


def of_means(statistic, values, items):
    """An estimate of ``statistic(means)``, where ``values`` is ``[quantity, row]``."""
    means = item_means(values, items, (len(values),))
    return bootstrap(lambda drawn: statistic(means[:, drawn].mean(axis=1)), range(means.shape[1]))


def of_two_groups(statistic, first, second):
    """An estimate of ``statistic(means, other_means)`` from two ``[..., item]`` arrays."""
    both, split = np.concatenate([first, second], axis=-1), first.shape[-1]

    def on_drawn(drawn):
        sides = (drawn[drawn < split], drawn[drawn >= split])
        return statistic(*(both[..., side].sum(axis=-1) / max(1, len(side)) for side in sides))

    estimate = bootstrap(on_drawn, range(both.shape[-1]), resamples=200)
    return replace(estimate, n=min(split, second.shape[-1]))


def sampled(finding):
    """Ranks and sampled text can jump with rounding, so the ledger compares only the verdict."""
    return replace(finding, sampled=True)
