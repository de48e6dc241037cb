"""Items that share a template count together, in every estimate and rank."""

import pickle

import numpy as np
import pytest
import scipy
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from harness import Items, Values, stats
from harness.grouping import groups_of
from tests.support.floats import near

from .scenarios import rank_table

RANDOM = np.random.default_rng(0)
TEMPLATES = np.arange(30).repeat(8)
ITEMS = Items(range(240), TEMPLATES)
# Symmetric, so that no allowance for skew enters.
SHARED = RANDOM.permutation(np.linspace(-1, 1, 30))[TEMPLATES]
NOISE = np.tile([-0.1, 0.1], 120)
X = SHARED + NOISE

ESTIMATORS = {
    "mean": stats.mean,
    "difference": lambda x, items: stats.mean_difference(x, items, NOISE, range(240)),
    "rate": lambda x, items: stats.rate(x > 0, items),
    "change": lambda x, items: stats.rate_change(x < -0.5, x > 0, items),
    "ratio": lambda x, items: stats.ratio(x, 5 + x**2, items),
    "bootstrap": lambda x, items: stats.bootstrap(lambda rows: x[rows].mean(), items),
    "jackknife": lambda x, items: stats.jackknife(lambda rows: x[rows].mean(), items),
}
every_estimator = pytest.mark.parametrize("estimator", ESTIMATORS.values(), ids=ESTIMATORS)


def width(estimate):
    return estimate.interval[1] - estimate.interval[0]


def test_equal_templates_give_the_t_interval_of_their_means_and_one_templates_sway():
    means, sway = SHARED[::8] + 0.3, 1 / 29
    low, high = scipy.stats.ttest_1samp(means, 0).confidence_interval()
    found = stats.mean(X + 0.3, ITEMS)
    assert found.interval == approx((low - sway, high + sway))
    assert found.p_value(0) == approx(scipy.stats.ttest_1samp(means, sway).pvalue)


def test_unequal_templates_give_the_jackknife_of_the_mean_over_items():
    rows = np.flatnonzero(np.arange(240) % 8 <= TEMPLATES % 8)
    values, templates = X[rows], TEMPLATES[rows]
    found, sizes = stats.mean(values, ITEMS[rows]), np.bincount(templates)
    moves = [values[templates != template].mean() - values.mean() for template in range(30)]
    critical = scipy.stats.t.ppf(0.975, (sizes**2).sum() ** 2 / (sizes**4).sum() - 1)
    assert found.value == approx(values.mean())
    shorter_side = min(abs(end - found.value) for end in found.interval)
    error = np.sqrt(29 / 30) * np.linalg.norm(moves)
    assert shorter_side == approx(critical * error + np.abs(moves).max())


def test_only_the_side_of_a_long_tail_is_widened_for_skew():
    values = np.random.default_rng(1).exponential(size=40)
    named, plain = stats.mean(values, Items(range(40), range(40))), stats.mean(values, range(40))
    sway = (values.max() - values.mean()) / 39
    assert named.interval[0] == approx(plain.interval[0] - sway)
    assert named.interval[1] > plain.interval[1] + sway + 0.05


@every_estimator
def test_a_shared_template_widens_the_interval_and_n_still_counts_items(estimator):
    by_template, by_item = estimator(X, ITEMS), estimator(X, np.asarray(ITEMS))
    assert width(by_template) > 1.9 * width(by_item)
    assert by_template.value == approx(by_item.value)
    finding = by_template.above(-5)
    assert (finding.n, finding.clusters, finding.by_template) == (240, 30, True)
    assert "wording" not in finding.reason


@every_estimator
def test_few_templates_give_a_verdict_about_those_wordings(estimator):
    finding = estimator(X, Items(range(240), TEMPLATES % 9)).above(-5)
    assert (finding.verdict, finding.clusters, finding.by_template) == ("supported", 9, False)
    assert finding.interval == near(estimator(X, np.asarray(ITEMS)).interval)
    assert "about these 9 wordings only" in finding.reason
    whole = stats.all_of({"a": stats.mean(X, ITEMS).above(-1), "b": finding})
    assert whole.reason.count("about these 9 wordings only") == 1


@every_estimator
@settings(max_examples=15)
@given(st.integers(0, 99), st.floats(-1, 1))
def test_verdict_interval_and_p_values_agree_under_skew(estimator, seed, margin):
    random = np.random.default_rng(seed)
    rows = np.flatnonzero(random.random(240) < 0.6)
    values = np.zeros(240) + (random.exponential(size=30) - 1)[TEMPLATES] + NOISE
    finding = estimator(values[rows], ITEMS[rows]).above(margin)
    assert (finding.verdict == "supported") == (finding.interval[0] > margin)
    assert (finding.verdict == "refuted") == (finding.interval[1] < margin)


@pytest.mark.parametrize("estimate", [stats.bootstrap, stats.jackknife])
def test_resampling_takes_whole_templates(estimate):
    def statistic(rows):
        times = np.bincount(rows, minlength=240).reshape(30, 8)
        assert (times == times[:, :1]).all()
        return X[rows].mean()

    assert estimate(statistic, ITEMS).interval


def test_a_ratio_is_judged_by_linear_contrasts():
    whole = 2 + X**2
    part = 0.6 * whole + 0.3 * X**3
    finding = stats.ratio(part, whole, ITEMS).within(0.57, 0.82)
    contrasts = (stats.mean(each, ITEMS) for each in (part - 0.57 * whole, 0.82 * whole - part))
    assert finding.p_for == approx(max(contrast.p_value(0) for contrast in contrasts))


@pytest.mark.parametrize("census", [False, True])
def test_a_lead_that_a_few_wordings_give_is_no_rank(census):
    effects = np.array([3.2 + X, np.full(240, 3)])
    by_item, by_template = (
        rank_table(effects, items, census=census)[0].finding for items in (range(240), ITEMS)
    )
    assert (by_item.verdict, by_template.verdict) == ("supported", "inconclusive")
    assert "templates would settle it" in by_template.reason


def test_a_race_looks_at_whole_templates():
    templates = np.arange(100).repeat(3)
    effects = np.array([[3], [0]]) + np.random.default_rng(0).normal(size=(2, 300))
    _, asked = rank_table(effects, Items(range(300), templates))
    assert sorted(np.bincount(templates, asked[0])) == [0] * 76 + [3] * 24


def test_unexceptional_and_false_discovery_count_templates():
    effects = np.array([0.2 + X, 0 * X, -0.01 + 0 * X])

    def verdicts(items):
        central = stats.unexceptional(lambda rows: effects[:, rows].mean(axis=1), items)
        return central.verdict, stats.benjamini_hochberg({"a": effects[0]}, ["a"], items).verdict

    assert verdicts(range(240)) == ("refuted", "supported")
    assert verdicts(ITEMS) == ("inconclusive", "inconclusive")


@pytest.mark.parametrize(
    "move",
    [
        lambda items: items[::-1],
        lambda items: items[np.arange(240) % 3 > 0],
        lambda items: np.concatenate([items[100:], items[:50]]),
        lambda items: np.r_[items[100:], items[:50]],
        lambda items: np.tile(items, 2),
        lambda items: np.where(X > -9, items, items),
        lambda items: pickle.loads(pickle.dumps(items)),
        lambda items: (Values(X, items) * 2)[X > 0].items,
        lambda items: np.repeat(a=items, repeats=2),
        np.unique,
        np.sort,
    ],
)
def test_labels_keep_their_templates(move):
    moved = move(ITEMS)
    assert groups_of(moved) == [f"template {int(label) // 8}" for label in moved]


def test_what_is_computed_from_labels_is_a_plain_array():
    for found in (ITEMS == "3", np.isin(ITEMS, ["3"]), np.argsort(ITEMS)):
        assert type(found) is np.ndarray
    for kept in (ITEMS.argsort(), ITEMS[:, None]):
        assert pickle.loads(pickle.dumps(kept)).tolist() == kept.tolist()


@pytest.mark.parametrize("seed", range(8))
def test_the_templates_asked_for_do_settle_it_under_skew_and_unequal_sizes(seed):
    templates = np.arange(12).repeat([100] + [10] * 11)
    values = np.random.default_rng(seed).lognormal(size=210)
    values += 0.08 - values.mean()

    def tiled(times):
        names = np.concatenate([templates + 12 * copy for copy in range(times)])
        return stats.mean(np.tile(values, times), Items(range(len(names)), names)).above(0)

    assert tiled(1).undecided == "short-of-data"
    assert tiled(tiled(1).needed // 12 + 2).verdict == "supported"


def test_one_large_template_among_many_does_not_hide_a_perfect_score():
    assert stats.beats_chance(np.ones(412), Items(range(412), np.arange(412).clip(min=99)))


def test_templates_with_an_item_in_common_are_one_and_an_item_without_is_its_own():
    groups = groups_of(Items(["a", "b", "b", "c", "d", "e"], ["x", "x", "y", "y", "", ""]))
    assert [groups.index(group) for group in groups] == [0, 0, 0, 0, 4, 5]


def test_equal_labels_of_two_groups_can_be_kept_apart():
    finding = stats.mean(np.r_[X, X], Items.apart([ITEMS, ITEMS])).above(-5)
    assert (finding.n, finding.clusters) == (480, 60)
