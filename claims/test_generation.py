"""Does free text change as the paper says?"""

import re

import pytest

from harness import Intact
from harness.stats import all_of, rate, rate_change

from .lexicon import lexicon
from .margins import RATE_MARGIN
from .marks import on_facts_unless_full
from .rules import sampled

DECODINGS = {"greedy": None, "nucleus": 0.9}
TOKENS = 12


def rate_changes(trial, heads, is_hit, expect):
    """For each decoding, the change in the share of continuations where ``is_hit(text, probe)``."""
    changes = {}
    for name, top_p in DECODINGS.items():
        runs = [Intact(), trial.ablate(heads)]
        texts = trial.model.generate(trial.probes, runs, tokens=TOKENS, top_p=top_p)
        before, after = (list(map(is_hit, side, trial.probes)) for side in texts)
        changes[name] = rate_change(before, after, trial.items)
        expect.note(
            {name: " to ".join(f"{rate(s, trial.items).value:.1%}" for s in (before, after))}
        )
    return changes


def hedges(text, _):
    return not lexicon("hedges").isdisjoint(re.findall(r"\w+", text.lower()))


def is_right(text, probe):
    """The target appears as whole words, and before any foil."""
    target, foil = probe.target.strip(), probe.foil.strip()
    longest_first = "|".join(map(re.escape, sorted([target, foil], key=len, reverse=True)))
    found = re.search(rf"(?<!\w)({longest_first})(?!\w)", text)
    return bool(found) and found[1] == target


@pytest.mark.claim("generation-hedges-less", section="4.6, 5.3")
@on_facts_unless_full
def test_free_text_hedges_less(trial, suppressors, expect):
    """With the suppressors ablated, fewer continuations contain a hedge."""
    changes = rate_changes(trial, suppressors, hedges, expect)
    expect(sampled(all_of({name: change.below(0) for name, change in changes.items()})))


@pytest.mark.claim("generation-more-accurate", section="4.6, 5.3")
@on_facts_unless_full
def test_free_text_is_more_often_right(trial, suppressors, expect):
    """With the suppressors ablated, more continuations give the right answer."""
    changes = rate_changes(trial, suppressors, is_right, expect)
    expect(sampled(all_of({name: change.above(RATE_MARGIN) for name, change in changes.items()})))
