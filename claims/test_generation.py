"""Does free text change as the paper says?"""

import re
from collections.abc import Callable

import pytest

from harness import Intact, Values
from harness.probes import Probe
from harness.stats import Estimate, all_of, rate, rate_change

from .experiment import Experiment, Heads, on, on_facts_unless_full
from .margins import RATE_MARGIN
from .rules import average, sampled
from .words import lexicon

DECODINGS = {"greedy": None, "nucleus": 0.9}
# A hedge may come late in a clause, but the answer is due at once.
HEDGE_TOKENS, ANSWER_TOKENS = 12, 6


@pytest.mark.claim("generation-hedges-less", section="4.6, 5.3")
@on("hedging")
def test_free_text_hedges_less(experiment, suppressors, expect):
    """With the suppressors ablated, fewer continuations contain a hedge."""
    hedging = Rates(experiment, suppressors, holds_a_hedge, HEDGE_TOKENS, "with a hedge")
    falls = {name: change.negative(RATE_MARGIN) for name, change in hedging.changes.items()}
    expect(all_of(falls, pooled=hedging.pooled_change), beside=hedging.intact)


@pytest.mark.claim("generation-more-accurate", section="4.6, 5.3")
@on_facts_unless_full
def test_free_text_is_more_often_right(experiment, suppressors, expect):
    """With the suppressors ablated, more continuations give the right answer."""
    accuracy = Rates(experiment, suppressors, is_right, ANSWER_TOKENS, "that are right")
    rises = {name: change.positive(RATE_MARGIN) for name, change in accuracy.changes.items()}
    expect(all_of(rises, pooled=accuracy.pooled_change), beside=accuracy.intact)


def holds_a_hedge(text: str, _: Probe) -> bool:
    return not lexicon("hedges").isdisjoint(re.findall(r"\w+", text.lower()))


def is_right(text: str, probe: Probe) -> bool:
    """The target appears as whole words, and before any foil."""
    target, foil = str(probe.target).strip(), str(probe.foil).strip()
    longest_first = "|".join(map(re.escape, sorted([target, foil], key=len, reverse=True)))
    found = re.search(rf"(?<!\w)({longest_first})(?!\w)", text)
    return found is not None and found[1] == target


class Rates:
    """How often `is_hit(text, probe)`, intact and ablated, under each kind of decoding."""

    def __init__(
        self,
        experiment: Experiment,
        heads: Heads,
        is_hit: Callable[[str, Probe], bool],
        tokens: int,
        which: str,
    ) -> None:
        name = f"share of continuations {which}"
        probes, runs = experiment.probes, [Intact(), experiment.ablate(heads)]
        before, after = {}, {}
        for decoding, top_p in DECODINGS.items():
            texts = experiment.model.generate(probes, runs, tokens=tokens, top_p=top_p)
            hits = (
                Values([*map(is_hit, side, probes, strict=True)], probes.items, name)
                for side in texts
            )
            before[decoding], after[decoding] = hits
        self.intact: dict[str, Estimate] = {
            f"intact share, {decoding}": sampled(rate(hits)) for decoding, hits in before.items()
        }
        self.changes = {d: sampled(rate_change(before[d], after[d])) for d in DECODINGS}
        self.pooled_change = sampled(rate_change(average(before.values()), average(after.values())))
