"""Which way does the effect travel?"""

import pytest

from harness import Hold
from harness.reporting.plots import Curves
from harness.stats import Verdict, ratio

from .depth import same_depth
from .margins import LD_MARGIN, TWO_THIRDS
from .marks import on_facts
from .rules import nothing_to_judge, share

MEDIATING_LAYER = 11
# The curve over all layers only illustrates; --claims-full draws it from every item.
CURVE_ITEMS = 12


def shares_lost(trial, head, layers):
    """For each block, the share of the head's gain that is lost when the block is held."""
    held = trial.changes(lambda one: [one.ablate(head) + Hold(layer) for layer in layers])
    gain = trial.gain(head)
    return [ratio(gain - rest, gain, trial.items, LD_MARGIN) for rest in held]


def lead_share(trial, suppressors):
    """The share of the suppressors' gain that is lost when the lead head is put back."""
    together = trial.gain(suppressors)
    rest = suppressors[1:]
    return share(lambda: together - (trial.gain(rest) if rest else 0), together, trial.items)


def by_layer(trial, head):
    layers, sample = range(head.layer + 1, trial.model.shape.layers), trial.sample(CURVE_ITEMS)
    shares = [lost.value for lost in shares_lost(sample, head, layers)]
    title = f"Mediation by layer, on {len(set(sample.items))} items"
    return Curves(title, layers, {str(head): shares}, "block held", "share of the gain lost")


@pytest.mark.headline
@pytest.mark.claim("mediation-67", section="6")
@on_facts
def test_two_thirds_of_the_effect_pass_through_layer_11(trial, suppressors, expect):
    """67% of the lead head's effect passes through layer 11.

    Patching the whole residual stream there gives 100% by construction. So this reads the paper's
    words as the share that is lost when that block's outputs are held at their intact values.
    """
    lead, layer = suppressors[0], max(1, same_depth(MEDIATING_LAYER, trial.model))
    if not lead.layer < layer < trial.model.shape.layers:
        return expect(nothing_to_judge(f"there is no block {layer} after the lead head"))
    (lost,) = shares_lost(trial, lead, [layer])
    has_effect = lost.denominator.verdict == Verdict.SUPPORTED
    if (authors := lead_share(trial, suppressors)).interval:
        expect.note({"the lead head's share, which the authors computed": authors})
    return expect(
        lost.within(*TWO_THIRDS).noting(f"a reading of the paper's words, holding block {layer}"),
        plots=[by_layer(trial, lead)] if has_effect else [],
    )


@pytest.mark.claim("lead-head-share", section="6")
@on_facts
def test_the_lead_head_carries_two_thirds(trial, coalition, expect):
    """Putting the lead head back undoes 67% of the suppressors' gain, as the authors computed."""
    expect(lead_share(trial, coalition).within(*TWO_THIRDS))
