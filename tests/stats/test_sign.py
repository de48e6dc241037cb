"""The rule for a claimed direction, and the two kinds of INCONCLUSIVE."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from harness import stats
from tests.support.floats import near

WOBBLE = np.tile([-0.5, 0.5], 50)  # Gives an interval of about 0.1 on each side.
SMALLER = "the value is smaller than claimed"


def around(value, n=100):
    return stats.mean(value + np.resize(WOBBLE, n), range(n))


@pytest.mark.parametrize(
    ("value", "negligible", "verdict", "reason"),
    [
        (0.5, 0.3, "supported", "the interval is above 0"),
        (0.11, 0.3, "supported", "the interval is above 0, though within 0.3 of it"),
        (0.09, 0.3, "refuted", f"{SMALLER}: its whole interval is below 0.3"),
        (-0.2, 0.3, "refuted", "the value has the opposite sign"),
        (0.04, 0.1, "inconclusive", "the interval spans 0 and 0.1; short of data: about 280"),
    ],
)
def test_a_direction(value, negligible, verdict, reason):
    finding = around(value).positive(negligible=np.float32(negligible))
    assert (finding.verdict, finding.estimate) == (verdict, approx(value))
    assert finding.reason.startswith(reason)


@settings(max_examples=60)
@given(st.floats(-0.5, 0.5), st.floats(0.001, 0.4))
def test_p_for_tests_zero_and_p_against_the_negligible_size(value, negligible):
    estimate = around(value)
    finding, mirrored = estimate.positive(negligible), around(-value).negative(negligible)
    low, high = estimate.interval
    assert (finding.verdict == "supported") == (low > 0) == (finding.p_for < 0.05)
    assert (finding.verdict == "refuted") == (low <= 0 and high < negligible)
    assert (finding.verdict == "refuted") == (finding.p_against < 0.05)
    assert finding.p_against == approx(
        1 if low > 0 or value > negligible else estimate.p_value(negligible)
    )
    assert (mirrored.verdict, mirrored.p_for, mirrored.p_against) == near(
        (finding.verdict, finding.p_for, finding.p_against)
    )
    assert finding.undecided != "tie"


def test_small_effects_of_the_right_sign_do_not_refute_their_whole():
    parts = {str(size): around(size).negative(negligible=0.6) for size in (-0.11, -0.2, -2)}
    assert stats.all_of(parts).verdict == "supported"


@pytest.mark.parametrize(
    ("finding", "kind", "needed"),
    [
        (around(0.35).above(0.3), "short-of-data", 400),
        (around(0.31).above(0.3), "tie", None),
        (around(0.4, n=12).above(0.3), "short-of-data", 110),
        (around(0.31, n=4).above(0.3), "short-of-data", 10),
        (around(9).above(0.3).inconclusive("at chance"), "short-of-data", None),
        (stats.ratio(WOBBLE, WOBBLE + 0.051, range(100), 0.05).above(0), "tie", None),
        (around(9).above(0.3), None, None),
    ],
)
def test_an_inconclusive_is_a_tie_or_short_of_data(finding, kind, needed):
    assert (finding.undecided, finding.needed) == (kind, needed)
    whole = stats.all_of({"clear": around(9).above(0), "this": finding})
    assert (whole.undecided, whole.needed) == (kind, needed)
    assert ("a tie" in finding.reason) == (kind == "tie")


@pytest.mark.parametrize(("other", "kind"), [(0.05, "tie"), (-0.05, "short-of-data")])
def test_a_tied_part_ties_the_whole_unless_another_could_refute_it(other, kind):
    assert stats.all_of({"a": around(0).above(0), "b": around(other).above(0)}).undecided == kind
