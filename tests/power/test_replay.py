"""The power table's method, on findings whose power is known."""

from types import SimpleNamespace

import numpy as np
import pytest
import scipy

from harness import Items, stats

from .errors import as_they_lie, on_the_bound
from .recording import Recording
from .tables import power
from .verdicts import false_verdicts

ITEMS = Items(range(100), range(100))
NORMAL = scipy.stats.norm.ppf((np.arange(100) + 0.5) / 100)


def recorded(claim, judge):
    with Recording().listening() as recording:
        recording.pytest_runtest_setup(SimpleNamespace(nodeid="test"))
        finding = judge()
    return recording, SimpleNamespace(**vars(finding), claim=claim, test="test")


def replayed(claim, judge):
    recording, result = recorded(claim, judge)
    return power(recording, claim, [result], studies=300)[:2]


@pytest.mark.parametrize("measured", [-3, 0, 3])
def test_a_signs_power_is_that_of_the_t_test_whatever_was_measured(measured):
    found = replayed(
        "logit-diff-gain", lambda: stats.mean(measured + NORMAL / 2, ITEMS).positive(0.1)
    )
    assert found == pytest.approx((1, scipy.stats.norm.cdf(0.1 / 0.05 - 1.98 - 0.26)), abs=0.08)


@pytest.mark.parametrize(("noise", "expected"), [(0.05, 1), (3, 0)])
def test_a_share_is_replayed_on_the_published_gain(noise, expected):
    def judge():
        return stats.ratio(noise * NORMAL, 9 + NORMAL / 20, ITEMS).within(0.52, 0.82)

    supported, _ = replayed("mediation-67", judge)
    assert supported == pytest.approx(expected, abs=0.02)


def test_one_far_template_misleads_as_often_as_resamples_miss_it():
    rng = np.random.default_rng(0)
    assert on_the_bound(NORMAL, rng, sway=False) == pytest.approx(2.5, abs=0.5)
    assert on_the_bound(NORMAL, rng) == pytest.approx(1.3, abs=0.5)
    assert on_the_bound(np.r_[NORMAL[1:], 1000], rng) == pytest.approx(100 / np.e, abs=2)


def test_a_far_template_of_a_rival_that_is_well_behind_does_not_mislead():
    rng, far = np.random.default_rng(0), np.r_[NORMAL[1:], -1000]
    assert on_the_bound(np.array([NORMAL, far + 100]), rng) < 2
    assert on_the_bound(np.array([NORMAL + 100, far]), rng) > 30


def test_a_verdict_is_false_only_on_the_far_side_of_the_real_bound():
    rng = np.random.default_rng(0)
    assert 0.8 < as_they_lie(NORMAL + 1e-6, rng) < 2
    assert max(as_they_lie(NORMAL + 0.3, rng), as_they_lie(NORMAL - 0.3, rng)) < 0.1


@pytest.mark.parametrize(
    ("values", "judge", "expected"),
    [
        (NORMAL - 0.01, lambda mean: mean.above(0), (1, 0)),
        (NORMAL + 0.01, lambda mean: mean.above(0), (0, 1)),
        (NORMAL + 0.05, lambda mean: mean.positive(0.1), (0, 0)),
        (np.r_[NORMAL[1:], 1000], lambda mean: mean.above(5), (0, 100 / np.e)),
    ],
)
def test_a_whole_verdict_is_false_only_where_the_templates_deny_it(values, judge, expected):
    found = false_verdicts(*recorded("own", lambda: judge(stats.mean(values, ITEMS))))
    assert found == pytest.approx(expected, rel=0.1, abs=1)
    assert [rate > 0 for rate in found] == [rate > 0 for rate in expected]
