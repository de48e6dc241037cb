"""Which way does the effect travel?"""

import pytest

from harness import Head, Hold
from harness.reporting.plots import Plot
from harness.stats import Estimate, Finding

from . import plots
from .experiment import Experiment, Heads, on_facts
from .rules import TWO_THIRDS, nothing_to_judge, share

MEDIATING_LAYER = 11
# The curve over all layers only illustrates; --claims-full draws it from every item.
CURVE_ITEMS = 12


def two_thirds_pass_through_layer_11(experiment: Experiment, heads: Heads) -> Finding:
    """Patching the whole residual stream there gives 100% by construction. So this reads the
    paper's words as the share that is lost when that block's outputs are held intact."""
    lead, *_ = heads
    block = experiment.block(MEDIATING_LAYER)
    quantity = "share of the lead head's gain lost with the middle block held"
    if not lead.layer < block.layer < experiment.model.shape.layers:
        return nothing_to_judge(f"there is no block {block.layer} after the lead head", quantity)
    effect = experiment.gain(lead)
    rest = experiment.gain(lead, holding=block)
    lost = share(effect - rest, of=effect).named(quantity)
    reading = f"a reading of the paper's words, holding block {block.layer}"
    return lost.within(*TWO_THIRDS).noting(reading)


@pytest.mark.headline
@pytest.mark.claim("mediation-67", section="6")
@on_facts
def test_two_thirds_of_the_effect_pass_through_layer_11(experiment, suppressors, lead, expect):
    """67% of the lead head's effect passes through layer 11."""
    finding = two_thirds_pass_through_layer_11(experiment, suppressors)
    expect(
        finding,
        published=0.67,
        beside=[share_of_lead_head(experiment, suppressors)],
        plots=by_layer(experiment.sample(CURVE_ITEMS), lead) if finding.interval else [],
    )


def share_of_lead_head(experiment: Experiment, heads: Heads) -> Estimate:
    """What the authors computed."""
    _, *partners = heads
    together = experiment.gain(heads)
    lost = together - experiment.gain(partners) if partners else together
    return share(lost, of=together).named("share of the heads' gain lost with the lead head back")


def lead_head_carries_two_thirds(experiment: Experiment, heads: Heads) -> Finding:
    return share_of_lead_head(experiment, heads).within(*TWO_THIRDS)


@pytest.mark.claim("lead-head-share", section="6")
@on_facts
def test_the_lead_head_carries_two_thirds(experiment, coalition, expect):
    """Putting the lead head back undoes 67% of the suppressors' gain, as the authors computed."""
    expect(lead_head_carries_two_thirds(experiment, coalition), published=0.67)


def by_layer(experiment: Experiment, head: Head) -> list[Plot]:
    layers = range(head.layer + 1, experiment.model.shape.layers)
    rests = experiment.changes(experiment.ablate(head) + Hold(layer) for layer in layers)
    return plots.mediation_by_layer(experiment, head, dict(zip(layers, rests, strict=True)))
