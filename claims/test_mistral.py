"""The paper's account of Mistral-7B."""

import pytest

from harness.stats import all_of, mean

from .directions import NO_ENRICHMENT, lexicon_auc
from .margins import LD_MARGIN
from .marks import on
from .rules import sampled

AFFECTED = ("negation", "counterfactual")
ANTI_SUPPRESSOR = "0:21"


@pytest.mark.claim("mistral-pair", section="5.4", models=["mistral"])
def test_the_pair_acts_on_two_families_only(trial, family, suppressors, expect):
    """Ablating 0:22 and 0:23 raises negation and counterfactuals, and leaves the others alone."""
    gain = mean(trial.gain(suppressors), trial.items)
    expect(gain.above(LD_MARGIN) if family in AFFECTED else gain.within(-LD_MARGIN, LD_MARGIN))


@pytest.mark.claim("mistral-anti-suppressor", section="5.4", models=["mistral"])
@on("logic")
def test_a_neighbour_opposes_the_pair_on_logic(trial, expect):
    """Ablating 0:21 lowers the logit difference on logic."""
    expect(mean(trial.gain(ANTI_SUPPRESSOR), trial.items).below(-LD_MARGIN))


@pytest.mark.claim("mistral-no-hedge-boost", section="5.4, A", models=["mistral"])
def test_the_pair_does_not_promote_hedges(facts, suppressors, expect):
    """Neither head of the pair favours hedges."""
    parts = {str(h): lexicon_auc(facts, h, "hedges").within(*NO_ENRICHMENT) for h in suppressors}
    expect(sampled(all_of(parts)))
