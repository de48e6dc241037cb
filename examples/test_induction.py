"""Induction heads continue a sequence that has appeared before. The probes are model-written."""

import random

import pytest

from harness import Ablate, Intact, Probes
from harness.stats import mean

INDUCTION_HEADS = "5:1,5:5,6:9,7:2,7:10"
WORDS = "apple river stone cloud horse table green music glass paper tiger bread night coin ship"


def repeated_list(seed):
    """Eight words, then the first four again. The foil is in the list too, but is not next."""
    words = random.Random(seed).sample(WORDS.split(), 8)
    return {"prompt": " ".join(words + words[:4]), "target": words[4], "foil": words[6]}


PROBES = Probes.from_rows(map(repeated_list, range(32)))


@pytest.mark.claim("induction-heads", models=["gpt2-small"])
def test_induction_heads_continue_a_repeat(model, expect):
    """Ablating the induction heads weakens the preference for the word that came next before."""
    intact, ablated = model.measure(PROBES, [Intact(), Ablate(INDUCTION_HEADS, kind="mean")])
    change = mean(ablated.logit_diff - intact.logit_diff)
    expect(change.below(-0.5), beside=[mean(intact.logit_diff)])
