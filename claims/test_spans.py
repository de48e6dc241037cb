"""Does the gain extend from an answer's first token to the whole answer?"""

import pytest

from harness.heads import parse_heads
from harness.stats import mean, ratio

from .margins import LD_MARGIN
from .marks import on
from .sweep import each_above_the_rest, head_gains, heat_map

RECOVERY_HEADS = "0:11,0:12,0:14"
RECOVERY_ITEMS = 20


@pytest.mark.claim("span-gain", section="4.4, 5.3")
def test_whole_answers_improve(spans, suppressors, expect):
    """Ablation widens the log-probability gap between whole right and wrong answers."""
    intact, ablated = spans.outcomes(suppressors)
    (divergence,) = spans.model.divergence(spans.probes, [spans.ablate(suppressors)])
    expect(
        mean(ablated.logit_diff - intact.logit_diff, spans.items).above(0),
        beside={
            "drop in log p(answer)": mean(
                intact.target_logprob - ablated.target_logprob, spans.items
            ),
            "KL per token": mean(divergence, spans.items),
        },
    )


@pytest.mark.claim("span-recovery", section="5.3")
@on("negation", "logic")
def test_later_tokens_recover(spans, suppressors, expect):
    """On negation and logic, the lead head's gain over a whole answer is under half of its gain
    on the first token."""
    intact, ablated = spans.outcomes(suppressors[0])
    whole = ablated.logit_diff - intact.logit_diff
    first = ablated.first_token_diff - intact.first_token_diff
    expect(ratio(whole, first, spans.items, LD_MARGIN).below(0.5))


@pytest.mark.claim("recovery-heads", section="5.3, B", models=["gpt2-medium"])
@on("negation", "logic")
def test_other_heads_lead_on_whole_answers(spans, expect):
    """On whole answers to negation and logic, heads 0:11, 0:12 and 0:14 top the ranking."""
    sweep, leaders = spans.sample(RECOVERY_ITEMS), parse_heads(RECOVERY_HEADS)
    gains = head_gains(sweep, leaders)
    expect(each_above_the_rest(sweep, gains, leaders), plots=[heat_map(sweep, gains)])
