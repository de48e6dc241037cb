"""Which way does the effect travel?"""

from dataclasses import replace
from functools import cache

import pytest

from harness import Expectation, Head, Hold, Values
from harness.reporting.plots import Plot
from harness.stats import Finding, Verdict, mean

from . import plots
from .experiment import POOLED_ITEMS, Experiment, Heads, on_facts
from .heads import gain_of_each
from .margins import LD_MARGIN, TWO_THIRDS
from .rules import is_beyond_doubt, nothing_to_judge, share

MEDIATING_LAYER, PUBLISHED = 11, 0.67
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
    effect = gain_of_each(experiment, [lead])[lead]

    @cache
    def lost() -> Values:
        return effect - experiment.gain(lead, holding=block)

    lost_share = share(lost, of=effect).named(quantity)
    finding = lost_share.within(*TWO_THIRDS)
    if lost_share.is_defined:
        finding = replace(finding, parts=contrasts(lost(), effect))
    return finding.noting(f"a reading of the paper's words, holding block {block.layer}")


def contrasts(lost: Values, gain: Values) -> dict[str, Finding]:
    """What the two ends of the range come to. They need no division."""
    low, high = TWO_THIRDS
    over = mean(lost - low * gain).named(f"what is lost, less {low} of the gain", "logits")
    under = mean(high * gain - lost).named(f"{high} of the gain, less what is lost", "logits")
    return {f"over {low}": over.above(0), f"under {high}": under.above(0)}


@pytest.mark.headline
@pytest.mark.claim("mediation-67", section="6")
def test_two_thirds_of_the_pooled_effect_pass_through_layer_11(pooled, suppressors, expect):
    """67% of the lead head's effect passes through layer 11."""
    first_look = pooled.sample(POOLED_ITEMS)
    has_nothing_to_share = gains_nothing_beyond_doubt(first_look, suppressors[0])
    expect_mediation(first_look if has_nothing_to_share else pooled, suppressors, expect)


@pytest.mark.headline
@pytest.mark.claim("mediation-67", section="6")
@on_facts
def test_two_thirds_of_the_effect_pass_through_layer_11(experiment, suppressors, expect):
    """67% of the lead head's effect passes through layer 11."""
    expect_mediation(experiment, suppressors, expect)


def gains_nothing_beyond_doubt(experiment: Experiment, head: Head) -> bool:
    gain = mean(gain_of_each(experiment, [head])[head]).above(LD_MARGIN)
    return gain.verdict == Verdict.REFUTED and is_beyond_doubt(gain)


def expect_mediation(experiment: Experiment, heads: Heads, expect: Expectation) -> None:
    finding = two_thirds_pass_through_layer_11(experiment, heads)
    has_a_curve = finding.verdict != Verdict.NOT_APPLICABLE and finding.n
    expect(
        finding, published=PUBLISHED, plots=by_layer(experiment, heads[0]) if has_a_curve else []
    )


def lead_head_carries_two_thirds(experiment: Experiment, heads: Heads) -> Finding:
    """What the authors computed."""
    _, *partners = heads
    together = experiment.gain(heads)
    lost = share(lambda: together - experiment.gain(partners), of=together)
    return lost.named("share of the heads' gain lost with the lead head back").within(*TWO_THIRDS)


@pytest.mark.claim("lead-head-share", section="6")
@on_facts
def test_the_lead_head_carries_two_thirds(experiment, coalition, expect):
    """Putting the lead head back undoes 67% of the suppressors' gain, as the authors computed."""
    expect(lead_head_carries_two_thirds(experiment, coalition), published=PUBLISHED)


def by_layer(experiment: Experiment, head: Head) -> list[Plot]:
    few = experiment.sample(CURVE_ITEMS // len(experiment.families), min_templates=1)
    layers = range(head.layer + 1, few.model.shape.layers)
    rests = few.changes(few.ablate(head) + Hold(layer) for layer in layers)
    return plots.mediation_by_layer(few, head, dict(zip(layers, rests, strict=True)), PUBLISHED)
