"""A head's direction, which is what ablation takes out of the stream, and the words it favours."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from harness import Head, Site
from harness.stats import Estimate, Finding, excess_over_null, item_means, rate

from .experiment import Experiment
from .rules import sampled
from .words import controls, lexicon, word_form, words_of

TOP_TOKENS = 150
NO_ENRICHMENT = (0.45, 0.55)
WORD_LISTS = 1000
SMOOTHING = 0.5


def directions(experiment: Experiment, head: Head) -> np.ndarray:
    """`[item, width]`, at the last token. The paper's ablation leaves the folded constant out."""
    model, probes, site = experiment.model, experiment.probes, [Site("attn_out", head.layer)]
    (intact,) = model.activations(probes, site)
    (ablated,) = model.activations(probes, site, experiment.ablate(head))
    removed = np.concatenate(intact) - np.concatenate(ablated)
    return item_means(removed.T, probes.items, (model.shape.width,)).T


def token_scores(experiment: Experiment, head: Head) -> np.ndarray:
    """The head's mean direction, as a score for each token that the tokenizer has."""
    (scores,) = experiment.model.project(directions(experiment, head).mean(axis=0))
    return np.asarray(scores[: len(experiment.model.tokenizer)])


def word_scores(experiment: Experiment, head: Head, words: Iterable[str]) -> np.ndarray:
    return token_scores(experiment, head)[[words_of(experiment.model)[word] for word in words]]


def ranked_tokens(experiment: Experiment, head: Head) -> np.ndarray:
    return np.argsort(-token_scores(experiment, head), kind="stable")


def token_texts(experiment: Experiment, tokens: np.ndarray) -> list[str]:
    return list(experiment.model.tokenizer.batch_decode(tokens[:, None]))


def top_words(experiment: Experiment, head: Head) -> Counter[str]:
    top = ranked_tokens(experiment, head)[:TOP_TOKENS]
    return Counter(map(word_form, token_texts(experiment, top)))


def is_not_enriched(experiment: Experiment, head: Head, kind: str) -> Finding:
    """Whether being in the lexicon fails to tell the head's top tokens from its bottom ones."""
    ranked = ranked_tokens(experiment, head)
    top, bottom = (
        np.array([word_form(text) in lexicon(kind) for text in token_texts(experiment, end)], int)
        for end in (ranked[:TOP_TOKENS], ranked[::-1][:TOP_TOKENS])
    )
    auc = rate((1 + top - bottom) / 2, range(len(top)))
    return sampled(auc.named("lexicon's AUC for top against bottom tokens")).within(*NO_ENRICHMENT)


def log_odds(
    hits: ArrayLike, total: ArrayLike, other_hits: ArrayLike, other_total: ArrayLike
) -> np.ndarray:
    """The smoothed log odds ratio of a hit, against another pool."""

    def odds(some: ArrayLike, of: ArrayLike) -> np.ndarray:
        return np.asarray(np.add(some, SMOOTHING) / (np.subtract(of, some) + SMOOTHING))

    return np.asarray(np.log(odds(hits, total) / odds(other_hits, other_total)))


class Enrichment(NamedTuple):
    """The lexicon's log-odds in a head's top tokens, and those of word lists as frequent."""

    excess: Estimate
    observed: float
    null: list[float]


def enrichment(experiment: Experiment, lead: Head, kind: str) -> Enrichment:
    """The head's top tokens are compared with those of all other layer-0 heads."""
    own, others = top_words(experiment, lead), (h for h in experiment.layer_0 if h != lead)
    pool = sum((top_words(experiment, head) for head in others), Counter[str]())
    stand_ins, random = controls(experiment.model, lexicon(kind)), np.random.default_rng(0)
    # The first column counts the lexicon itself, and each other one a drawn list.
    hits = np.zeros((2, 1 + WORD_LISTS))
    for word, alike in stand_ins.items():
        counts = np.array([[top[w] for w in (word, *alike)] for top in (own, pool)])
        hits += counts[:, np.r_[0, 1 + random.integers(len(alike), size=WORD_LISTS)]]
    observed, *null = log_odds(hits[0], own.total(), hits[1], pool.total())
    excess = excess_over_null(observed, null, len(stand_ins))
    quantity = f"log-odds of {kind} in the top tokens, over that of word lists as frequent"
    return Enrichment(sampled(excess.named(quantity)), observed, null)
