"""Section 5.1: the geometry of layer 0's output."""

from collections.abc import Callable

import numpy as np

from harness import Intact, Intervention, Site

from ..experiment import Experiment
from ..geometry import EARLY_STEPS, Cloud, step_lengths
from .authors import GEOMETRY_ROWS, TRIO
from .published import GEOMETRY_SHARE, MEDIUM, TWO_DECIMALS, computed, replicates

# Of the residual stream, as `[row, position, width]`.
Statistic = Callable[[np.ndarray], float]

ESTIMATORS: dict[str, Statistic] = {
    "full": lambda resid: Cloud(resid[:, -1]).gaussian_entropy(),
    "diagonal": lambda resid: Cloud(resid[:, -1]).diagonal_entropy(),
    "subspace": lambda resid: Cloud(resid[:, -1]).subspace_entropy(),
    # BOS is the same in every row, so its column has no entropy and is left out.
    "per-token": lambda resid: float(
        np.mean([Cloud(column).gaussian_entropy() for column in resid.swapaxes(0, 1)[1:]])
    ),
}


@replicates(MEDIUM, "curvature", "changes")
def test_curvature(authors, family, published, compare):
    """The change in the mean length of the first five steps between positions, from BOS on."""
    rows = authors.train(family, first=GEOMETRY_ROWS)
    change = change_in(early_step_length, rows)
    compare(computed("change in step length", change, len(rows.probes)), tolerance(published))


@replicates(MEDIUM, "activation-entropy", "changes")
def test_activation_entropy(authors, family, number, published, compare):
    """The change in the Gaussian entropy of layer 0's output, by four estimators."""
    rows = authors.train(family, first=GEOMETRY_ROWS)
    change = change_in(ESTIMATORS[number], rows)
    measured = computed(
        "change in the entropy of layer 0's output", change, len(rows.probes), "nats"
    )
    compare(measured, tolerance(published))


def early_step_length(resid: np.ndarray) -> float:
    return float(np.mean([step_lengths(row)[:EARLY_STEPS] for row in resid]))


def change_in(statistic: Statistic, experiment: Experiment) -> float:
    def under(intervention: Intervention) -> float:
        model, sites = experiment.model, [Site("resid_post", 0)]
        (rows,) = model.activations(experiment.probes, sites, intervention, positions="all")
        resid = np.array(rows, dtype=float)
        # TransformerLens 2 centres every vector that is written to the residual stream.
        return statistic(resid - resid.mean(axis=-1, keepdims=True))

    return under(experiment.ablate(TRIO)) - under(Intact())


def tolerance(published: float) -> float:
    return max(round(GEOMETRY_SHARE * abs(published), 3), TWO_DECIMALS)
