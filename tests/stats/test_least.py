"""The least of several estimates."""

import numpy as np
import pytest
import scipy
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from harness import InputError, Items, stats

NORMAL = scipy.stats.norm.ppf((np.arange(40) + 0.5) / 40)
ITEMS = range(40)


def means(*rows, items=ITEMS):
    return [stats.mean(row, items) for row in rows]


def test_one_estimate_is_its_own_least():
    (only,) = means(NORMAL + 1)
    assert stats.least([only]).interval == approx(only.interval)


@pytest.mark.parametrize(("among", "level"), [(None, 0.05 / 2), (13, 0.05 / 13)])
def test_only_the_upper_end_pays_for_the_choice(among, level):
    found, test = stats.least(means(NORMAL + 9, NORMAL), among), scipy.stats.ttest_1samp(NORMAL, 0)
    assert found.value == approx(0)
    assert found.interval == approx(
        (test.confidence_interval().low, test.confidence_interval(1 - level).high)
    )


def test_a_noisy_estimate_that_is_not_the_smallest_can_withhold_support():
    steady, noisy = means(1 + NORMAL / 10, 2 + 10 * NORMAL)
    assert stats.least([steady]).above(0).verdict == "supported"
    assert stats.least([steady, noisy]).above(0).verdict == "inconclusive"


@settings(max_examples=25)
@given(st.integers(0, 99), st.floats(-1, 1))
def test_it_judges_a_size_as_all_of_its_estimates_would(seed, margin):
    rows = np.random.default_rng(seed).exponential(size=(5, 40)) - 1
    estimates = means(*rows, items=Items(ITEMS, ITEMS))
    found = stats.least(estimates).above(margin)
    parts = {str(number): each.above(margin) for number, each in enumerate(estimates)}
    assert found.verdict == stats.all_of(parts).verdict
    assert (found.verdict == "supported") == (found.interval[0] > margin)
    assert (found.verdict == "refuted") == (found.interval[1] < margin)


def test_a_constant_tie_is_no_lead():
    assert stats.least(means(0 * NORMAL, 5 + NORMAL)).positive(0.05).verdict == "refuted"


def test_an_estimate_without_an_interval_leaves_it_open():
    found = stats.least([*means(5 + NORMAL), stats.Estimate(1.0, None, 40)])
    assert found.above(0).verdict == "inconclusive"


def test_mixed_units_and_too_small_a_count_are_refused():
    gain, other = means(NORMAL, NORMAL)
    with pytest.raises(InputError, match="one unit"):
        stats.least([gain.named("gain", "logits"), other.named("entropy", "nats")])
    with pytest.raises(InputError, match="among"):
        stats.least([gain, other], among=1)
