"""A head's direction: what the trial's ablation takes out of the residual stream."""

from collections import Counter

import numpy as np

from harness import Site
from harness.analysis.enrichment import word_form
from harness.stats import item_means, rate

from .lexicon import lexicon

TOP_TOKENS = 150
NO_ENRICHMENT = (0.45, 0.55)


def directions(trial, head):
    """``[item, width]``, at the last token. The paper's ablation leaves the folded constant out."""
    model, site = trial.model, [Site("attn_out", head.layer)]
    (intact,), (ablated,) = (
        model.activations(trial.probes, site),
        model.activations(trial.probes, site, trial.ablate(head)),
    )
    removed = np.concatenate(intact) - np.concatenate(ablated)
    return item_means(removed.T, trial.items, (model.shape.width,)).T


def token_scores(trial, head):
    """The head's mean direction, as a score for each token that the tokenizer has."""
    return trial.model.project(directions(trial, head).mean(axis=0))[
        0, : len(trial.model.tokenizer)
    ]


def ranked_tokens(trial, head):
    return np.argsort(-token_scores(trial, head), kind="stable")


def word_forms(model, tokens):
    return [word_form(text) for text in model.tokenizer.batch_decode(tokens[:, None])]


def top_words(trial, head):
    return Counter(word_forms(trial.model, ranked_tokens(trial, head)[:TOP_TOKENS]))


def lexicon_auc(trial, head, kind):
    """How well being in the lexicon tells the head's top tokens from its bottom ones."""
    ranked = ranked_tokens(trial, head)
    top, bottom = (
        np.isin(word_forms(trial.model, end[:TOP_TOKENS]), list(lexicon(kind))).astype(int)
        for end in (ranked, ranked[::-1])
    )
    return rate((1 + top - bottom) / 2, range(len(top)))
