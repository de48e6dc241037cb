"""Section 5.1: output entropy, and its random controls."""

import numpy as np

from .. import plots
from ..experiment import FAMILIES, Experiment, Heads
from ..heads import names
from .authors import GEOMETRY_ROWS, TRIO
from .published import EXACT, MEDIUM, NATS, computed, over_rows, replicates

CONTROLS = 50


@replicates(MEDIUM, "output-entropy", "changes")
def test_change_in_entropy(authors, family, compare):
    """The change in the entropy of the last column's distribution when the trio is ablated."""
    intact, ablated = authors.train(family, first=GEOMETRY_ROWS).outcomes(TRIO)
    compare(over_rows(ablated.entropy - intact.entropy), NATS)


@replicates(MEDIUM, "output-entropy", "levels")
def test_levels_of_entropy(authors, family, number, compare):
    """The entropy of the last column's distribution, intact and with the trio ablated."""
    intact, ablated = authors.train(family, first=GEOMETRY_ROWS).outcomes(TRIO)
    entropy = (intact if number == "intact" else ablated).entropy
    compare(over_rows(entropy).named(f"{number} output entropy"), NATS)


@replicates(MEDIUM, "output-entropy", "controls", costly=FAMILIES[1:])
def test_random_controls(authors, family, compare):
    """How many of 50 random layer-0 triples lower the entropy at least as far as the trio."""
    experiment = authors.train(family, first=GEOMETRY_ROWS)
    ablations = map(experiment.ablate, [TRIO, *random_triples(experiment)])
    own, *controls = np.mean(experiment.changes(ablations, "entropy"), axis=1)
    as_low = sum(control <= own for control in controls)
    compare(
        computed("controls that lower the entropy as far as the trio", as_low, CONTROLS, "triples"),
        EXACT,
        beside={"the trio's change": own, "the lowest control's": min(controls)},
        plots=plots.null(
            "The authors' controls", controls, names(TRIO), own, "change in entropy", percentile=2
        ),
    )


def random_triples(experiment: Experiment) -> list[Heads]:
    heads, rng = experiment.layer_0, np.random.default_rng(0)
    draws = (rng.choice(len(heads), len(TRIO), replace=False) for _ in range(CONTROLS))
    return [[heads[number] for number in draw] for draw in draws]
