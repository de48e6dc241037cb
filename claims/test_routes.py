"""Where and when does the circuit act, and do later layers undo it?"""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
import pytest

from harness import Intact, Intervention, Patch, Probes, Site, Values
from harness.stats import Estimate, Finding, Verdict, all_of, any_of, mean

from . import plots
from .experiment import POOLED_ITEMS, Experiment
from .margins import LD_MARGIN
from .rules import by_item, nothing_to_judge, of_means

ROUTING_LAYERS = {"facts": 11, "negation": 2, "counterfactual": 8, "logic": 0}
ATTRACTOR_COST = 0.3
DOUBLING = "change in logit difference with the heads' output doubled"
REVERSE_PATCH = "change in logit difference with the heads' output from the corrupt prompt"
NO_TWINS = "no row has a corrupt prompt of as many tokens"


@pytest.mark.claim("phase-shifts", section="5.2")
def test_each_family_routes_through_its_own_layer(design, model, family, expect):
    """Facts route through layer 11, negation 2, counterfactuals 8 and logic 0.

    The clean prompt's last residual is patched into the corrupt run after each layer. The largest
    step in the recovered logit difference should come at the named layer, give or take one.
    """
    quantity = ("largest step in recovery near the named layer, less that elsewhere", "logits")
    sample = design(model, families=[family]).sample()
    if not (aligned := with_equal_lengths(sample)):
        return expect(nothing_to_judge(NO_TWINS, *quantity))
    named = sample.layer_like(ROUTING_LAYERS[family])
    near = {layer for layer in range(model.shape.layers) if abs(layer - named) <= 1}
    if len(near) == model.shape.layers:
        return expect(nothing_to_judge("every layer is within one of the named one", *quantity))
    # The clean prompts go first, so that the probe check is not made on the swapped ones.
    (clean,) = model.measure(aligned, [Intact()], metrics=["logit_diff"])
    recovered = recovery_by_layer(sample, aligned)
    return expect(
        excess_of_largest_step(recovered, near).named(*quantity).positive(LD_MARGIN),
        beside={
            "layer of the largest step": steps_between(recovered).mean(axis=1).argmax(),
            "intact logit difference": mean(clean.logit_diff),
            "rows left out for unequal lengths": len(sample.probes) - len(aligned),
        },
        plots=plots.curve("Patching the last token", recovered, "layer", plots.GAIN),
    )


@pytest.mark.claim("attractor", section="1, 6")
def test_the_reverse_patch_is_not_undone(design, model, suppressors, expect):
    """On some family, giving a clean run the suppressors' output from the corrupt prompt costs 0.3
    LD that later layers leave."""
    pooled = design(model)
    aligned = {name: with_equal_lengths(one) for name, one in pooled.by_family.items()}
    pooled = pooled.on(*filter(aligned.get, aligned)).judging(lambda family: aligned[family.name])
    if not pooled.families:
        return expect(nothing_to_judge(NO_TWINS, REVERSE_PATCH, "logits"))
    patch = Patch([Site("z", head.layer, [head.number]) for head in suppressors])
    return expect(lasts_somewhere(pooled, lambda _: patch, REVERSE_PATCH))


@pytest.mark.claim("attractor", section="1, 6")
def test_injected_output_is_not_undone(pooled, suppressors, expect):
    """A reading of "injecting": on some family, doubling the suppressors' output costs 0.3 LD that
    later layers leave."""
    doubling = partial(Experiment.ablate, heads=suppressors, factor=2)
    lasts = lasts_somewhere(pooled, doubling, DOUBLING)
    expect(lasts.noting("doubling is a reading of the paper's words"))


@pytest.mark.claim("acts-early", section="4.3")
def test_the_circuit_acts_at_the_start_of_the_sequence(pooled, suppressors, expect):
    """Ablating the first half of the positions gives over half of the gain."""
    first_half = pooled.ablate(suppressors, positions="first-half")
    early = pooled.share_from(first_half, of=pooled.gain(suppressors))
    expect(early.named("share of the gain from the first half of the positions").above(0.5))


def with_equal_lengths(experiment: Experiment) -> Probes:
    rows = experiment.model.tokenise(experiment.probes)
    return experiment.probes[[len(row.corrupt or ()) == len(row.prompt) for row in rows]]


def recovery_by_layer(experiment: Experiment, probes: Probes) -> dict[int, Values]:
    """What patching in the clean prompt's last residual after each layer gains the corrupt run."""
    layers = range(experiment.model.shape.layers)
    patches = [Patch(Site("resid_post", layer), positions="last") for layer in layers]
    return dict(enumerate(experiment.judging(lambda _: probes.swapped()).changes(patches)))


def steps_between(recovered: Mapping[int, Values]) -> np.ndarray:
    """`[layer, item]`: what each layer adds to the recovery."""
    return np.diff(np.asarray(by_item([*recovered.values()])), axis=0, prepend=0)


def excess_of_largest_step(recovered: Mapping[int, Values], near: set[int]) -> Estimate:
    is_near = np.isin(list(recovered), list(near))

    def excess(means: np.ndarray) -> float:
        steps = np.diff(means, prepend=0)
        return float(steps[is_near].max() - steps[~is_near].max(initial=0))

    return of_means(excess, [*recovered.values()])


def lasts_somewhere(
    experiment: Experiment, injection: Callable[[Experiment], Intervention], quantity: str
) -> Finding:
    lasts = {
        name: family.in_two_looks(lambda look: cost_lasts(look, injection(look), quantity))
        for name, family in experiment.by_family.items()
    }
    sample = experiment.sample(POOLED_ITEMS)
    return any_of(lasts, pooled=mean(sample.change(injection(sample))).named(quantity))


def cost_lasts(experiment: Experiment, injection: Intervention, quantity: str) -> Finding:
    """Whether it costs enough and, by the logit lens, keeps over half of its peak cost."""
    costs = mean(experiment.change(injection)).named(quantity).below(-ATTRACTOR_COST)
    if costs.verdict == Verdict.REFUTED:
        return costs
    intact, injected = experiment.model.logit_lens(experiment.probes, [Intact(), injection])
    by_layer = list(Values((injected - intact).T, experiment.probes.items))
    left = of_means(lambda changes: changes[-1] - changes.min() / 2, by_layer)
    stays = left.named("change at the last layer, less half of its peak", "logits").below(0)
    return all_of({"the cost": costs, "what is left of it": stays}).named(
        "lasting cost of the injection"
    )
