"""Values keep what stays true of them, and behave as NumPy arrays do."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import basic_indices

from harness import Ablate, InputError, Intact, Probes, Values, load_model
from harness.stats import mean, rate, rate_change, ratio

ITEMS = np.array(list("aabcdefghijk"))
# Each value is its own row's number, so a wrong label shows.
ROWS = np.arange(len(ITEMS), dtype=float)


def values(name="entropy", unit="nats"):
    return Values(ROWS.copy(), ITEMS, name, unit)


def assert_rightly_labelled_or_not_at_all(result):
    try:
        items = result.items
    except AttributeError:
        return
    assert (ITEMS[np.asarray(result).astype(int)] == items).all()


@pytest.mark.parametrize(
    ("compute", "name", "unit"),
    [
        (lambda x: x - values("intact entropy"), "change in entropy", "nats"),
        (lambda x: values("intact entropy") - x, "intact entropy minus entropy", "nats"),
        (lambda x: x - x, "difference in entropy", "nats"),
        (lambda x: x - (x + values("loss")), "entropy minus (entropy plus loss)", "nats"),
        (lambda x: -x, "minus entropy", "nats"),
        (lambda x: 2 * x, "scaled entropy", "nats"),
        (lambda x: x[x > 3], "entropy", "nats"),
        (lambda x: x.copy().astype(np.float32), "entropy", "nats"),
        (lambda x: pickle.loads(pickle.dumps(x)), "entropy", "nats"),
        (lambda x: copy.deepcopy(copy.copy(x)), "entropy", "nats"),
        (lambda x: x.named("surprise"), "surprise", "nats"),
        (lambda x: x - values("gain", "logits"), None, None),
        (lambda x: x**2, None, None),
        (lambda x: 1 / (x + 1), None, None),
        (lambda x: x - ROWS, None, None),
    ],
)
def test_arithmetic_keeps_the_items_and_what_is_still_true(compute, name, unit):
    estimate = mean(result := compute(values()))
    assert (estimate.quantity, estimate.unit) == (name, unit)
    assert estimate.n == len(set(ITEMS[-len(result) :]))
    finding = estimate.above(0)
    assert (finding.quantity, finding.unit, finding.clusters) == (name, unit, estimate.n)


@given(basic_indices((3, len(ITEMS)), allow_newaxis=True) | st.permutations(range(3)).map(list))
def test_indexing_gives_numpys_values_and_never_a_wrong_label(index):
    table = np.tile(ROWS, (3, 1))
    picked = Values(table, ITEMS)[index]
    np.testing.assert_allclose(picked, table[index], atol=1e-12)
    assert_rightly_labelled_or_not_at_all(picked)


@pytest.mark.parametrize(
    "move",
    [
        lambda x: np.sort(x[::-1]),
        lambda x: np.partition(x[::-1], 5),
        lambda x: np.roll(x, 1),
        lambda x: np.flip(x),
        lambda x: x.take([3, 1]),
        lambda x: x.reshape(3, 4).T,
        lambda x: np.concatenate([x[6:], x[:6]]),
        lambda x: np.random.default_rng(0).permutation(x),
        lambda x: np.maximum(x, x[::-1]),
    ],
)
def test_moving_values_between_rows_never_leaves_a_wrong_label(move):
    moved = move(values())
    np.testing.assert_allclose(moved, move(ROWS), atol=1e-12)
    assert_rightly_labelled_or_not_at_all(moved)


def test_it_is_an_array_whose_reductions_are_plain():
    x = alias = values()
    x -= values("intact entropy")
    assert alias is x and isinstance(x, np.ndarray) and x.name == "change in entropy"
    assert {type(x.mean()), type(x[0]), type(x @ x), type(np.median(x))} == {np.float64}
    assert str(values()) == str(ROWS)


@pytest.mark.parametrize("other", [pd.Series(ROWS), np.ma.masked_less(ROWS, 5)], ids=type)
def test_other_libraries_arrays_stay_their_own(other):
    product = values() * other
    assert type(product) is type(other)
    assert product.mean() == pytest.approx((ROWS * other).mean())


def test_plain_arrays_need_their_items_and_given_items_win():
    with pytest.raises(InputError, match=r"give them, as in mean\(x, probes.items\)"):
        mean(ROWS)
    with pytest.raises(InputError, match="one item label for each"):
        Values(ROWS, ITEMS[1:])
    assert (mean(values(), range(12)).n, mean(ROWS, ITEMS).quantity) == (12, None)


def test_measurements_name_every_estimate_that_is_made_of_them(tiny_folder):
    probes = Probes.from_tokens([[n, 1] for n in range(12)], [2] * 12, [3] * 12)
    model, metrics = load_model(tiny_folder("gpt2")), ["entropy", "top_is_target"]
    intact, ablated = model.measure(probes, [Intact(), Ablate("0:1")], metrics=metrics)
    one, both = model.logit_diff_change(probes, [Ablate("0:1"), Ablate("0:1,0:2")])
    estimates = [
        mean(ablated.entropy - intact.entropy),
        mean(one),
        rate(intact.top_is_target),
        rate_change(intact.top_is_target, ablated.top_is_target),
        ratio(one.named("part"), both.named("whole")),
    ]
    assert [(estimate.quantity, estimate.unit, estimate.n) for estimate in estimates] == [
        ("change in output entropy", "nats", 12),
        ("change in logit difference", "logits", 12),
        ("intact top-1 accuracy", None, 12),
        ("change in top-1 accuracy", None, 12),
        ("ratio of part to whole", None, 12),
    ]
