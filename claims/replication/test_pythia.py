"""Figure 5: head 0:2 of Pythia-160M over training. It plots the ablated level, not a change."""

import pytest

from .authors import LEAD, Authors
from .corpora import PYTHIA
from .published import LD, NATS, replicates


@pytest.fixture
def compare_level(checkpoints, paper_data, family, number, compare):
    def judge(tolerance):
        step = int(number.removeprefix("step "))
        if step not in checkpoints:
            pytest.skip(f"the model's entry has no checkpoint at step {step}")
        levels = Authors(checkpoints[step], paper_data, PYTHIA).table_1(family, LEAD)
        ablated = levels["ablated"]
        compare(ablated.mean(), tolerance, len(ablated), beside={"change": levels["change"].mean()})

    return judge


@replicates("checkpoints", "figure-5-training", "start")
def test_before_training(compare_level):
    """The logit difference with head 0:2 ablated, at initialisation."""
    compare_level(LD)


@replicates("checkpoints", "figure-5-training", "facts")
def test_the_peak_on_facts(compare_level):
    """The logit difference with head 0:2 ablated, at its peak on facts."""
    compare_level(LD)


@replicates("checkpoints", "figure-5-training", "truth")
def test_the_peaks_on_negation_and_logic(compare_level):
    """The logit difference with head 0:2 ablated, at peaks that the paper gives to one decimal."""
    compare_level(NATS)


@replicates("checkpoints", "figure-5-training", "end")
def test_late_in_training(compare_level):
    """The logit difference with head 0:2 ablated, at the last checkpoint."""
    compare_level(LD)
