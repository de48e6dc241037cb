"""Does the lead head's direction work as a control?"""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pytest

from harness import Head, Intact, Site, Steer, Values
from harness.stats import Estimate, all_of, mean

from . import plots
from .calibration import calibration_error
from .experiment import Design, Experiment
from .margins import NEGLIGIBLE_STEERING
from .rules import of_two_groups
from .vocabulary import directions

if TYPE_CHECKING:
    from harness import Model

STRENGTH = 0.5
WHOLE_RANGE = "change in logit difference from strength -0.5 to 0.5"


@pytest.fixture
def held_out(design: Design, model: Model) -> Experiment:
    return design(model, families=["facts", "negation"], holding_out=True)


@pytest.mark.claim("steering-modulates", section="5.3")
def test_the_direction_steers_facts(held_out, lead, expect):
    """Adding more of the lead head's direction steadily lowers the logit difference on facts."""
    less, intact, more = steered(held_out, "facts", lead)
    raw_less, _, raw_more = steered(held_out.using("zero").sample(), "facts", lead)
    steadily = {
        "taking it away": mean(less - intact).positive(NEGLIGIBLE_STEERING / 2),
        "adding it": mean(more - intact).negative(NEGLIGIBLE_STEERING / 2),
    }
    changes = {-STRENGTH: less - intact, 0: intact - intact, STRENGTH: more - intact}
    expect(
        all_of(steadily, pooled=mean(more - less).named(WHOLE_RANGE)),
        beside={
            "change in ECE over that range": calibration_error(more, less=less),
            "the same change along the raw z": mean(raw_more - raw_less),
        },
        plots=plots.curve("Steering", changes, "strength", plots.GAIN),
    )


@pytest.mark.claim("steering-spares-negation", section="5.3")
def test_steering_spares_negation(held_out, lead, expect):
    """Steering moves negation by less than half as much as it moves facts."""
    on_facts = whole_range(held_out, "facts", lead)
    on_negation = whole_range(held_out, "negation", lead)
    excess = beyond_half(on_negation, of=on_facts)
    expect(
        excess.named("size of negation's change, less half of the fall on facts").below(0),
        beside={"change on facts": mean(on_facts), "change on negation": mean(on_negation)},
    )


def steered(experiment: Experiment, family: str, lead: Head) -> list[Values]:
    """The logit difference with less, none and more of the head's unit direction on facts."""
    direction = directions(experiment.on("facts").on_selection().sample(), lead).mean(axis=0)
    push = STRENGTH * (direction / (np.linalg.norm(direction) or 1))
    site = Site("resid_post", lead.layer)
    runs = experiment.on(family).measure([Steer(site, -push), Intact(), Steer(site, push)])
    return [run.logit_diff for run in runs]


def whole_range(experiment: Experiment, family: str, lead: Head) -> Values:
    less, _, more = steered(experiment, family, lead)
    return (more - less).named(WHOLE_RANGE)


def beyond_half(change: Values, *, of: Values) -> Estimate:
    """Below 0 exactly when the change is within half of the fall, and stable where a ratio is not.

    As for any share, the fall must be shown first.
    """

    def excess(fall: np.ndarray, own: np.ndarray) -> float:
        return float(abs(own[0]) + fall[0] / 2)

    estimate = of_two_groups(excess, [of], [change])
    return replace(estimate, denominator=mean(of).negative(NEGLIGIBLE_STEERING), unit=of.unit)
