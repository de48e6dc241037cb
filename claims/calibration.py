"""Calibration of the choice between target and foil, where the target is the true answer."""

from collections.abc import Callable, Sequence

import numpy as np
import scipy

from harness import Values
from harness.stats import Estimate, bootstrap, ratio

from .rules import sampled, sized_like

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
    """Mean confidence in the preferred answer, its accuracy, and number of rows, by filled bin."""
    confidence = scipy.special.expit(np.abs(logit_diff))
    bins = np.minimum((confidence * BINS).astype(int), BINS - 1)
    _, bins, rows = np.unique(bins, return_inverse=True, return_counts=True)
    accuracy = np.bincount(bins, logit_diff > 0) / rows
    return np.bincount(bins, confidence) / rows, accuracy, rows


def expected_calibration_error(logit_diff: np.ndarray) -> float:
    confidence, accuracy, rows = reliability(logit_diff)
    return float(np.average(np.abs(confidence - accuracy), weights=rows))


def miscalibration_and_discrimination(logit_diff: Values) -> np.ndarray:
    """The Brier score is a coin's 1/4, plus the first, less the second.

    Both are measured against the best confidences that keep the model's own order of them.
    """
    gaps, weight = np.asarray(logit_diff), _weights(logit_diff.items)
    is_correct = (1 + np.sign(gaps)) / 2
    _, level = np.unique(np.abs(gaps), return_inverse=True)
    at_level = np.bincount(level, weight)
    accuracy = np.bincount(level, weight * is_correct) / at_level
    best = scipy.optimize.isotonic_regression(accuracy, weights=at_level).x.clip(min=0.5)
    recalibrated = at_level @ (best * (best - 2 * accuracy) + accuracy) / weight.sum()
    score = np.average(squared_error(gaps), weights=weight)
    return np.array([score - recalibrated, 0.25 - recalibrated])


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
    weight = _weights(items)

    def statistic(rows: np.ndarray) -> float:
        fitted, tested = rows[rows < split], rows[rows >= split]
        rescaled = best_scale(intact[fitted], ablated[fitted]) * intact[tested]
        left = score(ablated[tested]) - score(rescaled)
        return float(weight[tested] @ left / (weight[tested].sum() or 1))

    return sized_like(bootstrap(statistic, items), judged[0])


def explained_by_scale(scale: float, intact: Values, ablated: Values) -> Estimate:
    """How much of the prompts' squared gains is gone once the intact model is rescaled."""
    whole, left = (ablated - intact) ** 2, (ablated - scale * intact) ** 2
    return ratio(whole - left, whole).named("share of the per-prompt gain that the scale explains")


def _weights(items: np.ndarray) -> np.ndarray:
    """For each row, so that every item counts once."""
    _, item, rows_of_item = np.unique(items, return_inverse=True, return_counts=True)
    return np.asarray(1 / rows_of_item[item])
