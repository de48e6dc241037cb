"""The tokens that a head promotes, from what it writes in the last column of a batch."""

from itertools import islice

import numpy as np

from harness.analysis.enrichment import log_odds
from harness.stats import reproduces

from ..directions import token_scores
from .authors import heads_named
from .corpora import lexicon
from .published import NATS, TOKENS_MISSED, TWO_DECIMALS

TABLE_TOKENS = 5


def ranked(trial, head, end):
    """Tokens and their scores, from the ``top`` or the ``bottom``, stripped and in lower case."""
    scores = token_scores(trial, head)
    for token in np.argsort(scores if end == "bottom" else -scores):
        yield trial.model.tokenizer.decode([token]).strip().lower(), scores[token]


def table(trial, label):
    """Half of a table, such as ``0:2 top``. The tables leave out tokens without letters."""
    (head,), end = heads_named(label), label.split()[1]
    words = (pair for pair in ranked(trial, head, end) if any(map(str.isalpha, pair[0])))
    return list(islice(words, TABLE_TOKENS))


def expect_tokens(trial, label, published, expect):
    """The estimate is how many of the published tokens are among the five measured."""
    tokens = [token for token, _ in table(trial, label)]
    found = sum(token in tokens for token in published)
    expect(
        reproduces(found, len(published), TOKENS_MISSED, len(trial.probes)),
        published=len(published),
        beside={"measured": " ".join(tokens), "in the paper": " ".join(published)},
    )


def pooled_words(authors, head, lists):
    """The head's top tokens on every task. ``lists`` gives each task's rows and length."""
    tokens = (
        token.replace("_", "").replace("\\", "")
        for family, (rows, length) in lists.items()
        for token, _ in islice(ranked(authors.train(family, first=rows), head, "top"), length)
    )
    return list(filter(None, tokens))


def compare_enrichment(authors, suppressors, lists, label, compare):
    """A cell of Table 2, such as ``0:2 hedges AUC``. The pool is the other suppressors alone."""
    (head,), (_, kind, score) = heads_named(label), label.split()
    wanted = set(lexicon(authors.folder)[kind])
    own = pooled_words(authors, head, lists)
    pool = [w for h in suppressors if h != head for w in pooled_words(authors, h, lists)]
    hits, pool_hits = (sum(word in wanted for word in words) for words in (own, pool))
    measured, tolerance = {
        "log-odds": (log_odds(hits, len(own), pool_hits, len(pool)), NATS),
        "AUC": ((1 + hits / len(own) - pool_hits / len(pool)) / 2, TWO_DECIMALS),
    }[score]
    counts = f"{hits} of {len(own)} against {pool_hits} of {len(pool)}"
    compare(measured, tolerance, len(own), beside={kind: counts})
