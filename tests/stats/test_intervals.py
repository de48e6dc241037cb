"""Each interval against an independent implementation or a known answer."""

import numpy as np
import pytest
import scipy
from pytest import approx

from harness import stats
from tests.support.floats import near

ITEMS = np.arange(100)
A, B = np.random.default_rng(0).normal([[0.3], [1]], [[1], [0.5]], (2, 100))


def test_mean_is_a_t_interval_on_item_means():
    expected = scipy.stats.ttest_1samp(A.reshape(50, 2).mean(axis=1), 1)
    finding = stats.mean(A, ITEMS // 2).above(1)
    assert finding.interval == approx(tuple(expected.confidence_interval()))
    assert finding.p_against == approx(expected.pvalue)
    assert finding.n == 50


def test_mean_difference_is_welchs():
    expected = scipy.stats.ttest_ind(A[:15], B, equal_var=False).confidence_interval()
    assert stats.mean_difference(A[:15], ITEMS[:15], B, ITEMS).interval == approx(tuple(expected))


@pytest.mark.parametrize("hits", [0, 1, 37, 99, 100])
def test_rate_is_wilsons(hits):
    expected = scipy.stats.binomtest(hits, 100).proportion_ci(method="wilson")
    assert stats.rate(np.arange(100) < hits, ITEMS).interval == approx(tuple(expected))


def test_rate_refuses_what_is_not_a_rate():
    with pytest.raises(ValueError, match="from 0 to 1"):
        stats.rate(A, ITEMS)


@pytest.mark.parametrize(("gained", "lost"), [(0, 0), (7, 0), (0, 3), (20, 9)])
def test_rate_change_ends_where_the_score_test_rejects(gained, lost):
    before, after = np.arange(100) < lost, np.arange(100)[::-1] < gained
    for end in stats.rate_change(before, after, ITEMS).interval:
        # The constrained maximum likelihood, by search instead of by formula.
        losses = np.linspace(max(0, -end), (1 - end) / 2, 200_001)
        shares = np.array([losses + end, losses, 1 - 2 * losses - end]).clip(min=0)
        counts = np.array([[gained], [lost], [100 - gained - lost]])
        likeliest = losses[scipy.special.xlogy(counts, shares).sum(axis=0).argmax()]
        z = (gained - lost - 100 * end) / np.sqrt(100 * (2 * likeliest + end * (1 - end)))
        assert abs(z) == approx(1.96, abs=1e-3)


def test_rate_change_when_everything_flips():
    assert stats.rate_change(np.zeros(100), np.ones(100), ITEMS).interval == approx(
        (0.926, 1), 1e-3
    )


def test_beats_chance():
    assert stats.beats_chance(ITEMS - 35.5, ITEMS)
    assert not stats.beats_chance(ITEMS - 44.5, ITEMS)
    assert not stats.beats_chance(np.zeros(100), ITEMS)
    assert not stats.beats_chance(np.tile([9, -1], 50), ITEMS // 2)
    assert not stats.beats_chance([], [])


def test_ratio_is_close_to_scipys_paired_bootstrap():
    expected = scipy.stats.bootstrap(
        (A, B), lambda a, b, axis: a.mean(axis) / b.mean(axis), paired=True, rng=0
    ).confidence_interval
    estimate = stats.ratio(A, B, ITEMS, margin=0.05)
    assert estimate.value == approx(A.mean() / B.mean())
    assert estimate.interval == approx(tuple(expected), abs=0.02)


@pytest.mark.parametrize(
    ("whole", "verdict", "reason"),
    [
        (-B, "not-applicable", "an effect that is not there"),
        (0 * B, "not-applicable", "an effect that is not there"),
        (B - B.mean() + 0.06, "inconclusive", "an effect that is not shown to be there"),
        (B, "supported", "the interval is within"),
    ],
)
def test_a_ratio_first_judges_its_denominator(whole, verdict, reason):
    finding = stats.ratio(0.67 * whole, whole, ITEMS, margin=0.05).within(0.52, 0.82)
    assert finding.verdict == verdict
    assert reason in finding.reason
    assert finding.estimate == (approx(0.67) if verdict == "supported" else None)
    assert finding.rule == "within [0.52, 0.82], of an effect above 0.05"
    assert stats.all_of({"only": finding}).verdict == verdict


def test_a_denominator_that_may_be_zero_bounds_nothing():
    assert stats.ratio(B, np.arange(100) < 2, ITEMS, margin=0).interval is None


def test_bootstrap_of_a_mean_is_close_to_the_t_interval():
    estimate = stats.bootstrap(lambda rows: A[rows].mean(), ITEMS // 2, resamples=4000)
    assert estimate.interval == approx(stats.mean(A, ITEMS // 2).interval, abs=0.02)


def test_bootstrap_keeps_items_whole():
    items = np.array(list("abcabcaadefghij"))

    def statistic(rows):
        times = np.bincount(rows, minlength=len(items))
        assert all(len(set(times[items == item])) == 1 for item in items)
        return rows.mean()

    first, again, other = (stats.bootstrap(statistic, items, 50, seed) for seed in (0, 0, 1))
    assert first == near(again) != other


def test_bootstrap_stays_around_a_statistic_that_repeats_distort():
    low, high = stats.bootstrap(lambda rows: len(set(rows)), ITEMS).interval
    assert low < 100 < high


def test_bootstrap_raises_on_a_broken_resample():
    with pytest.raises(ValueError, match="NaN or infinite"):
        stats.bootstrap(lambda rows: 1.0 if 0 in rows else np.nan, ITEMS)


@pytest.mark.parametrize("n", [0, 1, 9])
def test_bootstrap_of_few_items_is_inconclusive(n):
    assert stats.bootstrap(lambda rows: B[rows].mean(), range(n)).above(0).verdict == "inconclusive"
