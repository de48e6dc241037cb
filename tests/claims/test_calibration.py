import math

import numpy as np
import pytest
import scipy
from hypothesis import given
from hypothesis import strategies as st

from claims import calibration
from claims.test_calibration import scores_fall
from harness import Values

gaps = st.lists(st.floats(-30, 30), min_size=1, max_size=40).map(np.array)


def rows(gaps):
    return Values(gaps, range(len(gaps)))


def chance_of_target(gap):
    return math.exp(gap) / (math.exp(gap) + 1)


@given(gaps)
def test_scores_follow_their_definitions(gaps):
    chances = np.array([chance_of_target(gap) for gap in gaps])
    assert calibration.brier(rows(gaps)) == pytest.approx((1 - chances) ** 2)
    assert calibration.log_loss(rows(gaps)) == pytest.approx(-np.log(chances))


def test_extreme_gaps_stay_finite():
    gaps = np.array([-1e4, 1e4])
    assert calibration.brier(rows(gaps)) == pytest.approx([1, 0])
    assert calibration.log_loss(rows(gaps)) == pytest.approx([1e4, 0])
    assert calibration.expected_calibration_error(gaps) == pytest.approx(0.5)


@given(gaps)
def test_reliability_matches_binning_by_hand(gaps):
    bins = {}
    for gap in gaps:
        confidence = chance_of_target(abs(gap))
        bins.setdefault(min(9, math.floor(10 * confidence)), []).append((confidence, gap > 0))
    expected = [(*np.mean(own, axis=0), len(own)) for _, own in sorted(bins.items())]
    assert np.transpose(calibration.reliability(gaps)) == pytest.approx(np.array(expected))
    error = sum(rows * abs(confidence - accuracy) for confidence, accuracy, rows in expected)
    assert calibration.expected_calibration_error(gaps) == pytest.approx(error / len(gaps))


def test_only_an_overconfident_model_has_a_calibration_error():
    random = np.random.default_rng(0)
    sizes = random.uniform(0, 3, 50_000)
    gaps = np.where(random.random(len(sizes)) < scipy.special.expit(sizes), sizes, -sizes)
    assert calibration.expected_calibration_error(gaps) < 0.01
    assert calibration.expected_calibration_error(3 * gaps) > 0.1


@pytest.mark.parametrize("seed", range(3))
def test_the_best_scale_is_the_one_that_a_search_finds(seed):
    before, noise = np.random.default_rng(seed).normal(1, 1, (2, 30))
    after = 1.7 * before + noise
    search = scipy.optimize.minimize_scalar(lambda scale: ((after - scale * before) ** 2).sum())
    assert calibration.best_scale(before, after) == pytest.approx(search.x, abs=1e-6)


def test_there_is_nothing_to_rescale_in_gaps_of_zero():
    assert calibration.best_scale(np.zeros(5), np.ones(5)) == pytest.approx(0)


@given(gaps)
def test_the_brier_score_is_a_quarter_plus_miscalibration_less_discrimination(gaps):
    worse, sharper = calibration.miscalibration_and_discrimination(rows(gaps))
    assert 0.25 + worse - sharper == pytest.approx(calibration.brier(rows(gaps)).mean(), abs=1e-9)
    assert min(worse, sharper) > -1e-9


def test_a_temperature_changes_miscalibration_alone():
    random = np.random.default_rng(0)
    sure = np.abs(random.normal(0, 2, 5000))
    honest = np.where(random.random(5000) < scipy.special.expit(sure), sure, -sure)
    fair, brash = (calibration.miscalibration_and_discrimination(rows(s * honest)) for s in (1, 4))
    assert fair[0] < 0.003 < 0.02 < brash[0]
    assert fair[1] == pytest.approx(brash[1])


def test_a_scale_explains_all_of_its_own_gain_and_none_of_another():
    intact = rows(np.linspace(-2, 3, 40))
    assert calibration.explained_by_scale(1.5, intact, 1.5 * intact).value == pytest.approx(1)
    assert calibration.explained_by_scale(1, intact, intact + 1).value == pytest.approx(0)


def test_a_rise_in_ece_withholds_support_but_refutes_nothing():
    """The model learns which answers are right, but stays as unsure as it was."""
    before = rows(np.resize([0.4, 0.4, 0.4, -0.4, -0.4], 200))
    timid, sure = (scores_fall(before, rows(np.full(200, gap))) for gap in (0.4, 6))
    assert (timid.verdict, timid.undecided, sure.verdict) == ("inconclusive", "tie", "supported")
