"""Does the lead head's direction work as a control?"""

from dataclasses import replace

import numpy as np
import pytest

from harness import Intact, Site, Steer
from harness.analysis.calibration import expected_calibration_error
from harness.reporting.plots import Curves
from harness.stats import all_of, item_means, mean

from .directions import directions
from .margins import LD_MARGIN
from .rules import of_two_groups

STRENGTHS = (-0.5, 0, 0.5)


@pytest.fixture
def held_out(make_trial, model):
    return make_trial(model, families=["facts", "negation"], holding_out=True)


def steered(trial, family, lead):
    """``[strength, row]``: the logit difference with the head's unit direction on facts added."""
    direction = directions(trial.on("facts").on_selection().sample(), lead).mean(axis=0)
    unit, site = direction / (np.linalg.norm(direction) or 1), Site("resid_post", lead.layer)
    steers = [Steer(site, strength * unit) if strength else Intact() for strength in STRENGTHS]
    results = trial.model.measure(trial.on(family).probes, steers, metrics=["logit_diff"])
    return np.array([result.logit_diff for result in results])


@pytest.mark.claim("steering-modulates", section="5.3")
def test_the_direction_steers_facts(held_out, suppressors, expect):
    """Adding more of the lead head's direction steadily lowers the logit difference on facts."""
    items, gaps = held_out.on("facts").items, steered(held_out, "facts", suppressors[0])
    less, none, more = gaps
    raw = steered(held_out.using("zero"), "facts", suppressors[0])
    curve = {"facts": [mean(gap - none, items).value for gap in gaps]}
    expect(
        all_of(
            {
                "taking it away": mean(less - none, items).above(0),
                "adding it": mean(more - none, items).below(0),
            }
        ),
        beside={
            "ECE": " to ".join(f"{expected_calibration_error(gap):.4f}" for gap in gaps),
            "raw z, whole range": mean(raw[-1] - raw[0], items),
        },
        plots=[Curves("Steering", STRENGTHS, curve, "strength", "change in logit difference")],
    )


@pytest.mark.claim("steering-spares-negation", section="5.3")
def test_steering_spares_negation(held_out, suppressors, expect):
    """Steering moves negation by less than half as much as it moves facts."""
    falls = {}
    for name, trial in held_out.by_family.items():
        less, _, more = steered(held_out, name, suppressors[0])
        falls[name] = item_means(less - more, trial.items)
    sizes = {name: mean(fall, range(len(fall))) for name, fall in falls.items()}
    # Below 0 exactly when the ratio is within a half, and stable where a ratio would not be.
    excess = of_two_groups(lambda facts, negation: abs(negation) - facts / 2, *falls.values())
    expect(
        replace(excess, denominator=sizes["facts"].above(LD_MARGIN)).below(0),
        beside={f"fall on {name}": size for name, size in sizes.items()},
    )
