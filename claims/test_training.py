"""When do the suppressors appear in training? Each claim runs on a series of checkpoints."""

from itertools import combinations, pairwise

import numpy as np
import pytest

from harness import Head
from harness.reporting.plots import Curves
from harness.stats import Verdict, all_of, any_of, mean, ratio

from .margins import LD_MARGIN
from .marks import on
from .rules import nothing_to_judge, of_means
from .selection import names
from .sweep import each_above_the_rest, head_gains

LEARNED_BY = {"facts": 16_000, "negation": 2_000, "counterfactual": 2_000, "logic": 2_000}
RECOVERY_HEAD = Head(0, 11)


def claim(id_, section="5.7"):
    return pytest.mark.claim(id_, section=section, paper_model="checkpoints")


@pytest.fixture
def heads(checkpoints, suppressors_of):
    """The named heads, or else those selected on the last checkpoint."""
    return suppressors_of(checkpoints[max(checkpoints)])


@pytest.fixture
def series(checkpoints, make_trial, ablation, family):
    """A trial for each training step."""
    return {step: make_trial(model, ablation, [family]) for step, model in checkpoints.items()}


@pytest.fixture
def learned(series, family):
    """The last step by which the paper says that the heads are in place."""
    if not (steps := [step for step in series if 0 < step <= LEARNED_BY[family]]):
        pytest.skip(f"it needs a checkpoint between steps 1 and {LEARNED_BY[family]:,}")
    return steps[-1]


def trajectory(series, heads):
    """Per-row gains by step, the rows' items, and the plot."""
    gains, items = (
        {step: trial.gain(heads) for step, trial in series.items()},
        series[max(series)].items,
    )
    curve = {names(heads): [mean(gain, items).value for gain in gains.values()]}
    plot = Curves(
        "Over training", list(gains), curve, "step", "gain in logit difference", log_x=True
    )
    return gains, items, plot


@claim("absent-at-init")
def test_the_heads_do_nothing_at_initialisation(series, heads, expect):
    """Before training, ablating the suppressors changes nothing."""
    if 0 not in series:
        pytest.skip("it needs the checkpoint at step 0")
    expect(mean(series[0].gain(heads), series[0].items).within(-LD_MARGIN, LD_MARGIN))


@claim("emerges-early")
def test_the_heads_are_learned_early(series, learned, family, heads, expect):
    """By step 2,000 (16,000 on facts) the suppressors gain, and top layer 0's ranking."""
    trial, sweep = series[learned], series[learned].sample()
    parts = {
        "gain": mean(trial.gain(heads), trial.items).above(LD_MARGIN),
        "ranking": each_above_the_rest(sweep, head_gains(sweep, heads), heads),
    }
    finding = all_of(parts)
    if finding.verdict == Verdict.REFUTED and learned < LEARNED_BY[family]:
        finding = finding.inconclusive(f"it needs the checkpoint at step {LEARNED_BY[family]:,}")
    expect(finding, beside={"step": learned})


@claim("plateaus")
def test_the_gain_is_then_stable(series, family, heads, expect):
    """From then on, the gain stays between half and twice its final size."""
    gains, items, plot = trajectory(series, heads)
    *earlier, last = gains
    parts = {
        f"step {step}": ratio(gains[step], gains[last], items, LD_MARGIN).within(0.5, 2)
        for step in earlier
        if step >= LEARNED_BY[family]
    }
    expect(all_of(parts) if parts else nothing_to_judge("there is no later step"), plots=[plot])


@claim("recovery-head-later")
@on("negation", "logic")
def test_the_recovery_head_comes_later(series, learned, expect):
    """Head 0:11 is outside the top three when the others are in place, and inside at the end."""
    if learned == max(series):
        pytest.skip(f"it needs a checkpoint after step {learned:,}")
    if RECOVERY_HEAD not in series[learned].layer_0:
        pytest.skip(f"the model has no head {RECOVERY_HEAD}")

    def over_third_place(step):
        sweep = series[step].sample()
        gains = list(head_gains(sweep, [RECOVERY_HEAD]).values())
        return of_means(lambda means: means[0] - np.sort(means[1:])[-3], gains, sweep.items)

    parts = {
        "outside early": over_third_place(learned).below(0),
        "inside at the end": over_third_place(max(series)).above(0),
    }
    expect(all_of(parts))


@claim("emerges-suddenly", section="9")
def test_the_heads_emerge_suddenly(series, heads, expect):
    """Half of the final gain arrives within one doubling of the training steps."""
    gains, items, plot = trajectory(series, heads)
    doublings = [(start, end) for start, end in combinations(gains, 2) if end <= 2 * start]
    parts = {}
    for start, end in sorted({*doublings, *pairwise(gains)}):
        part = ratio(gains[end] - gains[start], gains[max(gains)], items, LD_MARGIN).above(0.5)
        if (start, end) not in doublings and part.verdict == Verdict.SUPPORTED:
            part = part.inconclusive("the rise lies in a gap wider than a doubling")
        parts[f"steps {start} to {end}"] = part
    expect(any_of(parts) if parts else nothing_to_judge("there is only one step"), plots=[plot])
