import math
from itertools import pairwise

import numpy as np
import pytest
import scipy
from hypothesis import given
from hypothesis import strategies as st

from claims.geometry import Cloud, step_lengths, turning_angles


@st.composite
def clouds(draw):
    """Points far from the origin, fewer or more than their width, and some of their rows."""
    count, width = draw(st.integers(4, 20)), draw(st.integers(2, 12))
    random = np.random.default_rng(draw(st.integers(0, 1000)))
    points = 100 + random.normal(size=(count, width)) @ random.normal(size=(width, width))
    rows = sorted(draw(st.sets(st.integers(0, count - 1), min_size=3)))
    as_mask = draw(st.booleans())
    return points.astype(np.float32), np.isin(range(count), rows) if as_mask else np.array(rows)


def covariance(points, rows):
    return np.cov(points[rows].astype(float), rowvar=False)


def spectrum(points, rows):
    return np.linalg.eigvalsh(covariance(points, rows))[::-1]


def entropy(matrix):
    """A Gaussian's, without the constant."""
    constant = len(matrix) * math.log(2 * math.pi * math.e) / 2
    return scipy.stats.multivariate_normal(cov=matrix).entropy() - constant


@given(clouds())
def test_steps_and_angles_match_plane_geometry(cloud):
    path = cloud[0].astype(float)
    assert step_lengths(path) == pytest.approx([math.dist(a, b) for a, b in pairwise(path)])
    angles = []
    for a, b, c in zip(path, path[1:], path[2:], strict=False):
        first, second, across = math.dist(a, b), math.dist(b, c), math.dist(a, c)
        angles.append(
            math.pi - math.acos((first**2 + second**2 - across**2) / (2 * first * second))
        )
    assert turning_angles(path) == pytest.approx(angles, abs=1e-6)


@pytest.mark.parametrize(
    ("end", "angle"), [((3, 0), 0), ((1, 1), math.pi / 2), ((0, 0), math.pi), ((1, 0), 0)]
)
def test_going_on_turning_reversing_and_standing_still(end, angle):
    assert turning_angles(np.array([(0, 0), (1, 0), end])) == pytest.approx([angle])


@given(clouds())
def test_variances_and_participation_are_the_covariances(cloud):
    points, rows = cloud
    expected, variances = spectrum(points, rows), Cloud(points).variances(rows)
    padded = np.pad(variances, (0, len(expected) - len(variances)))
    assert padded == pytest.approx(expected, abs=1e-9)
    ratio = expected.sum() ** 2 / (expected**2).sum()
    assert Cloud(points).participation_ratio(rows) == pytest.approx(ratio)


@given(clouds())
def test_entropies_are_those_of_gaussians(cloud):
    points, rows = cloud
    matrix = covariance(points, rows)
    ridged = matrix + 1e-3 * matrix.diagonal().mean() * np.eye(len(matrix))
    assert Cloud(points).gaussian_entropy(rows) == pytest.approx(entropy(ridged))
    assert Cloud(points).diagonal_entropy(rows) == pytest.approx(
        entropy(np.diag(ridged.diagonal()))
    )


@given(clouds())
def test_the_subspace_holds_95_percent_of_the_variance(cloud):
    points, rows = cloud
    variances = spectrum(points, rows)
    kept = next(n for n in range(1, 99) if variances[:n].sum() >= 0.95 * variances.sum())
    assert Cloud(points[rows]).components() == kept
    for components, used in ((0, kept), (2, 2)):
        expected = np.log(variances[:used]).sum() / 2
        assert Cloud(points).subspace_entropy(rows, components) == pytest.approx(expected)


def test_a_line_has_one_dimension_and_a_round_cloud_has_all():
    assert Cloud(np.outer(range(9), [1.0, 2, 3])).participation_ratio() == pytest.approx(1)
    assert Cloud(np.vstack([np.eye(5), -np.eye(5)])).participation_ratio() == pytest.approx(5)
