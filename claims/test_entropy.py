"""Do the suppressors flatten the output distribution?"""

from collections.abc import Iterable
from itertools import chain

import numpy as np
import pytest

from harness import Intact, Values
from harness.stats import Finding, mean

from . import plots
from .experiment import Experiment, Heads, on_facts_unless_full
from .heads import drawn_sets, rank_among
from .rules import ENTROPY_MARGIN, nothing_to_judge
from .words import controls, lexicon, words_of

PAPERS_CONTROLS = 50


def entropy_falls(experiment: Experiment, heads: Heads) -> Finding:
    intact, ablated = experiment.outcomes(heads)
    return mean(ablated.entropy - intact.entropy).below(-ENTROPY_MARGIN)


@pytest.mark.headline
@pytest.mark.claim("entropy-sign", section="5.1")
def test_ablation_lowers_output_entropy(experiment, suppressors, expect):
    """Ablating the suppressors sharpens the next-token distribution."""
    expect(entropy_falls(experiment, suppressors))


@pytest.mark.claim("entropy-tail", section="5.1")
@on_facts_unless_full
def test_the_entropy_drop_is_extreme(experiment, suppressors, expect):
    """The drop in entropy is extreme among random layer-0 sets, at p < 0.02."""
    sets = drawn_sets(experiment, suppressors, None if experiment.full else PAPERS_CONTROLS)
    rivals = [experiment.ablate(heads) for heads in sets]
    ranking = rank_among(
        experiment, suppressors, rivals, metric="entropy", top=0.02, margin=-ENTROPY_MARGIN
    )
    expect(
        ranking.finding.named("percentile of the drop in entropy among random sets"),
        plots=plots.among_rivals(ranking, suppressors, "change in output entropy (nats)"),
    )


@pytest.mark.claim("mass-goes-to-hedges", section="5.1")
def test_the_heads_spread_probability_onto_hedges(pooled, suppressors, expect):
    """Ablation takes more probability from hedges than from other words as frequent."""
    quantity = "change in the log-probability of hedges, less that of words as frequent"
    if not (matched := controls(pooled.model, lexicon("hedges"))):
        return expect(nothing_to_judge("no hedge is a single token here", quantity, "nats"))
    hedges, others = mass_changes(pooled.sample(), suppressors, matched, chain(*matched.values()))
    return expect(
        mean(hedges - others).named(quantity).below(0),
        beside={"change for hedges": mean(hedges), "change for words as frequent": mean(others)},
    )


def mass_changes(experiment: Experiment, heads: Heads, *word_groups: Iterable[str]) -> Values:
    """`[group, row]`: the change in the log-probability that the next word is in the group."""
    groups = [[words_of(experiment.model)[word] for word in words] for words in word_groups]

    def change(one: Experiment) -> np.ndarray:
        intact, ablated = one.model.token_mass(one.probes, [Intact(), one.ablate(heads)], groups)
        return np.transpose(ablated - intact)

    return experiment.by_rows(change, "change in log-probability", "nats")
