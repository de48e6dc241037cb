"""The shape of a prompt's path through the residual stream, and of a cloud of activations."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from harness import Site, Values, fingerprint

from .experiment import Experiment, Heads

VARIANCE_KEPT = 0.95
EARLY_STEPS = 5

# From some rows to a value for each of several things.
Statistic = Callable[[np.ndarray], np.ndarray]


def step_lengths(resid: np.ndarray) -> np.ndarray:
    """The distances between neighbouring positions of a ``[position, width]`` array."""
    return np.asarray(np.linalg.norm(np.diff(resid.astype(float), axis=0), axis=1))


def turning_angles(resid: np.ndarray) -> np.ndarray:
    """The angles in radians between neighbouring steps; 0 on a straight line."""
    steps = np.diff(resid.astype(float), axis=0)
    lengths = np.linalg.norm(steps, axis=1)
    products = lengths[:-1] * lengths[1:]
    dots = (steps[:-1] * steps[1:]).sum(axis=1)
    # A path that stands still has not turned.
    cosines = np.divide(dots, products, out=np.ones_like(dots), where=products > 0)
    return np.asarray(np.arccos(cosines.clip(-1, 1)))


class Cloud:
    """Points as ``[point, width]``. Each measure can be taken on any of the rows.

    Entropies are half a log-determinant, in nats, without the constant.
    """

    def __init__(self, points: np.ndarray) -> None:
        self._points = points - points.mean(axis=0, dtype=float)
        self.width = points.shape[1]
        self._spectra: dict[bytes, np.ndarray] = {}

    @cached_property
    def _gram(self) -> np.ndarray:
        return np.asarray(self._points @ self._points.T)

    @cached_property
    def _squares(self) -> np.ndarray:
        return np.asarray(np.einsum("pw,pw->w", self._points, self._points))

    def variances(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The covariance's eigenvalues, largest first; any beyond these are 0."""
        chosen = np.arange(len(self._points))[rows]
        if (key := chosen.tobytes()) not in self._spectra:
            spectrum = np.linalg.eigvalsh(self._scatter(rows))[::-1].clip(min=0)
            self._spectra[key] = spectrum / (len(chosen) - 1)
        return self._spectra[key]

    def gaussian_entropy(
        self, rows: np.ndarray | slice = slice(None), ridge: float = 1e-3
    ) -> float:
        """``ridge`` times the mean variance is added in every direction."""
        variances = self.variances(rows)
        floor = ridge * variances.sum() / self.width
        unspanned = self.width - len(variances)
        return float(np.log(variances + floor).sum() + unspanned * np.log(floor)) / 2

    def diagonal_entropy(
        self, rows: np.ndarray | slice = slice(None), ridge: float = 1e-3
    ) -> float:
        """As if the coordinates were independent."""
        # All points sum to 0, so the few that are left out give the others' sums.
        left_out = self._points[np.delete(np.arange(len(self._points)), rows)]
        count = len(self._points) - len(left_out)
        squares = self._squares - (left_out**2).sum(axis=0)
        variances = (squares - left_out.sum(axis=0) ** 2 / count) / (count - 1)
        return float(np.log(variances + ridge * variances.mean()).sum()) / 2

    def subspace_entropy(
        self, rows: np.ndarray | slice = slice(None), components: int = 0
    ) -> float:
        """Within the leading components: by default, those that hold 95% of the variance."""
        variances = self.variances(rows)
        return float(np.log(variances[: components or _leading(variances)]).sum()) / 2

    def components(self) -> int:
        """How many components hold 95% of the variance."""
        return _leading(self.variances())

    def participation_ratio(self, rows: np.ndarray | slice = slice(None)) -> float:
        """The effective number of dimensions: 1 on a line, the width for a round cloud."""
        scatter = self._scatter(rows)
        return float(np.trace(scatter) ** 2 / np.vdot(scatter, scatter))

    def _scatter(self, rows: np.ndarray | slice) -> np.ndarray:
        """The smaller of the two products of the centred points, which share their spectrum."""
        if len(self._points) > self.width:
            centred = self._points[rows] - self._points[rows].mean(axis=0)
            return np.asarray(centred.T @ centred)
        gram = self._gram[rows][:, rows]
        means = gram.mean(axis=0)
        return np.asarray(gram - means - means[:, None] + means.mean())


def _leading(variances: np.ndarray) -> int:
    return 1 + int(np.searchsorted(variances.cumsum(), VARIANCE_KEPT * variances.sum()))


def after_the_deepest(heads: Heads) -> Site:
    """The first place in the stream that all of the heads have written to."""
    return Site("resid_post", max(head.layer for head in heads))


def early_change(
    measure: Callable[[np.ndarray], np.ndarray], experiment: Experiment, heads: Heads
) -> Values:
    """The change in a measure of each prompt's first steps, for prompts long enough to turn."""
    site = after_the_deepest(heads)
    intact, ablated = experiment.paths(site), experiment.paths(site, heads)
    turning = [row for row, path in enumerate(intact) if len(path) >= 3]
    before, after = (
        np.array([measure(paths[row][: EARLY_STEPS + 1]).mean() for row in turning])
        for paths in (intact, ablated)
    )
    return Values(after - before, experiment.probes.items[turning])


def entropy_changes(experiment: Experiment, head_sets: Sequence[Heads]) -> dict[str, Statistic]:
    """By estimator, each set's change in the entropy of the stream after the first set."""
    site = after_the_deepest(head_sets[0])
    paths = [experiment.paths(site, heads) for heads in ((), *head_sets)]
    last = [Cloud(np.array([path[-1] for path in rows])) for rows in paths]
    every = [Cloud(np.concatenate(rows)) for rows in paths]
    row_of_token = np.repeat(range(len(paths[0])), [len(path) for path in paths[0]])
    components = last[0].components()

    def change(clouds: list[Cloud], entropy: Callable[[Cloud, np.ndarray], float]) -> Statistic:
        def statistic(rows: np.ndarray) -> np.ndarray:
            points = np.isin(row_of_token, rows) if clouds is every else rows
            intact, *ablated = (entropy(cloud, points) for cloud in clouds)
            return np.asarray(np.subtract(ablated, intact))

        return statistic

    return {
        "full": change(last, Cloud.gaussian_entropy),
        "diagonal": change(last, Cloud.diagonal_entropy),
        "subspace": change(last, lambda cloud, rows: cloud.subspace_entropy(rows, components)),
        "per token": change(every, Cloud.diagonal_entropy),
    }


def layer_clouds(experiment: Experiment) -> list[Cloud]:
    """Each layer's output, at a seeded position after BOS, since last tokens repeat too often."""
    model, probes = experiment.model, experiment.probes
    rows = model.tokenise(probes)
    back = np.array(
        [1 + int(fingerprint(r.prompt), 16) % max(1, len(r.prompt) - r.has_bos) for r in rows]
    )
    sites = [Site("resid_post", layer) for layer in range(model.shape.layers)]
    points = np.empty((len(sites), len(rows), model.shape.width))
    for steps in np.unique(back).tolist():
        read = model.activations(probes[back == steps], sites, positions=[-steps])
        points[:, back == steps] = np.array(read)[:, :, 0]
    return list(map(Cloud, points))
