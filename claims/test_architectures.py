"""Do other architectures have such heads, and are theirs different?"""

import numpy as np
import pytest
import scipy

from harness.analysis.ranks import spearman
from harness.heads import parse_heads
from harness.plugin.suite import SUITE
from harness.stats import jackknife

from .directions import TOP_TOKENS, token_scores
from .lexicon import words_of
from .rivals import rank_gain, rival_sets, shown
from .selection import mean_gains, names, select_suppressors
from .test_tail import TAIL

COMPARED_WITH = "gpt2-medium"
BORROWING_HEADS = ("gpt2-small", "gpt2-large")
CLUSTERS = 3


@pytest.fixture
def own_heads(model, model_entry, claims_settings, make_trial, suppressors, expect):
    """The suppressors, unless the entry only borrows Medium's; then the model's own best."""
    if model_entry.name in BORROWING_HEADS and not claims_settings.heads:
        suppressors = select_suppressors(make_trial(model, holding_out=True))
        expect.note({"heads": names(suppressors)})
    return suppressors


@pytest.mark.claim("motif-across-models", section="5.6, 9", paper_model="mistral")
def test_every_architecture_has_such_heads(make_trial, model, ablation, own_heads, expect):
    """On the family where they do best, a model's own suppressors gain and lie in the tail."""
    families = make_trial(model, ablation, holding_out=True).by_family
    gains = {n: mean_gains(t.on_selection().sample(), [own_heads])[0] for n, t in families.items()}
    trial = families[best := max(gains, key=gains.get)]
    expect.note({"family": best})
    outcomes = trial.outcomes(own_heads)
    ranking = rank_gain(trial, own_heads, rival_sets(trial, len(own_heads), own_heads), TAIL)
    expect(trial.unless_at_chance(ranking.finding, *outcomes), **shown(ranking, own_heads))


@pytest.fixture
def medium(pytestconfig, claims_settings, make_trial, expect):
    """The facts trial and the lead head of the model that the paper compares others with."""
    entry = claims_settings.entries.get(COMPARED_WITH)
    if not (entry and entry.heads):
        pytest.skip(f"it needs an entry named {COMPARED_WITH}, with heads, to compare with")
    model = expect.watch(pytestconfig.stash[SUITE].model(entry))
    return make_trial(model, families=["facts"]).sample(), parse_heads(entry.heads)[0]


@pytest.mark.claim(
    "ov-overlap", section="4.4, 5.6", models=["mistral", "pythia", "smollm"], paper_model="mistral"
)
def test_the_models_promote_different_words(facts, suppressors, medium, expect):
    """The lead head ranks words differently from GPT-2 Medium's: a correlation below 0.3."""
    sides = [(facts, suppressors[0]), medium]
    shared = np.array(sorted(words_of(facts.model).keys() & words_of(medium[0].model).keys()))
    own, theirs = (word_scores(trial, head, shared) for trial, head in sides)
    tops = [shared[np.argsort(-scores, kind="stable")[:TOP_TOKENS]] for scores in (own, theirs)]
    expect(
        jackknife(lambda words: spearman(own[words], theirs[words]), shared).below(0.3),
        beside={
            "top words in common": f"{len({*tops[0]} & {*tops[1]})} of {len(tops[0])}",
            "clusters": clusters(facts, tops[0]),
            "Medium's clusters": clusters(medium[0], tops[1]),
        },
    )


def word_scores(trial, head, words):
    return token_scores(trial, head)[[words_of(trial.model)[word] for word in words]]


def clusters(trial, words):
    """Groups of words that layer 0's heads score alike, each shown by its three top words."""
    if len(words) < CLUSTERS:
        return ", ".join(words)
    profiles = np.column_stack([word_scores(trial, head, words) for head in trial.layer_0])
    labels = scipy.cluster.hierarchy.fclusterdata(profiles, CLUSTERS, "maxclust", method="ward")
    return " | ".join(", ".join(words[labels == label][:3]) for label in dict.fromkeys(labels))
