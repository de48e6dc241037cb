"""Do other architectures have such heads, and are theirs different?"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import pytest
import scipy

from harness import Head, parse_heads
from harness.stats import Estimate, jackknife

from . import plots
from .experiment import Design, Experiment, Heads
from .heads import mean_gains, rank_in_the_tail, select_suppressors
from .rules import spearman
from .vocabulary import TOP_TOKENS, word_scores
from .words import words_of

if TYPE_CHECKING:
    from harness import Entry, Expectation, Model, RunSettings

COMPARED_WITH = "gpt2-medium"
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
) -> Heads:
    """The suppressors, unless the entry only borrows Medium's; then the model's own best."""
    are_given = claims_settings.heads or claims_settings.baseline
    if model_entry.name in BORROWING_HEADS and not are_given:
        suppressors = select_suppressors(design(model, holding_out=True))
        expect.on_heads(suppressors)
    return suppressors


@pytest.fixture
def medium(
    claims_settings: RunSettings, other_model: Callable[[str], Model], design: Design
) -> tuple[Experiment, Head]:
    """The experiment on facts, and the lead head, of the model that others are compared with."""
    entry = claims_settings.entries.get(COMPARED_WITH)
    if not (entry and entry.heads):
        pytest.skip(f"it needs an entry named {COMPARED_WITH}, with heads, to compare with")
    facts = design(other_model(COMPARED_WITH), families=["facts"]).sample()
    return facts, parse_heads(entry.heads)[0]


@pytest.mark.claim("motif-across-models", section="5.6, 9", paper_model="mistral")
def test_every_architecture_has_such_heads(design, model, ablation, own_heads, expect):
    """On the family where they do best, a model's own suppressors gain and lie in the tail."""
    family, experiment = best_family(design(model, ablation, holding_out=True), own_heads)
    ranking = rank_in_the_tail(experiment, own_heads, excluding=own_heads)
    expect(
        experiment.unless_at_chance(ranking.finding, own_heads).noting(f"on {family}"),
        plots=plots.among_rivals(ranking, own_heads),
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
        key=lambda named: mean_gains(named[1].on_selection().sample(), [heads])[0],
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
