"""The rules, and what every estimator has in common."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import stats
from tests.support.floats import near

ITEMS = np.arange(100)
WOBBLE = np.tile([-0.5, 0.5], 50)  # Gives an interval of about 0.1 on each side.

ESTIMATORS = {
    "mean": stats.mean,
    "difference": lambda x, items: stats.mean_difference(x, items, WOBBLE, ITEMS),
    "rate": lambda x, items: stats.rate(np.abs(x) / 4, items),
    "change": lambda x, items: stats.rate_change(x < -1, np.abs(x) / 4, items),
    "ratio": lambda x, items: stats.ratio(x, 5 + np.abs(x), items, margin=0.05),
}
every_estimator = pytest.mark.parametrize("estimator", ESTIMATORS.values(), ids=ESTIMATORS)
quarters = st.integers(-16, 16).map(lambda k: k / 4)
samples = st.lists(quarters, min_size=10, max_size=40).map(np.array)
quick = settings(max_examples=40)
SMALLER, LARGER = "the value is smaller than claimed", "the value is larger than claimed"


@pytest.mark.parametrize(
    ("value", "rule", "bounds", "verdict", "reason"),
    [
        (0.5, "above", [0.3], "supported", "the interval is above 0.3"),
        (0.1, "above", [0.3], "refuted", f"{SMALLER}: its whole interval is below 0.3"),
        (-0.2, "above", [0.3], "refuted", "the value has the opposite sign"),
        (-0.5, "above", [-0.3], "refuted", LARGER),
        (
            0.35,
            "above",
            [0.3],
            "inconclusive",
            "the interval spans 0.3; short of data: about 400 items",
        ),
        (0.0, "above", [0], "inconclusive", "the interval spans 0; a tie"),
        (-0.5, "below", [-0.3], "supported", "the interval is below -0.3"),
        (-0.1, "below", [-0.3], "refuted", f"{SMALLER}: its whole interval is above -0.3"),
        (0.2, "below", [-0.3], "refuted", "the value has the opposite sign"),
        (0.8, "below", [0.5], "refuted", LARGER),
        (0.67, "within", [0.52, 0.82], "supported", "the interval is within [0.52, 0.82]"),
        (0.3, "within", [0.52, 0.82], "refuted", SMALLER),
        (1.0, "within", [0.52, 0.82], "refuted", LARGER),
        (0.8, "within", [0.52, 0.82], "inconclusive", "the interval spans 0.82"),
        (0.0, "within", [-0.05, 0.05], "inconclusive", "the interval spans"),
    ],
)
def test_rules(value, rule, bounds, verdict, reason):
    finding = getattr(stats.mean(value + WOBBLE, ITEMS), rule)(*bounds)
    assert finding.verdict == verdict
    assert finding.reason.startswith(reason)
    assert finding.thresholds == pytest.approx(bounds)


def test_an_estimate_prints_with_its_interval():
    assert str(stats.mean(0.412 + WOBBLE, ITEMS)) == "+0.412 [+0.312, +0.512]"


def test_the_items_asked_for_do_settle_it():
    reason = stats.mean(0.34 + WOBBLE, ITEMS).above(0.3).reason
    needed = int(re.search(r"about ([\d,]+)", reason)[1].replace(",", ""))
    for n, verdict in [(needed, "supported"), (needed // 2, "inconclusive")]:
        assert stats.mean(0.34 + np.resize(WOBBLE, n), range(n)).above(0.3).verdict == verdict


def test_no_effect_at_all_is_within_a_range_and_not_beyond_zero():
    nothing = stats.mean(np.zeros(100), ITEMS)
    assert nothing.above(0).verdict == nothing.below(0).verdict == "refuted"
    assert nothing.within(0, 1).verdict == "supported"


def test_an_empty_range_is_refused():
    with pytest.raises(ValueError, match="is empty"):
        stats.mean(WOBBLE, ITEMS).within(1, 0)


@every_estimator
@pytest.mark.parametrize("n", [0, 1, 2, 9])
def test_under_ten_items_is_inconclusive_however_many_rows(estimator, n):
    finding = estimator(np.full(50 * n, 4.0), np.arange(n).repeat(50)).above(0)
    assert (finding.verdict, finding.n, finding.p_against) == ("inconclusive", n, None)
    assert "at least 10" in finding.reason


@every_estimator
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_broken_measurement_raises(estimator, bad):
    with pytest.raises(ValueError, match="NaN or infinite"):
        estimator(np.r_[bad, WOBBLE[1:]], ITEMS)


@every_estimator
def test_values_must_match_their_items(estimator):
    with pytest.raises(ValueError, match="shape"):
        estimator(WOBBLE[1:], ITEMS)


@every_estimator
@quick
@given(samples, st.randoms(use_true_random=False))
def test_order_and_duplicates_change_nothing(estimator, values, random):
    items = np.array([f"item {i}" for i in range(len(values))])
    rows = [row for row in range(len(values)) for _ in range(random.randint(1, 3))]
    random.shuffle(rows)
    assert estimator(values[rows], items[rows]) == near(estimator(values, items))


@every_estimator
@quick
@given(samples, st.integers(-100, 100).map(lambda k: k / 100 + 0.003))
def test_verdict_interval_and_p_values_agree(estimator, values, margin):
    finding = estimator(values, range(len(values))).above(margin)
    low, high = finding.interval
    assert low <= finding.estimate <= high
    assert (finding.verdict == "supported") == (low > margin) == (finding.p_for < 0.05)
    assert (finding.verdict == "refuted") == (high < margin) == (finding.p_against < 0.05)


@quick
@given(samples, quarters)
def test_below_mirrors_above(values, margin):
    items = range(len(values))
    above, below = (
        stats.mean(values, items).above(margin),
        stats.mean(-values, items).below(-margin),
    )
    assert (above.verdict, above.p_against) == near((below.verdict, below.p_against))
