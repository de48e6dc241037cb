"""Calibration of the choice between target and foil, where the target is the true answer."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import scipy

from harness import Values
from harness.stats import Estimate, bootstrap

from .rules import sampled

BINS = 10


def squared_error(logit_diff: np.ndarray) -> np.ndarray:
    return np.asarray(scipy.special.expit(-logit_diff) ** 2)


def brier(logit_diff: Values) -> Values:
    """Each row's squared error."""
    return _score(squared_error(logit_diff), "Brier score", None, logit_diff)


def log_loss(logit_diff: Values) -> Values:
    """Each row's negative log-likelihood."""
    return _score(np.logaddexp(0, -logit_diff), "log loss", "nats", logit_diff)


def is_right(logit_diff: Values) -> Values:
    """Whether the model prefers the target to the foil."""
    return _score(logit_diff > 0, "two-choice accuracy", None, logit_diff)


def _score(scores: np.ndarray, name: str, unit: str | None, logit_diff: Values) -> Values:
    is_intact = (logit_diff.name or "").startswith("intact ")
    return Values(scores, logit_diff.items, "intact " * is_intact + name, unit)


def reliability(logit_diff: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Mean confidence in the preferred answer, its accuracy, and share of rows, by filled bin."""
    confidence = scipy.special.expit(np.abs(logit_diff))
    bins = np.minimum((confidence * BINS).astype(int), BINS - 1)
    _, bins, rows = np.unique(bins, return_inverse=True, return_counts=True)
    accuracy = np.bincount(bins, logit_diff > 0) / rows
    return np.bincount(bins, confidence) / rows, accuracy, rows / rows.sum()


def expected_calibration_error(logit_diff: np.ndarray) -> float:
    confidence, accuracy, share = reliability(logit_diff)
    return float(share @ np.abs(confidence - accuracy))


def best_scale(before: np.ndarray, after: np.ndarray) -> float:
    """The inverse temperature that takes one set of logit differences closest to another."""
    return float(np.linalg.lstsq(before[:, None], after)[0][0])


def calibration_error(logit_diff: Values, less: Values | None = None) -> Estimate:
    """The ECE, or its change from that of `less`. Rounding can move a row to another bin."""
    sides = np.array([logit_diff] if less is None else [logit_diff, less])

    def statistic(rows: np.ndarray) -> float:
        own, *others = map(expected_calibration_error, sides[:, rows])
        return own - sum(others)

    return sampled(bootstrap(statistic, logit_diff.items, resamples=200))


def beyond_scale(
    score: Callable[[np.ndarray], np.ndarray], fit: Sequence[Values], judged: Sequence[Values]
) -> Estimate:
    """The score of the ablated model minus that of the intact one at the best temperature.

    `fit` and `judged` each hold the intact and the ablated logit differences. Both splits are
    resampled, since the fitted scale has an error of its own.
    """
    intact, ablated = np.concatenate([fit, judged], axis=1)
    items, split = np.concatenate([fit[0].items, judged[0].items]), len(fit[0])
    _, item, rows_of_item = np.unique(items, return_inverse=True, return_counts=True)
    weight = 1 / rows_of_item[item]

    def statistic(rows: np.ndarray) -> float:
        fitted, tested = rows[rows < split], rows[rows >= split]
        rescaled = best_scale(intact[fitted], ablated[fitted]) * intact[tested]
        left = score(ablated[tested]) - score(rescaled)
        return float(weight[tested] @ left / (weight[tested].sum() or 1))

    return replace(bootstrap(statistic, items), n=len(set(judged[0].items)))
