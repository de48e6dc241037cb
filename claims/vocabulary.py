"""A head's direction, which is what ablation takes out of the stream, and the words it favours."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from harness import Head, Site
from harness.stats import Estimate, Finding, all_of, excess_over_null, item_means

from .experiment import Experiment, Heads
from .margins import ENRICHED
from .rules import absent, controlled, sampled
from .words import controls, lexicon, word_form, words_of

TOP_TOKENS = 150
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


def top_tokens(experiment: Experiment, head: Head, count: int) -> np.ndarray:
    """The best first. Only they are sorted, since the whole vocabulary would take long."""
    lowered = -token_scores(experiment, head)
    last = min(count, len(lowered)) - 1
    top = np.flatnonzero(lowered <= np.partition(lowered, last)[last])
    return np.asarray(top[np.argsort(lowered[top], kind="stable")][:count])


def token_texts(experiment: Experiment, tokens: np.ndarray) -> list[str]:
    return list(experiment.model.tokenizer.batch_decode(tokens[:, None]))


def top_words(experiment: Experiment, head: Head) -> Counter[str]:
    top = top_tokens(experiment, head, TOP_TOKENS)
    return Counter(map(word_form, token_texts(experiment, top)))


def log_odds(
    hits: ArrayLike, total: ArrayLike, other_hits: ArrayLike, other_total: ArrayLike
) -> np.ndarray:
    """The smoothed log odds ratio of a hit, against another pool."""

    def odds(some: ArrayLike, of: ArrayLike) -> np.ndarray:
        return np.asarray(np.add(some, SMOOTHING) / (np.asarray(of) - some + SMOOTHING))

    return np.asarray(np.log(odds(hits, total) / odds(other_hits, other_total)))


class Enrichment(NamedTuple):
    """The lexicon's log-odds in a head's top tokens, and those of word lists as frequent."""

    excess: Estimate
    observed: float
    null: list[float]


def enrichment(
    experiment: Experiment,
    lead: Head,
    kind: str,
    tops: Callable[[Experiment, Head], Counter[str]] = top_words,
) -> Enrichment:
    """The head's top tokens are compared with those of all other layer-0 heads."""
    own, others = tops(experiment, lead), (h for h in experiment.layer_0 if h != lead)
    pool = sum((tops(experiment, head) for head in others), Counter[str]())
    stand_ins, random = controls(experiment.model, lexicon(kind)), np.random.default_rng(0)
    # The first column counts the lexicon itself, and each other one a drawn list.
    hits = np.zeros((2, 1 + WORD_LISTS))
    for word, alike in stand_ins.items():
        counts = np.array([[top[w] for w in (word, *alike)] for top in (own, pool)])
        hits += counts[:, np.r_[0, 1 + random.integers(len(alike), size=WORD_LISTS)]]
    if not hits[0, 0]:
        # With no such word at all, it must not seem enriched because the others have few.
        hits[1] = hits[1, 0]
    observed, *null = log_odds(hits[0], own.total(), hits[1], pool.total())
    excess = excess_over_null(observed, null, len(stand_ins))
    quantity = f"log-odds of {kind} in the top tokens, over that of word lists as frequent"
    return Enrichment(sampled(excess.named(quantity)), observed, null)


def none_is_enriched(
    experiment: Experiment, heads: Heads, kinds: Sequence[str], control: tuple[Experiment, Head]
) -> Finding:
    """Refuted by the test that shows the lead head's enrichment, and supported where that test
    rules out as much as the lead head has. It must detect that in the `control`, for each kind."""
    tops = cache(top_words)

    def is_not(on: Experiment, head: Head, kind: str) -> Finding:
        return absent(enrichment(on, head, kind, tops).excess.positive(ENRICHED[kind]))

    finding = all_of({f"{h} {kind}": is_not(experiment, h, kind) for h in heads for kind in kinds})
    for kind in kinds:
        finding = controlled(finding, f"the lead head's {kind}", is_not(*control, kind))
    return finding.named("log-odds of the lexicon in the top tokens, over that of like word lists")
