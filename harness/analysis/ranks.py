"""Agreement between two rankings."""

import numpy as np
import scipy


def spearman(a: np.ndarray, b: np.ndarray) -> float:
    """Spearman's correlation; 0 where one side ranks nothing above anything else."""
    ranks = scipy.stats.rankdata([a, b], axis=1)
    return float(np.corrcoef(ranks)[0, 1]) if np.ptp(ranks, axis=1).all() else 0.0
