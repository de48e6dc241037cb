"""Where and when does the circuit act, and do later layers undo it?"""

import numpy as np
import pytest

from harness import Intact, Patch, Site
from harness.reporting.plots import Curves
from harness.stats import Verdict, all_of, any_of, item_means, mean

from .depth import same_depth
from .rules import nothing_to_judge, of_means, share

ROUTING_LAYERS = {"facts": 11, "negation": 2, "counterfactual": 8, "logic": 0}
ATTRACTOR_COST = 0.3


@pytest.mark.claim("phase-shifts", section="5.2")
def test_each_family_routes_through_its_own_layer(make_trial, model, family, expect):
    """Facts route through layer 11, negation 2, counterfactuals 8 and logic 0.

    The clean prompt's last residual is patched into the corrupt run after each layer. The largest
    step in the recovered logit difference should come at the named layer, give or take one.
    """
    probes = make_trial(model, families=[family]).sample().probes
    aligned = probes[[len(r.corrupt or ()) == len(r.prompt) for r in model.tokenise(probes)]]
    if not aligned:
        return expect(nothing_to_judge("no row has a corrupt prompt of as many tokens"))
    if left_out := len(probes) - len(aligned):
        expect.note({"rows without an equal-length corrupt prompt": left_out})
    layers = np.arange(model.shape.layers)
    near = abs(layers - same_depth(ROUTING_LAYERS[family], model)) <= 1
    if near.all():
        return expect(nothing_to_judge("every layer of this model is within one of the named one"))
    (clean,) = model.measure(aligned, [Intact()], metrics=["logit_diff"])
    patches = [Patch(Site("resid_post", layer), positions="last") for layer in layers]
    recovery = model.logit_diff_change(aligned.swapped(), patches)
    steps = np.diff(recovery, axis=0, prepend=0)
    lead = of_means(
        lambda step: step[near].max() - step[~near].max(initial=0), steps, aligned.items
    )
    curve = {"recovered": item_means(recovery, aligned.items, (len(layers),)).mean(axis=1)}
    return expect(
        lead.above(0),
        beside={
            "largest step at layer": np.diff(curve["recovered"], prepend=0).argmax(),
            "clean LD": mean(clean.logit_diff, aligned.items).value,
        },
        plots=[Curves("Patching the last token", layers, curve, "layer", "logit difference")],
    )


@pytest.mark.claim("attractor", section="1, 6")
def test_injected_output_is_not_undone(pooled, suppressors, expect):
    """On some family, doubling the suppressors' output costs 0.3 LD that later layers leave."""
    families = pooled.sample().by_family
    expect(any_of({name: lasting_cost(trial, suppressors) for name, trial in families.items()}))


def lasting_cost(trial, heads):
    doubled = trial.ablate(heads, factor=2)
    cost = mean(-trial.changes(lambda _: [doubled])[0], trial.items).above(ATTRACTOR_COST)
    if cost.verdict == Verdict.REFUTED:
        return cost
    intact, injected = trial.model.logit_lens(trial.probes, [Intact(), doubled])
    left = of_means(
        lambda by_layer: by_layer[-1] - by_layer.max() / 2, (intact - injected).T, trial.items
    )
    return all_of({"cost": cost, "last layer over half of the peak": left.above(0)})


@pytest.mark.claim("acts-early", section="4.3")
def test_the_circuit_acts_at_the_start_of_the_sequence(pooled, suppressors, expect):
    """Ablating the first half of the positions gives over half of the gain."""

    def early_gain():
        return pooled.changes(lambda one: [one.ablate(suppressors, positions="first-half")])[0]

    expect(share(early_gain, pooled.gain(suppressors), pooled.items).above(0.5))
