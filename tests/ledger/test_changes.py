"""What counts as a change. tests/plugin/test_failing_closed.py does the same in whole runs."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.ledger.changes import compared
from harness.ledger.records import Record
from harness.reporting.result import Number, Result
from harness.stats import all_of, mean, rank, ratio, reproduces
from tests.support.sample_results import finding, result


def standing(old, new, **options):
    return compared(new, Record.of(old), **options)


@pytest.mark.parametrize("unit", [1e-9, 1e-4, 1, 1e6])
@pytest.mark.parametrize(("move", "expected"), [(0.003, "as recorded"), (0.005, "changed")])
def test_drift_is_judged_against_the_interval_in_any_unit(unit, move, expected):
    def at(centre):
        interval = ((centre - 0.1) * unit, (centre + 0.1) * unit)
        return result(estimate=centre * unit, interval=interval, thresholds=(0.05 * unit,))

    assert standing(at(0.3), at(0.3 + move)).ledger == expected


@pytest.mark.parametrize(("new", "expected"), [(0.39, "as recorded"), (0.41, "changed")])
def test_a_sampled_estimate_may_move_within_its_interval(new, expected):
    def beside(estimate):
        return result(beside={"rate": Number(estimate, (0.2, 0.4), sampled=True)})

    def through_parts(estimate):
        return Result(**vars(result()) | vars(all_of({"a": finding(estimate=estimate)})))

    assert standing(result(sampled=True), result(estimate=new, sampled=True)).ledger == expected
    assert standing(beside(0.3), beside(new)).ledger == expected
    wholes = (replace(through_parts(estimate), sampled=True) for estimate in (0.3, new))
    assert standing(*wholes).ledger == expected


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (Number(5.0), Number(5.1), "changed"),
        (Number(50257), Number(50258), "changed"),
        (Number(50257, sampled=True), Number(50258, sampled=True), "as recorded"),
        (Number(0.5, sampled=True), Number(0.6, sampled=True), "changed"),
    ],
)
def test_a_number_beside_a_sampled_finding_goes_by_its_own_kind(old, new, expected):
    old, new = (result(sampled=True, beside={"k": number}) for number in (old, new))
    assert standing(old, new).ledger == expected


@pytest.mark.parametrize(("size", "expected"), [(1e-7, "as recorded"), (1e-4, "changed")])
def test_an_effect_of_zero_is_not_held_to_its_rounding_errors(size, expected):
    def noise(seed):
        errors = size * np.random.default_rng(seed).normal(size=40)
        return result(**vars(mean(errors, range(40)).within(-0.05, 0.05)))

    assert standing(noise(0), noise(1)).ledger == expected


def test_a_ranks_own_effect_is_held_to_the_usual_tolerance():
    def ranked(effect):
        return result(sampled=True, parts={"effect": finding(estimate=effect)})

    assert "part 'effect': was SUPPORTED +0.3 " in standing(ranked(0.3), ranked(0.35)).change


@pytest.mark.parametrize(("new", "expected"), [(2e-4, "as recorded"), (2e-3, "changed")])
def test_a_published_number_near_zero_is_judged_against_its_range(new, expected):
    old, new = (result(**vars(reproduces(value, 0, 0.02, n=5))) for value in (1e-7, new))
    assert standing(old, new).ledger == expected


@pytest.mark.parametrize(
    ("weights", "cause"), [("a", "no input differs"), ("z", "inputs that differ: weights")]
)
def test_a_change_gives_old_new_and_its_cause(weights, cause):
    old = result(inputs={"weights": "a", "probes": "b"})
    new = standing(old, result("refuted", -0.3, inputs={"weights": weights, "probes": "b"}))
    assert new.change == f"was SUPPORTED +0.3 [+0.2, +0.4], is REFUTED -0.3 [-0.4, -0.2]; {cause}"
    assert new.flipped


def test_among_many_changes_flipped_parts_are_named_first():
    def parts(shift, last):
        moved = {str(n): finding(estimate=0.3 + shift) for n in range(9)}
        return result(parts=moved | {"last": finding(last)})

    change = standing(parts(0, "supported"), parts(1, "refuted")).change
    assert change.startswith("part 'last': was SUPPORTED")
    assert "and 5 more" in change


@pytest.mark.parametrize(
    ("verdict", "expected"), [("supported", "drifted"), ("refuted", "changed")]
)
def test_on_request_only_a_flip_is_a_change(verdict, expected):
    assert standing(result(), result(verdict, 5), flips_only=True).ledger == expected


def measured(effects):
    """A result with every kind of finding, from `[set, row]` effects."""
    items, (own, other, *_) = range(effects.shape[1]), effects
    unit = abs(effects).mean()
    ranking = rank(own, items, effects[1:], lambda some, _: some, top=0.1, margin=0, census=True)
    parts = {
        "mean": mean(own, items).above(unit / 2),
        "share": ratio(other, own, items).within(0.2, 0.9),
        "rank": ranking.finding,
        "published": reproduces(own.mean(), round(unit, 12), unit / 3, n=1),
    }
    whole = all_of(parts, pooled=mean(own - other, items))
    return result(**vars(whole), beside={"largest": Number(effects.max())})


@given(st.integers(0, 10**6), st.integers(-8, 6), st.sampled_from([0, 1, 1000]))
def test_rounding_alone_is_never_a_change(seed, exponent, offset):
    random = np.random.default_rng(seed)
    effects = (offset + random.normal(size=(12, 1)) + random.normal(size=(12, 40))) * 10.0**exponent
    rounded = effects.astype(np.float32) * (1 + 1e-7 * random.normal(size=effects.shape))
    assert standing(measured(effects), measured(rounded)).change is None
