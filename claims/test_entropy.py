"""Do the suppressors flatten the output distribution?"""

import pytest

from harness import Intact
from harness.stats import mean, rank

from .lexicon import lexicon_words, matches, words_of
from .margins import ENTROPY_MARGIN
from .marks import on_facts_unless_full
from .rivals import drawn_sets, shown
from .rules import nothing_to_judge

PAPERS_CONTROLS = 50


@pytest.mark.headline
@pytest.mark.claim("entropy-sign", section="5.1")
def test_ablation_lowers_output_entropy(trial, suppressors, expect):
    """Ablating the suppressors sharpens the next-token distribution."""
    intact, ablated = trial.outcomes(suppressors)
    expect(mean(ablated.entropy - intact.entropy, trial.items).below(-ENTROPY_MARGIN))


@pytest.mark.claim("entropy-tail", section="5.1")
@on_facts_unless_full
def test_the_entropy_drop_is_extreme(trial, suppressors, expect):
    """The drop in entropy is extreme among random layer-0 sets, at p < 0.02."""

    def drops(sets, rows):
        some = trial.rows(rows)
        intact, *ablated = some.model.measure(some.probes, [Intact(), *map(some.ablate, sets)])
        return [intact.entropy - each.entropy for each in ablated]

    rivals = drawn_sets(trial, suppressors, None if trial.full else PAPERS_CONTROLS)
    (own,) = drops([suppressors], range(len(trial.items)))
    ranking = rank(
        own, trial.items, rivals, drops, top=0.02, margin=ENTROPY_MARGIN, census=trial.full
    )
    expect(ranking.finding, **shown(ranking, suppressors, "drop in entropy (nats)"))


@pytest.mark.claim("mass-goes-to-hedges", section="5.1")
def test_the_heads_spread_probability_onto_hedges(pooled, suppressors, expect):
    """Ablation takes more probability from hedges than from other words as frequent."""
    trial, ids = pooled.sample(), words_of(pooled.model)
    if not (hedges := lexicon_words(trial.model, "hedges")):
        return expect(nothing_to_judge("no hedge is a single token for this model"))
    controls = [word for matched in matches(trial.model, hedges) for word in matched]
    groups = [[ids[word] for word in words] for words in (hedges, controls)]
    intact, ablated = trial.each(
        lambda one: one.model.token_mass(one.probes, [Intact(), one.ablate(suppressors)], groups), 1
    )
    of_hedges, of_controls = (ablated - intact).T
    return expect(
        mean(of_hedges - of_controls, trial.items).below(0),
        beside={
            "change in log hedge mass": mean(of_hedges, trial.items),
            "in log mass of matched words": mean(of_controls, trial.items),
        },
    )
