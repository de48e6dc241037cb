"""Section 5.1: output entropy, and its random controls."""

import numpy as np

from harness.reporting.plots import Null

from ..selection import names
from ..trial import FAMILIES
from .authors import GEOMETRY_ROWS, TRIO, ablate
from .published import EXACT, MEDIUM, NATS, replicates

CONTROLS = 50


@replicates(MEDIUM, "output-entropy", "changes")
def test_change_in_entropy(authors, family, compare):
    """The change in the entropy of the last column's distribution when the trio is ablated."""
    intact, ablated = authors.train(family, first=GEOMETRY_ROWS).outcomes(TRIO)
    compare((ablated.entropy - intact.entropy).mean(), NATS, len(intact.entropy))


@replicates(MEDIUM, "output-entropy", "levels")
def test_levels_of_entropy(authors, family, number, compare):
    """The entropy of the last column's distribution, intact and with the trio ablated."""
    intact, ablated = authors.train(family, first=GEOMETRY_ROWS).outcomes(TRIO)
    entropy = {"intact": intact, "ablated": ablated}[number].entropy
    compare(entropy.mean(), NATS, len(entropy))


@replicates(MEDIUM, "output-entropy", "controls", costly=FAMILIES[1:])
def test_random_controls(authors, model, family, compare):
    """How many of 50 random layer-0 triples lower the entropy at least as far as the trio."""
    trial, rng = authors.train(family, first=GEOMETRY_ROWS), np.random.default_rng(0)
    draws = [rng.choice(model.shape.heads, len(TRIO), replace=False) for _ in range(CONTROLS)]
    triples = [ablate([trial.layer_0[head] for head in draw]) for draw in draws]
    intact, own = (side.entropy.mean() for side in trial.outcomes(TRIO))
    controls = model.measure(trial.probes, triples, metrics=["entropy"])
    changes = np.array([control.entropy.mean() for control in controls]) - intact
    plot = Null("The authors' controls", changes, {names(TRIO): own - intact}, "change in entropy")
    beside = {"the trio": own - intact, "lowest control": changes.min()}
    compare((changes <= own - intact).sum(), EXACT, CONTROLS, beside=beside, plots=[plot])
