"""Calibration of the choice between target and foil, where the target is the true answer."""

import numpy as np
import scipy

BINS = 10


def brier(logit_diff: np.ndarray) -> np.ndarray:
    """Each row's squared error."""
    return np.asarray(scipy.special.expit(-logit_diff) ** 2)


def log_loss(logit_diff: np.ndarray) -> np.ndarray:
    """Each row's negative log-likelihood."""
    return np.asarray(np.logaddexp(0, -logit_diff))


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
