"""Which words does the lead head's output promote, and which does it demote?"""

from collections import Counter

import numpy as np
import pytest

from harness.analysis.enrichment import log_odds
from harness.heads import parse_heads
from harness.reporting.plots import Null
from harness.stats import all_of, excess_over_null, mean

from .directions import (
    NO_ENRICHMENT,
    TOP_TOKENS,
    directions,
    lexicon_auc,
    ranked_tokens,
    token_scores,
    top_words,
)
from .lexicon import lexicon_words, matchable, matches, words_of
from .rules import nothing_to_judge, sampled
from .test_spans import RECOVERY_HEADS

NAMED_HEDGES = ("perhaps", "maybe", "seems")
RESAMPLES = 1000


@pytest.mark.claim("boosts-hedge-words", section="5.3")
def test_the_lead_head_promotes_hedges(facts, suppressors, expect):
    """The lead head's top 150 tokens include "perhaps", "maybe" and "seems"."""
    model, lead = facts.model, suppressors[0]
    if not (hedges := {w: words_of(model)[w] for w in NAMED_HEDGES if w in words_of(model)}):
        return expect(nothing_to_judge("none of the three is a single token for this model"))
    ranked, raw = ranked_tokens(facts, lead), ranked_tokens(facts.using("zero"), lead)
    scores = model.project(
        directions(facts, lead), [ranked[: TOP_TOKENS + 1][-1], *hedges.values()]
    )
    parts = {}
    for (word, token), score in zip(hedges.items(), scores.T[1:], strict=True):
        parts[f'"{word}" over the cut'] = mean(score - scores[:, 0], range(len(score))).above(0)
        place, raw_place = (1 + (order == token).argmax() for order in (ranked, raw))
        expect.note({f'rank of "{word}"': f"{place:,} (raw z: {raw_place:,})"})
    return expect(all_of(parts), beside={"top tokens": listed(model, ranked[:5])})


def listed(model, tokens):
    return ", ".join(map(repr, model.tokenizer.batch_decode(tokens[:, None])))


@pytest.mark.claim("suppresses-answers", section="5.3")
def test_the_lead_head_demotes_factual_continuations(facts, suppressors, expect):
    """The lead head scores right answers below other words as frequent."""
    ids, targets = words_of(facts.model), [probe.target.strip() for probe in facts.probes]
    words = matchable(facts.model, sorted(set(targets)))
    controls = dict(zip(words, matches(facts.model, words), strict=True))
    scored = [row for row, target in enumerate(targets) if target in controls]

    def lead(trial):
        scores = token_scores(trial, suppressors[0])
        over = {w: scores[ids[w]] - scores[[ids[c] for c in controls[w]]].mean() for w in words}
        return mean([over[targets[row]] for row in scored], facts.items[scored])

    if left_out := len(targets) - len(scored):
        expect.note({"rows whose answer is not one common word": left_out})
    expect(lead(facts).below(0), beside={"raw z": lead(facts.using("zero"))})


def enrichment(trial, lead, kind):
    """The lexicon's log-odds in the lead head's top tokens, and that of matched word lists."""
    own = top_words(trial, lead)
    pool = sum((top_words(trial, head) for head in trial.layer_0 if head != lead), Counter())
    words, random = lexicon_words(trial.model, kind), np.random.default_rng(0)
    # A row for each word: itself, then its stand-in for each resample.
    hits = np.zeros((2, 1 + RESAMPLES))
    for word, others in zip(words, matches(trial.model, words), strict=True):
        counts = np.array([[top[w] for w in (word, *others)] for top in (own, pool)])
        hits += counts[:, np.r_[0, 1 + random.integers(len(others), size=RESAMPLES)]]
    observed, *null = log_odds(hits[0], own.total(), hits[1], pool.total())
    return excess_over_null(observed, null, len(words)), observed, null


def expect_enrichment(trial, lead, kind, expect):
    excess, observed, null = enrichment(trial, lead, kind)
    expect(
        sampled(excess.above(0)),
        beside={"log-odds": observed, "raw z": enrichment(trial.using("zero"), lead, kind)[0]},
        plots=[Null("Among word lists as frequent", null, {kind: observed}, "log-odds")],
    )


@pytest.mark.claim("hedge-enrichment", section="4.5, A")
def test_the_lead_head_is_enriched_in_hedges(facts, suppressors, expect):
    """Hedges are over-represented in the lead head's top tokens, against other layer-0 heads."""
    expect_enrichment(facts, suppressors[0], "hedges", expect)


@pytest.mark.claim("booster-enrichment", section="4.5, A")
def test_the_lead_head_is_enriched_in_boosters(facts, suppressors, expect):
    """Boosters are over-represented in the lead head's top tokens, against other layer-0 heads."""
    expect_enrichment(facts, suppressors[0], "boosters", expect)


@pytest.mark.claim("others-not-enriched", section="4.5, A, B")
def test_the_other_heads_are_not_enriched(facts, coalition, model_entry, expect):
    """Neither the lead head's partners nor Medium's recovery heads favour hedges or boosters."""
    recovery = parse_heads(RECOVERY_HEADS) if model_entry.answers_to("gpt2-medium") else ()
    parts = {
        f"{head} {kind}": lexicon_auc(facts, head, kind).within(*NO_ENRICHMENT)
        for head in (*coalition[1:], *recovery)
        for kind in ("hedges", "boosters")
    }
    expect(sampled(all_of(parts)))
