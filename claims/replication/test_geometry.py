"""Section 5.1: the geometry of layer 0's output."""

import numpy as np

from harness import Intact, Site
from harness.analysis.geometry import Cloud, step_lengths

from .authors import GEOMETRY_ROWS, TRIO, ablate
from .published import GEOMETRY_SHARE, MEDIUM, TWO_DECIMALS, replicates

EARLY_STEPS = 5
ESTIMATORS = {
    "full": lambda resid: Cloud(resid[:, -1]).gaussian_entropy(),
    "diagonal": lambda resid: Cloud(resid[:, -1]).diagonal_entropy(),
    "subspace": lambda resid: Cloud(resid[:, -1]).subspace_entropy(),
    # BOS is the same in every row, so its column has no entropy and is left out.
    "per-token": lambda resid: np.mean(
        [Cloud(column).gaussian_entropy() for column in resid.swapaxes(0, 1)[1:]]
    ),
}


def compare_change(trial, statistic, published, compare):
    """The change in ``statistic(resid)``, where ``resid`` is ``[row, position, width]``."""

    def measure(intervention):
        sites = [Site("resid_post", 0)]
        (rows,) = trial.model.activations(trial.probes, sites, intervention, positions="all")
        resid = np.array(rows, dtype=float)
        # TransformerLens 2 centres every vector that is written to the residual stream.
        return statistic(resid - resid.mean(axis=-1, keepdims=True))

    tolerance = max(round(GEOMETRY_SHARE * abs(published), 3), TWO_DECIMALS)
    compare(measure(ablate(TRIO)) - measure(Intact()), tolerance, len(trial.probes))


@replicates(MEDIUM, "curvature", "changes")
def test_curvature(authors, family, published, compare):
    """The change in the mean length of the first five steps between positions, from BOS on."""

    def early_length(resid):
        return np.mean([step_lengths(row)[:EARLY_STEPS] for row in resid])

    compare_change(authors.train(family, first=GEOMETRY_ROWS), early_length, published, compare)


@replicates(MEDIUM, "activation-entropy", "changes")
def test_activation_entropy(authors, family, number, published, compare):
    """The change in the Gaussian entropy of layer 0's output, by four estimators."""
    trial = authors.train(family, first=GEOMETRY_ROWS)
    compare_change(trial, ESTIMATORS[number], published, compare)
