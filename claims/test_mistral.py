"""The paper's account of Mistral-7B."""

import pytest

from harness import Head
from harness.stats import all_of, mean

from .experiment import on
from .rules import LD_MARGIN
from .vocabulary import is_not_enriched

AFFECTED = ("negation", "counterfactual")
ANTI_SUPPRESSOR = Head(0, 21)


@pytest.mark.claim("mistral-pair", section="5.4", models=["mistral"])
def test_the_pair_acts_on_two_families_only(experiment, family, suppressors, expect):
    """Ablating 0:22 and 0:23 raises negation and counterfactuals, and leaves the others alone."""
    gain = mean(experiment.gain(suppressors))
    expect(gain.above(LD_MARGIN) if family in AFFECTED else gain.within(-LD_MARGIN, LD_MARGIN))


@pytest.mark.claim("mistral-anti-suppressor", section="5.4", models=["mistral"])
@on("logic")
def test_a_neighbour_opposes_the_pair_on_logic(experiment, expect):
    """Ablating 0:21 lowers the logit difference on logic."""
    expect(mean(experiment.gain(ANTI_SUPPRESSOR)).below(-LD_MARGIN))


@pytest.mark.claim("mistral-no-hedge-boost", section="5.4, A", models=["mistral"])
def test_the_pair_does_not_promote_hedges(facts, suppressors, expect):
    """Neither head of the pair favours hedges."""
    expect(all_of({str(head): is_not_enriched(facts, head, "hedges") for head in suppressors}))
