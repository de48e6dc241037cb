"""What do the suppressors do to the residual stream?"""

import numpy as np
import pytest

from harness import Site
from harness.analysis.geometry import Cloud, step_lengths, turning_angles
from harness.digest import digest
from harness.reporting.plots import Curves
from harness.stats import all_of, jackknife, mean, unexceptional

from .marks import on_facts_unless_full
from .rivals import drawn_sets
from .rules import nothing_to_judge, sampled

# Activations are large, and are kept in the cache.
GEOMETRY_ITEMS, RIVAL_SETS, RIVAL_SETS_WHEN_FULL = 24, 40, 80
EARLY_STEPS = 5


@pytest.mark.claim("curvature-falls", section="5.1")
def test_early_trajectories_straighten(pooled, suppressors, expect):
    """Ablation straightens the path that a prompt's first tokens take through layer 0's output."""
    trial, site = pooled.sample(GEOMETRY_ITEMS), Site("resid_post", suppressors[0].layer)
    intact, ablated = trial.path(site), trial.path(site, suppressors)
    turning = [index for index, path in enumerate(intact) if len(path) >= 3]

    def change(measure):
        before, after = (
            np.array([measure(paths[row][: EARLY_STEPS + 1]).mean() for row in turning])
            for paths in (intact, ablated)
        )
        return mean(after - before, trial.items[turning])

    expect(change(turning_angles).below(0), beside={"change in step length": change(step_lengths)})


def entropy_changes(trial, head_sets):
    """By estimator: a function from rows to each set's change in the entropy of the output."""
    site = Site("resid_post", head_sets[0][0].layer)
    paths = [trial.path(site, heads) for heads in (None, *head_sets)]
    last = [Cloud(np.array([path[-1] for path in rows])) for rows in paths]
    every = [Cloud(np.concatenate(rows)) for rows in paths]
    row_of_token = np.repeat(range(len(paths[0])), [len(path) for path in paths[0]])
    components = last[0].components()

    def change(clouds, entropy, select=lambda rows: rows):
        def statistic(rows):
            selected = select(rows)
            intact, *ablated = (entropy(cloud, selected) for cloud in clouds)
            return np.array(ablated) - intact

        return statistic

    return {
        "full": change(last, Cloud.gaussian_entropy),
        "diagonal": change(last, Cloud.diagonal_entropy),
        "subspace": change(last, lambda cloud, rows: cloud.subspace_entropy(rows, components)),
        "per token": change(
            every, Cloud.diagonal_entropy, lambda rows: np.isin(row_of_token, rows)
        ),
    }


@pytest.mark.claim("activation-entropy-falls", section="5.1")
def test_activation_entropy_falls(trial, suppressors, expect):
    """Ablation lowers the entropy of layer 0's output, by each of four estimators."""
    trial = trial.sample(GEOMETRY_ITEMS)
    changes = {
        name: jackknife(lambda rows, change=change: change(rows)[0], trial.items)
        for name, change in entropy_changes(trial, [suppressors]).items()
    }
    expect(all_of({name: change.below(0) for name, change in changes.items()}), beside=changes)


@pytest.mark.claim("activation-entropy-ordinary", section="5.1")
@on_facts_unless_full
def test_activation_entropy_changes_as_for_random_sets(trial, suppressors, expect):
    """The change in activation entropy is no more extreme than for random layer-0 sets."""
    rivals = drawn_sets(trial, suppressors, RIVAL_SETS_WHEN_FULL if trial.full else RIVAL_SETS)
    trial = trial.sample(GEOMETRY_ITEMS)
    changes = entropy_changes(trial, [suppressors, *rivals])
    expect(sampled(all_of({name: unexceptional(f, trial.items) for name, f in changes.items()})))


@pytest.mark.claim("layer-0-narrowest", section="4.1")
def test_layer_0_is_the_narrowest(make_trial, model, expect):
    """Layer 0 is the tightest bottleneck: its output has the fewest effective dimensions."""
    probes = make_trial(model).sample(GEOMETRY_ITEMS).probes
    layers = range(model.shape.layers)
    if len(layers) < 2:
        return expect(nothing_to_judge("the model has only one layer"))
    clouds = [Cloud(points) for points in one_token_each(model, probes, layers)]

    def margin(rows):
        first, *later = (cloud.participation_ratio(rows) for cloud in clouds)
        return min(later) - first

    curve = {"intact": [cloud.participation_ratio() for cloud in clouds]}
    return expect(
        jackknife(margin, probes.items).above(0).noting("the participation ratio is a proxy"),
        beside={"narrowest layer": np.argmin(curve["intact"])},
        plots=[Curves("Effective dimensions", layers, curve, "layer", "participation ratio")],
    )


def one_token_each(model, probes, layers):
    """``[layer, row, width]`` at a seeded position after BOS; last tokens repeat too often."""
    rows = model.tokenise(probes)
    back = np.array(
        [1 + int(digest(r.prompt), 16) % max(1, len(r.prompt) - r.has_bos) for r in rows]
    )
    sites = [Site("resid_post", layer) for layer in layers]
    points = np.empty((len(sites), len(rows), model.shape.width))
    for steps in np.unique(back):
        read = model.activations(probes[back == steps], sites, positions=[-steps])
        points[:, back == steps] = np.array(read)[:, :, 0]
    return points
