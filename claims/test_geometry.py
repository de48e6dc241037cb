"""What do the suppressors do to the residual stream?"""

import numpy as np
import pytest

from harness.stats import Estimate, all_of, jackknife, mean, unexceptional

from . import plots
from .experiment import Experiment, on_facts_unless_full
from .geometry import (
    Cloud,
    Statistic,
    early_change,
    entropy_changes,
    layer_clouds,
    step_lengths,
    turning_angles,
)
from .heads import drawn_sets
from .margins import NEGLIGIBLE_ACTIVATION_ENTROPY, NEGLIGIBLE_ANGLE, NEGLIGIBLE_DIMENSIONS
from .rules import nothing_to_judge, sampled

# Activations are large, and are kept in the cache.
GEOMETRY_ITEMS, RIVAL_SETS, RIVAL_SETS_WHEN_FULL = 24, 40, 80
ENTROPY_CHANGE = ("change in the entropy of the layer's output", "nats")


@pytest.mark.claim("curvature-falls", section="5.1")
def test_early_trajectories_straighten(pooled, suppressors, expect):
    """Ablation straightens the path that a prompt's first tokens take through layer 0's output."""
    sample = pooled.sample(GEOMETRY_ITEMS)
    turning = mean(early_change(turning_angles, sample, suppressors))
    stride = mean(early_change(step_lengths, sample, suppressors))
    expect(
        turning.named("change in the turning angle", "radians").negative(NEGLIGIBLE_ANGLE),
        beside=[stride.named("change in step length")],
    )


@pytest.mark.claim("activation-entropy-falls", section="5.1")
def test_activation_entropy_falls(experiment, suppressors, expect):
    """Ablation lowers the entropy of layer 0's output, by each of four estimators."""
    falls = {
        estimator: of_first_set(changes, experiment).negative(NEGLIGIBLE_ACTIVATION_ENTROPY)
        for estimator, changes in entropy_changes(experiment, [suppressors]).items()
    }
    expect(all_of(falls))


@pytest.mark.claim("activation-entropy-ordinary", section="5.1")
@on_facts_unless_full
def test_activation_entropy_changes_as_for_random_sets(experiment, suppressors, expect):
    """The change in activation entropy is no more extreme than for random layer-0 sets."""
    sample = experiment.sample(GEOMETRY_ITEMS)
    rivals = drawn_sets(sample, suppressors, RIVAL_SETS_WHEN_FULL if sample.full else RIVAL_SETS)
    is_ordinary = {
        estimator: unexceptional(changes, sample.probes.items).named(*ENTROPY_CHANGE)
        for estimator, changes in entropy_changes(sample, [suppressors, *rivals]).items()
    }
    expect(sampled(all_of(is_ordinary)))


@pytest.mark.claim("layer-0-narrowest", section="4.1")
def test_layer_0_is_the_narrowest(design, model, expect):
    """Layer 0 is the tightest bottleneck: its output has the fewest effective dimensions."""
    quantity = ("effective dimensions of the narrowest later layer, less layer 0's", "dimensions")
    if model.shape.layers < 2:
        return expect(nothing_to_judge("the model has only one layer", *quantity))
    sample = design(model).sample(GEOMETRY_ITEMS)
    clouds = layer_clouds(sample)
    widths = {layer: cloud.participation_ratio() for layer, cloud in enumerate(clouds)}
    room = room_above_first(clouds, sample).named(*quantity)
    return expect(
        room.positive(NEGLIGIBLE_DIMENSIONS).noting("the participation ratio is a proxy"),
        beside={"narrowest layer": min(widths, key=widths.__getitem__)},
        plots=plots.curve("Effective dimensions", widths, "layer", "participation ratio"),
    )


def of_first_set(changes: Statistic, experiment: Experiment) -> Estimate:
    return jackknife(lambda rows: changes(rows)[0], experiment.probes.items).named(*ENTROPY_CHANGE)


def room_above_first(clouds: list[Cloud], experiment: Experiment) -> Estimate:
    def room(rows: np.ndarray) -> float:
        first, *later = (cloud.participation_ratio(rows) for cloud in clouds)
        return min(later) - first

    return jackknife(room, experiment.probes.items)
