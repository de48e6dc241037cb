"""Which heads are a model's suppressors."""

from functools import lru_cache

import numpy as np

from harness.stats import mean

SUPPRESSORS = 3


def mean_gains(trial, head_sets):
    return np.array([mean(gain, trial.items).value for gain in trial.gains(head_sets)])


def best_first(trial, heads):
    """The heads, by the gain from ablating each."""
    return [heads[index] for index in np.argsort(-mean_gains(trial, heads), kind="stable")]


@lru_cache(maxsize=8)
def select_suppressors(trial):
    """The layer-0 heads with the largest gain on the selection split, the lead head first."""
    return tuple(best_first(trial.on_selection().sample(), trial.layer_0)[:SUPPRESSORS])


def names(heads):
    return "+".join(map(str, heads))
