"""Do the suppressors flatten the output distribution?"""

from collections.abc import Iterable
from itertools import chain

import numpy as np
import pytest

from harness import Intact, Values
from harness.stats import Finding, all_of, mean

from . import plots
from .experiment import POOLED_ITEMS, Experiment, Heads, also_on, on_facts_unless_full
from .heads import drawn_sets, rank_among
from .margins import ENTROPY_MARGIN, ENTROPY_RANGE, NEGLIGIBLE_ENTROPY
from .rules import nothing_to_judge
from .words import controls, lexicon, words_of

PAPERS_CONTROLS = 50
AS_FREQUENT = "words as frequent"


def entropy_change(experiment: Experiment, heads: Heads) -> Values:
    intact, ablated = experiment.outcomes(heads)
    return ablated.entropy - intact.entropy


def entropy_falls(experiment: Experiment, heads: Heads) -> Finding:
    return mean(entropy_change(experiment, heads)).negative(NEGLIGIBLE_ENTROPY)


@pytest.mark.headline
@pytest.mark.claim("entropy-sign", section="5.1")
@also_on("pararel")
def test_ablation_lowers_output_entropy(experiment, pooled, suppressors, expect):
    """Ablating the suppressors sharpens the next-token distribution."""
    overall = mean(entropy_change(pooled, suppressors)).named("change on the four families pooled")
    expect(entropy_falls(experiment, suppressors), beside=[overall])


@pytest.mark.claim("entropy-size", section="Abstract, 5.1")
def test_the_entropy_drop_is_as_large_as_published(experiment, suppressors, expect):
    """Output entropy falls by 2.4 to 3.8 nats."""
    expect(mean(entropy_change(experiment, suppressors)).within(*ENTROPY_RANGE))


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
    """Ablation takes more probability from hedges than from boosters, or from words as frequent."""
    quantity = "change in the log-probability of hedges, less that of {}"
    matched, boosters = (controls(pooled.model, lexicon(kind)) for kind in ("hedges", "boosters"))
    if not (matched and boosters):
        why = "the lexicon's words are not single tokens here"
        return expect(nothing_to_judge(why, quantity.format(AS_FREQUENT), "nats"))
    groups = {"hedges": matched, AS_FREQUENT: chain(*matched.values()), "boosters": boosters}
    sample = pooled.sample(POOLED_ITEMS)
    changes = dict(zip(groups, mass_changes(sample, suppressors, *groups.values()), strict=True))
    excess = {
        others: mean(changes["hedges"] - changes[others]).named(quantity.format(others))
        for others in (AS_FREQUENT, "boosters")
    }
    lose_more = {
        f"hedges against {name}": gap.negative(ENTROPY_MARGIN) for name, gap in excess.items()
    }
    return expect(
        all_of(lose_more, pooled=excess[AS_FREQUENT]),
        beside={f"change for {name}": mean(change) for name, change in changes.items()},
    )


def mass_changes(experiment: Experiment, heads: Heads, *word_groups: Iterable[str]) -> Values:
    """`[group, row]`: the change in the log-probability that the next word is in the group."""
    groups = [[words_of(experiment.model)[word] for word in words] for words in word_groups]

    def change(one: Experiment) -> np.ndarray:
        intact, ablated = one.model.token_mass(one.probes, [Intact(), one.ablate(heads)], groups)
        return np.asarray(ablated - intact).T

    return experiment.by_rows(change, "change in log-probability", "nats")
