"""Figure 5: head 0:2 of Pythia-160M over training. It plots the ablated level, not a change."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from .authors import LEAD, Authors
from .corpora import PYTHIA
from .published import LD, ONE_DECIMAL, Comparison, over_rows, replicates

if TYPE_CHECKING:
    from harness import Model

# The step of each peak, and the tolerance that its printed digits allow.
PEAKS = {
    "facts": (8000, LD),
    "negation": (16000, ONE_DECIMAL),
    "counterfactual": (128000, LD),
    "logic": (16000, ONE_DECIMAL),
}


@pytest.fixture
def compare_level(
    checkpoints: Mapping[int, Model], paper_data: Path, family: str, compare: Comparison
) -> Callable[[int, float], None]:
    def at_step(step: int, tolerance: float) -> None:
        if step not in checkpoints:
            pytest.skip(f"the model's entry has no checkpoint at step {step}")
        levels = Authors(checkpoints[step], paper_data, PYTHIA).table_1(family, LEAD)
        beside = {"step": step, "change": over_rows(levels["change"])}
        compare(over_rows(levels["ablated"]), tolerance, beside=beside)

    return at_step


@replicates("checkpoints", "figure-5-training", "start")
def test_before_training(compare_level):
    """The logit difference with head 0:2 ablated, at initialisation."""
    compare_level(0, LD)


@replicates("checkpoints", "figure-5-training", "peaks")
def test_the_peaks(compare_level, family):
    """The logit difference with head 0:2 ablated, at the step where the paper finds it highest."""
    compare_level(*PEAKS[family])
