"""Resampling the estimates that are no means, where the error rate is known."""

import numpy as np
import pytest

from claims import rules
from harness import Values, stats

from . import others
from .test_replay import ITEMS, NORMAL, recorded

ONE_FAR_OUT = np.r_[NORMAL[1:], 1000]
ESTIMATES = {
    "bootstrap": lambda x: rules.bootstrap(lambda rows: x[rows].mean(), ITEMS, resamples=40),
    "jackknife": lambda x: stats.jackknife(lambda rows: x[rows].mean(), ITEMS),
    "mean_difference": lambda x: stats.mean_difference(x, ITEMS, NORMAL, ITEMS),
    "rate_change": lambda x: stats.rate_change(x < -1, Values(x > 0.5, ITEMS)),
}


def error(name, values, monkeypatch):
    monkeypatch.setattr(others, "STUDIES", others.FIRST_STUDIES)
    recording, result = recorded("own", lambda: ESTIMATES[name](values).above(0))
    ((_, call),) = others.judged_calls(recording, [result])
    assert call.name == name
    return others.on_the_truth(call, np.random.default_rng(0))


@pytest.mark.parametrize("name", ESTIMATES)
def test_normal_templates_seldom_mislead(name, monkeypatch):
    assert error(name, NORMAL, monkeypatch) < 5


@pytest.mark.parametrize("name", ["bootstrap", "jackknife", "mean_difference"])
def test_one_far_template_misleads_as_often_as_resamples_miss_it(name, monkeypatch):
    assert error(name, ONE_FAR_OUT, monkeypatch) == pytest.approx(100 / np.e, abs=10)
