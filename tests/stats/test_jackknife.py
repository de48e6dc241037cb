import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.stats import Verdict, jackknife, mean

from .error_rates import errors
from .scenarios import Study
from .worlds import twins


@given(st.integers(10, 20), st.integers(0, 1000))
def test_for_a_mean_of_few_items_it_is_the_t_interval(n, seed):
    values = np.random.default_rng(seed).normal(size=2 * n)
    found = jackknife(lambda rows: values[rows].mean(), twins(n))
    expected = mean(values, twins(n))
    assert (found.value, *found.interval, found.n) == pytest.approx(
        (expected.value, *expected.interval, n)
    )


@given(st.lists(st.integers(0, 60), min_size=40, max_size=90).filter(lambda i: len({*i}) >= 10))
def test_each_item_is_left_out_whole_and_once(labels):
    items, left_out = np.array(labels), []

    def statistic(rows):
        assert len({*rows}) == len(rows)
        assert not {*items[rows]} & {*np.delete(items, rows)}
        left_out.append({*np.delete(items, rows)})
        return 0.0

    jackknife(statistic, items)
    groups = [group for group in left_out if group]
    assert sorted(item for group in groups for item in group) == sorted({*labels})
    assert len(groups) == min(20, len({*labels}))
    assert np.ptp([len(group) for group in groups]) <= 1


def test_with_too_few_items_the_statistic_is_not_even_taken():
    assert jackknife(pytest.fail, twins(9)).above(0).verdict == Verdict.INCONCLUSIVE


def test_a_non_finite_statistic_is_an_error():
    with pytest.raises(ValueError, match="NaN or infinite"):
        jackknife(lambda rows: 1.0 if len(rows) == 12 else np.nan, range(12))


def log_spread_ratio(world, probes):
    """As in a change of entropy: the log ratio of two spreads over the same rows."""
    shared = probes.on_rows(world.rng.normal(size=len(probes.sizes)))
    before, after = shared + world.rng.normal(size=(2, len(shared)))
    ratio = jackknife(lambda rows: np.log(after[rows].std() / before[rows].std()), probes.items)
    return ratio.above(0)


@pytest.mark.parametrize("named", [False, True])
def test_false_verdicts_are_rare_but_not_unknown(named):
    study = Study("spreads", log_spread_ratio, 24, runs=600)
    fewest = 0.002 if named else 0.005  # Templates get the allowance for sway.
    assert all(fewest <= rate <= 0.05 for rate in errors(study, study.runs, named=named))
