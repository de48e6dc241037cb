"""Which words does the lead head's output promote, and which does it demote?"""

import numpy as np
import pytest

from harness import Expectation, Head, Values
from harness.stats import Estimate, all_of, mean

from . import plots
from .experiment import Experiment
from .heads import RECOVERY_HEADS
from .margins import LD_MARGIN, NEGLIGIBLE_ENRICHMENT
from .rules import nothing_to_judge, sampled
from .vocabulary import (
    TOP_TOKENS,
    directions,
    enrichment,
    none_is_enriched,
    token_scores,
    token_texts,
    top_tokens,
)
from .words import controls, words_of

NAMED_HEDGES = ("perhaps", "maybe", "seems")
OVER_THE_CUT = (
    f"a word's score, less that of the first token outside the top {TOP_TOKENS}",
    "logits",
)


@pytest.mark.claim("boosts-hedge-words", section="5.3")
def test_the_lead_head_promotes_hedges(facts, lead, expect):
    """The lead head's top 150 tokens include "perhaps", "maybe" and "seems"."""
    if not (hedges := [word for word in NAMED_HEDGES if word in words_of(facts.model)]):
        return expect(nothing_to_judge("none of the three is a single token here", *OVER_THE_CUT))
    are_in = {f'"{word}"': over_the_cut(facts, lead, word).above(0) for word in hedges}
    for word in hedges:
        expect.note({f'rank of "{word}"': rank_of(facts, lead, word)})
        expect.note({f'rank of "{word}" along the raw z': rank_of(facts.using("zero"), lead, word)})
    return expect(all_of(are_in).noting(f"the top tokens are {first_five(facts, lead)}"))


@pytest.mark.claim("suppresses-answers", section="5.3")
def test_the_lead_head_demotes_factual_continuations(facts, lead, expect):
    """The lead head scores right answers below other words as frequent."""
    answers = answers_over_controls(facts, lead)
    expect(
        mean(answers).negative(LD_MARGIN),
        beside={
            "along the raw z": mean(answers_over_controls(facts.using("zero"), lead)),
            "rows whose answer is not one common word": len(facts.probes) - len(answers),
        },
    )


@pytest.mark.claim("hedge-enrichment", section="4.5, A")
def test_the_lead_head_is_enriched_in_hedges(facts, lead, expect):
    """Hedges are over-represented in the lead head's top tokens, against other layer-0 heads."""
    expect_enrichment(facts, lead, "hedges", expect)


@pytest.mark.claim("booster-enrichment", section="4.5, A")
def test_the_lead_head_is_enriched_in_boosters(facts, lead, expect):
    """Boosters are over-represented in the lead head's top tokens, against other layer-0 heads."""
    expect_enrichment(facts, lead, "boosters", expect)


@pytest.mark.claim("others-not-enriched", section="4.5, A, B")
def test_the_other_heads_are_not_enriched(facts, coalition, model_entry, expect):
    """Neither the lead head's partners nor Medium's recovery heads favour hedges or boosters."""
    lead, *others = coalition
    others += RECOVERY_HEADS if model_entry.answers_to("gpt2-medium") else ()
    expect(none_is_enriched(facts, others, ["hedges", "boosters"], control=(facts, lead)))


def over_the_cut(experiment: Experiment, head: Head, word: str) -> Estimate:
    tokens = [
        top_tokens(experiment, head, TOP_TOKENS + 1)[-1],
        words_of(experiment.model)[word],
    ]
    cut, own = experiment.model.project(directions(experiment, head), tokens).T
    return mean(own - cut, np.unique(experiment.probes.items)).named(*OVER_THE_CUT)


def rank_of(experiment: Experiment, head: Head, word: str) -> Estimate:
    scores = token_scores(experiment, head)
    place = 1 + int((scores > scores[words_of(experiment.model)[word]]).sum())
    return sampled(Estimate(place, None, len(scores)))


def first_five(experiment: Experiment, head: Head) -> str:
    return ", ".join(map(repr, token_texts(experiment, top_tokens(experiment, head, 5))))


def answers_over_controls(experiment: Experiment, head: Head) -> Values:
    """For each row whose answer is one common word."""
    ids, scores = words_of(experiment.model), token_scores(experiment, head)
    answers = [str(probe.target).strip() for probe in experiment.probes]
    over = {
        word: scores[ids[word]] - scores[[ids[other] for other in others]].mean()
        for word, others in controls(experiment.model, answers).items()
    }
    items = experiment.probes.items[np.isin(answers, list(over))]
    name = "the right answer's score, less that of words as frequent"
    return Values([over[word] for word in answers if word in over], items, name, "logits")


def expect_enrichment(facts: Experiment, lead: Head, kind: str, expect: Expectation) -> None:
    found, raw = enrichment(facts, lead, kind), enrichment(facts.using("zero"), lead, kind)
    expect(
        found.excess.positive(NEGLIGIBLE_ENRICHMENT),
        beside={"log-odds": found.observed, "the excess along the raw z": raw.excess},
        plots=plots.null(
            "Among lists as frequent", found.null, kind, found.observed, "log-odds", percentile=97.5
        ),
    )
