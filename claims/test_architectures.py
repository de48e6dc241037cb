"""Do other architectures have such heads, and are theirs different?"""

from typing import TYPE_CHECKING

import numpy as np
import pytest
import scipy

from harness import Head
from harness.stats import Estimate, jackknife, mean

from . import plots
from .experiment import POOLED_ITEMS, Design, Experiment, Heads
from .heads import mean_gains, names, rank_in_the_tail, select_suppressors
from .margins import LD_MARGIN
from .rules import spearman
from .vocabulary import TOP_TOKENS, word_scores
from .words import words_of

if TYPE_CHECKING:
    from harness import Entry, Expectation, Model, RunSettings

BORROWING_HEADS = ("gpt2-small", "gpt2-large")
WORD_GROUPS = 3


@pytest.fixture
def own_heads(
    model: Model,
    model_entry: Entry,
    claims_settings: RunSettings,
    design: Design,
    suppressors: Heads,
    expect: Expectation,
) -> tuple[Heads, str]:
    """The suppressors and whose they are. An entry that only borrows Medium's selects its own."""
    if claims_settings.heads or claims_settings.baseline:
        return suppressors, f"those of --claims-{'heads' if claims_settings.heads else 'baseline'}"
    if model_entry.heads and model_entry.name not in BORROWING_HEADS:
        return suppressors, "those that the model's entry names"
    selected = select_suppressors(design(model, holding_out=True))
    expect.on_heads(selected)
    return selected, "the model's own best on the selection split"


@pytest.mark.claim("motif-across-models", section="5.6, 9", paper_model="mistral")
def test_every_architecture_has_such_heads(design, model, ablation, own_heads, expect):
    """On the family where they do best, a model's own suppressors gain and lie in the tail."""
    heads, whose = own_heads
    family, experiment = best_family(design(model, ablation, holding_out=True), heads)
    size = mean(experiment.gain(heads)).named("gain").above(LD_MARGIN)
    ranking = rank_in_the_tail(experiment.sample(), heads, excluding=heads, size=size)
    finding = experiment.unless_at_chance(ranking.finding, heads)
    expect(
        finding.noting(f"on {family}, with heads {names(heads)}, {whose}"),
        plots=plots.among_rivals(ranking, heads),
    )


@pytest.mark.claim(
    "ov-overlap", section="4.4, 5.6", models=["mistral", "pythia", "smollm"], paper_model="mistral"
)
def test_the_models_promote_different_words(facts, lead, medium, expect):
    """The lead head ranks words differently from GPT-2 Medium's: a correlation below 0.3."""
    mediums_facts, mediums_lead = medium
    shared = sorted(words_of(facts.model).keys() & words_of(mediums_facts.model).keys())
    own, mediums = Taste(facts, lead, shared), Taste(mediums_facts, mediums_lead, shared)
    tastes = f"its top words are {own.grouped()}, and Medium's {mediums.grouped()}"
    expect(
        own.correlation_with(mediums).below(0.3).noting(tastes),
        beside={f"top {TOP_TOKENS} words in common": len({*own.top} & {*mediums.top})},
    )


def best_family(experiment: Experiment, heads: Heads) -> tuple[str, Experiment]:
    """The one on whose selection split the heads gain most."""
    return max(
        experiment.by_family.items(),
        key=lambda named: mean_gains(named[1].on_selection().sample(POOLED_ITEMS), [heads])[0],
    )


class Taste:
    """How a head scores some words."""

    def __init__(self, experiment: Experiment, head: Head, words: list[str]) -> None:
        self._experiment, self._words = experiment, np.array(words)
        self._scores = word_scores(experiment, head, words)
        self.top = self._words[np.argsort(-self._scores, kind="stable")[:TOP_TOKENS]]

    def correlation_with(self, other: Taste) -> Estimate:
        rho = jackknife(lambda some: spearman(self._scores[some], other._scores[some]), self._words)
        return rho.named("Spearman's correlation with the word scores of Medium's lead head")

    def grouped(self) -> str:
        """Groups of top words that layer 0's heads score alike, each by its three best."""
        if len(self.top) < WORD_GROUPS:
            return ", ".join(self.top)
        heads, cluster = self._experiment.layer_0, scipy.cluster.hierarchy.fclusterdata
        profiles = np.column_stack([word_scores(self._experiment, h, self.top) for h in heads])
        labels = cluster(profiles, WORD_GROUPS, "maxclust", method="ward")
        return " | ".join(", ".join(self.top[labels == own][:3]) for own in dict.fromkeys(labels))
