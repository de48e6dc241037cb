"""A shorter run of the simulations behind the table in docs/method.md."""

import numpy as np
import pytest

from harness.stats import Verdict

from .error_rates import errors, power, race_against_census
from .scenarios import STUDIES


def name(study):
    return f"{study.name}, {study.n} items"


@pytest.mark.parametrize("study", STUDIES, ids=name)
def test_false_verdicts_are_rare_and_intervals_cover(study):
    runs = study.runs // 2
    supported, refuted, coverage = errors(study, runs)
    assert supported <= 0.05
    assert refuted <= 0.05
    if study.has_interval:
        simulation_error = np.sqrt(0.95 * 0.05 / runs)
        assert 0.93 - simulation_error <= coverage <= 0.97 + simulation_error


@pytest.mark.parametrize("study", [study for study in STUDIES if study.has_interval], ids=name)
def test_interval_rules_have_power(study):
    assert min(power(study, 100)) > 0.35


@pytest.mark.parametrize("forecast_error", [None, 0.5])
def test_the_race_agrees_with_the_census_at_a_fraction_of_the_cost(forecast_error):
    raced, census, cells = zip(*race_against_census(200, forecast_error), strict=True)
    pairs = [set(pair) for pair in zip(raced, census, strict=True)]
    assert {Verdict.SUPPORTED, Verdict.REFUTED} not in pairs
    assert {Verdict.SUPPORTED, Verdict.REFUTED} <= set(raced)
    assert np.mean([len(pair) == 1 for pair in pairs]) > 0.95
    assert np.mean(cells) < 0.25
