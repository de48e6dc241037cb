import json
import re
from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.stats import Finding, all_of, any_of, benjamini_hochberg, mean, ratio, reproduces
from tests.support.floats import near

ITEMS = np.arange(100)
WOBBLE = np.tile([-10.0, 10.0], 50)  # A standard error of about 1.
NOT_RUN = Finding("not-run", None, None, 0, "no weights", "")
ERROR = Finding("error", None, None, 0, "it crashed", "")


def part(t):
    return mean(t + WOBBLE, ITEMS).above(0)


def parts(*statistics):
    return {name: part(t) for name, t in zip("abcdef", statistics, strict=False)}


@pytest.mark.parametrize(
    ("statistics", "verdict", "decider"),
    [
        ((5, 2.1, 4), "supported", "b"),
        ((5, 1, 0), "inconclusive", "c"),
        ((5, 1, -2.1), "inconclusive", "c"),
        ((-3, 1, -6), "refuted", "c"),
        ((-2.1,), "refuted", "a"),
    ],
)
def test_all_of(statistics, verdict, decider):
    given_parts = parts(*statistics)
    finding = all_of(given_parts)
    assert finding.verdict == verdict
    assert (finding.estimate, finding.interval) == (None, None)
    assert re.search(f"(^|; )for {decider}[, ]", finding.reason)
    assert finding.parts == near(given_parts)


@given(st.lists(st.floats(-4, 4), min_size=1, max_size=6))
def test_any_of_mirrors_all_of_in_any_order(statistics):
    every, some = all_of(parts(*statistics)), any_of(parts(*(-t for t in reversed(statistics))))
    assert (every.verdict == "refuted") == (some.verdict == "supported") == (every.p_against < 0.05)
    assert (every.verdict == "supported") == (some.verdict == "refuted") == (every.p_for < 0.05)


def test_a_refutation_lost_to_correction_says_what_would_settle_it():
    assert all_of(parts(5, 5, -2.1)).reason.endswith(
        "parts; short of data: about 140 items would settle it"
    )


def test_corrections_compound_when_nested():
    inner = all_of(parts(5, -2.4))
    assert inner.verdict == "refuted"
    assert all_of({"x": inner, "y": part(5)}).verdict == "inconclusive"
    assert any_of({"x": all_of(parts(5, 4)), "y": inner}).verdict == "supported"
    assert all_of({"x": any_of(parts(-5, -4)), "y": part(5)}).verdict == "refuted"


@pytest.mark.parametrize("t", [5, 0, -2.1, -5])
def test_findings_rebuilt_from_json_combine_alike(t):
    original = parts(4, t)
    rebuilt = {k: Finding(**json.loads(json.dumps(asdict(v)))) for k, v in original.items()}
    assert all_of(rebuilt) == near(all_of(original))


@pytest.mark.parametrize("noise", [-1e-6, 1e-6])
def test_noise_does_not_choose_between_tied_parts(noise):
    assert "; for a, " in all_of(parts(4, 4 + noise)).reason
    assert "; for a, " in all_of(parts(-4, -4 + noise)).reason


@pytest.mark.parametrize(
    ("first", "second", "verdict"),
    [
        (part(5), part(-9).inconclusive("at chance"), "inconclusive"),
        (part(5), reproduces(1, 2, 0.1, n=1), "refuted"),
        (part(5), NOT_RUN, "inconclusive"),
        (NOT_RUN, NOT_RUN, "not-run"),
        (part(0), ERROR, "error"),
        (part(-5), ERROR, "refuted"),
    ],
)
def test_parts_without_a_p_value(first, second, verdict):
    assert all_of({"a": first, "b": second}).verdict == verdict


def test_a_pooled_number_is_shown_and_decides_nothing():
    pooled = mean(9 + WOBBLE, ITEMS).named("gain", "logits")
    finding = all_of(parts(5, -5), pooled=pooled)
    assert (finding.verdict, finding.quantity, finding.unit) == ("refuted", "gain", "logits")
    assert finding.estimate == pytest.approx(9)


def test_the_whole_takes_a_name_only_if_its_parts_share_it():
    gain, loss = (part(5).named(name, "nats") for name in ("gain", "loss"))
    assert (all_of({"a": gain, "b": gain}).quantity, any_of({"a": gain}).unit) == ("gain", "nats")
    assert all_of({"a": gain, "b": loss}).quantity is None


@pytest.mark.parametrize("combine", [all_of, any_of])
@pytest.mark.parametrize("t", [2.1, 0, -2.1])
def test_parts_that_do_not_apply_are_left_out_unless_all_are(combine, t):
    no_effect = ratio(WOBBLE, WOBBLE - 9, ITEMS).above(0.5)
    assert combine({"a": no_effect, "b": part(t)}).verdict == part(t).verdict
    alone = combine({"a": no_effect}, pooled=mean(WOBBLE, ITEMS))
    assert (alone.verdict, alone.estimate) == ("not-applicable", None)


def test_no_parts_is_not_support():
    with pytest.raises(ValueError, match="at least one part"):
        all_of({})


@pytest.mark.parametrize(
    ("candidate", "others", "verdict"),
    [
        (5, 0, "supported"),
        (2.3, 5, "supported"),
        (2.3, 0, "inconclusive"),
        (0, 5, "inconclusive"),
        (-5, 5, "refuted"),
    ],
)
def test_false_discovery_control(candidate, others, verdict):
    effects = {str(i): others + WOBBLE for i in range(14)}
    effects |= {"a": 6 + WOBBLE, "b": candidate + WOBBLE}
    assert benjamini_hochberg(effects, ["a", "b"], ITEMS).verdict == verdict


def test_effects_of_exactly_zero_do_not_ease_the_threshold():
    effects = {str(i): 0 * WOBBLE for i in range(15)} | {"a": 2.3 + WOBBLE}
    assert benjamini_hochberg(effects, ["a"], ITEMS).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("statistics", "tally"),
    [
        ((5, 4, 6), "it holds for a, b and c"),
        ((5, 0, -5), "it holds for a, but has the opposite sign for c, and is undecided for b"),
    ],
)
def test_the_reason_begins_with_how_each_part_came_out(statistics, tally):
    assert all_of(parts(*statistics)).reason.startswith(f"{tally}; ")


def test_a_refuted_whole_misses_its_claim_as_the_deciding_part_does():
    assert all_of(parts(5, -5)).refuted_as == "opposite-sign"
    assert all_of(parts(5, 5)).refuted_as is None
