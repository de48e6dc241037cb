"""The tokens that a head promotes, from what it writes in the last column of a batch."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

import numpy as np

from harness import Head

from ..experiment import Experiment, Heads
from ..vocabulary import log_odds, token_scores
from .authors import Authors, heads_named
from .corpora import lexicon
from .published import NATS, TOKENS_MISSED, TWO_DECIMALS, Comparison, computed

TABLE_TOKENS = 5

# For each task's list of top tokens: the rows that were averaged, and the list's length.
TopLists = Mapping[str, tuple[int | None, int]]


def ranked(experiment: Experiment, head: Head, end: str) -> Iterator[tuple[str, float]]:
    """Tokens and their scores, from the `top` or the `bottom`, stripped and in lower case."""
    scores = token_scores(experiment, head)
    for token in np.argsort(scores if end == "bottom" else -scores):
        yield experiment.model.tokenizer.decode([token]).strip().lower(), scores[token]


def table(experiment: Experiment, label: str) -> list[tuple[str, float]]:
    """Half of a table, such as `0:2 top`. The tables leave out tokens without letters."""
    (head,), end = heads_named(label), label.split()[1]
    words = (pair for pair in ranked(experiment, head, end) if any(map(str.isalpha, pair[0])))
    return list(islice(words, TABLE_TOKENS))


def compare_tokens(
    experiment: Experiment, label: str, published: Sequence[str], compare: Comparison
) -> None:
    tokens = [token for token, _ in table(experiment, label)]
    found, rows = sum(token in tokens for token in published), len(experiment.probes)
    compare(
        computed("published tokens among the five measured", found, rows, "tokens"),
        TOKENS_MISSED,
        f"measured: {' '.join(tokens)}; in the paper: {' '.join(published)}",
    )


def pooled_words(authors: Authors, head: Head, lists: TopLists) -> list[str]:
    """The head's top tokens on every task."""
    tokens = (
        token.replace("_", "").replace("\\", "")
        for family, (rows, length) in lists.items()
        for token, _ in islice(ranked(authors.train(family, first=rows), head, "top"), length)
    )
    return list(filter(None, tokens))


def compare_enrichment(
    authors: Authors, suppressors: Heads, lists: TopLists, label: str, compare: Comparison
) -> None:
    """A cell of Table 2, such as `0:2 hedges AUC`. The pool is the other suppressors alone."""
    (head,), (_, kind, score) = heads_named(label), label.split()
    wanted, own = lexicon(authors.folder, kind), pooled_words(authors, head, lists)
    pool = [w for h in suppressors if h != head for w in pooled_words(authors, h, lists)]
    hits, pool_hits = (sum(word in wanted for word in words) for words in (own, pool))
    value, tolerance = {
        "log-odds": (float(log_odds(hits, len(own), pool_hits, len(pool))), NATS),
        "AUC": ((1 + hits / len(own) - pool_hits / len(pool)) / 2, TWO_DECIMALS),
    }[score]
    compare(
        computed(
            f"{score} of {kind} in the head's top tokens, against the pool's", value, len(own)
        ),
        tolerance,
        beside={f"its {kind}": hits, f"the pool's {kind}": pool_hits, "pool's size": len(pool)},
    )
