"""When do the suppressors appear in training? Each claim runs on a series of checkpoints."""

from collections.abc import Callable, Iterator, Mapping
from itertools import combinations, pairwise
from typing import TYPE_CHECKING

import numpy as np
import pytest

from harness import Head, Values
from harness.stats import Estimate, Finding, Verdict, all_of, any_of, mean

from . import plots
from .experiment import Design, Experiment, Heads, on
from .heads import each_above_the_rest, sweep_layer_0
from .margins import LD_MARGIN, NEGLIGIBLE_GAIN
from .rules import controlled, nothing_to_judge, of_means, share, withdrawn

if TYPE_CHECKING:
    from harness import Model

LEARNED_BY = {"facts": 16_000, "negation": 2_000, "counterfactual": 2_000, "logic": 2_000}
RECOVERY_HEAD = Head(0, 11)

Series = Mapping[int, Experiment]


def claim(id_: str, section: str = "5.7") -> pytest.MarkDecorator:
    return pytest.mark.claim(id_, section=section, paper_model="checkpoints")


@pytest.fixture
def heads(checkpoints: Mapping[int, Model], suppressors_of: Callable[[Model], Heads]) -> Heads:
    """The named heads, or else those selected on the last checkpoint."""
    return suppressors_of(checkpoints[max(checkpoints)])


@pytest.fixture
def series(checkpoints: Mapping[int, Model], design: Design, ablation: str, family: str) -> Series:
    """An experiment for each training step."""
    return {step: design(model, ablation, [family]) for step, model in checkpoints.items()}


@pytest.fixture
def learned(series: Series, family: str) -> int:
    """The last step by which the paper says that the heads are in place."""
    if not (steps := [step for step in series if 0 < step <= LEARNED_BY[family]]):
        pytest.skip(f"it needs a checkpoint between steps 1 and {LEARNED_BY[family]:,}")
    return steps[-1]


@claim("absent-at-init")
def test_the_heads_do_nothing_at_initialisation(series, heads, expect):
    """Before training, ablating the suppressors changes nothing."""
    untrained = series.get(0) or pytest.skip("it needs the checkpoint at step 0")
    first, last = (
        mean(experiment.gain(heads)).within(-LD_MARGIN, LD_MARGIN)
        for experiment in (untrained, series[max(series)])
    )
    expect(controlled(first, "the last checkpoint", last))


@claim("emerges-early")
def test_the_heads_are_learned_early(series, learned, family, heads, expect):
    """By step 2,000 (16,000 on facts) the suppressors gain, and top layer 0's ranking."""
    then, due = series[learned], LEARNED_BY[family]
    gains = mean(then.gain(heads)).positive(NEGLIGIBLE_GAIN)
    lead = each_above_the_rest(sweep_layer_0(then.sample(), heads), heads)
    finding = all_of({"gain": gains, "ranking": lead}).named(
        "gain and extra gain at that step", "logits"
    )
    if finding.verdict == Verdict.REFUTED and learned < due:
        finding = withdrawn(finding, f"it needs the checkpoint at step {due:,}")
    expect(finding, beside={"step": learned})


@claim("plateaus")
def test_the_gain_is_then_stable(series, family, heads, expect):
    """From then on, the gain stays between half and twice its final size."""
    gains, quantity = gains_by_step(series, heads), "gain as a share of the final gain"
    *earlier, (_, final) = gains.items()
    stays = {
        f"step {step}": share(gain, of=final).named(quantity).within(0.5, 2)
        for step, gain in earlier
        if step >= LEARNED_BY[family]
    }
    finding = all_of(stays) if stays else nothing_to_judge("there is no later step", quantity)
    expect(finding, plots=plots.over_training(gains))


@claim("recovery-head-later")
@on("negation", "logic")
def test_the_recovery_head_comes_later(series, learned, expect):
    """Head 0:11 is outside the top three when the others are in place, and inside at the end."""
    if learned == max(series):
        pytest.skip(f"it needs a checkpoint after step {learned:,}")
    early, final = series[learned], series[max(series)]
    if RECOVERY_HEAD not in early.layer_0:
        pytest.skip(f"the model has no head {RECOVERY_HEAD}")
    comes_later = {
        "outside early": lead_over_third_place(early.sample()).negative(LD_MARGIN),
        "inside at the end": lead_over_third_place(final.sample()).positive(LD_MARGIN),
    }
    expect(all_of(comes_later))


@claim("emerges-suddenly", section="9")
def test_the_heads_emerge_suddenly(series, heads, expect):
    """Half of the final gain arrives within one doubling of the training steps."""
    gains, quantity = gains_by_step(series, heads), "share of the final gain that arrives"
    rises = {span: finding.named(quantity) for span, finding in half_arrives(gains)}
    finding = any_of(rises) if rises else nothing_to_judge("there is only one step", quantity)
    expect(finding, plots=plots.over_training(gains))


def gains_by_step(series: Series, heads: Heads) -> dict[int, Values]:
    return {step: experiment.gain(heads) for step, experiment in series.items()}


def lead_over_third_place(experiment: Experiment) -> Estimate:
    gains = [*sweep_layer_0(experiment, [RECOVERY_HEAD]).values()]
    lead = of_means(lambda means: means[0] - np.sort(means[1:])[-3], gains)
    return lead.named(f"extra gain of {RECOVERY_HEAD} over the third best other head", "logits")


def half_arrives(gains: Mapping[int, Values]) -> Iterator[tuple[str, Finding]]:
    """For each doubling, and each wider gap between checkpoints that may hide one."""
    doublings = [(start, end) for start, end in combinations(gains, 2) if end <= 2 * start]
    for start, end in sorted({*doublings, *pairwise(gains)}):
        finding = share(gains[end] - gains[start], of=gains[max(gains)]).above(0.5)
        if (start, end) not in doublings and finding.verdict == Verdict.SUPPORTED:
            finding = withdrawn(finding, "the rise lies in a gap wider than a doubling")
        yield f"steps {start} to {end}", finding
